"""Inference in a sticky hidden Markov model: with chance `hazard`, a step draws its state anew."""

import numpy as np

from clsim.agent import Array

BLOCK = 48  # steps; blocks are swept side by side, and each hears of the one before it


def advance(belief: Array, hazard: float) -> Array:
    """The belief one step later, before that step's evidence."""
    return belief * (1 - hazard) + hazard / belief.shape[-1]


def smooth(evidence: Array, hazard: float) -> tuple[Array, float, float]:
    """From log likelihoods (steps × states): the posteriors, the expected number of draws, and
    the log likelihood of the whole sequence."""
    peaks = evidence.max(1, keepdims=True)
    likelihood = np.exp(evidence - peaks)
    # The chain is reversible, so the backward pass is a forward pass on the reversed steps.
    past, future = _forecasts(np.stack([likelihood, likelihood[::-1]]), hazard)
    ahead = likelihood * future[::-1]
    totals = (past * ahead).sum(1)
    draws = hazard * (ahead.mean(1) / totals)[1:].sum()
    whole = peaks.sum() + np.log((past * likelihood).sum(1)).sum()
    return past * ahead / totals[:, None], float(draws), float(whole)


def _forecasts(likelihood: Array, hazard: float) -> Array:
    """For sequences × steps × states: each step's belief, given the steps before it."""
    sequences, steps, states = likelihood.shape
    length = min(steps, BLOCK)
    blocks = np.ones((sequences, -(-steps // length) * length, states))
    blocks[:, :steps] = likelihood
    blocks = blocks.reshape(sequences, -1, length, states).transpose(2, 3, 0, 1).copy()
    forecasts, belief = np.empty_like(blocks), np.full(blocks.shape[1:], 1 / states)
    for _ in range(1 + (steps > length)):
        belief = np.roll(belief, 1, axis=2)
        belief[:, :, 0] = 1 / states
        for step, block in enumerate(blocks):
            forecasts[step] = belief
            belief *= block
            belief *= (1 - hazard) / belief.sum(0)
            belief += hazard / states
    return forecasts.transpose(2, 3, 0, 1).reshape(sequences, -1, states)[:, :steps]
