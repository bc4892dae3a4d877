"""The Bayes filter as a detector, for a learner that makes its own predictions."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from clsim.agent import Array, Problem
from clsim.analytic.features import FeaturesPart
from clsim.analytic.repertoire import Repertoire
from clsim.analytic.tracker import Settled, Tracker
from clsim.context.detector import Boundary, Detector, Event, Lesson, Loss
from clsim.recipes.parts import Part

SHRINKAGE = 0.001
PROOF = 20.0
MAX_CONTEXTS = 100
MOST_RESERVED = 8_000_000  # bytes of a budget
ContextLimit = Annotated[int, Field(ge=2)]


class BayesFilter(Detector):
    """Finds switches, new contexts and returning ones, from both inputs and labels.

    It judges by a small model of its own, which learns a context from a few batches, and so it
    asks nothing of the learner. It never uses a revealed context.
    """

    def __init__(
        self,
        problem: Problem,
        features: FeaturesPart = Part("light"),
        shrinkage: PositiveFloat = SHRINKAGE,
        proof: PositiveFloat = PROOF,
        max_contexts: ContextLimit = MAX_CONTEXTS,
    ):
        super().__init__(problem)
        if problem.budget is not None:
            problem = replace(problem, budget=min(problem.budget // 3, MOST_RESERVED))
        self.reserved = problem.budget  # the bytes that it may grow to, and the learner may not use
        self.known = Repertoire(problem, features(problem), shrinkage, max_contexts)
        self.tracker = Tracker(problem, self.known, proof)
        self.events = self.known.events
        self.context = self.taught = 0

    def see(self, x: Array, told: Array | None) -> None:
        self.tracker.see(x)
        self.context = self.tracker.context

    def hear(self, x: Array, y: Array, told: Array | None, loss: Loss) -> list[Event]:
        return self._teach(self.tracker.hear(x, y))

    def boundary(self) -> list[Event]:
        return self._teach(self.tracker.boundary())

    def locate(self, x: Array, told: Array | None) -> Array:
        _, shares = self.known.place(x, self.tracker.shares)
        return np.array([self.tracker.tag(context) for context in shares.argmax(1).tolist()])

    def recognise(self, x: Array, y: Array, told: Array | None) -> int | None:
        context = self.known.recognise(self.known.read(x, y))
        return None if context is None else self.known.records[context].tag

    def _teach(self, settled: Settled) -> list[Event]:
        self.context = self.tracker.context
        events: list[Event] = []
        for step, tag in settled:
            assert step.y is not None
            if tag != self.taught:
                events.append(Boundary())
                self.taught = tag
            events.append(Lesson(step.x, step.y, np.full(len(step.y), tag)))
        return events
