"""Numbers as float32, which holds seven digits: too few for a clock or a meter near 1.7e9."""

import numpy as np

LARGEST = float(np.finfo(np.float32).max)
_ENOUGH_STEPS = 128  # of float32, between two values that differ


def narrow(values: np.ndarray) -> tuple[np.ndarray, float]:
    """A column as float32, and the offset that was taken off so that its differences survive.

    The offset is the first value, rounded. Only the next different value is asked whether it is
    needed, so that a later change of level does not show in the rows before it.
    """
    known = values[~np.isnan(values)]
    offset = 0.0
    if len(known):
        first, other = float(known[0]), float(known[(known != known[0]).argmax()])
        if 0 < abs(other - first) < _ENOUGH_STEPS * np.spacing(np.float32(abs(first))):
            offset = float(f"{first:.6g}")
    return (values.astype(np.float64) - offset).astype(np.float32), offset
