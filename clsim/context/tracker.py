"""What: a belief over contexts, carried forward each step and now and then thought over."""

from collections import deque
from dataclasses import dataclass
from itertools import compress

import numpy as np

from clsim.agent import Array, Problem
from clsim.context.hmm import advance
from clsim.context.segmentation import ROUNDS, Segmentation

WINDOW = 2000  # latest rows whose context may be revised
KEPT = 300  # rows by which a context is remembered, however old they are
GROWTH = 1.3  # the past is refitted when it has grown this much, or a young context has doubled
FEWEST = 16  # rows, before that is worth while
STEP_ROWS = 64  # of a larger batch, the rest would add little evidence
LOOK_AHEAD = 8  # batches that wait for their labels, and still count
LATENESS = 0.005  # the share of a visit by which its start may be noticed later, to save time
SURE = 0.9  # the belief that it takes to name another context


@dataclass(eq=False)
class Context:
    tag: int | None = None  # given once it has proved itself, and never given again
    rows: int = 0
    refit_at: float = FEWEST


class Tracker:
    """The forward pass of a sticky HMM whose last state is a context not met before.

    That one learns from the step at which it became likelier than its prior, and is emptied when
    it no longer is. Each refit may prove it, split a context or dissolve one.
    """

    memory_kind = "samples"

    def __init__(self, problem: Problem, proof: float, most_rows: float = np.inf):
        self.classes, self.delay, self.proof = problem.n_classes, problem.label_delay, proof
        self.most_rows, self.rng = most_rows, np.random.default_rng([problem.seed, 2])
        self.contexts = [Context(0), Context()]
        # The latest step's context; the latest that has a tag; and the one that it reports.
        self.owner = self.known = self.named = self.contexts[0]
        self.steps: list[tuple[Array, Array]] = []
        self.owners: list[Context] = []  # of each step
        self.lessons: list[int | None] = []  # the tag under which a detector released each
        self.recent_steps = 0  # the last so many of them follow one another in the stream
        self.unfiltered, self.stride = 0, 1  # steps
        self.unheard: deque[Array] = deque(maxlen=LOOK_AHEAD)
        self.belief = self.present = np.array([1.0, 0.0])  # at the latest labels, and now
        self.lead: Array | float = 0.0  # the new context's over each other, before it learned
        self.entered = np.zeros(2, int)  # the step at which each context's likeliest path did
        self.hazard, self.refit_at = 0.01, float(FEWEST)
        self.rows, self.tags, self.revisions = 0, 1, 0

    @property
    def sure(self) -> bool:
        """Are the latest labels surely from a context that has a tag?"""
        return not self.unfiltered and self.belief[:-1].max() > SURE

    def see(self, x: Array) -> None:
        self.unheard.append(x[:STEP_ROWS])
        self._look_ahead()

    def hear(self, x: Array, y: Array) -> None:
        x, y = x[:STEP_ROWS].copy(), y[:STEP_ROWS].copy()
        self.steps.append((x, y))
        self.owners.append(self.owner)
        self.lessons.append(None)
        self.recent_steps += 1
        self.rows += len(y)
        self.owner.rows += len(y)
        self.unfiltered += 1
        if self.revisions and self.unfiltered >= self.stride:
            self._filter()
        if self.rows >= self.refit_at or self.owner.rows >= self.owner.refit_at:
            self._refit()
        elif len(self.steps) < 100:  # few but large: not to be kept until the next refit
            before = len(self.steps)
            self.entered = (self.entered - before + len(self._trim())).clip(0)
        while len(self.unheard) > self.delay:
            self.unheard.popleft()
        self._look_ahead()

    def boundary(self) -> None:
        """The world says that a visit has ended."""
        if self.revisions and self.unfiltered:
            self._filter()
        self.belief = self.present = advance(self.belief, 0.5)
        self.stride = 1

    def recognise(self, x: Array, y: Array) -> Context | None:
        """The context that labelled rows come from, or None if they are likelier to be new."""
        if not self.revisions:
            return None
        evidence = self._input_evidence(self.inputs.encode(x))
        evidence += self.labels.evidence(self.labels.encode(x, y))
        evidence[-1] -= np.log(self.proof)
        return [*self.contexts[:-1], None][evidence.argmax()]

    def resembles(self, x: Array) -> bool:
        """Do these inputs fit the latest context within a nat of the best?"""
        evidence = self.inputs.evidence(self.inputs.encode(x))
        return bool(evidence[self.contexts.index(self.owner)] > evidence.max() - 1)

    def forget(self, context: Context) -> None:
        self._keep([owner is not context for owner in self.owners])
        self.contexts.remove(context)
        self.recent_steps = 0
        self._refit()
        self._look_ahead()

    def _input_evidence(self, code: tuple) -> Array:
        """A new context is as likely as not to look like the one before it."""
        evidence = self.inputs.evidence(code)
        alike = evidence[self.contexts.index(self.known)]
        evidence[-1] = np.logaddexp(evidence[-1], alike) - 0.7  # log 2
        return evidence

    def _update(self, belief: Array, evidence: Array) -> Array:
        belief = advance(belief, self.hazard) * np.exp(evidence - evidence.max())
        return belief / belief.sum()

    def _look_ahead(self) -> None:
        self.present = self.belief
        if len(self.contexts) == 2:
            self.named = self.contexts[0]
            return
        for x in self.unheard if len(self.unheard) >= min(self.stride, LOOK_AHEAD) else ():
            self.present = self._update(self.present, self._input_evidence(self.inputs.encode(x)))
        if self.present[best := self.present[:-1].argmax()] > SURE:
            self.named = self.contexts[best]

    def _filter(self) -> None:
        steps, prior = self.steps[-self.unfiltered :], self.hazard / len(self.belief)
        x, y = steps[0] if len(steps) == 1 else map(np.concatenate, zip(*steps, strict=True))
        self.entered[self.belief < prior] = len(self.steps) - len(steps)
        inputs, labels = self.inputs.encode(x), self.labels.encode(x, y)
        evidence = self._input_evidence(inputs) + self.labels.evidence(labels)
        self.belief = self._update(self.belief, evidence)
        self._pace()
        shares = self.belief.astype(np.float32)
        shares[-1] = self.belief[-1] >= prior
        self.lead = shares[-1] * (self.lead + evidence[-1] - evidence[:-1])
        if not shares[-1]:
            self.inputs.clear_last()
            self.labels.clear_last()
        self.inputs.add(inputs, shares)
        self.labels.add(labels, shares)
        if (owner := self.contexts[best := self.belief.argmax()]) is not self.owner:
            start = self.entered[best]
            self.owners[start:] = [owner] * (len(self.owners) - start)
            if self.owner.tag is None:  # it came to nothing
                self.owners = [self.known if o is self.owner else o for o in self.owners]
                self.contexts[-1] = Context()
            self.known = self.known if owner.tag is None else owner
            self.owner, self.revisions = owner, self.revisions + 1
            owner.rows += len(y)

    def _pace(self) -> None:
        """Where switches are very rare, filtering several steps at once costs next to nothing."""
        self.unfiltered, sure = 0, self.belief[:-1].max() > SURE
        self.stride = max(int(LATENESS / self.hazard), 1) if sure else 1

    def _refit(self) -> None:
        contexts, shares = self.contexts, self._trim()
        # A context left long ago has too few rows here to be refuted by them.
        visited = set(self.owners[len(self.owners) - self.recent_steps :])
        past = Segmentation(self.steps, shares, self.hazard, self.classes, self.rng)
        splits, lead = 0, np.min(self.lead)
        if self.rows >= self.refit_at:
            self.refit_at = self.rows + min((GROWTH - 1) * self.rows, self._window / 2)
            splits = past.split(self.proof)
            contexts[-1:-1] = [Context() for _ in range(splits)]
        past.improve(ROUNDS[splits > 0])
        while True:
            failed = past.gains() < [
                self.proof if c.tag is None else 0 if c in visited else -np.inf for c in contexts
            ]
            failed[-1] |= lead < self.proof
            if not failed[:-1].any():
                break
            past.dissolve(youngest := int(np.flatnonzero(failed[:-1])[-1]))
            past.shares = np.delete(past.shares, youngest, axis=1)
            del contexts[youngest]
            if len(contexts) == 1:  # the new context explains everything, and takes over
                failed[-1] = False
                break
            past.improve(ROUNDS[1])
        if not failed[-1]:
            past.shares = np.pad(past.shares, ((0, 0), (0, 1)))
            contexts.append(Context())
        elif past.shares[-1].argmax() != len(contexts) - 1:
            past.dissolve(len(contexts) - 1)
        self.lead = lead if past.shares[-1, -1] > 0.5 else 0.0
        self._adopt(past)

    def _adopt(self, past: Segmentation) -> None:
        past.fit()
        self.inputs, self.labels, self.hazard = past.inputs, past.labels, past.hazard
        if past.shares[-1, -1] < 0.5:
            self.inputs.clear_last()
        owners, contexts = past.shares.argmax(1), self.contexts
        counts = np.bincount(owners, past.sizes, len(contexts))
        for context, rows in zip(contexts, counts, strict=True):
            context.rows = int(rows)
            context.refit_at = max(2 * rows, FEWEST) if 2 * rows < self._kept else np.inf
            if context.tag is None and context is not contexts[-1]:
                context.tag, self.tags = self.tags, self.tags + 1
        self.owners = [contexts[owner] for owner in owners.tolist()]
        self.owner, self.belief = self.owners[-1], past.shares[-1].copy()
        self.known = next((o for o in reversed(self.owners) if o.tag is not None), contexts[0])
        self.named = self.named if self.named in contexts else self.known
        self.entered, self.revisions = np.full(len(contexts), len(owners)), self.revisions + 1
        self._pace()

    def _trim(self) -> Array:
        """Keep the latest rows of the stream and of each context. Gives their steps' owners."""
        position = {context: i for i, context in enumerate(self.contexts)}
        owners = np.eye(len(position))[[position[owner] for owner in self.owners]]
        rows = owners * [[len(y)] for _, y in self.steps]
        later = rows[::-1].cumsum(0)[::-1] - rows
        recent = later.sum(1) < self._window
        self.recent_steps = min(self.recent_steps, int(recent.sum()))
        kept = recent | ((later * owners).sum(1) < self._kept)
        self._keep(kept.tolist())
        return owners[kept]

    def _keep(self, kept: list[bool]) -> None:
        self.steps, self.owners = [*compress(self.steps, kept)], [*compress(self.owners, kept)]
        self.lessons = [*compress(self.lessons, kept)]

    @property
    def _window(self) -> float:
        return min(WINDOW, self.most_rows / 3)

    @property
    def _kept(self) -> float:
        return min(KEPT, self.most_rows / 2 / len(self.contexts))
