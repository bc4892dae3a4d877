"""Second thoughts about the current context: is it another one again, or is it two in one?"""

import numpy as np

from clsim.agent import Array
from clsim.analytic.record import label_evidence
from clsim.analytic.regression import Regressions
from clsim.analytic.repertoire import Repertoire, Step

MERGE_AFTER = 300  # labels
SPLIT_AFTER = 120
SPLIT_GROWTH = 1.2  # a context is examined again only once its labels have grown this much


class Review:
    """The evidence for each known context over the latest stretch of one visit."""

    def __init__(self, known: Repertoire, current: int, most_held: int):
        self.known, self.current = known, current
        self.window = min(SPLIT_AFTER, most_held // 3)
        self.total, self.labels = np.zeros(len(known)), 0
        self.steps: list[Step] = []
        self.evidence: list[Array] = []

    def add(self, step: Step, evidence: Array) -> None:
        self.total += evidence
        self.labels += step.labels
        record = self.known.records[self.current]
        due = record.labels > SPLIT_GROWTH * record.examined
        # Class means have shaped their covariance to these very samples, which would flatter a
        # fresh set of them. They need this less: two labellings in one make switches show.
        if step.labels and due and isinstance(self.known.model, Regressions):
            self.steps.append(step)
            self.evidence.append(evidence)

    def duplicate(self) -> int | None:
        """Now and then: a context that explains these samples as well as it does its own."""
        if self.labels < MERGE_AFTER:
            return None
        means = self.total / self.labels
        self.total, self.labels = np.zeros(len(self.known)), 0
        usual = np.array([record.usual for record in self.known.records])
        same = (means > 0.9 * usual) & (means > 0.6 * means[self.current])
        same &= self.known.looks.alike()[self.current]
        same[self.current] = False
        return int(same.argmax()) if same.any() else None

    def strangers(self, proof: float) -> list[Step]:
        """Now and then: the latest steps, if a fresh model learns to predict them better.

        A regression that took in two curves while young fits both as badly, so no switch shows.
        """
        if len(self.steps) < 2 or sum(step.labels for step in self.steps) < self.window:
            return []
        steps, rivals, self.steps, self.evidence = self.steps, self.evidence, [], []
        record = self.known.records[self.current]
        record.examined = record.labels
        known = self.known.fork()
        fresh, lead = known.open(tag=None), np.zeros(len(self.known))
        for step, evidence in zip(steps, rivals, strict=True):
            assert step.y is not None
            fit = known.model.fit(step.h, step.y)
            lead = np.maximum(lead + label_evidence(fit, known.trusts)[fresh] - evidence, 0)
            known.learn(step, fresh, fit)
        return steps if lead.min() > proof else []
