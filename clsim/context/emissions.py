"""What a context is to the tracker: a mean of its inputs, and a model of its labels.

Each model is conjugate, so a context is a few sums, and leaving a row out is a subtraction. The
last context is the one that may be new. `shares` is rows × contexts, and so is a log likelihood.
"""

from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from scipy import sparse

from clsim.agent import Array
from clsim.context.discriminant import AXES, discriminants, group_sums

SIZE = 64  # principal components, in which the inputs' means may differ
PRIOR_ROWS = 4.0  # what a context's prior counts for, in rows
DISTANCE = 1.4  # deviations from the centre, at which a new context's inputs are expected
LAGS = 1, 4
GLOB = 2
SMOOTHINGS = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100)


class Emission(Protocol):
    def encode(self, x: Array, y: Array) -> tuple[Array, ...]:
        """All that the other methods need of these rows."""

    def fit(self, code: Any, shares: Array) -> Array:
        """Start again from these rows, and give the log likelihood of each when it is left out."""

    def evidence(self, code: Any) -> Array:
        """Each context's log likelihood of a new batch."""

    def add(self, code: Any, shares: Array) -> None:
        """Learn a batch, of which each context has one share."""

    def clear_last(self) -> None: ...


class InputMeans:
    """Whitened inputs scatter around their context's mean, with Student's tails.

    A new context's mean is expected to differ as the known ones do, and by DISTANCE besides.
    """

    def __init__(self, x: Array, shares: Array, whitening: Array):
        whitening, between = discriminants(x, shares.argmax(1), whitening[:, -SIZE:])
        self.origin = x.mean(0)
        z = x @ whitening
        near, far = (((z[lag:] - z[:-lag]) ** 2).sum(0) / (2 * len(z)) + 1e-9 for lag in LAGS)
        worth, noise = _worth(near, far), np.maximum(far, 0.01)
        worth *= worth.mean() ** GLOB
        self.whitening = whitening * np.sqrt(worth / noise)
        self.prior = noise / worth / (between + DISTANCE**2 / len(between))  # in rows, by axis
        self.size = (worth * far / noise).sum() + 1  # less the axes that do not vary

    def encode(self, x: Array, y: Array | None = None) -> tuple[Array, ...]:
        return ((x - self.origin) @ self.whitening,)

    def fit(self, code: Any, shares: Array) -> Array:
        (z,), rows = code, shares.sum(0)[:, None]
        self.sums, self.counts = shares.T @ z, rows + self.prior
        means, variances = self.sums / self.counts, 1 + 1 / self.counts
        squares = z**2 @ (1 / variances).T - 2 * z @ (means / variances).T
        squares += (means**2 / variances).sum(1)
        # Leaving a row out moves the mean away from it, by its share over the others' count.
        pull = (1 / np.maximum(self.counts - 1, 1)).mean(1)
        return self._student(squares.clip(0) * (1 + shares * pull) ** 2, variances)

    def evidence(self, code: Any) -> Array:
        (z,) = code
        gaps, variances = z.sum(0) / len(z) - self.sums / self.counts, 1 + len(z) / self.counts
        return self._student(len(z) * np.vecdot(gaps, gaps / variances), variances)

    def add(self, code: Any, shares: Array) -> None:
        self.sums += shares[:, None] * code[0].sum(0)
        self.counts += shares[:, None] * len(code[0])

    def clear_last(self) -> None:
        self.sums[-1], self.counts[-1] = 0, self.prior

    def _student(self, squares: Array, variances: Array) -> Array:
        """With as many degrees of freedom as dimensions."""
        return -0.5 * np.log(variances).sum(1) - self.size * np.log1p(squares / self.size)


