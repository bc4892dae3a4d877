"""Dark experience replay (DER++)."""

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from clsim.learning.method import Step
from clsim.learning.methods.replay import Capacity, Replay
from clsim.learning.model import Model, Pass
from clsim.learning.samples import Reservoir, Samples


class DERpp(Replay):
    """Dark experience replay (Buzzega et al., 2020), on two independent draws.

    L = L(new) + strength (alpha MSE(z′, the logits stored with x′) + beta L(x″)).
    """

    repeatable = squared_error = True

    def __init__(
        self,
        model: Model,
        capacity: Capacity = 500,
        batch: PositiveInt | None = None,
        strength: NonNegativeFloat = 1.0,
        alpha: NonNegativeFloat = 0.5,
        beta: NonNegativeFloat = 1.0,
    ):
        super().__init__(model, capacity, batch, strength)
        self.store = Reservoir(model.problem, capacity, self.store.rng, targets=True)
        self.alpha, self.beta = alpha * strength, beta * strength

    def draw(self, new: Samples) -> Samples | None:
        if not (self.store.size and self.strength):
            return None
        return self.store.read(np.concatenate([self.store.pick(self.batch) for _ in range(2)]))

    def loss(self, new: Pass, drawn: Pass | None) -> Tensor | None:
        if drawn is None or drawn.targets is None:
            return None
        half = len(drawn.y) // 2
        imitation = F.mse_loss(drawn.logits[:half], drawn.targets[:half])
        rehearsal = self.model.criterion(drawn.scores[half:], drawn.y[half:])
        return torch.add(self.alpha * imitation, rehearsal, alpha=self.beta)

    def observe(self, step: Step) -> None:
        self.store.add(step.samples._replace(targets=step.new.logits.numpy(force=True)))
