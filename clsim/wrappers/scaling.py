"""Tables come in their own units. Built-in agents meet them standardised, from the past alone."""

from collections import deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import wraps
from inspect import ismethod, signature
from math import prod
from typing import Any

import numpy as np

from clsim.agent import Array, Problem
from clsim.wrappers.levels import Level
from clsim.wrappers.scale import RANGE, Scale

KNEE, LIMIT = 6.0, 10.0  # readings beyond the first are drawn in, to stay within the second
FIFTHS = np.array([-0.84, -0.25, 0.25, 0.84])  # of a standardised target, which serve as classes
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over 0..1
UNREAD: tuple[bytes | None, Array] = None, np.empty(0)
PAIRS = 64  # of input levels and the target's level, remembered


class Standardised:
    """An agent that meets inputs, and regression targets, with mean 0 and deviation 1.

    A gap is read as 0, unless `gaps` keeps it. The inputs marked in `spared` pass as they are.
    The agent's other members are this one's too, and those that take `x` get it standardised.
    """

    def __init__(
        self, agent: Any, problem: Problem, spared: Array | None = None, gaps: bool = False
    ):
        self.agent = agent
        self._inputs = _Inputs(problem, spared, np.nan if gaps else 0) if problem.unscaled else None
        self._target = _Target() if problem.regression else None
        self._shown = False

    def see(self, x: Array, context: Array | None = None) -> None:
        self._shown = True
        self.agent.see(self._inputs.see(x) if self._inputs else x, context)

    def predict(self, x: Array, context: Array | None = None) -> Array:
        answer = self.agent.predict(self._read(x), context)
        if not self._target:
            return answer
        return self._target.restore(
            answer, self._levels(x) if self._target.scale.levels.several else ()
        )

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        if self._inputs and not self._shown:
            self._inputs.see(x)
            self._inputs.catch_up()
        if self._inputs:
            x = self._inputs.arrived(x)
        self._shown = False
        self.agent.learn(self._read(x), self._hear(x, y), context)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "agent":
            raise AttributeError(name)
        member = getattr(self.agent, name)
        if not ismethod(member) or "x" not in (takes := signature(member).parameters):
            return member

        @wraps(member)
        def standardising(x: Array, *args: Any, **options: Any) -> Any:
            if "y" not in takes:
                return member(self._read(x), *args, **options)
            return self._teach(member, x, *args, **options)

        return standardising

    def _teach(self, member: Callable[..., Any], x: Array, y: Array, *args: Any, **kw: Any) -> Any:
        """`pretrain` teaches the scaler too. `recall` teaches a copy, to stand before its view."""
        recalls = member.__name__ == "recall"
        scaler = deepcopy(self, {id(self.agent): None}) if recalls else self
        readings = x
        if scaler._inputs:
            readings = scaler._inputs.see(x)
            scaler._inputs.catch_up()
        answer = member(readings, scaler._hear(x, y), *args, **kw)
        if not recalls:
            return answer
        scaler.agent = answer
        return scaler

    def _read(self, x: Array) -> Array:
        return self._inputs.read(x) if self._inputs else x

    def _levels(self, x: Array) -> Sequence[bytes | None]:
        return self._inputs.levels(x) if self._inputs else [b""] * len(x)

    def _hear(self, x: Array, y: Array) -> Array:
        if self._target:
            y = self._target.hear(y, self._levels(x))
        if self._inputs:
            self._inputs.hear(x, FIFTHS.searchsorted(y) if self._target else y)
        return y


