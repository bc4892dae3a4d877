"""Regularisation: one quadratic penalty, λ Σ Ω (θ − θ*)². Methods differ in the importance Ω."""

import torch
from torch import Tensor

from clsim.learning.method import Method, Step
from clsim.learning.model import Model
from clsim.learning.samples import Samples


class QuadraticPenalty(Method):
    """Pulls the weights towards where they were at the last boundary.

    Under SGD the curvature 2λΩ is capped at 1/lr, where one step lands on the anchor. Any more
    would only overshoot, and in the end diverge.
    """

    terms = 0.0  # how many visits' importances Ω adds up, in a method that adds them

    def __init__(self, model: Model, strength: float):
        super().__init__(model)
        self.strength, self.weights = strength, model.weights
        self.importance, self.stiffness = self.weights.zeros(), self.weights.zeros()
        self.anchor = self.weights.snapshot()
        self.holds = False

    def estimate(self, window: Samples) -> Tensor:
        """Ω for the whole past, now that another visit is over."""
        raise NotImplementedError

    def centre(self, importance: Tensor) -> Tensor:
        """θ*, given the new Ω."""
        return self.weights.values

    def consolidate(self, window: Samples) -> None:
        importance = self.estimate(window)
        self.anchor.copy_(self.centre(importance))
        self.hold(importance)

    def hold(self, importance: Tensor) -> None:
        self.importance.copy_(importance)
        # Ticks and returns are no new tasks: counted as such, they would freeze a long life.
        strength = self.strength * self.model.tasks / max(self.model.tasks, self.terms)
        self.stiffness.copy_((2 * strength * importance).clamp(0, self.model.max_stiffness))
        self.holds = self.strength > 0

    def pull(self, gradient: Tensor) -> Tensor:
        if not self.holds:
            return gradient
        distance = self.weights.values - self.anchor
        return torch.addcmul(gradient, self.stiffness, distance, out=distance)


class PathPenalty(QuadraticPenalty):
    """Credits each weight with its share of the fall in the loss: path += −g Δθ.

    g leaves the penalty out, and Δθ is the step that the optimiser really took.
    """

    def __init__(self, model: Model, strength: float, damping: float):
        super().__init__(model, strength)
        self.damping = damping
        self.path, self.previous = self.weights.zeros(), self.weights.snapshot()

    def track(self, step: Step) -> None:
        self.path.addcmul_(step.gradient, self.previous.sub_(self.weights.values))
        self.previous.copy_(self.weights.values)
