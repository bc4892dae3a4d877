"""The one form that every finite source takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images are N×C×H×W, uint8 or float32 in 0..1; tables are float32 N×F in their own units.

    Inputs may be read-only memory maps, and rows keep the order of the file. Targets are int64
    positions in `class_names`, or float32 when there are no names. Groups are int64 positions in
    `group_names`: the values of a table's context column. `rows_train` numbers the training samples
    from 1 as the source has them, where that is not simply 1, 2, 3.
    """

    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray
    class_names: tuple[str, ...]
    groups_train: np.ndarray | None = None
    groups_test: np.ndarray | None = None
    group_names: tuple[str, ...] | None = None
    table: bool = False
    rows_train: np.ndarray | None = None

    @classmethod
    def split(cls, x: np.ndarray, y: np.ndarray, test: np.ndarray, names: tuple[str, ...]) -> Self:
        """The samples parted by the mask `test`."""
        rows = np.flatnonzero(~test) + 1
        return cls(x[~test], y[~test], x[test], y[test], names, table=x.ndim == 2, rows_train=rows)

    def pack(self) -> dict[str, np.ndarray]:
        return {key: np.asarray(value) for key, value in vars(self).items() if value is not None}

    @classmethod
    def unpack(cls, arrays: dict[str, np.ndarray]) -> Self:
        fields: dict[str, Any] = {
            key: tuple(array.tolist()) if key.endswith("_names") else array
            for key, array in arrays.items()
        }
        fields["table"] = bool(arrays["table"])
        return cls(**fields)
