"""Boundaries that are not detected: the world tells them, or a clock does."""

from collections import deque
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from clsim.agent import Array, Problem
from clsim.context.detector import Boundary, Detector, Event, Lesson, Loss
from clsim.errors import InputError


class Periodic(Detector):
    """Consolidates after `every` steps that bring labels, on average. A tick starts no new task.

    Each gap is drawn from half to one and a half times `every`. A steady beat could fall on the
    world's hidden boundaries, and so reveal them.
    """

    def __init__(self, problem: Problem, every: PositiveInt = 100):
        super().__init__(problem)
        self.every, self.rng = every, np.random.default_rng([problem.seed, *b"periodic"])
        self.steps_left = self._gap()

    def hear(self, x: Array, y: Array, told: Array | None, loss: Loss) -> list[Event]:
        self.steps_left -= 1
        if self.steps_left:
            return [self.lesson(x, y)]
        self.steps_left = self._gap()
        return [self.lesson(x, y), Boundary(tick=True)]

    def _gap(self) -> int:
        half = self.every // 2
        return self.every + int(self.rng.integers(-half, half + 1))


class Told(Detector):
    """The world's own word. Where that gives only boundaries, each visit counts as a new context.

    With `when: after` the context is used only once a step's labels arrive, which is the best
    that a detector working from labels could do.
    """

    context: int

    def __init__(self, problem: Problem, when: Literal["before", "after"] = "before"):
        if problem.reveal == "nothing":
            raise InputError(
                "`context: told` needs a world with `reveal: boundaries` or `context`, and this "
                "one reveals nothing. Use `context: filter` or `periodic`."
            )
        super().__init__(problem)
        self.context = 0
        self.in_advance = when == "before"
        self.tags: dict[int, int] = {}
        self.step = 0
        self.visit_ends: deque[int] = deque()  # the steps at which visits' last labels are due
        self.visit_is_empty = True

    @property
    def places_inputs(self) -> bool:
        return self.problem.scenario == "task"  # only there does a probe name its context

    def see(self, x: Array, told: Array | None) -> None:
        self.step += 1

    def hear(self, x: Array, y: Array, told: Array | None, loss: Loss) -> list[Event]:
        events = self._boundaries_due(self.step - 1)
        if told is None:
            tags = np.full(len(x), self.context)
        else:
            tags = np.array([self.tags.setdefault(c, len(self.tags)) for c in told.tolist()])
            self.context = int(tags[-1])
        self.visit_is_empty = False
        return [*events, Lesson(x, y, tags), *self._boundaries_due(self.step)]

    def boundary(self) -> list[Event]:
        self.visit_ends.append(self.step + self.problem.label_delay)
        return self._boundaries_due(self.step)

    def locate(self, x: Array, told: Array | None) -> Array:
        if told is None or not self.in_advance:
            return np.full(len(x), self.context)
        return np.array([self.tags.get(context, self.context) for context in told.tolist()])

    def recognise(self, x: Array, y: Array, told: Array | None) -> int | None:
        return None if told is None else self.tags.get(int(told[0]))

    def _boundaries_due(self, step: int) -> list[Event]:
        events: list[Event] = []
        while self.visit_ends and self.visit_ends[0] <= step:
            self.visit_ends.popleft()
            if not self.visit_is_empty:
                events.append(Boundary())
                self.visit_is_empty = True
                self.context += self.problem.reveal == "boundaries"
        return events
