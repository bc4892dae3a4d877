"""Experience replay with asymmetric cross-entropy (ER-ACE)."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from clsim.learning.criteria import ABSENT
from clsim.learning.methods.replay import Capacity, Replay
from clsim.learning.model import Model, Pass


class ERACE(Replay):
    """Replay with an asymmetric loss (Caccia et al., 2022).

    New samples compete only among the classes in their batch, so that they cannot push old
    classes down. Stored samples compete among all.
    """

    repeatable = True

    def __init__(
        self,
        model: Model,
        capacity: Capacity = 500,
        batch: PositiveInt | None = None,
        strength: NonNegativeFloat = 1.0,
    ):
        model.needs_classes("ER-ACE")
        super().__init__(model, capacity, batch, strength)
        self.share = 0.0 if strength else 1.0

    def loss(self, new: Pass, drawn: Pass | None) -> Tensor | None:
        if self.share:
            return None
        others = torch.full_like(new.logits[0], ABSENT).index_fill_(0, new.y, 0)
        loss = self.model.criterion(new.scores + others, new.y)
        rehearsal = super().loss(new, drawn)
        return loss if rehearsal is None else loss + rehearsal
