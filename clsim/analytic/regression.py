"""Bayesian linear regression on fixed features, once for each context."""

from copy import deepcopy

import numpy as np

from clsim.agent import Array
from clsim.analytic.rows import ContextRows

REFIT_GROWTH = 1.05  # a context is solved again when its samples have grown this much
PRESENT = 0.5  # nats in favour of the present context, which settles a tie between look-alikes


class Regressions(ContextRows):
    """y = w·h + noise, with a Gaussian prior on w. The evidence sets the ridge (MacKay, 1992)."""

    per_context = (
        "counts",
        "solved",
        "squares",
        "ridges",
        "moments",
        "weights",
        "grams",
        "inverses",
    )

    def __init__(self, size: int):
        self.counts, self.solved, self.squares, self.ridges = np.zeros((4, 0))
        self.moments, self.weights = np.zeros((2, 0, size + 1))
        self.grams, self.inverses = np.zeros((2, 0, size + 1, size + 1))

    @staticmethod
    def bytes_for(size: int, contexts: int) -> int:
        return 16 * contexts * (size + 2) ** 2

    @property
    def nbytes(self) -> int:
        return self.bytes_for(self.moments.shape[1], len(self.counts))

    def fork(self) -> "Regressions":
        return deepcopy(self)

    def learn(self, h: Array, y: Array, context: int, again: bool = False) -> None:
        self._add(h, y, context, 1)
        rows = _with_intercept(h)
        unforeseen = np.vecdot(rows @ self.inverses[context], rows).max() > 1  # by their leverage
        if again or unforeseen or self.counts[context] >= REFIT_GROWTH * self.solved[context]:
            self._solve(context)

    def unlearn(self, h: Array, y: Array, context: int) -> None:
        self._add(h, y, context, -1)
        self._solve(context)

    def pour(self, source: int, target: int) -> None:
        for totals in (self.counts, self.squares, self.moments, self.grams):
            totals[target] += totals[source]
        self._solve(target)

    def place(self, h: Array, order: list[int]) -> Array:
        """N × contexts: higher where a row's leverage is as low as that of the context's own."""
        h = _with_intercept(h)
        usual = np.einsum("kij,kij->k", self.inverses, self.grams) / np.maximum(self.solved, 1)
        leverages = (np.vecdot(h @ self.inverses, h).T + 1e-30) / (usual + 1e-30)
        scores = PRESENT * (np.arange(len(usual)) == order[-1]) - np.log(leverages)
        return np.where(scores == scores.max(1, keepdims=True), 0, -np.inf)

    def predict(self, h: Array, contexts: Array | slice, shares: Array) -> Array:
        weights = self.weights[contexts]
        return np.vecdot(h @ weights[:, :-1].T + weights[:, -1], shares)[:, None]

    def _add(self, h: Array, y: Array, context: int, sign: int) -> None:
        h, y = _with_intercept(h), y.astype(np.float64)
        self.counts[context] += sign * len(y)
        self.squares[context] += sign * (y @ y)
        self.moments[context] += sign * (y @ h)
        self.grams[context] += sign * (h.T @ h)

    def _solve(self, context: int) -> None:
        gram, moments, count = self.grams[context], self.moments[context], self.counts[context]
        size = gram.trace() / max(count, 1) + 1e-9  # a row's squared length
        # A new context starts from what the best known one has found.
        ridge = self.ridges[context] or self.ridges[self.solved.argmax()] or 0.01 * size
        inverse = self.inverses[context] = np.linalg.inv(gram + ridge * np.eye(len(gram)))
        weights = self.weights[context] = inverse @ moments
        used, length = len(gram) - ridge * inverse.trace(), weights @ weights + 1e-12
        if count > 2 * used:  # else the errors say too little about the noise
            noise = (self.squares[context] - weights @ moments - ridge * length) / (count - used)
            ridge = np.clip(used * noise / length, 1e-5 * size, 10 * size)
        self.ridges[context], self.solved[context] = ridge, count


def _with_intercept(h: Array) -> Array:
    return np.column_stack([h, np.ones(len(h))])
