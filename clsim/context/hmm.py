"""Inference in a sticky hidden Markov model: with chance `hazard`, a step draws its state anew."""

import numpy as np

from clsim.agent import Array
from clsim.system.compiled import compiled


def advance(belief: Array, hazard: float) -> Array:
    """The belief one step later, before that step's evidence."""
    return belief * (1 - hazard) + hazard / len(belief)


def smooth(evidence: Array, hazard: float) -> tuple[Array, float, float]:
    """From log likelihoods (steps × states): the posteriors, the expected number of draws, and
    the log likelihood of the whole sequence."""
    peaks = evidence.max(1, keepdims=True)
    likelihood = np.exp(evidence - peaks, dtype=np.float64)
    # The chain is reversible, so the backward pass is a forward pass on the reversed steps.
    past, future = (_forecasts(likelihood[::way].copy(), hazard)[::way] for way in (1, -1))
    ahead = likelihood * future
    totals = np.vecdot(past, ahead)
    draws = hazard * (ahead.mean(1) / totals)[1:].sum()
    whole = peaks.sum() + np.log(np.vecdot(past, likelihood)).sum()
    return past * ahead / totals[:, None], float(draws), float(whole)


@compiled
def _forecasts(likelihood: Array, hazard: float) -> Array:
    """Each step's belief, given the steps before it."""
    steps, states = likelihood.shape
    beliefs = np.full((steps, states), 1 / states)
    for t in range(1, steps):
        total = 0.0
        for k in range(states):
            beliefs[t, k] = beliefs[t - 1, k] * likelihood[t - 1, k]
            total += beliefs[t, k]
        for k in range(states):
            beliefs[t, k] = (1 - hazard) * beliefs[t, k] / total + hazard / states
    return beliefs
