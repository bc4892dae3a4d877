"""Standardising a stream whose scale may move, from its past alone.

A column that jumps gets a new level, which is read next to the old ones: nothing is confused.
Only where the labels show that the column means what it did is the move undone, by *following*
it: reading it by the mean and deviation of its latest rows.
"""

import numpy as np

from clsim.agent import Array
from clsim.wrappers.evidence import ClassProfiles
from clsim.wrappers.levels import Level, Levels
from clsim.wrappers.moments import FENCE, TINY, Moments, moments, pooled, without_sentinels

RANGE = 5.0  # deviations within which a value belongs to a level
BLOCK = 64  # rows between revisions; the latest rows are two blocks
WARM_UP = 1000  # values; then a level's reading is fixed, so that old knowledge keeps its meaning
PROOF = 12.0  # nats of evidence, to start following a column


class Scale:
    """With `folds`, every level is read around 0: a target's level is put back afterwards."""

    def __init__(self, width: int, classes: int, folds: bool = False):
        self.levels, self.folds = Levels(width), folds
        # So many successive rows out of range are a jump. Targets cannot wait: they are taught.
        self.run = BLOCK // 8 if folds else BLOCK // 4
        self.seen = self.judged = 0
        self.rows = np.full((BLOCK, width), np.nan, np.float32)  # a ring
        self.earlier = self.rows.copy()  # the block before, where it lay at the current level
        self.latest, self.varied = self.levels.now, np.zeros(width, bool)
        self.profiles = ClassProfiles(classes, width)
        self.lessons: list[tuple[Array, Array]] = []
        self.evidence, self.following = np.zeros(width), np.zeros(width, bool)
        self.held = self.levels.now  # what following is judged against, and goes back to

    def see(self, values: Array) -> None:
        while len(values):
            start = self.seen % BLOCK
            stride = self.run // 2 if self.seen >= self.run else 1
            piece = values[: stride - start % stride]
            values, end = values[len(piece) :], start + len(piece)
            self.rows[start:end] = piece
            self.seen += len(piece)
            if end % stride:
                return
            if self.seen > BLOCK:
                self._watch(self.rows.take(range(end - self.run, end), 0))
            if self.seen < BLOCK or end == BLOCK:
                self._revise()

    def hear(self, values: Array, classes: Array) -> None:
        """Take labelled rows, and weigh them once the latest rows have been revised."""
        self.lessons.append((values.copy(), classes.copy()))
        if self.seen // BLOCK > self.judged:
            self._judge(*map(np.concatenate, zip(*self.lessons, strict=True)))
            self.judged, self.lessons = self.seen // BLOCK, []

    def _watch(self, run: Array) -> None:
        """Take a column that has jumped to a level that it knows, or else to a new one."""
        levels = self.levels
        if not (left := _beyond(run, levels.now)).any():
            return
        lie = moments(without_sentinels(run))
        left &= lie.size > self.run // 2
        if (known := levels.of(lie.mean)) is not None:
            self._move(np.where(left, known, levels.current))
        now = levels.now
        new = left & _beyond(run, now) & (now.size >= BLOCK)
        if not self.folds:  # a column that only spreads leaves no empty space to close
            absorbed = np.where(now.size < WARM_UP, FENCE, RANGE) * now.deviation
            gap = abs(lie.mean - now.mean) - 2 * lie.deviation
            new &= (gap > absorbed) | (now.deviation == TINY)
        if new.any():
            levels.open(new, Level.standard(lie) if self.folds else levels.apart(lie))
            self._leave(new)

    def _move(self, levels: Array) -> None:
        if (moved := levels != self.levels.current).any():
            self.levels.move(levels)
            self._leave(moved)

    def _leave(self, where: Array) -> None:
        self.earlier[:, where] = np.nan
        self.evidence[where] = self.following[where] = self.varied[where] = False

    def _revise(self) -> None:
        """Take a block of rows into each column's current level."""
        levels, block = self.levels, self.rows.copy()
        if (of := levels.of(block)) is not None:
            most = ((of == of[-1]) & (block == block)).mean(0) > 0.5
            self._move(np.where(most, of[-1], levels.current))
            block[of != levels.current] = np.nan
        now, rows = levels.now, without_sentinels(np.concatenate([self.earlier, block]))
        latest = moments(rows)
        self.latest, fresh = Level.standard(latest), rows[BLOCK:]
        self.varied = (rows[1:] == rows[:-1]).sum(0) < latest.size / 2 - 1
        if self.seen >= BLOCK:
            self.earlier = block
        warm = now.size < WARM_UP
        fresh = np.where(warm | (abs(fresh - now.mean) <= RANGE * now.deviation), fresh, np.nan)
        anew = (
            (self.seen <= BLOCK)
            | (now.size < np.minimum(latest.size, BLOCK))
            | self.following & self.varied
        )
        lie = Moments(*np.where(anew, latest, pooled(Moments(*now[:3]), moments(fresh))))
        fixed = (now.place != 0) | ~warm & ~self.following
        centre, unit = np.where(fixed, (now.centre, now.unit), lie[1:])
        if (flags := (unit == TINY) & (latest.deviation > TINY)).any():  # first raised this late
            unit = np.where(flags, np.fmax.reduce(abs(rows - centre)) / 2, unit)
        deviation = np.maximum(lie.deviation, unit * (now.place != 0))
        levels.update(lie.size > 0, Level(lie.size, lie.mean, deviation, centre, unit, now.place))

    def _judge(self, values: Array, classes: Array) -> None:
        """Start or stop following each column, by a CUSUM of what it would gain."""
        levels, latest, following, now = self.levels, self.latest, self.following, self.levels.now
        if (of := levels.of(values)) is not None:
            values = np.where(of == levels.current, values, np.nan)
        lagging = (3 * np.array(self.held) + now) / 4
        held = self.held = Level(*np.where(following, lagging, now))
        gain = self.profiles.gain(classes, held.read(values), latest.read(values), following)
        # The prior: a settled column is left alone, unless it is far from where its classes were.
        change = np.log(latest.unit / held.unit) - self.profiles.usual_spread(classes)
        astray = (abs(change) > np.log(4)) | (abs(latest.mean - held.centre) > RANGE * held.unit)
        prior = np.where(astray, change == change, -1 * (~following & (now.place == 0)))
        gain += prior * PROOF / 3
        self.evidence = (self.evidence + self.varied * gain).clip(0, 2 * PROOF)
        self.following = np.where(following, self.evidence > 0, self.evidence >= PROOF)
        if (start := self.following & ~following).any():
            if (first := start & (levels.current == 0)).any():
                levels.open(first, latest)
            levels.update(start, latest)
            self.held = Level(*np.where(start, latest, held))
        if (stop := following & ~self.following).any():
            levels.update(stop, held._replace(size=held.size + WARM_UP))
        now = levels.now
        readings = np.where(self.following | (now.place == 0) & ~astray, now.read(values), np.nan)
        spread = np.where(self.varied, np.log(latest.unit / now.unit), np.nan)
        self.profiles.add(classes, readings.clip(-RANGE, RANGE), spread)


def _beyond(run: Array, level: Level) -> Array:
    return ~(abs(run - level.mean) <= RANGE * level.deviation).any(0)
