"""Means and deviations of columns that have gaps (NaN) and sentinels."""

from typing import NamedTuple

import numpy as np

from clsim.agent import Array

TINY = 1e-30  # the deviation of a constant
FENCE = 15  # times as far from the median as most values stray: a sentinel


class Moments(NamedTuple):
    size: Array
    mean: Array
    deviation: Array


def moments(values: Array) -> Moments:
    counted = values == values
    size = counted.sum(0)
    mean = np.where(counted, values, 0).sum(0) / np.maximum(size, 1)
    variance = (np.where(counted, values - mean, 0) ** 2).sum(0) / np.maximum(size, 1)
    return Moments(size, mean, np.maximum(np.sqrt(variance), TINY))


def pooled(old: Moments, new: Moments) -> Moments:
    size = old.size + new.size
    share, shift = new.size / np.maximum(size, 1), new.mean - old.mean
    variance = (1 - share) * (old.deviation**2 + share * shift**2) + share * new.deviation**2
    deviation = np.sqrt(variance)
    return Moments(size, old.mean + share * shift, np.where(deviation > 2 * TINY, deviation, TINY))


def without_sentinels(values: Array, deviation: Array | float = 0) -> Array:
    """With gaps for the values that stray far more than most do, and than a known deviation.

    In a column that is mostly one value, only the others say what is usual.
    """
    strays = abs(values - _quantile(values, 0.5))
    usual = _quantile(np.where(strays > 0, strays, np.nan), 0.75)
    return np.where(strays / FENCE > np.maximum(usual, deviation), np.nan, values)


def _quantile(values: Array, share: float) -> Array:
    """`np.nanquantile` takes the columns one by one."""
    ranks = (share * ((values == values).sum(0) - 1)).astype(np.intp)
    return np.sort(values, 0)[ranks, np.arange(values.shape[1])]