class _Inputs:
    """A table's columns, or the channels of images, each of which shows one pixel to the scale."""

    def __init__(self, problem: Problem, spared: Array | None, gap: float):
        self.images, shape = problem.images, problem.input_shape
        self.width = shape[0] if self.images else prod(shape)
        self.scale = Scale(self.width, problem.n_classes or len(FIFTHS) + 1)
        self.spared, self.gap = spared, gap
        self.past: deque[Level] = deque(maxlen=problem.label_delay + 1)
        self.latest = UNREAD  # a step reads the same rows three times

    def rows(self, x: Array) -> Array:
        if not self.images:
            return x if x.ndim == 2 else x.reshape(len(x), self.width)
        pixels, turns = x.reshape(len(x), self.width, -1), self.scale.seen + np.arange(len(x))
        return pixels[range(len(x)), :, (turns * GOLDEN % 1 * pixels.shape[2]).astype(int)]

    def see(self, x: Array) -> Array:
        self.scale.see(self.rows(x))
        self.past.append(self.scale.latest)
        self.latest = x.tobytes(), self._read(x)
        return self.latest[1].copy()

    def catch_up(self) -> None:
        """The rows just seen have brought their labels along."""
        while len(self.past) > 1:
            self.past.popleft()

    def arrived(self, x: Array) -> Array:
        """Rows whose labels have come, in the units of this step."""
        if self.past[0] is self.scale.latest or self.images:
            return x
        return self.scale.bring_forward(self.rows(x), self.past[0]).reshape(x.shape)

    def hear(self, x: Array, classes: Array) -> None:
        self.scale.hear(self.rows(x), classes, self.past[0])
        self.latest = UNREAD

    def levels(self, x: Array) -> list[bytes | None]:
        """For each row, a key to the levels at which its inputs lie, if they all lie at one."""
        rows, levels = self.rows(x), self.scale.levels
        of = levels.of(rows)
        lost = (levels.distance(rows, of) > RANGE).sum(1).tolist()
        keys = [b""] * len(x) if of is None else [row.tobytes() for row in of.astype(np.uint8)]
        return [None if out else key.rstrip(b"\0") for key, out in zip(keys, lost, strict=True)]

    def read(self, x: Array) -> Array:
        return self.latest[1].copy() if x.tobytes() == self.latest[0] else self._read(x)

    def _read(self, x: Array) -> Array:
        rows, levels = np.moveaxis(x, 1, -1) if self.images else self.rows(x), self.scale.levels
        readings = levels.read(rows, levels.of(rows))
        size = abs(readings)
        if len(x) and not size.item(size.argmax()) <= KNEE:  # argmax finds any NaN first
            drawn = KNEE + np.log1p(2 * np.maximum(size - KNEE, 0)) / 2  # order is kept
            readings = np.copysign(np.minimum(size, np.minimum(drawn, LIMIT)), readings)
            readings[size != size] = self.gap
        if self.spared is not None:
            readings = np.where(self.spared, rows, readings)
        shaped = np.moveaxis(readings, -1, 1) if self.images else readings.reshape(x.shape)
        return shaped.astype(np.float32, order="C")


class _Target:
    """A row is answered at the level of the latest target whose inputs lay at the same levels."""

    def __init__(self) -> None:
        self.scale = Scale(1, 1, folds=True)
        self.pairs: dict[bytes | None, int] = {None: 0}  # None: for any other row

    def hear(self, y: Array, inputs: Sequence[bytes | None]) -> Array:
        values, levels = y[:, None], self.scale.levels
        self.scale.see(values)
        self.scale.hear(values, np.zeros(len(y), np.intp), self.scale.latest)
        of = levels.of(values)
        readings = levels.read(values, of)[:, 0]
        found = [0] * len(y)
        if of is not None:  # an outlier says nothing of the level
            found = np.where(abs(readings) <= RANGE, of[:, 0], levels.current).tolist()
        for key, level in zip(inputs, found, strict=True):
            for newest in (key, None):
                self.pairs.pop(newest, None)
                self.pairs[newest] = level
        while len(self.pairs) > PAIRS:
            del self.pairs[next(iter(self.pairs))]
        return np.maximum(np.minimum(readings, LIMIT), -LIMIT).astype(np.float32)

    def restore(self, answer: Array, inputs: Sequence[bytes | None]) -> Array:
        levels = self.scale.levels
        of = (
            np.array([self.pairs.get(key, self.pairs[None]) for key in inputs])
            if levels.several
            else None
        )
        return levels.restore(answer.reshape(-1), of)


def needs_scaling(problem: Problem) -> bool:
    """Do its inputs or its targets come in their own units?"""
    return problem.unscaled or (problem.images and problem.regression)


def standardised(agent: Any, problem: Problem) -> Any:
    return Standardised(agent, problem) if needs_scaling(problem) else agent


def behind_scaler(problem: Problem) -> Problem:
    """The problem for an agent that shares its budget with a scaler, at the scaler's largest."""
    if problem.budget is None or not needs_scaling(problem):
        return problem
    columns = problem.input_shape[0] if problem.images else prod(problem.input_shape)
    own = 16_000 * (1 + problem.regression) + columns * (3_400 + 20 * problem.n_classes)
    return replace(problem, budget=max(problem.budget - own, 0))
