"""Memory-aware synapses (MAS)."""

from pydantic import NonNegativeFloat
from torch import Tensor

from clsim.learning.criteria import present
from clsim.learning.fisher import mean_sensitivity
from clsim.learning.methods.penalty import QuadraticPenalty
from clsim.learning.model import Model
from clsim.learning.samples import Samples


class MAS(QuadraticPenalty):
    """Memory-aware synapses (Aljundi et al., 2018): Ω += mean_n |∇ ‖z(x_n)‖²|."""

    repeatable = True
    uses_window = True

    def __init__(self, model: Model, strength: NonNegativeFloat = 0.01):
        super().__init__(model, strength)

    def estimate(self, window: Samples) -> Tensor:
        self.terms += 1
        return self.importance + mean_sensitivity(
            self.model, window, lambda outputs: [2 * outputs.scores * present(outputs.scores)], 1
        )
