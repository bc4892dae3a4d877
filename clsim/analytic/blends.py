"""Batches that mix two known contexts. Without this, every fade would pass for somewhere new."""

import numpy as np

from clsim.agent import Array
from clsim.analytic.repertoire import Repertoire, Step

PROPORTIONS = np.array([0.2, 0.5, 0.8])[:, None, None]


def blend_evidence(known: Repertoire, step: Step, context: int) -> Array:
    """For each context, the log likelihood of the step if it mixes that one with `context`."""
    evidence = known.looks.blend_evidence(step.glances, context)
    if step.y is None:
        return evidence
    odds, labels = _odds_by_looks(known, step, context), _label_likelihoods(known, step)
    shares = PROPORTIONS * odds / (PROPORTIONS * odds + 1 - PROPORTIONS)
    return evidence + np.log(shares * labels + (1 - shares) * labels[:, [context]]).sum(1).max(0)


def unblend(known: Repertoire, step: Step, pair: tuple[int, int]) -> list[Step]:
    """The step's rows, dealt to the likelier of two contexts."""
    odds = _odds_by_looks(known, step, pair[0])[:, pair[1]]
    if step.y is not None:
        labels = _label_likelihoods(known, step)
        odds = odds * labels[:, pair[1]] / labels[:, pair[0]]
    glances = known.looks.glance(step.h)
    return [
        Step(step.x[rows], step.h[rows], glances[rows], None if step.y is None else step.y[rows])
        for rows in (odds <= 1, odds > 1)
    ]


def _odds_by_looks(known: Repertoire, step: Step, context: int) -> Array:
    """N × contexts: the odds that a row is from each context and not from `context`."""
    distances = known.looks.distances(known.looks.glance(step.h))
    return np.exp(np.clip((distances[:, [context]] - distances) / 4, -10, 10))


def _label_likelihoods(known: Repertoire, step: Step) -> Array:
    assert step.y is not None
    return known.trusts * known.model.fit(step.h, step.y) + (1 - known.trusts)
