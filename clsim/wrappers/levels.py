"""The levels at which each column of a stream has lain, and how a value is read at each."""

from typing import NamedTuple

import numpy as np

from clsim.agent import Array
from clsim.wrappers.moments import TINY, Moments

LEVELS = 8  # remembered for each column
DOUBT = 3.0  # deviations by which another level must be likelier than the current one


class Level(NamedTuple):
    """For each column: where a level's values lie, and how they are read."""

    size: Array
    mean: Array
    deviation: Array
    centre: Array
    unit: Array
    place: Array  # 0, unless the level is kept apart from the first

    @classmethod
    def standard(cls, lie: Moments) -> "Level":
        return cls(*lie, lie.mean, lie.deviation, np.zeros(len(lie.mean)))

    def read(self, values: Array) -> Array:
        return (values - self.centre) / self.unit + self.place


class Levels:
    """Each column's levels, and the one that it is at. Its first is never forgotten."""

    def __init__(self, width: int):
        self.columns, self.current = np.arange(width), np.zeros(width, np.intp)
        self.table = np.empty((len(Level._fields), width, 0))
        self.idle = np.empty((width, 0))  # for how long each level has not been current
        self._extend()
        self._index()

    @property
    def first(self) -> Level:
        return Level(*self.table[..., 0])

    def of(self, values: Array) -> Array | None:
        """The likeliest level of each value, or None while no column has a second."""
        if not self.several:
            return None
        distance = (values[..., None] - self._mean) / self._deviation
        return (distance * distance + self._cost).argmin(-1)

    def distance(self, values: Array, levels: Array | None) -> Array:
        """In deviations, from where the values of these levels lie."""
        flat = self._starts if levels is None else levels + self._starts
        return abs(values - self._mean.take(flat)) / self._deviation.take(flat)

    def read(self, values: Array, levels: Array | None) -> Array:
        origin, unit = self._reading(levels)
        return (values.astype(float) - origin) / unit

    def restore(self, readings: Array, levels: Array | None) -> Array:
        origin, unit = self._reading(levels)
        return readings * unit + origin

    def move(self, levels: Array) -> None:
        self.current = levels
        self._index()

    def update(self, where: Array, level: Level) -> None:
        """Replace the current level of these columns."""
        self.table[:, self.columns, self.current] = np.where(where, level, self.now)
        self._index()

    def open(self, where: Array, level: Level) -> None:
        """Give these columns a new current level, instead of the longest unused if need be."""
        if self.idle.shape[1] < LEVELS and np.isfinite(self.idle[where]).all(1).any():
            self._extend()
        self.move(np.where(where, 1 + self.idle[:, 1:].argmax(1), self.current))
        self.update(where, level)

    def apart(self, lie: Moments) -> Level:
        """A level next to the known ones, so that only the empty space between them is lost."""
        known, first = Level(*self.table.swapaxes(1, 2)), self.first
        distance = lie.mean - first.centre
        unit = np.maximum(lie.deviation, np.minimum(first.unit, first.deviation))
        unit = np.where(unit > TINY, unit, np.maximum(abs(distance) / 2, TINY))  # a flag
        side = np.sign(distance)
        edges = side * known.read(known.mean) + 2 * known.deviation / known.unit
        beside = edges.max(0, where=known.size > 0, initial=0) + 2
        place = side * np.minimum(abs(distance) / unit, beside)
        return Level(lie.size, lie.mean, unit, lie.mean, unit, place)

    def _reading(self, levels: Array | None) -> tuple[Array, Array]:
        if levels is None:
            return self._only
        flat = levels + self._starts
        return self._origin.take(flat), self._unit.take(flat)

    def _extend(self) -> None:
        blank = np.tile([0, 0, TINY, 0, TINY, 0], (len(self.columns), 1)).T
        self.table = np.concatenate([self.table, blank[..., None]], 2)
        self.idle = np.column_stack([self.idle, np.full(len(self.columns), np.inf)])
        self._starts = self.columns * self.idle.shape[1]
        self.several = self.idle.shape[1] > 1

    def _index(self) -> None:
        """What reading a row needs, worked out once for many rows."""
        known, at = Level(*self.table.copy()), (self.columns, self.current)
        self.now = Level(*self.table[:, self.columns, self.current])
        self.idle += 1
        self.idle[at] = 0
        self._mean, self._deviation, self._unit = known.mean, known.deviation, known.unit
        self._origin = known.centre - known.place * known.unit
        self._only = self._origin[:, 0].copy(), self._unit[:, 0].copy()
        self._cost = np.where(known.size > 0, 2 * np.log(known.deviation), np.inf)
        self._cost[at] -= DOUBT**2
