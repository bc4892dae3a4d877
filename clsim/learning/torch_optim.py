"""Any optimiser or scheduler of `torch.optim`, in the place of clsim's own."""

import math
import warnings
from functools import partial
from typing import Annotated, Any

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from clsim.errors import InputError
from clsim.learning.kinds import OPTIMIZERS
from clsim.learning.optimizers import Fraction, Gradient, Optimizer
from clsim.learning.weights import Weights
from clsim.recipes.parts import Family, Part
from clsim.system.footprint import measure

SCHEDULERS = Family("scheduler", {"cosine": f"{__name__}:cosine"}, default="cosine")
SchedulerPart = Annotated[Part[LRScheduler], SCHEDULERS]
OptimizerPart = Annotated[Part[Any], OPTIMIZERS]


def build_optimizer(
    part: Part[Any], weights: Weights, scheduler: Part[LRScheduler] | None = None
) -> Optimizer:
    kind = part.constructor
    is_ours = isinstance(kind, type) and issubclass(kind, Optimizer)
    optimizer = part(weights) if is_ours else TorchOptimizer(weights, part)
    if scheduler:
        optimizer.follow(RateSchedule(scheduler, optimizer.base_lr))
    return optimizer


class TorchOptimizer(Optimizer):
    """It sees the parameters one by one, in their own shapes. One that grows starts afresh."""

    def __init__(self, weights: Weights, make: Part[torch.optim.Optimizer]):
        if make.options.get("line_search_fn"):
            raise InputError(
                "optimizer: a penalty has a gradient but no value to search a line by."
            )
        self.weights, self.make = weights, make
        try:
            self.reserve()
        except (TypeError, ValueError, RuntimeError, ZeroDivisionError) as error:
            raise InputError(
                f"optimizer: {make.kind} cannot train this network: {error}"
            ) from error
        super().__init__(weights, self.inner.defaults["lr"])

    def step(self, gradient: Gradient, batch_size: int) -> None:
        if self.parameters is not self.weights.parameters:
            self._rebuild(self.inner.state)
        for group, share in zip(self.inner.param_groups, self.shares, strict=True):
            group["lr"] = self.lr * share
        self._step(gradient)

    @property
    def max_stiffness(self) -> float:
        return 1 / self.base_lr if isinstance(self.inner, torch.optim.SGD) else math.inf

    def reserve(self) -> None:
        """Its state appears at the first step, so try one now and hold that room for a budget."""
        self._rebuild({})
        with self.weights.set_to(self.weights.values):
            self._step(partial(torch.ones_like, self.weights.values))
        size = measure(list(self.inner.state.values())).bytes
        self._rebuild({})
        size -= measure(list(self.inner.state.values())).bytes
        self.room = torch.empty(size, dtype=torch.uint8)

    def _rebuild(self, state: dict[Any, Any]) -> None:
        self.parameters = self.weights.parameters
        self.inner = self.make(self.parameters)
        self.shares = [group["lr"] / self.inner.defaults["lr"] for group in self.inner.param_groups]
        self.inner.state.update({p: state[p] for p in self.parameters if p in state})

    def _step(self, gradient: Gradient) -> None:
        def closure() -> Any:
            pieces = self.weights.unflatten(gradient().clone())  # some overwrite their gradients
            for parameter, piece in zip(self.parameters, pieces, strict=True):
                parameter.grad = piece
            return torch.tensor(math.nan)

        self.room = torch.empty(0)
        self.inner.step(closure)
        self.inner.zero_grad()


class RateSchedule:
    """A torch scheduler's rates, read off a stand-in so that any optimiser can follow them."""

    def __init__(self, make: Part[LRScheduler], lr: float):
        self.make, self.lr = make, lr
        try:
            self.restart()
            self.advance()
        except (TypeError, ValueError, KeyError) as error:
            raise InputError(
                f"scheduler: {make.kind} must set the rate from the count of updates: {error}"
            ) from error

    def restart(self) -> float:
        self.scheduler = self.make(torch.optim.SGD([torch.zeros(())], self.lr))
        return float(self.scheduler.get_last_lr()[0])

    def advance(self) -> float:
        with warnings.catch_warnings(action="ignore"):  # that the stand-in has taken no step
            self.scheduler.step()
        return float(self.scheduler.get_last_lr()[0])


def cosine(
    optimizer: torch.optim.Optimizer,
    steps: PositiveInt,
    warm_up: NonNegativeInt = 0,
    floor: Fraction = 0.0,
) -> LRScheduler:
    """The rate rises for `warm_up` updates, then falls to `floor` of itself in `steps` more."""
    return LambdaLR(optimizer, partial(_cosine, steps, warm_up, floor))


def _cosine(steps: int, warm_up: int, floor: float, step: int) -> float:
    if step < warm_up:
        return (step + 1) / (warm_up + 1)
    return floor + (1 - floor) * (1 + math.cos(math.pi * min(1, (step - warm_up) / steps))) / 2
