"""The contexts that an agent knows: a model of each one's labels, and one of its inputs."""

from copy import copy
from dataclasses import dataclass, replace
from math import log

import numpy as np

from clsim.agent import Array, Problem
from clsim.analytic import budget
from clsim.analytic.class_means import ClassMeans
from clsim.analytic.features import Features
from clsim.analytic.looks import Looks
from clsim.analytic.record import Record, label_evidence
from clsim.analytic.regression import Regressions
from clsim.errors import InputError
from clsim.system.footprint import measure

NOVELTY = 0.05  # the prior chance that a switch leads somewhere new
MOST_FEATURES = 20_000  # their covariance takes 1.6 GB
MOST_REGRESSION_FEATURES = 2_048  # each context has a matrix of its own


@dataclass(frozen=True)
class Step:
    """One batch of the stream. Once labels have come, `x` and `h` hold the labelled rows only."""

    memory_kind = "samples"

    x: Array
    h: Array  # the features of x
    glances: Array  # the looks of the whole batch
    y: Array | None = None

    @property
    def labels(self) -> int:
        return 0 if self.y is None else len(self.y)


class Repertoire:
    """Contexts go by position, which changes when one is dropped. A record's tag never does."""

    def __init__(self, problem: Problem, features: Features, shrinkage: float, max_contexts: int):
        size = features.size
        self.room = _room(problem, features)
        self.features, self.max_contexts = features, max_contexts
        self.model: ClassMeans | Regressions = (
            Regressions(size)
            if problem.regression
            else ClassMeans(size, problem.n_classes, shrinkage)
        )
        self.perfect = log(max(problem.n_classes, 2))
        self.looks = Looks(size, problem.seed)
        self.records: list[Record] = []
        self.latest: Step | None = None
        self.clock = 0
        self.events: list[tuple[str, str]] = []

    def __len__(self) -> int:
        return len(self.records)

    @property
    def trusts(self) -> Array:
        return np.array([record.trust for record in self.records])

    def see(self, x: Array) -> Step:
        """Take in the stream's newest inputs."""
        if self.latest is None and hasattr(self.features, "prepare"):
            self.features.prepare(x)
        self.latest = self.read(x)
        return self.latest

    def read(self, x: Array, y: Array | None = None) -> Step:
        h = self.features(x)
        return Step(x.copy(), h, self.looks.glance(h), y)

    def label(self, step: Step | None, x: Array, y: Array) -> Step:
        """The step with its labels, which may be those of only some of its rows."""
        step = step or self.see(x)
        if not np.array_equal(step.x, x):
            step = replace(step, x=x.copy(), h=self.features(x))
        return replace(step, y=y.copy())

    def open(self, tag: int | None) -> int:
        self.model.open()
        self.looks.open()
        self.records.append(Record(tag, self.clock))
        return len(self) - 1

    def drop(self, context: int) -> None:
        self.model.drop(context)
        self.looks.drop(context)
        del self.records[context]

    def pour(self, source: int, target: int) -> None:
        """Give the target all that the source has learned."""
        self.model.pour(source, target)
        self.looks.pour(source, target)
        self.records[target].labels += self.records[source].labels

    def make_room(self, keep: Record) -> list[int]:
        """Drop the contexts left longest ago while there are too many, and say where each was."""
        dropped = []
        while limit := self._limit_passed():
            others = [r for r in self.records if r is not keep and r.tag is not None]
            if not others:
                break
            stalest = min(others, key=lambda record: record.last_visit)
            self.events.append(("limit", f"Forgot context {stalest.tag} for {limit}."))
            dropped.append(self.records.index(stalest))
            self.drop(dropped[-1])
        return dropped

    def fork(self) -> "Repertoire":
        """A cheap copy, which can learn a few samples without touching the original."""
        fork = copy(self)
        fork.model, fork.looks = self.model.fork(), self.looks.fork()
        fork.records = [copy(record) for record in self.records]
        return fork

    def learn(self, step: Step, context: int, fit: Array | None = None) -> None:
        """`fit` is the model's fit to the step's labels, if that is at hand."""
        record = self.records[context]
        self.clock = record.last_visit = self.clock + 1
        self.looks.learn(step.glances, context)
        if step.y is None:
            return
        fit = self.model.fit(step.h, step.y) if fit is None else fit
        record.score(fit[:, context], self.perfect)
        self.model.learn(step.h, step.y, context)

    def place(self, x: Array, present: Array | None) -> tuple[Array, Array]:
        """The inputs' features, and the share of each in each context. It changes nothing.

        The rows that the stream has just brought are in the `present` shares. Any other row could
        be from anywhere, and is placed by itself.
        """
        latest = self.latest
        just_seen = latest is not None and np.array_equal(latest.x, x)
        h = latest.h if latest and just_seen else self.features(x)
        if present is None or latest is None:
            return h, self._cold_shares(h)
        if just_seen:
            return h, np.broadcast_to(present, (len(x), len(self)))
        rows = {row.tobytes() for row in latest.x}
        seen = np.array([row.tobytes() in rows for row in x])
        return h, np.where(seen[:, None], present, self._cold_shares(h))

    def recognise(self, cue: Step) -> int | None:
        """The context that a labelled cue comes from, or None if it is likelier to be new."""
        assert cue.y is not None
        if not self.records:
            return None
        evidence = label_evidence(self.model.fit(cue.h, cue.y), self.trusts)
        evidence += self.looks.evidence(cue.glances)
        best = int(evidence.argmax())
        return best if evidence[best] > np.log(NOVELTY * len(self)) else None

    def _limit_passed(self) -> str | None:
        if self.room is not None and self.model.nbytes + self.looks.nbytes > self.room:
            return "the budget"
        return f"max_contexts ({self.max_contexts})" if len(self) > self.max_contexts else None

    def _cold_shares(self, h: Array) -> Array:
        """All contexts are as likely, but the latest of those that look alike stands for them."""
        if len(self) <= 1:
            return np.ones((len(h), len(self)))
        visits = np.array([record.last_visit if record.labels else -1 for record in self.records])
        replaced = self.looks.alike() & (visits > visits[:, None])
        if isinstance(self.model, ClassMeans):
            scores = self.model.familiarity(h)
            for context, later in np.argwhere(replaced).tolist():
                replaced[context, later] = self.model.mirrors(context, later)
        else:
            scores = -0.5 * self.looks.distances(self.looks.glance(h))
        return softmax(np.where(replaced.any(1), -np.inf, scores))


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def _room(problem: Problem, features: Features) -> int | None:
    """The bytes that a budget leaves for the contexts. Refuses features that cannot fit."""
    size, most = features.size, MOST_REGRESSION_FEATURES if problem.regression else MOST_FEATURES
    if size > most:
        raise InputError(
            f"features: {size:,} are too many; the limit is {most:,}. "
            "Use {kind: random, size: N} or {kind: patches, size: N} with a smaller N."
        )
    if problem.budget is None:
        return None
    fixed = measure(features).bytes + budget.passing_bytes(problem, size)
    if (needed := fixed + budget.context_bytes(problem, size, 2)) > problem.budget:
        raise InputError(
            f"features: {size:,} of them need {needed:,} bytes, and the budget is "
            f"{problem.budget:,}. Raise the budget or choose fewer features."
        )
    return problem.budget - fixed
