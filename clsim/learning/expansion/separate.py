"""A separate network, or column, for each context."""

import math

from pydantic import PositiveInt
from torch import Tensor, nn

from clsim.agent import Problem
from clsim.learning.networks.network import (
    BodyPart,
    Network,
    Tags,
    as_features,
    count_parameters,
    each_tag,
)
from clsim.recipes.parts import Part


class Separate(Network):
    """A fresh body for each context. Past `cap` columns, new contexts share the newest one."""

    repeatable = True
    isolates = grows = True
    frozen: frozenset[Tensor | nn.Module] = frozenset()  # as the bodies came, and so for good
    training_overhead = 0.0  # what a parameter in training costs beside itself, in parameters

    def __init__(
        self, problem: Problem, body: BodyPart = Part("mlp"), cap: PositiveInt | None = None
    ):
        super().__init__(problem, body(problem))
        self.make_body, self.cap = body, cap or math.inf
        self.columns = nn.ModuleList([self.body])
        self.column_of = [0]  # by tag
        self._note_frozen(self.body)

    @property
    def next_growth(self) -> int:
        """The parameters of another column, at least."""
        return count_parameters(self.body)

    def has_room_for(self, parameters: int) -> bool:
        largest = max(parameters, *map(count_parameters, self.columns))
        overhead = self.training_overhead * (largest - count_parameters(self.body))
        return super().has_room_for(parameters + math.ceil(overhead))

    def features(self, x: Tensor, tags: Tags) -> Tensor:
        return each_tag(lambda x, tag: as_features(self.columns[self.column_of[tag]](x)), x, tags)

    def new_column(self) -> nn.Module:
        return self.make_body(self.problem)

    def add_context(self) -> None:
        super().add_context()
        column = self.new_column() if len(self.columns) < self.cap else None
        if column is not None and self.has_room_for(count_parameters(column)):
            self.columns.append(column)
            self._note_frozen(column)
            self.events.append(("growth", f"column {len(self.columns)}"))
        else:
            self.reach_limit("No room for another column: new contexts share the newest one.")
        self.column_of.append(len(self.columns) - 1)

    def enter(self, tag: int) -> None:
        super().enter(tag)
        self.train_only(self.column_of[tag])

    def train_only(self, index: int | None) -> None:
        for i, column in enumerate(self.columns):
            for parameter in column.parameters():
                parameter.requires_grad_(i == index and parameter not in self.frozen)
            for part in column.modules():
                part.training = i == index and part not in self.frozen

    def _note_frozen(self, column: nn.Module) -> None:
        self.frozen |= {p for p in column.parameters() if not p.requires_grad}
        self.frozen |= {part for part in column.modules() if not part.training}
