"""The one interface of everything that says where we are and when to consolidate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clsim.agent import Array, Problem

Loss = Callable[[Array, Array, Array], float]  # the learner's mean loss on (x, y, tags)


class Lesson(NamedTuple):
    """Labelled samples that are ready to be learned, each tagged with its believed context."""

    x: Array
    y: Array
    tags: Array


class Boundary(NamedTuple):
    """A visit is over: consolidate what was learned since the last boundary."""

    tick: bool = False  # only a clock says so, and the task may well go on


Event = Lesson | Boundary


class Detector:
    """Turns a labelled stream into lessons and boundaries. This one never finds a change.

    Detection lags a switch, so a detector may hold batches back while it is unsure and release
    them, rightly tagged, after the boundary. Tags count up from 0 in order of discovery.
    """

    context: int | None = None  # the belief now; None from a detector that tells no contexts apart
    reserved: int | None = None  # the bytes of a budget that it may grow to

    def __init__(self, problem: Problem):
        self.problem = problem
        self.events: list[tuple[str, str]] = []

    @property
    def finds_contexts(self) -> bool:
        """Do its tags stand for contexts, so that each deserves a head?"""
        return self.context is not None

    @property
    def places_inputs(self) -> bool:
        """Can `locate` tell which context a held-out input comes from?"""
        return type(self).locate is not Detector.locate

    def see(self, x: Array, told: Array | None) -> None:
        """Take the stream's new inputs, whose labels have yet to arrive."""

    def hear(self, x: Array, y: Array, told: Array | None, loss: Loss) -> list[Event]:
        """Take the labels that have arrived, and release what can now be learned."""
        return [self.lesson(x, y)]

    def boundary(self) -> list[Event]:
        """Take the world's word that a visit has ended."""
        return []

    def locate(self, x: Array, told: Array | None) -> Array:
        """The tag under which to predict each input. It changes nothing."""
        return np.full(len(x), self.context or 0)

    def recognise(self, x: Array, y: Array, told: Array | None) -> int | None:
        """The known context that a labelled cue comes from, if any. It changes nothing."""
        return None

    def lesson(self, x: Array, y: Array) -> Lesson:
        return Lesson(x, y, np.full(len(x), self.context or 0))
