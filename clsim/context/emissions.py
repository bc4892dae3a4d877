"""What a context is to the tracker: a mean of its inputs, and a model of its labels.

Each model is conjugate, so a context is a few sums. `encode` reads rows into a code. `fit` starts
again from rows × contexts `shares`, and gives each row's log likelihoods when it is left out.
`evidence` scores a new batch, `add` learns it, and `clear_last` empties the new context.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from clsim.agent import Array
from clsim.context.discriminant import AXES, discriminants, group_sums
from clsim.system.compiled import compiled

SIZE = 64  # principal components, in which the inputs' means may differ
PRIOR_ROWS = 4.0  # what a context's prior counts for, in rows
DISTANCE = 1.4  # deviations from the centre, at which a new context's inputs are expected
GROWN = 100  # rows
LAGS = 1, 8  # rows
SMOOTHINGS = (0.003, 0.02, 0.1, 0.4, 2.0, 10.0, 100.0)
FAINT = 1e-3  # a row's share of a prototype, that is not worth counting


class InputMeans:
    """Whitened inputs scatter around their context's mean, with Student's tails.

    A new context's mean is expected to differ as the known ones do, and by DISTANCE besides.
    """

    def __init__(self, x: Array, shares: Array, whitening: Array):
        whitening, between = _discriminants(x, 0, shares, whitening[:, -SIZE:])
        self.origin = x.mean(0)
        z, owners = x @ whitening, shares.argmax(1)
        pairs = ((z[lag:] - z[:-lag])[owners[lag:] == owners[:-lag]] for lag in LAGS)
        near, far = (np.sort(np.vstack([steps**2 / 2, z[:1] * 0]), axis=0) for steps in pairs)
        # The largest differences are left out: they may be switches not yet found.
        worth = _worth(*(own[: len(own) - len(own) // 20].mean(0) for own in (near, far)))
        far = far.mean(0)
        noise = np.maximum(far, 0.01)
        worth *= worth.mean() ** 2  # where most axes wander, the others are not to be trusted
        self.whitening = whitening * np.sqrt(worth / noise)
        self.known, self.novel = between * worth / noise, worth / noise / len(between)
        self.size = (worth * far / noise).sum() + 1  # less the axes that do not vary

    def encode(self, x: Array, y: Array | None = None) -> tuple[Array, ...]:
        return ((x - self.origin) @ self.whitening,)

    def fit(self, code: Any, shares: Array) -> Array:
        (z,), rows = code, shares.sum(0)[:, None]
        self.sums = shares.T @ z
        # James and Stein: a mean that is no further out than chance would put it counts as 0.
        excess = (self.sums**2).sum(1, keepdims=True) - 1.3 * self.size * rows
        distances = (excess / (rows**2 + 1) / self.novel.sum()).clip(1e-3, None)
        self.counts = rows + 1 / (self.known + distances * self.novel)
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
        self.sums[-1], self.counts[-1] = 0, 1 / (self.known + DISTANCE**2 * self.novel)

    def _student(self, squares: Array, variances: Array) -> Array:
        """With as many degrees of freedom as dimensions."""
        return -0.5 * np.log(variances).sum(1) - self.size * np.log1p(squares / self.size)


class LabelCounts:
    """Each context counts the labels that it has met near each of √n prototypes.

    p(y | x) = (votes for y + α·base) / (all votes + α), where the base is half the context's own
    share of y and half what all contexts together say. α is fitted, and so absorbs label noise.
    """

    def __init__(
        self, x: Array, y: Array, shares: Array, whitening: Array, classes: int, rng: Generator
    ):
        axes, between = _discriminants(x, y, shares, whitening)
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
        code, fits = self.encode(x, y), {}
        for self.smoothing in SMOOTHINGS:
            fits[np.vdot(self.fit(code, shares), shares)] = self.smoothing
        self.smoothing = fits[max(fits)]

    def encode(self, x: Array, y: Array) -> tuple[Array, ...]:
        """Each row's share of each prototype."""
        scores = (x - self.origin) @ self.weights + self.biases
        near = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -30), dtype=np.float32)
        return near / near.sum(1, keepdims=True), y.astype(np.intp)

    def fit(self, code: Any, shares: Array) -> Array:
        self.counts = np.zeros((self.classes + 1, len(self.biases) + 1, shares.shape[1]))
        _count(self.counts, *code, shares)
        return self.worth * np.log(_chances(self.counts, *code, shares, self.smoothing))

    def evidence(self, code: Any) -> Array:
        unlearned = np.zeros((len(code[1]), self.counts.shape[2]), np.float32)
        return self.worth * np.log(_chances(self.counts, *code, unlearned, self.smoothing)).sum(0)

    def add(self, code: Any, shares: Array) -> None:
        _count(self.counts, *code, shares[None].repeat(len(code[1]), 0))

    def clear_last(self) -> None:
        self.counts[..., -1] = 0


