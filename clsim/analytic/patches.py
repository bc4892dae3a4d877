"""Image features with no training: patches of the first pictures serve as convolution filters."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import PositiveInt

from clsim.agent import Array, Problem
from clsim.errors import InputError

LARGEST_SIDE = 48  # larger pictures are averaged down, so that a patch covers a part of a thing
FLAT = 0.001  # the variance below which a patch's contrast is no longer stretched
WHITENING = 0.3  # added to the patches' spectrum, as a share of its mean
POOLING = 0.5  # the deviation of each Gaussian pooling window, in grid cells
CACHED = 150_000  # numbers that are worked on at once, to stay within the processor's cache


class Patches:
    """h = √pool(relu(w·p − 1)) for each filter w and each contrast-normalised patch p.

    The filters are whitened patches of the stream's first batch, and never change afterwards.
    """

    memory_kind = "weights"

    def __init__(
        self,
        problem: Problem,
        size: PositiveInt = 2304,
        width: PositiveInt = 5,
        stride: PositiveInt = 1,
        grid: PositiveInt = 3,
    ):
        if not problem.images:
            raise InputError("features: patches needs images. Use random for a table.")
        channels, *sides = problem.input_shape
        self.shrink = min(-(-max(sides) // LARGEST_SIDE), *sides)
        sides = [side // self.shrink for side in sides]
        self.width, self.stride = min(width, max(min(sides) // 2, 1)), stride
        self.rows, self.columns = (_windows((s - self.width) // stride + 1, grid) for s in sides)
        self.places = self.rows.shape[1] * self.columns.shape[1]
        self.seed = problem.seed
        cells = len(self.rows) * len(self.columns)
        n_filters = max(size // cells, 1)
        self.size = n_filters * cells
        self.filters = np.zeros((channels * self.width**2, n_filters), np.float32)
        self.prepare(np.zeros((1, *problem.input_shape), np.float32))

    def prepare(self, x: Array) -> None:
        rng = np.random.default_rng([self.seed, 1])
        length, n_filters = self.filters.shape
        patches = self._patches(x[:128])[:, :-1].transpose(0, 2, 1).reshape(-1, length)
        # Faint noise fills in where the first pictures are few or blank.
        patches = np.concatenate([patches, rng.normal(0, 0.1, (n_filters, length))])
        spectrum, axes = np.linalg.eigh(patches.T @ patches / len(patches))
        whitening = (axes / np.sqrt(spectrum + WHITENING * spectrum.mean())) @ axes.T
        white = patches @ whitening
        energy = (white**2).sum(1)
        chosen = white[rng.choice(len(white), n_filters, replace=False, p=energy / energy.sum())]
        filters = whitening @ (chosen / np.linalg.norm(chosen, axis=1, keepdims=True)).T
        self.filters = (filters / np.sqrt(np.mean((patches @ filters) ** 2))).astype(np.float32)

    def __call__(self, x: Array) -> Array:
        filters = np.vstack([self.filters, np.full_like(self.filters[:1], -1)])
        zeros = np.zeros_like(filters[0])  # NumPy compares with these faster than with a scalar
        pooled = []
        for pictures in _chunks(x, self.places * len(filters)):
            for patches in _chunks(self._patches(pictures), self.places * len(zeros)):
                responses = patches.transpose(0, 2, 1) @ filters
                np.maximum(responses, zeros, out=responses)
                bands = self.rows @ responses.reshape(len(patches), self.rows.shape[1], -1)
                pooled.append(self.columns @ bands.reshape(-1, self.columns.shape[1], len(zeros)))
        return np.sqrt(np.concatenate(pooled)).reshape(len(x), self.size)

    def _patches(self, x: Array) -> Array:
        """N × values × places, with a last row of ones through which the threshold is taken."""
        if self.shrink > 1:
            x = _blocks(x, self.shrink, self.shrink).mean((4, 5))
        blocks = _blocks(x, self.width, self.stride).transpose(0, 1, 4, 5, 2, 3)
        patches = np.ones((len(x), len(self.filters) + 1, self.places), np.float32)
        values = patches[:, :-1]
        values[:] = blocks.reshape(values.shape)
        if len(self.filters) > 1:
            values -= values.sum(1, keepdims=True) / len(self.filters)
        variances = np.einsum("nvp,nvp->np", values, values)[:, None] / len(self.filters)
        values /= np.sqrt(variances + FLAT)
        return patches


def _chunks(array: Array, numbers_each: int) -> list[Array]:
    length = max(CACHED // numbers_each, 1)
    return [array[start : start + length] for start in range(0, len(array), length)]


def _blocks(x: Array, width: int, stride: int) -> Array:
    return sliding_window_view(x, (width, width), (2, 3))[:, :, ::stride, ::stride]


def _windows(places: int, grid: int) -> Array:
    """Cells × places: overlapping pooling windows along one side."""
    grid = min(grid, places)
    distances = (np.arange(places) + 0.5) / places * grid - (np.arange(grid)[:, None] + 0.5)
    weights = np.exp(-0.5 * (distances / POOLING) ** 2)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
