"""What: a belief over contexts, and the decisions to switch, to open a context and to merge two."""

from collections import deque

import numpy as np

from clsim.agent import Array, Problem
from clsim.analytic.blends import blend_evidence, unblend
from clsim.analytic.budget import most_held
from clsim.analytic.record import label_evidence
from clsim.analytic.repertoire import Repertoire, Step, softmax
from clsim.analytic.review import Review
from clsim.analytic.trial import Trial

# Three ways of being somewhere new: the last context's labels hold not at all, in part, or fully.
TRUST_LEFT = np.array([0.0, 0.6, 1.0])
NEW = len(TRUST_LEFT)
TOLLS = np.array([0.1, 0.1, 0.3])  # nats that each pays a step, so as to gain nothing from a tie
LABEL_TOLL = 0.05  # and a label
COINCIDENCE = 5.0  # and, at most, for looking like a known context other than the last
HANDICAP, MOST_HANDICAP = 0.15, 2.0  # nats that a context on trial pays a sample, and a step
DOUBT = 0.02  # steps are held back while the other states have more belief than this
SURE = 0.9  # the belief that it takes to leave a context

Settled = list[tuple[Step, int]]  # labelled steps, each with the tag of its context


class Tracker:
    """The forward pass of a hidden Markov model whose states are found on the way.

    The states are the known contexts and, last, the ways of being somewhere new. Each step,
    belief ∝ ((1 − hazard) · belief + hazard · prior) · exp(input evidence + label evidence).
    """

    def __init__(self, problem: Problem, known: Repertoire, proof: float):
        self.known, self.proof = known, proof
        self.delay = problem.label_delay
        self.most_held = most_held(problem, known.features.size)
        self.current = known.open(tag=0)
        self.tags = 1
        self.belief = np.eye(1 + NEW)[0]  # as of the last step whose labels were due
        self.present = self.belief  # carried on through the inputs seen since
        self.steps = self.switches = 0
        self.waiting: deque[Step] = deque()  # for their labels
        self.held: list[Step] = []  # until their context is settled
        self.settled: Settled = []
        self.trial: Trial | None = None  # of the last context in the repertoire
        self._restart_review()

    @property
    def context(self) -> int:
        """The tag of the context that we are most likely in now."""
        best = int(self.present[:-NEW].argmax())
        return self.tag(best if self.present[best] > SURE else self.current)

    @property
    def shares(self) -> Array:
        """How much to believe each context's predictions for the newest inputs."""
        shares, new = self.present[:-NEW].copy(), self.present[-NEW:]
        shares[self.current] += new @ TRUST_LEFT
        shares[-1 if self.trial else self.current] += new @ (1 - TRUST_LEFT)
        return shares

    def tag(self, context: int) -> int:
        """A context on trial goes by the tag of the one before it."""
        tag = self.known.records[context].tag
        return self.tag(self.current) if tag is None else tag

    def see(self, x: Array) -> None:
        if len(self.waiting) > self.delay:  # its labels never came
            self._update(self.waiting.popleft())
        self.waiting.append(self.known.see(x))
        self._look_ahead()

    def hear(self, x: Array, y: Array) -> Settled:
        due = self.waiting.popleft() if len(self.waiting) > self.delay else None
        self._update(self.known.label(due, x, y))
        self._look_ahead()
        return self._release()

    def boundary(self) -> Settled:
        """A visit has ended, as the world says: whatever is held belongs before the switch."""
        if not self.trial:
            self._settle(self._take_held(), self.current)
        return self._release()

    def _look_ahead(self) -> None:
        self.present = self.belief
        for step in self.waiting:
            self.present = self._advance(self.present, self._input_evidence(step))

    def _advance(self, belief: Array, evidence: Array) -> Array:
        hazard = (self.switches + 1) / (self.steps + 100)
        novelty = min(self.tags / (self.switches + 2), 0.5)
        prior = belief * (1 - hazard)
        prior[:-NEW] += hazard * (1 - novelty) / len(self.known)
        prior[-NEW:] += hazard * novelty / NEW
        return softmax(np.log(prior) + evidence)

    def _input_evidence(self, step: Step) -> Array:
        known = self.known.looks.evidence(step.glances)
        # It would be a coincidence for somewhere new to look just like another known context.
        best = known.max()
        coincidence = max(min(best - known[self.current], COINCIDENCE) + best, 0)
        return np.concatenate([known, -TOLLS - coincidence])

    def _evidence(self, step: Step) -> tuple[Array, Array | None]:
        """The log likelihood of the step in each state, and the model's fit to its labels."""
        evidence = self._input_evidence(step)
        if step.y is None:
            return evidence, None
        fit, trusts = self.known.model.fit(step.h, step.y), self.known.trusts
        models = [*range(len(trusts)), *[self.current] * NEW]
        trusts = np.concatenate([trusts, trusts[self.current] * TRUST_LEFT])
        evidence[-NEW:] -= LABEL_TOLL * step.labels
        return evidence + label_evidence(fit[:, models], trusts), fit

    def _update(self, step: Step) -> None:
        self.steps += 1
        evidence, fit = self._evidence(step)
        handicap = np.zeros_like(evidence)
        if self.trial:  # it has learned the latest samples, and would tie with their true owner
            handicap[-1 - NEW] = min(HANDICAP * len(step.glances), MOST_HANDICAP)
        self.belief = self._advance(self.belief, evidence - handicap)
        if self.trial:
            self._judge(self.trial, step, evidence, fit)
        elif self.belief[self.current] > 1 - DOUBT:
            self._settle(self._take_held(), self.current)
            self._settle([step], self.current, fit)
            self._reconsider(step, evidence)
        else:
            self._doubt(step)
        for dropped in self.known.make_room(keep=self.known.records[self.current]):
            self._dropped(dropped)

    def _doubt(self, step: Step) -> None:
        self.held.append(step)
        best = int(self.belief.argmax())
        if best != self.current and self.belief[self.current] < 1 - SURE:
            before, after = self._split_held(self.current, best)
            self._settle(before, self.current)
            if best < len(self.known):
                self._enter(best, after)
            else:
                self.trial, self.held = Trial(self._open(after), NEW), after
        elif _samples(self.held) > self.most_held / 2:
            oldest = self.held.pop(0)
            evidence, fit = self._evidence(oldest)
            self._settle([oldest], self.current, fit)
            self._reconsider(oldest, evidence)  # lasting doubt may be the sign of a duplicate

    def _open(self, steps: list[Step]) -> int:
        newcomer = self.known.open(tag=None)
        self.belief = np.insert(self.belief, newcomer, 0.0)
        self._restart_review()
        for step in steps:
            self.known.learn(step, newcomer)
        return newcomer

    def _christen(self, newcomer: int) -> None:
        self.known.records[newcomer].tag = self.tags
        self.trial, self.tags = None, self.tags + 1
        self._enter(newcomer, [])

    def _judge(self, trial: Trial, step: Step, evidence: Array, fit: Array | None) -> None:
        """A newcomer earns its tag by predicting better than every known context."""
        newcomer = len(self.known) - 1
        self.held.append(step)
        best = int(self.belief[:newcomer].argmax())
        if self.belief[best] > SURE:
            before, after = self._split_held(newcomer + 1 + int(TRUST_LEFT.argmin()), best)
            self._dismiss(before)
            self._enter(best, after)
            return
        rivals = np.stack([evidence[:-NEW], blend_evidence(self.known, step, self.current)])
        suspicion = evidence[-NEW:] - evidence[self.current]
        trial.score(evidence[newcomer], rivals[:, :newcomer], suspicion, step.labels)
        self.known.learn(step, newcomer, fit)
        self.current = trial.majority(self.current, self.known.records[self.current].usual)
        if trial.proves(self.proof):
            self.settled += [(held, self.tags) for held in self._take_held() if held.labels]
            self._christen(newcomer)
        elif _samples(self.held[3:]) > self.most_held:
            self._enter(self._dismiss(self._take_held()), [])

    def _dismiss(self, steps: list[Step]) -> int:
        """End the trial, and give its steps to the context that explains them best."""
        self.trial = None
        self.known.drop(len(self.known) - 1)
        self._dropped(len(self.known))
        if not steps:
            return self.current
        alone = np.sum([self._evidence(step)[0] for step in steps], 0)[:-NEW]
        blended = np.sum([blend_evidence(self.known, step, self.current) for step in steps], 0)
        if alone.max() >= blended.max():
            self._settle(steps, int(alone.argmax()))
            return int(alone.argmax())
        pair = self.current, int(blended.argmax())
        parts = [unblend(self.known, step, pair) for step in steps]
        for context, own in zip(pair, zip(*parts, strict=True), strict=True):
            self._settle([part for part in own if len(part.x)], context)
        return self.current

    def _split_held(self, before: int, after: int) -> tuple[list[Step], list[Step]]:
        """The held steps, cut at the likeliest moment of a change between two states."""
        steps = self._take_held()
        evidence = np.array([self._evidence(step)[0] for step in steps])
        gains = (evidence[:, after] - evidence[:, before])[::-1].cumsum()
        cut = len(steps) - 1 - int(gains.argmax())
        return steps[:cut], steps[cut:]

    def _enter(self, context: int, steps: list[Step]) -> None:
        self.switches += context != self.current
        self.current = context
        self.belief = np.eye(len(self.belief))[context]
        self._settle(steps, context)
        self._restart_review()

    def _reconsider(self, step: Step, evidence: Array) -> None:
        self.review.add(step, evidence[:-NEW])
        if (twin := self.review.duplicate()) is not None:
            older, younger = sorted([self.current, twin])
            self.known.pour(younger, older)
            self._enter(older, [])
            self.known.drop(younger)
            self._dropped(younger)
        elif steps := self.review.strangers(self.proof):
            self._christen(self._open(steps))

    def _dropped(self, context: int) -> None:
        self.belief = np.delete(self.belief, context)
        self.current -= context < self.current
        if self.trial:
            self.trial.forget(context)
        self._restart_review()

    def _restart_review(self) -> None:
        self.review = Review(self.known, self.current, self.most_held)

    def _settle(self, steps: list[Step], context: int, fit: Array | None = None) -> None:
        for step in steps:
            self.known.learn(step, context, fit)
            if step.y is not None:
                self.settled.append((step, self.tag(context)))

    def _take_held(self) -> list[Step]:
        held, self.held = self.held, []
        return held

    def _release(self) -> Settled:
        settled, self.settled = self.settled, []
        return settled


def _samples(steps: list[Step]) -> int:
    return sum(len(step.glances) for step in steps)
