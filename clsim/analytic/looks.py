"""What each context's inputs look like, whatever their labels."""

from copy import deepcopy

import numpy as np

from clsim.agent import Array
from clsim.analytic.rows import ContextRows

SIZE = 16  # so few that a context's covariance is known within a few batches
ENOUGH = 2 * SIZE  # samples, before a context can say that inputs are not its own
USUAL = 1.5 * SIZE  # a T² up to here is no evidence at all
RECENT = 300  # samples over which a mean follows drift
DRIFT = 30  # how much further than so far a context is expected to drift, as a variance
MOST_PER_SAMPLE = 3.0  # nats; one freak picture must not move the belief far


class Looks(ContextRows):
    """A Gaussian for each context over a random projection of the features.

    It only ever speaks against a context. Likelihoods would also favour the better known of two
    contexts that look the same, and outvote the labels that tell them apart.
    """

    per_context = (
        "counts",
        "sums",
        "products",
        "recent",
        "means",
        "spreads",
        "precisions",
        "fitted",
    )

    def __init__(self, size: int, seed: int):
        self.projection = np.random.default_rng([seed, 2]).standard_normal((size, SIZE), np.float32)
        self.counts, self.fitted = np.zeros((2, 0))
        self.sums, self.recent, self.means = np.zeros((3, 0, SIZE))
        self.products, self.spreads, self.precisions = np.zeros((3, 0, SIZE, SIZE))

    @staticmethod
    def bytes_for(size: int, contexts: int) -> int:
        return 4 * size * SIZE + 24 * contexts * (SIZE + 1) ** 2

    @property
    def nbytes(self) -> int:
        return self.bytes_for(len(self.projection), len(self.counts))

    def fork(self) -> "Looks":
        return deepcopy(self)

    def glance(self, h: Array) -> Array:
        return (h @ self.projection).astype(np.float64)

    def pour(self, source: int, target: int) -> None:
        for totals in (self.counts, self.sums, self.products):
            totals[target] += totals[source]

    def learn(self, glances: Array, context: int) -> None:
        self.counts[context] += len(glances)
        self.sums[context] += glances.sum(0)
        self.products[context] += glances.T @ glances
        count = self.counts[context]
        recent = self.recent[context]
        recent += (glances - recent).sum(0) / min(count, RECENT + len(glances))
        if count >= max(ENOUGH, self.fitted[context] + min(0.1 * count, RECENT / 5)):
            mean = self.sums[context] / count
            # Dividing by less than the count makes the inverse unbiased.
            spread = (self.products[context] - count * np.outer(mean, mean)) / (count - SIZE - 2)
            ridge = 0.01 * spread.trace() / SIZE + 1e-8 * (mean @ mean) + 1e-12
            spread += DRIFT * np.outer(recent - mean, recent - mean) + ridge * np.eye(SIZE)
            self.spreads[context], self.precisions[context] = spread, np.linalg.inv(spread)
            self.means[context], self.fitted[context] = recent, count

    def evidence(self, glances: Array) -> Array:
        """For each context, 0 or less: how far Hotelling's T² of a batch exceeds the usual."""
        distances = self.distances(glances.sum(0, keepdims=True) / len(glances))[0]
        return self._verdict(distances, len(glances))

    def blend_evidence(self, glances: Array, context: int) -> Array:
        """The same for the nearest mixture of each context with this one."""
        ways, offset = self.means - self.means[context], glances.mean(0) - self.means[context]
        pulls = ways @ self.precisions[context]
        shares = (pulls @ offset / np.maximum((pulls * ways).sum(1), 1e-12)).clip(0, 1)
        offsets, shares = offset - shares[:, None] * ways, shares[:, None, None]
        spreads = (
            shares * self.spreads + (1 - shares) * self.spreads[context] + 1e-12 * np.eye(SIZE)
        )
        distances = (offsets * np.linalg.solve(spreads, offsets[..., None])[..., 0]).sum(1)
        return self._verdict(distances * (self.fitted[context] > 0), len(glances))

    def alike(self) -> Array:
        """Contexts × contexts: whether inputs alone fail to tell the two apart."""
        t2 = self.distances(self.means) * self._worth(np.minimum(self.fitted, RECENT)[:, None])
        return np.maximum(t2, t2.T) < 2 * USUAL

    def distances(self, glances: Array) -> Array:
        """N × contexts: squared Mahalanobis distances."""
        offsets = glances - self.means[:, None]
        return ((offsets @ self.precisions) * offsets).sum(2).T

    def _verdict(self, distances: Array, n: int) -> Array:
        excess = np.maximum(distances * self._worth(n) - USUAL, 0)
        return -np.minimum(excess / 4, MOST_PER_SAMPLE * n)

    def _worth(self, n: int | Array) -> Array:
        """One over the variance of the difference between a mean of n and each context's."""
        behind_mean = np.minimum(self.fitted, 2 * RECENT)
        return n * behind_mean / np.maximum(n + behind_mean, 1)
