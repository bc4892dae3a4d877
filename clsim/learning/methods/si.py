"""Synaptic intelligence (SI)."""

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from clsim.learning.methods.penalty import PathPenalty
from clsim.learning.model import Model
from clsim.learning.samples import Samples


class SI(PathPenalty):
    """Synaptic intelligence (Zenke et al., 2017): Ω += path / ((θ − θ*)² + damping)."""

    repeatable = True

    def __init__(
        self, model: Model, strength: NonNegativeFloat = 0.3, damping: PositiveFloat = 0.1
    ):
        super().__init__(model, strength, damping)

    def estimate(self, window: Samples) -> Tensor:
        credit = self.path / ((self.weights.values - self.anchor).square() + self.damping)
        self.path.zero_()
        return self.importance + credit
