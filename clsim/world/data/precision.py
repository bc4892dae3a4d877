"""Numbers as float32, which holds seven digits: too few for a clock or a meter near 1.7e9."""

import numpy as np

LARGEST = float(np.finfo(np.float32).max)
_ENOUGH_STEPS = 128  # of float32, between two values that differ
_MANY_LOST = 0.1


def narrow(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns as float32, and the offset taken off each so that its differences survive.

    An offset is the column's first value, rounded. Only the next different value is asked whether
    one is needed, so that a later change of level does not show in the rows before it.
    """
    known = ~np.isnan(values)

    def earliest(mask: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, mask.argmax(0, keepdims=True), 0)[0]

    first = earliest(known)
    step = np.abs(earliest(known & (values != first)).astype(np.float64) - first)
    needed = (step > 0) & (step < _ENOUGH_STEPS * np.spacing(np.abs(first).astype(np.float32)))
    offsets = np.zeros(needed.shape)
    offsets[needed] = [float(f"{value:.6g}") for value in first[needed]]
    return (values - offsets if needed.any() else values).astype(np.float32), offsets


def blurred_from(values: np.ndarray, narrowed: np.ndarray) -> int | None:
    """The first row that float32 makes equal to the one before, if it does so to many."""
    changes = values[1:] != values[:-1]
    lost = changes & (narrowed[1:] == narrowed[:-1])
    return int(lost.argmax()) + 1 if lost.sum() > _MANY_LOST * changes.sum() else None
