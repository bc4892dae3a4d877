"""Batches of inputs as RGB pictures."""

import numpy as np

from clsim.agent import Array

MAX_SHOWN = 100
_TILE = 64  # pixels that a small image is enlarged towards
_WHITE = 255


def sheet(x: Array, columns: int = 10) -> Array:
    """The first samples side by side, as uint8 H×W×3. A table's row is drawn as bars."""
    tiles = _rgb(x[:MAX_SHOWN]) if x.ndim == 4 else _bars(x[:MAX_SHOWN].reshape(-1, x[0].size))
    zoom = max(1, _TILE // max(tiles.shape[1:3]))
    tiles = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)
    columns = min(columns, len(tiles))
    blanks = -len(tiles) % columns
    tiles = np.pad(tiles, [(0, blanks), (1, 1), (1, 1), (0, 0)], constant_values=_WHITE)
    _, height, width, _ = tiles.shape
    grid = tiles.reshape(-1, columns, height, width, 3).swapaxes(1, 2)
    return grid.reshape(-1, columns * width, 3)


def _rgb(images: Array) -> Array:
    if images.shape[1] != 3:
        images = images.mean(1, keepdims=True).repeat(3, axis=1)
    low, high = images.min(initial=0), images.max(initial=1)  # wider only for unscaled inputs
    return np.rint((images - low) / (high - low) * _WHITE).astype(np.uint8).transpose(0, 2, 3, 1)


def _bars(rows: Array) -> Array:
    """Up or down from the middle line, each feature against its largest size in the batch."""
    shown = np.nan_to_num(rows[:, np.arange(_TILE) * rows.shape[1] // _TILE])  # a gap has no bar
    heights = (shown / np.maximum(abs(shown).max(0), 1e-30))[:, None]
    levels = np.linspace(1, -1, _TILE)[:, None]
    filled = (levels * heights > 0) & (abs(levels) <= abs(heights))
    return np.where(filled[..., None], (0, 114, 178), (240, 240, 240)).astype(np.uint8)
