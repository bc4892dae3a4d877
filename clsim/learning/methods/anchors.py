"""One quadratic penalty, λ Σ Ω (θ − θ*)², and the ways to estimate the importance Ω."""

from collections.abc import Iterable
from typing import Annotated, Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from clsim.learning.criteria import present
from clsim.learning.fisher import mean_sensitivity
from clsim.learning.method import Method, Step
from clsim.learning.model import Model, Pass
from clsim.learning.optimizers import Fraction
from clsim.learning.samples import Samples

Fisher = Literal["exact", "sampled", "empirical"]


class Anchor(Method):
    """Pulls the weights towards where they were at the last boundary.

    Under SGD the curvature 2λΩ is capped at 1/lr, where one step lands on the anchor. Any more
    would only overshoot, and in the end diverge.
    """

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
        self.stiffness.copy_((2 * self.strength * importance).clamp(0, self.model.max_stiffness))
        self.holds = self.strength > 0

    def pull(self, gradient: Tensor) -> Tensor:
        if not self.holds:
            return gradient
        distance = self.weights.values - self.anchor
        return torch.addcmul(gradient, self.stiffness, distance, out=distance)


class L2(Anchor):
    """Ω = 1. With `from_start`, a pretrained body is anchored in the first task too."""

    def __init__(self, model: Model, strength: NonNegativeFloat = 0.01, from_start: bool = False):
        super().__init__(model, strength)
        if from_start:
            head = set(model.network.head.parameters())
            self.hold(
                self.weights.flatten(
                    torch.full_like(p, p not in head) for p in self.weights.parameters
                )
            )

    def estimate(self, window: Samples) -> Tensor:
        return torch.ones_like(self.importance)


class OnlineEWC(Anchor):
    """Ω ← decay Ω + F, anchored at the latest weights (Schwarz et al., 2018).

    F is the diagonal Fisher information: `exact` sums over the classes, `sampled` draws one label
    from the model, and `empirical` takes the true label.
    """

    uses_window = True

    def __init__(
        self,
        model: Model,
        strength: NonNegativeFloat = 3.0,
        decay: Fraction = 1.0,
        fisher: Fisher = "exact",
    ):
        super().__init__(model, strength)
        self.decay, self.fisher, self.generator = decay, fisher, model.generator()

    def estimate(self, window: Samples) -> Tensor:
        return self.decay * self.importance + mean_sensitivity(
            self.model, window, self._directions, 2
        )

    def _directions(self, outputs: Pass) -> Iterable[Tensor]:
        criterion = self.model.criterion
        if self.fisher == "exact":
            return criterion.fisher_factors(outputs.scores)
        if self.fisher == "sampled":
            return [criterion.sample(outputs.scores, self.generator)]
        return [criterion.slope(outputs.scores, outputs.y)]


class EWC(OnlineEWC):
    """Elastic weight consolidation (Kirkpatrick et al., 2017): a penalty for each task.

    Their sum is one quadratic, with Ω = Σ F_k and θ* = Σ F_k θ_k / Ω, so it costs no more.
    """

    def __init__(self, model: Model, strength: NonNegativeFloat = 1.0, fisher: Fisher = "exact"):
        super().__init__(model, strength, 1.0, fisher)

    def centre(self, importance: Tensor) -> Tensor:
        share_of_past = (self.importance / importance).nan_to_num(0)
        return self.weights.values.lerp(self.anchor, share_of_past)


class MAS(Anchor):
    """Memory-aware synapses (Aljundi et al., 2018): Ω += mean_n |∇ ‖z(x_n)‖²|."""

    uses_window = True

    def __init__(self, model: Model, strength: NonNegativeFloat = 0.01):
        super().__init__(model, strength)

    def estimate(self, window: Samples) -> Tensor:
        return self.importance + mean_sensitivity(
            self.model, window, lambda outputs: [2 * outputs.scores * present(outputs.scores)], 1
        )


class SCP(Anchor):
    """Sliced Cramér preservation (Kolouri et al., 2020): Ω ← decay Ω + (1 − decay) Γ.

    Γ = mean_u (∇(u · z̄))² over random unit vectors u, where z̄ is the visit's mean output.
    """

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


class PathAnchor(Anchor):
    """Credits each weight with its share of the fall in the loss: path += −g Δθ.

    g leaves the penalty out, and Δθ is the step that the optimiser really took.
    """

    def __init__(self, model: Model, strength: float, damping: float):
        super().__init__(model, strength)
        self.damping = damping
        self.path, self.previous = self.weights.zeros(), self.weights.snapshot()

    def observe(self, step: Step) -> None:
        self.path.addcmul_(step.gradient, self.previous.sub_(self.weights.values))
        self.previous.copy_(self.weights.values)


class SI(PathAnchor):
    """Synaptic intelligence (Zenke et al., 2017): Ω += path / ((θ − θ*)² + damping)."""

    def __init__(
        self, model: Model, strength: NonNegativeFloat = 0.3, damping: PositiveFloat = 0.1
    ):
        super().__init__(model, strength, damping)

    def estimate(self, window: Samples) -> Tensor:
        credit = self.path / ((self.weights.values - self.anchor).square() + self.damping)
        self.path.zero_()
        return self.importance + credit


class RWalk(PathAnchor):
    """Riemannian walk (Chaudhry et al., 2018): Ω = minmax(F) + minmax(S).

    Every few steps F ← (1 − rate) F + rate F_batch, and s += max(0, path / (½ F Δθ² + damping)).
    At a boundary S ← ½(S + s).
    """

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
        self.start = self.weights.snapshot()
        self.steps = self.visits = 0

    def observe(self, step: Step) -> None:
        super().observe(step)
        self.steps += 1
        if self.steps % self.every == 0:
            slope = self.model.criterion.slope
            recent = mean_sensitivity(
                self.model, step.samples, lambda out: [slope(out.scores, out.y)], 2
            )
            self.fisher.lerp_(recent, self.rate)
            self.settle()

    def settle(self) -> None:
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