class LabelCounts:
    """Each context counts the labels that it has met near each of √n prototypes.

    p(y | x) = (votes for y + α·base) / (all votes + α), where the base is half the context's own
    share of y and half what all contexts together say. α is fitted, and so absorbs label noise.
    """

    def __init__(self, x: Array, y: Array, shares: Array, whitening: Array, classes: int, rng: Generator):
        axes, between = discriminants(x, shares.argmax(1) * classes + y, whitening)
        principal = whitening[:, -AXES:] / np.linalg.norm(whitening[:, -AXES:], axis=0)
        self.classes, self.origin = classes, x.mean(0)
        # Principal components tell things apart while the labels are still a muddle.
        spread = np.sqrt(2 * ((x - self.origin) @ principal).var(0).sum()) + 1e-12
        metric = np.hstack([(axes * np.sqrt(between))[:, -AXES:], principal / spread])
        points = (x - self.origin) @ metric
        prototypes = _k_means(points, int(len(x) ** 0.5) + 1, rng)
        weights, biases = metric @ prototypes.T, -0.5 * (prototypes**2).sum(1)
        best = np.sort((x - self.origin) @ weights + biases)[:, -2:]
        softness = 0.3 * np.diff(best).mean() + 1e-9
        self.weights, self.biases = weights / softness, biases / softness

        self.worth = float(_worth(*((y[lag:] != y[:-lag]).sum() + 1 for lag in LAGS)))
        left_out = self._count(self.encode(x, y), shares)
        fits = [np.log((self._chance(*left_out, a) * shares).sum(1)).sum() for a in SMOOTHINGS]
        self.smoothing = SMOOTHINGS[np.argmax(fits)]

    def encode(self, x: Array, y: Array) -> tuple[Array, ...]:
        """Each row's share of each prototype."""
        scores = (x - self.origin) @ self.weights + self.biases
        near = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -30))
        return near / near.sum(1, keepdims=True), y

    def fit(self, code: Any, shares: Array) -> Array:
        return self.worth * np.log(self._chance(*self._count(code, shares), self.smoothing))

    def evidence(self, code: Any) -> Array:
        near, y = code
        counts = (near[:, None] @ self.votes[y])[:, 0], near @ self.totals, self.labels[y], self.rows
        return self.worth * np.log(self._chance(*counts, self.smoothing)).sum(0)

    def add(self, code: Any, shares: Array) -> None:
        near, y = code
        for votes, label in zip(near[:, :, None] * shares, y.tolist(), strict=True):
            self.votes[label] += votes
            self.totals += votes
            self.labels[label] += shares
        self.rows += len(y) * shares

    def clear_last(self) -> None:
        for counts in (self.votes, self.totals, self.labels, self.rows):
            counts[..., -1] = 0

    def _count(self, code: Any, shares: Array) -> tuple[Array, ...]:
        near, y = code
        rows, prototypes = np.nonzero(near > 1e-3)
        cells = y[rows] * near.shape[1] + prototypes
        starts = rows.searchsorted(np.arange(len(y) + 1))
        shape = len(y), self.classes * near.shape[1]
        members = sparse.csr_array((near[rows, prototypes], cells, starts), shape)
        votes = members.T @ shares
        self.votes = votes.reshape(self.classes, near.shape[1], -1)
        self.totals, self.labels = self.votes.sum(0), group_sums(shares, y, self.classes)
        self.rows = shares.sum(0)
        own = shares * np.vecdot(near, near)[:, None]
        left_out = members @ votes - own, near @ self.totals - own, self.labels[y] - shares
        return *(counts.clip(0) for counts in left_out), self.rows - shares

    def _chance(self, votes: Array, totals: Array, labels: Array, rows: Array, a: float) -> Array:
        share = (labels + PRIOR_ROWS / self.classes) / (rows + PRIOR_ROWS)
        pooled = (votes.sum(1, keepdims=True) + a * share) / (totals.sum(1, keepdims=True) + a)
        return (votes + a / 2 * (share + pooled)) / (totals + a)


