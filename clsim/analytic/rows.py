"""Models whose arrays have a row for each context."""

from typing import ClassVar

import numpy as np


class ContextRows:
    """`per_context` names those arrays. Contexts go by position."""

    memory_kind = "weights"
    per_context: ClassVar[tuple[str, ...]]

    def open(self) -> None:
        for name in self.per_context:
            array = getattr(self, name)
            row = np.zeros((1, *array.shape[1:]), array.dtype)
            setattr(self, name, np.concatenate([array, row]))

    def drop(self, context: int) -> None:
        for name in self.per_context:
            setattr(self, name, np.delete(getattr(self, name), context, axis=0))
