"""Progressive neural networks (Rusu et al., 2016)."""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import cast

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from clsim.agent import Problem
from clsim.learning.expansion.separate import Separate
from clsim.learning.networks.dense import Dense
from clsim.learning.networks.network import (
    BodyPart,
    Tags,
    count_parameters,
    each_tag,
    feature_shapes,
)
from clsim.learning.networks.stack import Stack, as_stack
from clsim.recipes.parts import Part


class Lateral(nn.Module):
    """What one layer reads from the layer below it in all earlier columns.

    Plain, that is U [h_1, ..., h_k]. Through an adapter it is U relu(V [a_1 h_1, ..., a_k h_k]),
    where V is one column wide. U starts at 0, so that a column starts as a separate network would.
    """

    def __init__(self, shape: torch.Size, like: nn.Linear | nn.Conv2d, sources: int, adapter: bool):
        super().__init__()
        # The root keeps the step size right however many columns there are.
        gains = torch.full((sources,), sources**-0.5)
        self.adapter = None
        if adapter:
            self.gains = nn.Parameter(gains)
            sizes = sources * shape[0], shape[0]
            self.adapter = nn.Conv2d(*sizes, 1) if len(shape) == 3 else Dense(*sizes)
            sources = 1
        self.layer: nn.Linear | nn.Conv2d
        if isinstance(like, nn.Conv2d):
            self.layer = nn.Conv2d(sources * shape[0], len(like.weight), 3, padding=1, bias=False)
        else:
            self.layer = Dense(sources * shape.numel(), len(like.weight), bias=False)
        nn.init.zeros_(self.layer.weight)

    def forward(self, below: Sequence[Tensor]) -> Tensor:
        if self.adapter is None:
            x = torch.cat(list(below), dim=1) / math.sqrt(len(below))
        else:
            x = self.adapter(
                torch.cat([a * h for a, h in zip(self.gains, below, strict=True)], 1)
            ).relu()
        return self.layer(x if isinstance(self.layer, nn.Conv2d) else x.flatten(1))


class ProgressiveColumn(nn.Module):
    """A stack with a lateral into each block after the first, and one into the logits."""

    def __init__(self, problem: Problem, stack: Stack, sources: int, adapters: bool):
        super().__init__()
        self.stack = stack
        readers = [block.layer for block in stack.blocks[1:]] + [nn.Linear(1, problem.n_outputs)]
        shapes = feature_shapes(stack, problem)[1:] if sources else []
        self.laterals = nn.ModuleList(
            Lateral(shape, reader, sources, adapters)
            for shape, reader in zip(shapes, readers, strict=False)
        )

    def forward(self, x: Tensor, earlier: Sequence[list[Tensor]]) -> list[Tensor]:
        """Each block's output, given those of the earlier columns."""
        outputs: list[Tensor] = []
        for depth, block in enumerate(self.stack):
            x = block(x, self.read(earlier, depth - 1) if depth and earlier else None)
            outputs.append(x)
        return outputs

    def read(self, earlier: Sequence[list[Tensor]], depth: int) -> Tensor:
        return self.laterals[depth]([outputs[depth] for outputs in earlier])


class Progressive(Separate):
    """Each new column also reads the earlier ones, which it never changes.

    When a context returns its column trains on, and later columns read a snapshot of it.
    """

    repeatable = True

    def __init__(
        self,
        problem: Problem,
        body: BodyPart = Part("mlp"),
        cap: PositiveInt | None = None,
        adapters: bool = False,
    ):
        super().__init__(problem, body, cap)
        self.adapters = adapters
        self.columns = nn.ModuleList(
            [ProgressiveColumn(problem, as_stack(self.body, "progressive"), 0, adapters)]
        )
        self.snapshots = nn.ModuleDict()
        vars(self.snapshots)["memory_kind"] = "anchors"

    def forward(self, x: Tensor, tags: Tags) -> tuple[Tensor, Tensor]:
        both = each_tag(self._features_and_lateral_logits, x, tags)
        features, lateral = both.split([self.head.in_features, self.problem.n_outputs], dim=1)
        return self.logits(features, tags) + lateral, features

    def _features_and_lateral_logits(self, x: Tensor, tag: int) -> Tensor:
        index = self.column_of[tag]
        sources = dict(self.snapshots.items())
        earlier: list[list[Tensor]] = []
        for i, column in zip(range(index), self.columns, strict=False):
            earlier.append(sources.get(str(i), column)(x, earlier))
        own = cast(ProgressiveColumn, self.columns[index])
        lateral = own.read(earlier, -1) if earlier else x.new_zeros(len(x), self.problem.n_outputs)
        return torch.cat([own(x, earlier)[-1].flatten(1), lateral], dim=1)

    def new_column(self) -> nn.Module:
        stack = as_stack(super().new_column(), "progressive")
        return ProgressiveColumn(self.problem, stack, len(self.columns), self.adapters)

    def enter(self, tag: int) -> None:
        super().enter(tag)
        index = self.column_of[tag]
        if index == len(self.columns) - 1 or str(index) in self.snapshots:
            return
        if self.has_room_for(count_parameters(self.columns[index])):
            self.snapshots[str(index)] = deepcopy(self.columns[index]).requires_grad_(False).eval()
        else:
            self.train_only(None)
            self.reach_limit("No room for a snapshot: a returning context trains only its head.")
