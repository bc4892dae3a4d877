"""The penalty of Two-Step Consolidation: weights that the tasks keep using are held in place."""

import torch
from torch import Tensor

from clsim.learning.fisher import mean_sensitivity
from clsim.learning.methods.penalty import QuadraticPenalty
from clsim.learning.model import Model
from clsim.learning.samples import Samples


def gate(activity: Tensor, steepness: float) -> Tensor:
    """σ(m (A − mean A) / std A) over the weights of one layer."""
    spread = activity.std(correction=0) + 1e-12
    return torch.sigmoid(steepness * (activity - activity.mean()) / spread)


class ActivityGate(QuadraticPenalty):
    """λ Σ gate(A) (θ − θ_start)² on the embedding, where A += mean_n |∇ loss(x_n, y_n; θ_start)|.

    A is taken before a task is learned. EWC's Fisher information is taken afterwards, and shrinks
    towards 0 as the few samples come to be fitted.
    """

    repeatable = True

    def __init__(self, model: Model, strength: float, steepness: float):
        super().__init__(model, strength)
        self.steepness = steepness
        self.activity = self.weights.zeros()

    def begin(self, task: Samples) -> None:
        slope = self.model.criterion.slope
        self.activity += mean_sensitivity(self.model, task, lambda o: [slope(o.scores, o.y)], 1)
        self.anchor.copy_(self.weights.values)
        self.hold(self._gates())
        self.model.layout += 1  # a capture would not see that it holds now

    def consolidate(self, window: Samples) -> None:
        """Nothing: the anchor is where the next task begins."""

    def _gates(self) -> Tensor:
        gates = torch.zeros_like(self.activity)  # the head's stay 0
        for layer in self.model.network.body.modules():
            own = set(layer.parameters(recurse=False))
            inside = self.weights.flatten(
                torch.full_like(p, p in own, dtype=torch.bool) for p in self.weights.parameters
            )
            if inside.any():
                gates[inside] = gate(self.activity[inside], self.steepness)
        return gates
