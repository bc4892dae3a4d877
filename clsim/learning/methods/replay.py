"""Experience replay (ER): rehearsal of stored samples."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from clsim.learning.method import Method, Step
from clsim.learning.model import Model, Pass
from clsim.learning.samples import BalancedReservoir, Reservoir, Samples

Capacity = Annotated[int, Field(ge=1, le=10_000_000)]


class Replay(Method):
    """Experience replay (Chaudhry et al., 2019): L = L(new) + strength L(stored).

    The store is a uniform sample of the stream, or with `balanced` of each class. `batch` stored
    samples join each step; by default as many as the stream brings.
    """

    repeatable = True
    store: Reservoir

    def __init__(
        self,
        model: Model,
        capacity: Capacity = 500,
        batch: PositiveInt | None = None,
        strength: NonNegativeFloat = 1.0,
        balanced: bool = False,
    ):
        super().__init__(model)
        if balanced:
            model.needs_classes("Class-balanced replay")
        kind = BalancedReservoir if balanced else Reservoir
        self.store = kind(model.problem, capacity, model.rng())
        self.batch, self.strength = batch or model.problem.batch_size, strength

    def draw(self, new: Samples) -> Samples | None:
        return self.store.draw(self.batch) if self.store.size and self.strength else None

    def loss(self, new: Pass, drawn: Pass | None) -> Tensor | None:
        if drawn is None:
            return None
        loss = self.model.criterion(drawn.scores, drawn.y)
        return loss if self.strength == 1 else self.strength * loss

    def observe(self, step: Step) -> None:
        self.store.add(step.samples)
