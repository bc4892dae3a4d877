"""Sliced Cramér preservation (SCP)."""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from clsim.learning.criteria import present
from clsim.learning.methods.penalty import QuadraticPenalty
from clsim.learning.model import Model
from clsim.learning.optimizers import Fraction
from clsim.learning.samples import Samples


class SCP(QuadraticPenalty):
    """Sliced Cramér preservation (Kolouri et al., 2020): Ω ← decay Ω + (1 − decay) Γ.

    Γ = mean_u (∇(u · z̄))² over random unit vectors u, where z̄ is the visit's mean output.
    """

    repeatable = True
    uses_window = True

    def __init__(
        self,
        model: Model,
        strength: NonNegativeFloat = 10.0,
        slices: Annotated[int, Field(ge=1, le=10_000)] = 50,
        decay: Fraction = 0.5,
    ):
        super().__init__(model, strength)
        self.slices, self.decay, self.generator = slices, decay, model.generator()

    def estimate(self, window: Samples) -> Tensor:
        with self.model.evaluating():
            outputs = self.model.run(window)
        mean = (outputs.logits * present(outputs.scores)).mean(0)
        slices = F.normalize(
            mean.new_empty(self.slices, len(mean)).normal_(generator=self.generator)
        )
        # The same sum of squares, from at most one direction for each output.
        directions = torch.linalg.qr(slices, mode="r").R
        gamma = sum(self.weights.gradient(mean @ u, retain_graph=True).square() for u in directions)
        return self.decay * self.importance + (1 - self.decay) * gamma / self.slices