@compiled
def _count(counts: Array, near: Array, y: Array, shares: Array) -> None:
    """`counts` is classes × prototypes × contexts. The last class and prototype hold totals."""
    for i in range(len(y)):
        for m in range(near.shape[1] + 1):
            weight = near[i, m] if m < near.shape[1] else 1.0
            if weight > FAINT:
                for k in range(shares.shape[1]):
                    counts[y[i], m, k] += weight * shares[i, k]
                    counts[-1, m, k] += weight * shares[i, k]


@compiled
def _chances(counts: Array, near: Array, y: Array, own: Array, smoothing: float) -> Array:
    """Each row's chance in each context, once its `own` share has been taken out."""
    classes, contexts = len(counts) - 1, own.shape[1]
    chances, votes, totals = np.empty(own.shape), np.empty(contexts), np.empty(contexts)
    for i in range(len(y)):
        votes.fill(0)
        totals.fill(0)
        for m in range(near.shape[1]):
            weight = near[i, m]
            if weight > FAINT:
                for k in range(contexts):
                    votes[k] += weight * max(counts[y[i], m, k] - weight * own[i, k], 0)
                    totals[k] += weight * max(counts[-1, m, k] - weight * own[i, k], 0)
        all_votes, all_totals = votes.sum(), totals.sum()
        for k in range(contexts):
            share = counts[y[i], -1, k] - own[i, k] + PRIOR_ROWS / classes
            share /= counts[-1, -1, k] - own[i, k] + PRIOR_ROWS
            base = (share + (all_votes + smoothing * share) / (all_totals + smoothing)) / 2
            chances[i, k] = (votes[k] + smoothing * base) / (totals[k] + smoothing)
    return chances


class TargetRegressions:
    """A Bayesian linear regression for each context, all with one fitted noise level."""

    def __init__(self, x: Array, y: Array, shares: Array, whitening: Array, rng: Generator):
        self.origin, self.mean, self.variance = x.mean(0), y.mean(), y.var() + 1e-12
        self.axes = whitening[:, -AXES:] / np.sqrt(min(whitening.shape[1], AXES))
        self.hidden = self.axes @ rng.standard_normal((self.axes.shape[1], AXES))
        self.biases = np.linspace(-2, 2, AXES)
        self.worth = float(_worth(*(((y[lag:] - y[:-lag]) ** 2).sum() for lag in LAGS)))
        code, fits = self.encode(x, y), {}
        for self.ridge in SMOOTHINGS[:-2]:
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


def _discriminants(x: Array, y: Array | int, shares: Array, axes: Array) -> tuple[Array, Array]:
    """Between the classes of grown contexts. A young one would vouch for its own noise."""
    rows, owners = shares.sum(0), shares.argmax(1)
    grown = (rows >= min(GROWN, rows.max()))[owners]
    return discriminants(x[grown], (y * len(rows) + owners)[grown], axes)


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
