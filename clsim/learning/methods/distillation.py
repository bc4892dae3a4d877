"""Knowledge distillation: keeping the network close to a frozen copy of itself."""

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from clsim.agent import Array
from clsim.learning.method import Method
from clsim.learning.model import Model, Pass
from clsim.learning.samples import Samples

MOST_TASKS = 10  # counted in the balance: a world may call each of a thousand visits a new task


class Distillation(Method):
    """A method whose teacher is the network as it was at the last boundary."""

    def __init__(self, model: Model, strength: float):
        super().__init__(model)
        self.strength, self.rng = strength, model.rng()
        self.teacher = model.teacher()  # made at once, so that a budget counts it
        self.teaching = False
        self.met, self.in_visit = np.zeros((2, model.problem.n_classes), bool)
        self.classes_in_last_visit = 0

    def note_classes(self, new: Samples) -> None:
        if not self.model.problem.regression:
            self.met[new.y] = self.in_visit[new.y] = True

    def consolidate(self, window: Samples) -> None:
        self.teacher, self.teaching = self.model.teacher(), self.strength > 0
        self.classes_in_last_visit = int(self.in_visit.sum())
        self.in_visit[:] = False

    def old_tags(self, count: int) -> Array | None:
        """Random heads that the teacher has and the stream is not training, if there are any."""
        tags = np.arange(self.teacher.network.contexts)
        if self.model.routed:
            tags = tags[tags != self.model.tag]
        return self.rng.choice(tags, count) if len(tags) else None

    def balance(self) -> None:
        """Give the present 1/t of the loss in task t, and so leave 1 − 1/t for the past.

        Where tasks bring their own classes, those give t, whoever calls the boundaries.
        """
        met = int(self.met.sum())
        if 0 < self.classes_in_last_visit < met:
            self.share = min(self.classes_in_last_visit / met, 1 / 2)
        else:
            self.share = 1 / min(max(2, self.model.tasks), MOST_TASKS)


class FeatureDistillation(Distillation):
    """L = strength mean_n ‖h(x_n) − h_teacher(x_n)‖² / width, on the features under the head."""

    repeatable = True

    def __init__(self, model: Model, strength: NonNegativeFloat = 0.1):
        super().__init__(model, strength)

    def loss(self, new: Pass, drawn: Pass | None) -> Tensor | None:
        if not self.teaching:
            return None
        last = self.teacher.network.contexts - 1
        tags = min(new.tags, last) if isinstance(new.tags, int) else new.tags.clamp(max=last)
        with torch.no_grad():
            taught = self.teacher.forward(new.x, tags)[2]
        # Units that growth has added since have no teacher.
        return self.strength * torch.nn.functional.mse_loss(
            new.features[:, : taught.shape[1]], taught
        )
