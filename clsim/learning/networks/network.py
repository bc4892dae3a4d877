"""A body with its output heads, and the events to which a network may react."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Annotated, Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clsim.agent import Problem
from clsim.errors import InputError
from clsim.learning.kinds import BODIES, NETWORKS
from clsim.learning.networks.batch_norm import allow_batches_of_one
from clsim.learning.weights import grow
from clsim.recipes.parts import Part

Tags = Tensor | int  # an int where the whole batch shares one
BodyPart = Annotated[Part[nn.Module], BODIES]
NetworkPart = Annotated[Part[nn.Module], NETWORKS]


class Network(nn.Module):
    """One body for all contexts, and one linear head for all of them or for each."""

    memory_kind = "weights"
    repeatable = True
    isolates = False  # each context has a part of the body to itself, and only that part trains
    grows = False  # the body gains parameters with the contexts

    def __init__(self, problem: Problem, body: nn.Module):
        super().__init__()
        self.problem, self.body = problem, body
        self.head = nn.Linear(feature_shapes(body, problem)[-1].numel(), problem.n_outputs)
        self.auxiliary = nn.ModuleList()  # what the methods bring to train, like projection heads
        self.active = 0
        self.max_parameters = math.inf
        self.events: list[tuple[str, str]] = []
        allow_batches_of_one(self)

    @property
    def contexts(self) -> int:
        return self.head.out_features // self.problem.n_outputs

    def features(self, x: Tensor, tags: Tags) -> Tensor:
        return as_features(self.body(x))

    def forward(self, x: Tensor, tags: Tags) -> tuple[Tensor, Tensor]:
        """The logits, and the features under them."""
        features = self.features(x, tags)
        return self.logits(features, tags), features

    def logits(self, features: Tensor, tags: Tags) -> Tensor:
        if self.isolates and isinstance(tags, int):  # a wider product would round differently
            own = slice(tags * self.problem.n_outputs, (tags + 1) * self.problem.n_outputs)
            return F.linear(features, self.head.weight[own], self.head.bias[own])
        logits = self.head(features)
        if logits.shape[1] > self.problem.n_outputs:
            logits = logits.unflatten(1, (-1, self.problem.n_outputs))
            rows = (
                slice(None)
                if isinstance(tags, int)
                else torch.arange(len(tags), device=tags.device)
            )
            logits = logits[rows, tags]
        return logits

    def add_context(self) -> None:
        """Make room for one more tag. Its head starts at zero, with no opinion to unlearn."""
        for name, old in list(self.head.named_parameters()):
            grow(self.head, name, torch.cat([old, torch.zeros_like(old[: self.problem.n_outputs])]))
        self.head.out_features += self.problem.n_outputs

    def enter(self, tag: int) -> None:
        """From now on lessons come from this context."""
        self.active = tag

    def leave(self, retrain: Callable[[int], None]) -> None:
        """A visit is over. `retrain(passes)` trains on the window of its samples."""

    def plastic(self) -> dict[Tensor, Tensor]:
        """For parameters of which only some entries may move now, a mask of those entries."""
        if not self.isolates:
            return {}
        own = torch.arange(len(self.head.weight), device=self.head.weight.device)
        own = own // self.problem.n_outputs == self.active
        return {self.head.weight: own[:, None], self.head.bias: own}

    def body_parameters(self) -> set[Tensor]:
        """All but those of the heads and of the methods."""
        parts = set(self.children()) - {self.head, self.auxiliary}
        return {parameter for part in parts for parameter in part.parameters()}

    def has_room_for(self, parameters: int) -> bool:
        return count_parameters(self) + parameters <= self.max_parameters

    def reach_limit(self, consequence: str) -> None:
        if ("limit", consequence) not in self.events:
            self.events.append(("limit", consequence))

    def frozen_copy(self) -> Self:
        copy = deepcopy(self).eval().requires_grad_(False)
        copy.memory_kind = "anchors"
        return copy


class Select(nn.Module):
    """One `output`, by its position or its key, of a body that returns a tuple or a dict."""

    def __init__(self, problem: Problem, body: BodyPart, output: int | str):
        super().__init__()
        self.body, self.output = body(problem), output

    def forward(self, x: Tensor) -> Tensor:
        outputs = self.body(x)
        if isinstance(outputs, Tensor) or self.output not in _tensors(outputs):
            raise InputError(f"the body has no output {self.output!r}, but {_describe(outputs)}.")
        return outputs[self.output]


def as_features(output: Any) -> Tensor:
    """A body's output as a vector for each sample. Among several, none is guessed at."""
    if isinstance(output, Tensor):
        return output.flatten(1)
    tensors = _tensors(output)
    meant = [key for key in tensors if len(tensors) == 1 or key in ("features", "pooler_output")]
    if meant:
        return tensors[meant[0]].flatten(1)
    raise InputError(
        f"the network must return its features, and returns {_describe(output)}. Return one "
        "tensor, or name it: `network: {kind: select, body: ..., output: KEY_OR_POSITION}`."
    )


def _tensors(output: Any) -> dict[Any, Tensor]:
    if isinstance(output, list | tuple):
        output = dict(enumerate(output))
    items = output.items() if isinstance(output, Mapping) else ()
    return {key: value for key, value in items if isinstance(value, Tensor)}


def _describe(output: Any) -> str:
    shapes = {key: tuple(value.shape[1:]) for key, value in _tensors(output).items()}
    return f"a {type(output).__name__}" + (f" with the shapes {shapes}" if shapes else "")


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode, after which every submodule gets its own mode back."""
    training = [part for part in module.modules() if part.training]
    for part in training:
        vars(part)["training"] = False  # Module.__setattr__ would take longer than a small layer
    try:
        yield
    finally:
        for part in training:
            vars(part)["training"] = True


def feature_shapes(body: nn.Module, problem: Problem) -> list[torch.Size]:
    """One sample's shape before and after the body, and between its layers if it is sequential."""
    x = next(body.parameters(), torch.zeros(())).new_zeros((2, *problem.input_shape))
    shapes = [x.shape[1:]]
    with torch.no_grad(), evaluating(body):
        for layer in body if isinstance(body, nn.Sequential) else [body]:
            try:
                x = layer(x)
            except (RuntimeError, AssertionError) as error:
                raise InputError(
                    f"the network cannot take inputs of shape {problem.input_shape}: {error}"
                ) from error
            shapes.append(x.shape[1:] if isinstance(x, Tensor) else torch.Size())
    if not isinstance(x, Tensor):
        shapes[-1] = as_features(x).shape[1:]
    return shapes


def stages(body: nn.Module) -> dict[str, nn.Module]:
    """The body's top-level parts that have parameters, looking inside mere wrappers."""
    parts = {name: part for name, part in body.named_children() if count_parameters(part)}
    if len(parts) == 1 and (inner := stages(*parts.values())):
        return inner
    return {f"layer {int(name) + 1}" if name.isdigit() else name: p for name, p in parts.items()}


def each_tag(compute: Callable[[Tensor, int], Tensor], x: Tensor, tags: Tags) -> Tensor:
    """`compute` on the samples of each tag, with the results in the batch's order."""
    if isinstance(tags, int):
        return compute(x, tags)
    results = [compute(x[tags == tag], tag) for tag in tags.unique().tolist()]
    return torch.cat(results)[tags.argsort(stable=True).argsort()]
