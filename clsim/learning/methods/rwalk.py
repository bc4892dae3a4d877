"""Riemannian walk (RWalk)."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from clsim.learning.fisher import mean_sensitivity
from clsim.learning.method import Step
from clsim.learning.methods.penalty import PathPenalty
from clsim.learning.model import Model
from clsim.learning.optimizers import Fraction
from clsim.learning.samples import Samples


class RWalk(PathPenalty):
    """Riemannian walk (Chaudhry et al., 2018): Ω = minmax(F) + minmax(S).

    After `every` steps F ← (1 − rate) F + rate F′, where F′ is the Fisher information of all their
    batches, and s += max(0, path / (½ F Δθ² + damping)). At a boundary S ← ½(S + s).
    """

    repeatable = True

    def __init__(
        self,
        model: Model,
        strength: NonNegativeFloat = 3.0,
        every: PositiveInt = 10,
        rate: Fraction = 0.9,
        damping: PositiveFloat = 1e-3,
    ):
        super().__init__(model, strength, damping)
        self.every, self.rate = every, rate
        self.fisher, self.score, self.past_score = (self.weights.zeros() for _ in range(3))
        self.recent = self.weights.zeros()  # F′, summed over `steps`
        self.start = self.weights.snapshot()
        self.steps = self.visits = 0

    def track(self, step: Step) -> None:
        super().track(step)
        slope = self.model.criterion.slope
        self.recent += mean_sensitivity(
            self.model, step.samples, lambda out: [slope(out.scores, out.y)], 2
        )
        self.steps += 1
        if self.steps == self.every:
            self.settle()

    def settle(self) -> None:
        if self.steps:
            self.fisher.lerp_(self.recent / self.steps, self.rate)
            self.recent.zero_()
            self.steps = 0
        divergence = self.fisher * (self.weights.values - self.start).square() / 2
        self.score += (self.path / (divergence + self.damping)).clamp_(min=0)
        self.path.zero_()
        self.start.copy_(self.weights.values)

    def estimate(self, window: Samples) -> Tensor:
        self.settle()
        self.past_score.lerp_(self.score, 0.5 if self.visits else 1.0)
        self.score.zero_()
        self.visits += 1
        return _minmax(self.fisher) + _minmax(self.past_score)


def _minmax(values: Tensor) -> Tensor:
    return ((values - values.min()) / (values.max() - values.min())).nan_to_num(0)
