"""Bayesian linear regression on fixed features, once for each context."""

from copy import deepcopy

import numpy as np

from clsim.agent import Array
from clsim.analytic.rows import ContextRows

REFIT_GROWTH = 1.05  # a context is solved again when its samples have grown this much
NOISE_MEMORY = 100  # samples over which the size of the errors is averaged
LEAST_NOISE = 1e-3  # as a share of the targets' variance
TAILS = 4  # degrees of freedom of the errors' Student distribution


class Regressions(ContextRows):
    """y = w·h + noise, with a Gaussian prior on each context's w."""

    per_context = ("counts", "solved", "noises", "moments", "weights", "grams", "inverses")

    def __init__(self, size: int):
        self.counts, self.solved, self.noises = np.zeros((3, 0))
        self.moments, self.weights = np.zeros((2, 0, size + 1))
        self.grams, self.inverses = np.zeros((2, 0, size + 1, size + 1))
        self.totals = np.zeros(3)  # of 1, y and y², over all contexts

    @staticmethod
    def bytes_for(size: int, contexts: int) -> int:
        return 16 * contexts * (size + 2) ** 2

    @property
    def nbytes(self) -> int:
        return self.bytes_for(self.moments.shape[1], len(self.counts))

    def pour(self, source: int, target: int) -> None:
        for totals in (self.counts, self.moments, self.grams):
            totals[target] += totals[source]
        self._solve(target)

    def fork(self) -> "Regressions":
        return deepcopy(self)

    def learn(self, h: Array, y: Array, context: int) -> None:
        h, y = _with_intercept(h), y.astype(np.float64)
        self.totals += np.array([len(y), y.sum(), y @ y])
        if self.solved[context]:
            leverages = ((h @ self.inverses[context]) * h).sum(1)
            errors = (y - h @ self.weights[context]) ** 2 / (1 + leverages)
            errors = np.minimum(errors, 16 * self.noises[context])  # strays from other contexts
            share = len(y) / (len(y) + min(self.counts[context] / 2, NOISE_MEMORY))
            noise = self.noises[context] + share * (errors.mean() - self.noises[context])
            self.noises[context] = max(noise, LEAST_NOISE * self._chance()[1])
        else:
            self.noises[context] = 0.1 * self._chance()[1]
        self.counts[context] += len(y)
        self.grams[context] += h.T @ h
        self.moments[context] += y @ h
        if self.counts[context] >= REFIT_GROWTH * self.solved[context]:
            self._solve(context)

    def fit(self, h: Array, y: Array) -> Array:
        """N × contexts: how many times likelier than chance each context finds each target."""
        h = _with_intercept(h)
        variances = self.noises * (1 + ((h @ self.inverses) * h).sum(2).T)
        known = self.solved > 0
        density = _student(y[:, None] - h @ self.weights.T, np.where(known, variances, 1.0))
        mean, variance = self._chance()
        return np.where(known, density / _student(y[:, None] - mean, variance), 1.0)

    def predict(self, h: Array, shares: Array) -> Array:
        return (_with_intercept(h) @ self.weights.T * shares).sum(1)

    def _solve(self, context: int) -> None:
        gram, count = self.grams[context], self.counts[context]
        if not count:
            return
        mean, variance = self._chance()
        prior = 10 * (variance + mean**2) * count / gram.trace()
        ridge = max(self.noises[context], LEAST_NOISE * variance) / prior
        self.inverses[context] = np.linalg.inv(gram + ridge * np.eye(len(gram)))
        self.weights[context] = self.inverses[context] @ self.moments[context]
        self.solved[context] = count

    def _chance(self) -> tuple[float, float]:
        """The mean and variance of all targets so far."""
        _, mean, square = self.totals / max(self.totals[0], 1)
        return mean, max(square - mean**2, 1e-6 * square) or 1.0


def _with_intercept(h: Array) -> Array:
    return np.column_stack([h, np.ones(len(h))])


def _student(errors: Array, variances: Array | float) -> Array:
    """Student's density, but for a constant factor."""
    return (1 + errors**2 / (TAILS * variances)) ** (-(TAILS + 1) / 2) / np.sqrt(variances)