class TargetRegressions:
    """A Bayesian linear regression for each context, all with one fitted noise level."""

    def __init__(self, x: Array, y: Array, shares: Array, whitening: Array, rng: Generator):
        self.origin, self.mean, self.variance = x.mean(0), y.mean(), y.var() + 1e-12
        self.axes = whitening[:, -AXES:] / np.sqrt(min(whitening.shape[1], AXES))
        self.hidden = self.axes @ rng.standard_normal((self.axes.shape[1], AXES))
        self.biases = np.linspace(-2, 2, AXES)
        self.worth = float(_worth(*(((y[lag:] - y[:-lag]) ** 2).sum() for lag in LAGS)))
        code, fits = self.encode(x, y), {}
        for self.ridge in SMOOTHINGS[:-1:2]:
            errors, widths, _ = self._regress(code, shares)
            # The median, so that rows which lie in the wrong context do not pass for noise.
            squares = (errors**2 / widths)[np.arange(len(y)), shares.argmax(1)]
            self.noise = max(1.8 * np.median(squares), 1e-3 * self.variance)
            fits[(self.fit(code, shares) * shares).sum()] = self.ridge, self.noise
        self.ridge, self.noise = fits[max(fits)]

    def encode(self, x: Array, y: Array) -> tuple[Array, ...]:
        """The leading components, one random layer on them, and a constant."""
        x = x - self.origin
        hidden = np.maximum(x @ self.hidden + self.biases, 0) / AXES**0.5
        return np.hstack([x @ self.axes, hidden, np.ones((len(x), 1))]), y - self.mean

    def fit(self, code: Any, shares: Array) -> Array:
        return self._density(code[1], *self._regress(code, shares))

    def evidence(self, code: Any) -> Array:
        errors, leverages = self._predict(code)
        return self._density(code[1], errors, 1 + leverages, self.rows).sum(0)

    def add(self, code: Any, shares: Array) -> None:
        x, y = code
        for context in np.flatnonzero(shares > 0.01):
            gains = x @ self.inverses[context]
            inner = gains @ x.T + np.eye(len(y)) / shares[context]
            self.inverses[context] -= gains.T @ np.linalg.solve(inner, gains)
            self.moments[context] += shares[context] * (y @ x)
        self.rows += len(y) * shares

    def clear_last(self) -> None:
        self.inverses[-1] = np.eye(self.moments.shape[1]) / self.ridge
        self.moments[-1] = self.rows[-1] = 0

    def _regress(self, code: Any, shares: Array) -> tuple[Array, Array, Array]:
        x, y = code
        grams = [(x[own > 0.01].T * own[own > 0.01]) @ x[own > 0.01] for own in shares.T]
        self.inverses = np.linalg.inv(grams + self.ridge * np.eye(x.shape[1]))
        shares = np.where(shares > 0.01, shares, 0)
        self.moments, self.rows = (shares.T * y) @ x, shares.sum(0)
        errors, leverages = self._predict(code)
        others = np.maximum(1 - shares * leverages, 1e-9)
        return errors / others, 1 + leverages / others, self.rows - shares

    def _predict(self, code: Any) -> tuple[Array, Array]:
        x, y = code
        gains = x @ self.inverses
        return y[:, None] - np.vecdot(gains, self.moments[:, None]).T, np.vecdot(gains, x).T

    def _density(self, y: Array, errors: Array, widths: Array, rows: Array) -> Array:
        """A context's own prediction, mixed with the targets' overall spread while it is young."""
        young = PRIOR_ROWS / (PRIOR_ROWS + rows)
        own, overall = _student(errors, self.noise * widths), _student(y[:, None], self.variance)
        return self.worth * np.log((1 - young) * own + young * overall)


def _worth(near: Any, far: Any) -> Any:
    """What a row counts for, from the variogram at both LAGS.

    Between switches, independent rows differ as much at any lag. Rows that wander are worth about
    (1 − ρ) / (1 + ρ), and would otherwise pass for ever new contexts.
    """
    return np.minimum((near + 1e-9) / (far + 1e-9), 1) ** 2


def _student(errors: Array, variance: Array) -> Array:
    """Student's density with four degrees of freedom, but for a constant factor."""
    return (1 + errors**2 / (4 * variance)) ** -2.5 / np.sqrt(variance)


def _k_means(points: Array, count: int, rng: Generator) -> Array:
    """Three of Lloyd's rounds are enough, and take less time than importing a library for them."""
    centres = points[rng.permutation(len(points))[:count]]
    for _ in range(3):
        nearest = (points @ centres.T - 0.5 * (centres**2).sum(1)).argmax(1)
        sizes = np.bincount(nearest, minlength=len(centres))[:, None].astype(np.float32)
        centres = (group_sums(points, nearest, len(centres)) + centres) / (sizes + 1)
    return centres
