"""Learning without forgetting (LwF)."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from clsim.learning.criteria import ABSENT, BinaryCrossEntropy, present
from clsim.learning.methods.distillation import Distillation
from clsim.learning.model import Model, Pass
from clsim.learning.samples import Samples


class LwF(Distillation):
    """Learning without forgetting (Li and Hoiem, 2016): match the teacher's predictions.

    With a head for each context, every new sample also trains one old head. Under BCE the
    teacher's outputs replace the zero targets of old classes that this visit has not brought.
    `among: met` also pushes the new classes towards the teacher's probability for them, 0.
    `balanced` weights the two losses 1/t and 1 − 1/t in task t (van de Ven and Tolias, 2018).
    """

    repeatable = True

    def __init__(
        self,
        model: Model,
        strength: NonNegativeFloat = 1.0,
        temperature: PositiveFloat = 2.0,
        balanced: bool = False,
        among: Literal["old", "met"] = "old",
    ):
        super().__init__(model, strength)
        self.temperature, self.balanced, self.among = temperature, balanced, among
        self.replaces_targets = isinstance(model.criterion, BinaryCrossEntropy) and not model.routed
        self.not_in_visit = torch.zeros_like(model.absent[0])

    def consolidate(self, window: Samples) -> None:
        super().consolidate(window)
        self.not_in_visit.copy_(present(self.teacher.absent[0]) * ABSENT)

    def draw(self, new: Samples) -> Samples | None:
        self.note_classes(new)
        if not self.teaching:
            return None
        if self.replaces_targets:
            self.share = 0.0
            self.not_in_visit.index_fill_(0, self.model.tensor(new.y), 0)
        elif self.balanced:
            self.balance()
        tags = self.old_tags(new.size) if self.model.routed else None
        return None if tags is None else new._replace(tags=tags)

    def loss(self, new: Pass, drawn: Pass | None) -> Tensor | None:
        student = drawn if self.model.routed else new
        if not self.teaching or student is None:
            return None
        with torch.no_grad():
            taught = self.teacher.forward(student.x, student.tags)[1]
        criterion = self.model.criterion
        old_only = student.logits + ~present(taught) * ABSENT
        scores = old_only if self.among == "old" else student.scores
        imitation = self.strength * criterion.distil(scores, taught, self.temperature)
        if self.replaces_targets:
            return imitation + criterion(new.scores + self.not_in_visit, new.y)
        return imitation * (1 - self.share) if self.balanced else imitation
