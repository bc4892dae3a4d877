"""What a context does to its inputs. Every function takes a batch and one amount per sample."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from clsim.agent import Array
from clsim.errors import InputError
from clsim.recipes.validation import Options
from clsim.world.field_types import Share, expecting
from clsim.world.randomness import Rng, keyed

Amount = Annotated[float, Field(ge=-1e9, le=1e9)]
PerFeature = Annotated[Amount | tuple[Amount, ...], expecting("a number, or one per feature")]
Size = Annotated[float, Field(ge=0, le=1e9)]


class Amounts(Options):
    """The transforms that have a size, and so can drift. The defaults change nothing."""

    rotate: Amount | None = None  # degrees, anticlockwise
    blur: Size | None = None  # the Gaussian's deviation in pixels
    colour: Amount | None = None  # degrees round the colour wheel
    dim: Size | None = None  # the brightness that is left
    occlude: Share | None = None  # share of the picture's area
    scale: PerFeature | None = None
    shift: PerFeature | None = None
    noise: Size | None = None  # deviation of added Gaussian noise


class Transform(Amounts):
    permute: Annotated[int, Field(ge=0)] = 0  # which of the seed's permutations; 0 is none


class InputTransform:
    """A transform, its drift and the seed's permutation, checked against the inputs' shape."""

    def __init__(
        self,
        start: Transform,
        end: Amounts,
        shape: tuple[int, ...],
        seed: int,
        unscaled: bool = False,
    ) -> None:
        self._images = len(shape) == 3
        self._clips = self._images and not unscaled
        self._ranges: dict[str, tuple[Array, Array]] = {}
        for name in _STEPS:
            first, last = getattr(start, name), getattr(end, name)
            neutral = 1.0 if name in ("dim", "scale") else 0.0
            first = neutral if first is None else first
            last = first if last is None else last
            if first != neutral or last != neutral:
                _check(name, (first, last), shape)
                self._ranges[name] = np.array(first, "f", ndmin=1), np.array(last, "f", ndmin=1)
        self._pixels = None
        if start.permute:
            positions = shape[1] * shape[2] if self._images else shape[0]
            self._pixels = keyed(seed, "permute", start.permute).permutation(positions)
        self.plain = not self._ranges and self._pixels is None
        ranges = [
            (name, *(tuple(end.tolist()) for end in ends)) for name, ends in self._ranges.items()
        ]
        self.signature = (start.permute, *ranges)  # equal for transforms that do the same

    def __call__(self, x: Array, progress: Array, rng: Rng) -> Array:
        """`progress` is each sample's way along the drift, from 0 to 1."""
        for name, (first, last) in self._ranges.items():
            amount = first[None]  # a single row lets the whole batch share the geometry
            if (first != last).any():
                amount = first + (last - first) * progress[:, None].astype("f")
            x = _STEPS[name](x, amount[:, :, None, None] if self._images else amount, rng)
        if self._ranges and self._clips:
            x = x.clip(0, 1)
        if self._pixels is not None:
            x = x.reshape(-1, len(self._pixels)).take(self._pixels, axis=1).reshape(x.shape)
        return x


def _check(name: str, ends: tuple[object, object], shape: tuple[int, ...]) -> None:
    if name in ("scale", "shift"):
        if len(shape) == 3:
            raise InputError(f"{name} is for tables; on images use dim or colour.")
        for amount in ends:
            if isinstance(amount, tuple) and len(amount) != shape[0]:
                raise InputError(f"{name}: give one number, or {shape[0]}: one per feature.")
    elif name != "noise" and len(shape) != 3:
        raise InputError(f"{name} is for images; on tables use scale, shift, noise or permute.")
    elif name == "colour" and shape[0] != 3:
        raise InputError("colour needs images with three channels; on grey ones use dim.")


def _rotate(x: Array, degrees: Array, rng: Rng) -> Array:
    """Bilinear, about the centre, with black corners."""
    n, channels, height, width = x.shape
    angle = np.radians(degrees.reshape(-1, 1))
    down, across = np.indices((height, width), "f").reshape(2, 1, -1)
    down, across = down - (height - 1) / 2, across - (width - 1) / 2
    # Where each pixel comes from, in a copy with a black border.
    row = (down * np.cos(angle) + across * np.sin(angle) + (height + 1) / 2).clip(0, height + 1)
    column = (across * np.cos(angle) - down * np.sin(angle) + (width + 1) / 2).clip(0, width + 1)
    top, left = np.floor(row), np.floor(column)
    lower, right = (row - top)[:, None], (column - left)[:, None]
    stride = width + 3
    padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (1, 2)])
    corner = (top.astype(np.intp) * stride + left.astype(np.intp))[:, None]
    offsets = (0, 1, stride, stride + 1)
    if len(angle) == 1:  # one small index serves every picture
        a, b, c, d = (padded.reshape(n, channels, -1).take(corner[0, 0] + o, 2) for o in offsets)
    else:
        corner = corner + np.arange(n * channels).reshape(n, channels, 1) * (height + 3) * stride
        a, b, c, d = (padded.ravel()[offset:].take(corner) for offset in offsets)
    return _lerp(_lerp(a, b, right), _lerp(c, d, right), lower).reshape(x.shape)


def _lerp(start: Array, end: Array, share: Array) -> Array:
    """In the memory of `end`: fresh arrays of this size cost more than the arithmetic."""
    end -= start
    end *= share
    end += start
    return end


def _blur(x: Array, deviation: Array, rng: Rng) -> Array:
    def smoothing(length: int) -> Array:
        position = np.arange(length, dtype="f")
        distance = (position[:, None] - position) / np.maximum(deviation, 1e-3)
        # The cut keeps denormal weights, which are slow, out of the products.
        weights = np.exp(-0.5 * np.minimum(distance**2, 40)) * (abs(distance) < 6)
        return weights / weights.sum(-1, keepdims=True)

    return smoothing(x.shape[2]) @ x @ smoothing(x.shape[3]).swapaxes(2, 3)


def _colour(x: Array, degrees: Array, rng: Rng) -> Array:
    """A turn about the grey axis: 120° takes red to green."""
    grey, angle = x.mean(1, keepdims=True), np.radians(degrees)
    sideways = (np.roll(x, 1, axis=1) - np.roll(x, -1, axis=1)) / 3**0.5
    return grey + (x - grey) * np.cos(angle) + sideways * np.sin(angle)


def _occlude(x: Array, share: Array, rng: Rng) -> Array:
    """A black rectangle, somewhere else on each sample."""

    def band(length: int) -> Array:
        side = np.rint(np.sqrt(share) * length)
        start = np.floor(rng.random((len(x), 1, 1, 1)) * (length - side + 1))
        return (np.arange(length) >= start) & (np.arange(length) < start + side)

    return x * ~(band(x.shape[2]).swapaxes(2, 3) & band(x.shape[3]))


def _multiply(x: Array, factor: Array, rng: Rng) -> Array:
    return x * factor


def _shift(x: Array, offset: Array, rng: Rng) -> Array:
    return x + offset


def _noise(x: Array, deviation: Array, rng: Rng) -> Array:
    return x + deviation * rng.standard_normal(x.shape, np.float32)


# In the order in which they apply.
_STEPS: dict[str, Callable[[Array, Array, Rng], Array]] = {
    "rotate": _rotate,
    "blur": _blur,
    "colour": _colour,
    "dim": _multiply,
    "occlude": _occlude,
    "scale": _multiply,
    "shift": _shift,
    "noise": _noise,
}
