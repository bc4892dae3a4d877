"""Deciding late: which of the remembered steps belong together, by EM on a sticky HMM."""

import numpy as np

from clsim.agent import Array
from clsim.context.discriminant import principal_axes
from clsim.context.emissions import InputMeans, LabelCounts, TargetRegressions
from clsim.context.hmm import smooth

TOLL = 0.1  # nats that a context must gain on each of its rows, so that slow drift makes none
BLEND_ROWS = 300  # a mixture of contexts that lasts longer than this is a context itself
TRIED = 3  # contexts at each refit, as two
ROUNDS = 2, 6, 12  # of EM: to keep up, to settle a change in the contexts, and to split one


class Segmentation:
    """The steps, and `shares`: each step's posterior over the contexts."""

    def __init__(
        self,
        steps: list[tuple[Array, Array]],
        shares: Array,
        hazard: float,
        classes: int,
        rng: np.random.Generator,
    ):
        self.shares, self.hazard, self.rng = shares, hazard, rng
        self.sizes = np.array([len(y) for _, y in steps])
        x, y = map(np.concatenate, zip(*steps, strict=True))
        by_row = self._by_row(shares, self.sizes)
        axes = principal_axes(x)
        self.inputs = InputMeans(x, by_row, axes)
        self.labels = (
            LabelCounts(x, y, by_row, axes, classes, rng)
            if classes
            else TargetRegressions(x, y, by_row, axes, rng)
        )
        self.codes = self.inputs.encode(x, y), self.labels.encode(x, y)

    def fit(self) -> Array:
        """Leave the emissions fitted to the shares, and give each row's log likelihoods."""
        return self._left_out(self.codes, self.shares, self.sizes)

    def improve(self, rounds: int) -> None:
        """The last context is new, so it gets no step from before its first."""
        barred = np.zeros(self.shares.shape)
        barred[~np.logical_or.accumulate(self.shares[:, -1] > 0.5), -1] = -np.inf
        self.shares, self.hazard, _ = self._em(
            self.codes, self.shares, self.sizes, self.hazard, rounds, barred
        )

    def split(self, proof: float) -> int:
        """Try a few contexts as two each. The smaller parts come before the last context."""
        owners = self.shares.argmax(1)
        rows = np.bincount(owners, self.sizes)[: self.shares.shape[1] - 1]
        tried = np.argsort(-rows * self.rng.random(len(rows)))[: min(TRIED, np.count_nonzero(rows))]
        return sum(self._split(owners == c, c, proof) for c in tried)

    def _split(self, own: Array, context: int, proof: float) -> bool:
        sizes, rows = self.sizes[own], np.flatnonzero(np.repeat(own, self.sizes))
        parts, hazard, gain = self._as_two(rows, sizes)
        least = (proof + TOLL * len(rows)) / 2
        # What the rows gain in any order is the emissions' misfit, and no sign of a switch.
        if gain < least or gain - self._as_two(self.rng.permutation(rows), sizes)[2] < least:
            return False
        smaller = parts[:, parts.sum(0).argmin()]
        self.shares[own, context] = 1 - smaller
        self.shares = np.insert(self.shares, -1, 0, axis=1)
        self.shares[own, -2], self.hazard = smaller, max(self.hazard, hazard)
        return True

    def _as_two(self, rows: Array, sizes: Array) -> tuple[Array, float, float]:
        codes = tuple(tuple(part[rows] for part in code) for code in self.codes)
        as_one = self._left_out(codes, np.ones((len(sizes), 1)), sizes).sum()
        # EM can slow a pair of contexts down, but would never think of switching faster.
        start = np.repeat(self.rng.random(len(sizes)), 4)[: len(sizes)]
        parts, hazard, as_two = self._em(codes, np.c_[start, 1 - start], sizes, 0.15, ROUNDS[2])
        return parts, hazard, as_two - as_one

    def gains(self) -> Array:
        """By how many nats each context beats the others on its own rows, all costs paid."""
        owners, likelihoods = self.shares.argmax(1), self.fit()
        count, by_row = self.shares.shape[1], np.repeat(owners, self.sizes)
        visits = np.bincount(owners[np.diff(owners, prepend=-1) != 0], minlength=count)
        gains = np.full(count, -np.inf)
        for context in np.flatnonzero(visits):
            own = likelihoods[by_row == context]
            rivals = np.delete(own, [context, count - 1], axis=1)
            costs = TOLL * len(own) - (visits[context] - 1) * np.log(self.hazard)
            gains[context] = own[:, context].sum() - _best_of(rivals) - costs
        return gains

    def dissolve(self, context: int) -> None:
        """Give a context's steps to the others, and leave it empty."""
        evidence = np.add.reduceat(self.fit(), self.sizes.cumsum() - self.sizes)
        shares = smooth(np.delete(evidence, context, axis=1), self.hazard)[0]
        self.shares = np.insert(shares, context, 0, axis=1)

    def _em(
        self,
        codes: tuple,
        shares: Array,
        sizes: Array,
        hazard: float,
        rounds: int,
        barred: Array | int = 0,
    ) -> tuple[Array, float, float]:
        for _ in range(rounds):
            evidence = np.add.reduceat(self._left_out(codes, shares, sizes), sizes.cumsum() - sizes)
            shares, draws, likelihood = smooth(evidence + barred, hazard)
            hazard = min((draws + 1) / (len(sizes) + 100), 0.3)
        return shares, hazard, likelihood

    def _left_out(self, codes: tuple, shares: Array, sizes: Array) -> Array:
        by_row = self._by_row(shares, sizes)
        return self.inputs.fit(codes[0], by_row) + self.labels.fit(codes[1], by_row)

    @staticmethod
    def _by_row(shares: Array, sizes: Array) -> Array:
        return np.repeat(shares.astype(np.float32), sizes, axis=0)


def _best_of(rivals: Array) -> float:
    """The log likelihood of the best one, or of the best row-by-row blend of them."""
    rows, count = rivals.shape
    alone = rivals.sum(0).max(initial=-np.inf)
    if count < 2 or rows >= BLEND_ROWS:
        return alone
    peaks = rivals.max(1, keepdims=True)
    likelihoods, weights = np.exp(rivals - peaks), np.ones(count)
    for _ in range(8):
        weights *= likelihoods.T @ (1 / (likelihoods @ weights)) / rows
    penalty = 0.5 * np.log(rows) * (np.count_nonzero(weights > 0.05) - 1)  # Schwarz's
    return max(alone, np.log(likelihoods @ weights).sum() + peaks.sum() - penalty)
