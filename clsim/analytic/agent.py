"""What & How in one: the Bayes filter finds the context, and its own model predicts."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import PositiveFloat

from clsim.agent import Array, Problem
from clsim.analytic.features import FeaturesPart
from clsim.analytic.filter import MAX_CONTEXTS, PROOF, SHRINKAGE, ContextLimit
from clsim.analytic.repertoire import Repertoire
from clsim.analytic.tracker import Tracker
from clsim.recipes.parts import Part


class GaussianAgent:
    """Class means under one covariance, or a linear regression, on fixed features, by context.

    With `detect` it infers the context, unless the world reveals it. Without, it is streaming LDA:
    one context for everything, but for the task scenario, where each task has its own.
    """

    def __init__(
        self,
        problem: Problem,
        detect: bool = True,
        features: FeaturesPart = Part("rich"),
        shrinkage: PositiveFloat = SHRINKAGE,
        proof: PositiveFloat = PROOF,
        max_contexts: ContextLimit = MAX_CONTEXTS,
    ):
        self.known = Repertoire(problem, features(problem), shrinkage, max_contexts)
        self.events = self.known.events
        self.heeds = problem.scenario == "task" or (detect and problem.reveal == "context")
        self.tracker = Tracker(problem, self.known, proof) if detect and not self.heeds else None

    @property
    def context(self) -> int | None:
        return self.tracker.context if self.tracker else None

    def see(self, x: Array, context: Array | None = None) -> None:
        if self.tracker:
            self.tracker.see(x)
        else:
            self.known.see(x)

    def predict(self, x: Array, context: Array | None = None) -> Array:
        h, shares = self.known.place(x, self.tracker.shares if self.tracker else None)
        if self.heeds and context is not None:
            told = context[:, None] == np.array([record.tag for record in self.known.records])
            shares = np.where(told.any(1, keepdims=True), told, shares)
        return self.known.model.predict(h, shares)

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        if self.tracker:
            self.tracker.hear(x, y)
            return
        tags = context if self.heeds and context is not None else np.zeros(len(y), int)
        for tag in np.unique(tags).tolist():
            step = self.known.label(self.known.latest, x[tags == tag], y[tags == tag])
            position = _position(self.known, tag)
            # Late or mixed rows are not the latest batch, and do not look as it does.
            self.known.learn(replace(step, glances=self.known.looks.glance(step.h)), position)
            self.known.make_room(keep=self.known.records[position])

    def recall(self, x: Array, y: Array, context: Array | None = None) -> "Recollection":
        """The context that the cue comes from, or a new one made of the cue alone."""
        cue = self.known.read(x, y)
        if self.heeds and context is not None:
            tag = int(context[0])
        elif not (self.tracker or self.heeds):
            tag = 0
        elif (recognised := self.known.recognise(cue)) is not None:
            return Recollection(self.known, recognised)
        else:
            tag = -1
        known = self.known.fork()
        position = _position(known, tag)
        known.learn(cue, position)
        return Recollection(known, position)


@dataclass(frozen=True)
class Recollection:
    """Predicts as one context does."""

    known: Repertoire
    position: int

    def predict(self, x: Array, context: Array | None = None) -> Array:
        shares = np.tile(np.arange(len(self.known)) == self.position, (len(x), 1))
        return self.known.model.predict(self.known.features(x), shares)


def _position(known: Repertoire, tag: int) -> int:
    """Where the context of this tag is, once opened if need be."""
    tags = [record.tag for record in known.records]
    return tags.index(tag) if tag in tags else known.open(tag)
