"""What ± means, in every table and band. It imports nothing slow until a margin is asked for."""

import math
from collections.abc import Collection
from statistics import fmean
from typing import Literal

from clsim.errors import InputError

Spread = Literal["ci", "sd", "se"]

LEVEL = 0.95
_MEANINGS = {
    "ci": "the 95% interval of the mean",
    "sd": "the standard deviation",
    "se": "the standard error of the mean",
}
_ROUNDING = 1e-9  # of the largest value


def meaning(spread: Spread) -> str:
    if spread not in _MEANINGS:
        raise InputError(f"spread: expected 'ci', 'sd' or 'se', not {spread!r}.")
    return _MEANINGS[spread]


def margin(values: Collection[float], spread: Spread = "ci") -> float:
    """The number after ±. Seeds that all gave one value are one measurement, which has none."""
    count, mean = len(values), fmean(values)
    if not max(values) - min(values) > _ROUNDING * max(map(abs, values)):
        return math.nan
    deviation = math.hypot(*(value - mean for value in values)) / math.sqrt(count - 1)
    return deviation * per_deviation(count, spread)


def per_deviation(count: int, spread: Spread) -> float:
    """The margin of so many seeds, in units of their standard deviation."""
    if spread == "sd":
        return 1
    if spread == "se":
        return count**-0.5
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + LEVEL) / 2)) * count**-0.5
