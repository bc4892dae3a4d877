"""Tables come in their own units. Built-in agents standardise them, from the past alone."""

from copy import copy
from typing import Any

import numpy as np

from clsim.agent import Array, Problem

WARM_UP = 1000  # rows; after these the scale is fixed, so that old knowledge keeps its meaning
CLIP = 10.0  # deviations; a column that barely moved early on must not swamp the rest later


class Scale:
    """The mean and deviation of the first rows seen."""

    def __init__(self, shape: tuple[int, ...]):
        self.count = 0
        self.mean, self.variance, self.deviation = np.zeros(shape), np.zeros(shape), np.ones(shape)

    def update(self, rows: Array) -> None:
        if self.count >= WARM_UP:
            return
        rows = rows.astype(np.float64)
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(0) - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * rows.var(0)
        self.deviation = np.where(self.variance > 0, np.sqrt(self.variance), 1.0)

    def __call__(self, rows: Array) -> Array:
        return ((rows - self.mean) / self.deviation).astype(np.float32)


class Standardised:
    """An agent that meets inputs, and regression targets, with mean 0 and deviation 1."""

    def __init__(self, agent: Any, problem: Problem):
        self.agent = agent
        self.inputs = Scale(problem.input_shape)
        self.targets = Scale(()) if problem.regression else None

    def see(self, x: Array, context: Array | None = None) -> None:
        self.inputs.update(x)
        self.agent.see(self._x(x), context)

    def predict(self, x: Array, context: Array | None = None) -> Array:
        answer = self.agent.predict(self._x(x), context)
        return answer * self.targets.deviation + self.targets.mean if self.targets else answer

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        if self.targets:
            self.targets.update(y)
        self.agent.learn(self._x(x), self._y(y), context)

    def recall(self, x: Array, y: Array, context: Array | None = None) -> "Standardised":
        cued = copy(self)
        cued.agent = self.agent.recall(self._x(x), self._y(y), context)
        return cued

    def __getattr__(self, name: str) -> Any:
        if name == "pretrain":
            pretrain = self.agent.pretrain  # absent here if the agent lacks it
            return lambda x, y: pretrain(self._base(x), y)
        if name == "activations":
            activations = self.agent.activations
            return lambda x, context=None: activations(self._x(x), context)
        if name in ("boundary", "context", "events", "grows"):
            return getattr(self.agent, name)
        raise AttributeError(name)

    def _base(self, x: Array) -> Array:
        self.inputs.update(x)
        return self._x(x)

    def _x(self, x: Array) -> Array:
        return self.inputs(x).clip(-CLIP, CLIP)

    def _y(self, y: Array) -> Array:
        return self.targets(y) if self.targets else y


def standardised(agent: Any, problem: Problem) -> Any:
    """The agent, behind a scaler if the problem comes in its own units."""
    return Standardised(agent, problem) if problem.unscaled else agent
