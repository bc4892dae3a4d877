"""The meta-learner: the last few labelled samples say what the task is, and nothing else does."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from clsim.agent import Array, Problem
from clsim.context.given import Periodic
from clsim.learning.agent import NeuralAgent
from clsim.learning.arithmetic import own_arithmetic
from clsim.learning.budget import HEADROOM
from clsim.learning.criteria import ABSENT
from clsim.learning.learner import Learner
from clsim.learning.meta.kinds import PAIRS, PENALTIES
from clsim.learning.meta.network import MetaNetwork
from clsim.learning.meta.pairs import Pair, Steps
from clsim.learning.method import Method
from clsim.learning.model import Model, Predictor
from clsim.learning.networks.network import BodyPart
from clsim.learning.optimizers import BGD
from clsim.learning.samples import Samples
from clsim.learning.torch_optim import OptimizerPart
from clsim.recipes.parts import Part
from clsim.system.footprint import measure

PENALTY_WINDOW = 200  # samples from which a penalty may estimate importance
# The usual step, lr σ², from narrower draws: under the squared error wide ones widen without end.
NARROW_BGD = {"deviation": 0.02, "lr": 10.0}


class Recent:
    """The last labelled samples, on the device."""

    memory_kind = "samples"

    def __init__(self, capacity: int, device: str):
        self.capacity = capacity
        self.x = torch.empty(0, device=device)
        self.y = torch.empty(0, dtype=torch.int64, device=device)

    def add(self, x: Tensor, y: Tensor) -> None:
        self.x = torch.cat([self.x, x])[-self.capacity :].clone()
        self.y = torch.cat([self.y, y])[-self.capacity :].clone()


class Clip(Method):
    """Bounds the summed loss's gradient, which leaps at a switch: the code is the old task's."""

    def __init__(self, model: Model, length: float):
        super().__init__(model)
        self.length = length / model.problem.batch_size

    def project(self, gradient: Tensor) -> Tensor:
        return gradient * (self.length / gradient.norm()).clamp(max=1)


class MetaLearner(Learner):
    """Each batch is the test of the code that the samples before it gave."""

    def __init__(self, model: Model, methods: list[Method], recent: int, **options: Any):
        super().__init__(model, model.optimizer, methods, **options)
        self.recent = Recent(recent, model.problem.device)

    def learn(self, new: Samples) -> None:
        model, network, recent = self.model, self.model.network, self.recent
        assert isinstance(network, MetaNetwork)
        with network.rehearsing(recent.x, recent.y):
            super().learn(new)
        recent.add(model.tensor(new.x), model.tensor(new.y))
        network.code = network.what(recent.x, recent.y, network.pair.steps)


class Cued:
    """Predicts under one code."""

    def __init__(self, predictor: Predictor):
        self.predictor = predictor

    @own_arithmetic
    def predict(self, x: Array, context: Array | None = None) -> Array:
        scores = self.predictor.infer(x, np.zeros(len(x), np.int64))[0].cpu().numpy()
        return scores[:, 0] if self.predictor.problem.regression else scores


class MetaAgent(NeuralAgent):
    """What & How (He et al., 2019). It uses no boundary, and infers the task even where it is told.

    What infers a code from the `recent` labelled samples, How makes it a network, and the loss of
    that network on the next batch trains the meta-parameters. BGD keeps them from forgetting, or
    a `penalty` whose anchor moves `every` so many steps. In the task scenario only the told task's
    classes compete, as for every other agent.
    """

    learner: MetaLearner

    def __init__(
        self,
        problem: Problem,
        pair: Annotated[Part[Pair], PAIRS] = Part("maml"),
        network: BodyPart = Part("mlp"),
        optimizer: OptimizerPart = Part("bgd", {"draws": 2}),
        penalty: Annotated[Part[Method], PENALTIES] | None = None,
        every: PositiveInt = 50,
        recent: Annotated[int, Field(ge=1, le=10_000)] = 30,
        recall_steps: Steps = 10,
        second_order: bool = True,
        guarded: bool = True,
        clip: PositiveFloat | Literal["auto"] | None = "auto",
    ):
        def meta_network(problem: Problem) -> MetaNetwork:
            self.network = MetaNetwork(problem, network(problem), pair, second_order, guarded)
            return self.network

        self.recent, self.recall_steps = recent, recall_steps
        self.by_task = problem.scenario == "task" and not problem.regression
        self.task_classes: dict[int, set[int]] = {}
        if clip == "auto":
            clip = 30 if problem.regression else max(30, 2 * problem.batch_size)
        if problem.regression and optimizer.constructor is BGD:
            given = {key: value for key, value in optimizer.options.items() if value is not None}
            if "deviation" not in given:
                optimizer = replace(optimizer, options=NARROW_BGD | given)
        clipping: Part[Method] | None = Part("clip", {"length": clip}, Clip) if clip else None
        super().__init__(
            problem,
            Part("meta", {}, meta_network),
            optimizer,
            tuple(filter(None, (penalty, clipping))),
            Part("periodic", {"every": every}, Periodic),
            heads="shared",
            outputs="all",
            window=PENALTY_WINDOW,
        )

    def predict(self, x: Array, context: Array | None = None) -> Array:
        scores = super().predict(x, context)
        for row, task in enumerate(context.tolist() if context is not None else ()):
            if own := self.task_classes.get(task):
                scores[row, list(set(range(scores.shape[1])) - own)] += ABSENT
        return scores

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        if self.by_task and context is not None:
            for task, label in zip(context.tolist(), y.tolist(), strict=True):
                self.task_classes.setdefault(task, set()).add(label)
        super().learn(x, y, context)

    def make_learner(self, model: Model, methods: list[Method], **options: Any) -> MetaLearner:
        return MetaLearner(model, methods, self.recent, **options)

    def fit(self, budget: int, other_bytes: int) -> None:
        """The recent samples get the spare bytes first, or half of them beside a window."""
        learner, recent, window = self.learner, self.learner.recent, self.learner.window
        self.network.code = self.network.what(recent.x, recent.y, 0)  # so that it is counted
        each = 4 * math.prod(learner.model.problem.input_shape) + 8
        fixed = other_bytes + measure(learner).bytes - measure(window).bytes
        room = int((budget * (1 - HEADROOM) - fixed) / (2 if window.capacity else 1) / each)
        if room < recent.capacity:
            recent.capacity = max(1, room)
            self.network.reach_limit(f"Only {recent.capacity} `recent` samples fit the budget.")
        super().fit(budget, other_bytes + recent.capacity * each)

    @own_arithmetic
    def recall(self, x: Array, y: Array, context: Array | None = None) -> Cued:
        """What on the cue alone, with the meta-parameters frozen."""
        model = self.learner.model
        code = self.network.what(model.tensor(x), model.tensor(y), self.recall_steps)
        return Cued(Predictor(model.problem, self.network.under(code)))
