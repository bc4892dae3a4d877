"""A held-out part for data that comes without one, with all copies of an input on one side."""

import hashlib
from collections.abc import Sequence
from math import prod

import numpy as np

from clsim.agent import TableColumn

_SEED = 0  # fixed, so that every run and every agent is tested on the same samples
_FEW_VALUES = 20


def hold_out(strata: np.ndarray, originals: np.ndarray, fraction: float) -> np.ndarray:
    """A mask of `fraction` of each stratum's distinct inputs: at least one, but never its last."""
    distinct, which = np.unique(originals, return_inverse=True)
    sizes = np.bincount(strata[distinct])
    quotas = np.minimum(np.maximum(np.rint(fraction * sizes), 1), sizes - 1)
    order = np.lexsort((np.random.default_rng(_SEED).random(len(distinct)), strata[distinct]))
    ranks = np.arange(len(distinct)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held = np.empty(len(distinct), bool)
    held[order] = ranks < np.repeat(quotas, sizes)
    # A stratum that only repeats the inputs of others may have lost them all.
    present, firsts = np.unique(strata, return_index=True)
    held[which[firsts[~np.isin(present, strata[~held[which]])]]] = False
    return held[which]


def find_originals(
    train: np.ndarray, test: np.ndarray, columns: Sequence[TableColumn]
) -> np.ndarray:
    """For each sample of both parts, the position of the first with the same inputs."""
    size, own = len(train), np.arange(len(train) + len(test))
    hashes = np.concatenate([_rough_hashes(train), _rough_hashes(test)])
    _, which, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    originals, first = own.copy(), dict[bytes, int]()
    for i in np.flatnonzero(counts[which] > 1).tolist():
        sample = train[i] if i < size else test[i - size]
        originals[i] = first.setdefault(hashlib.sha256(sample.tobytes()).digest(), i)
    distinct = originals == own
    if train.ndim == 2 and not distinct.all() and _fills_its_grid(train[distinct[:size]], columns):
        return own
    return originals


def _rough_hashes(x: np.ndarray) -> np.ndarray:
    """One line of pixels tells nearly all pictures apart, without reading them whole."""
    line = x if x.ndim == 2 else x[:, 0, x.shape[2] // 2]
    weights = np.random.default_rng(_SEED).integers(2**64, size=line.shape[1], dtype=np.uint64)
    return np.einsum("ij,j->i", line.view(f"u{x.itemsize}"), weights)


def _fills_its_grid(distinct: np.ndarray, columns: Sequence[TableColumn]) -> bool:
    """Whether a table of categories holds nearly every input that there can be.

    Equal rows are then no copies: any new sample would equal one of them too.
    """
    sizes, position = [], 0
    for column in columns or [TableColumn("")] * distinct.shape[1]:
        sizes.append(len(column.categories) or len(np.unique(distinct[:, position])))
        if not column.categories and sizes[-1] > _FEW_VALUES:
            return False
        position += len(column.categories) or 1
    return 4 * len(distinct) >= 3 * prod(sizes)
