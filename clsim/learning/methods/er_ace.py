"""Experience replay with asymmetric cross-entropy (ER-ACE)."""

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from clsim.agent import Array
from clsim.learning.criteria import ABSENT
from clsim.learning.methods.replay import Capacity, Replay
from clsim.learning.model import Model, Pass
from clsim.learning.samples import Samples

AUTHORS_BATCH = 10


class ERACE(Replay):
    """Replay with an asymmetric loss (Caccia et al., 2022).

    New samples do not compete with the old classes that their batch lacks, and so cannot push them
    down. Classes not seen yet do compete. A batch of under ten is read with those just before it,
    since a lone sample would have no rival. Stored samples compete among all.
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
        self.mask = torch.zeros(model.problem.n_classes, device=model.device)
        self.seen = np.zeros(model.problem.n_classes, bool)
        self.latest: Array = np.zeros(0, np.int64)  # labels

    def draw(self, new: Samples) -> Samples | None:
        self.latest = np.concatenate([self.latest, new.y])[-max(AUTHORS_BATCH, new.size) :]
        self.seen[new.y] = True
        mask = self.seen * np.float32(ABSENT)
        mask[self.latest] = 0
        self.mask.copy_(torch.from_numpy(mask))
        return super().draw(new)

    def loss(self, new: Pass, drawn: Pass | None) -> Tensor | None:
        if self.share:
            return None
        loss = self.model.criterion(new.logits + self.mask, new.y)
        rehearsal = super().loss(new, drawn)
        return loss if rehearsal is None else loss + rehearsal
