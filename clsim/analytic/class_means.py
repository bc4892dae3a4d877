"""Streaming linear discriminant analysis, with a set of class means for each context."""

from copy import deepcopy

import numpy as np

from clsim.agent import Array
from clsim.analytic.covariance import Covariance
from clsim.analytic.rows import ContextRows

ABSENT = -1e30  # the score of a cell that holds no class
REWEIGH_GROWTH = 1.2  # a context's weights are solved again when a class has grown this much
FACTORISE_GROWTH = 4  # and the covariance is factorised again when one has grown this much,
FACTORISE_EVERY = 4096  # or after this many samples
CAUTION = 0.02  # samples per feature at which a class mean is half signal, half noise
MOST_LENDERS = 64  # cells of other contexts from which a young context learns where to look


class ClassMeans(ContextRows):
    """p(h | context, class) = N(h; μ, Σ), with one Σ for all (Hayes and Kanan, 2020).

    Arrays are contexts × cells, a cell for each class that the context has met. All solving is
    done in `learn`, on a schedule that only the samples decide, so that reading changes nothing.
    """

    per_context = (
        "labels",
        "counts",
        "weighed",
        "factorised",
        "biases",
        "means",
        "estimates",
        "weights",
    )

    def __init__(self, size: int, n_classes: int, shrinkage: float):
        self.n_classes = n_classes
        self.covariance = Covariance(size, shrinkage)
        self.caution = CAUTION * size
        self.borrowed = False
        self.cells: list[dict[int, int]] = []  # for each context, from label to cell
        self.labels, self.counts = np.zeros((0, 1), int), np.zeros((0, 1), int)
        self.weighed, self.factorised = self.counts.copy(), self.counts.copy()  # counts back then
        self.means, self.estimates, self.weights = np.zeros((3, 0, 1, size), np.float32)
        self.biases = np.zeros((0, 1), np.float32)
        self.origin = np.zeros(size, np.float32)
        self.unfactorised = 0

    @staticmethod
    def bytes_for(size: int, contexts: int, cells: int) -> int:
        return contexts * cells * (12 * size + 64) + 4 * size + Covariance.bytes_for(size)

    @property
    def nbytes(self) -> int:
        return self.bytes_for(len(self.origin), *self.counts.shape)

    def open(self) -> None:
        self.cells.append({})
        super().open()

    def drop(self, context: int) -> None:
        del self.cells[context]
        super().drop(context)

    def pour(self, source: int, target: int) -> None:
        """Give the target all that the source has learned."""
        for label, cell in self.cells[source].items():
            into = target, self._cell(target, label)
            self.counts[into] += self.counts[source, cell]
            share = self.counts[source, cell] / self.counts[into]
            self.means[into] += share * (self.means[source, cell] - self.means[into])
        self._reweigh(target)

    def fork(self) -> "ClassMeans":
        """A copy that may learn new means, and leaves the covariance as it is."""
        fork = deepcopy(self, {id(self.covariance): self.covariance})
        fork.borrowed = True
        return fork

    def learn(self, h: Array, y: Array, context: int) -> None:
        cells = np.array([self._cell(context, label) for label in y.tolist()])
        means, counts = self.means[context], self.counts[context]
        members = (cells == np.arange(len(counts))[:, None]).astype(np.float32)
        deviations = h - means[cells]
        before = counts.copy()
        counts += np.bincount(cells, minlength=len(counts))
        totals = members @ deviations
        means += totals / np.maximum(counts, 1).astype(np.float32)[:, None]
        if not self.borrowed:
            # The scatter gains Σddᵀ − (Σd)(Σd)ᵀ/n. These rows' outer products sum to just that.
            pull = (1 / np.maximum(counts + np.sqrt(counts * before), 1)).astype(np.float32)
            self.covariance.add(deviations - (pull[:, None] * totals)[cells], len(h))
            self.unfactorised += len(h)

        if not self.borrowed and self._outgrown(context):
            self.refresh()
        elif (counts > REWEIGH_GROWTH * self.weighed[context]).any():
            self._reweigh(context)

    def refresh(self) -> None:
        """Bring the weights up to date with every sample."""
        if not self.unfactorised:
            return
        self.covariance.factorise()
        self.unfactorised, self.factorised = 0, self.counts.copy()
        # Scores are taken around the grand mean, or float32 would round their differences away.
        shares = (self.counts / max(self.counts.sum(), 1)).astype(np.float32)
        self.origin = np.tensordot(shares, self.means)
        self.weighed[:] = 0  # solved with the old covariance, so of no use to one another
        self._reweigh(*np.argsort(-self.counts.sum(1), kind="stable").tolist())

    def fit(self, h: Array, y: Array) -> Array:
        """N × contexts: how many times likelier than chance each context finds each label."""
        own = (self.labels == y[:, None, None]) & (self.counts > 0)
        # Good and Turing: the classes never met are about as likely as those met only once.
        missing = self.n_classes - (self.counts > 0).sum(1)
        unmet = ((self.counts == 1).sum(1) + 1) / (self.counts.sum(1) + 1)
        unmet = np.minimum(unmet, missing / self.n_classes)
        met = (1 - unmet) * (self._posterior(h) * own).sum(2)
        return self.n_classes * np.where(own.any(2), met, unmet / np.maximum(missing, 1))

    def familiarity(self, h: Array) -> Array:
        """N × contexts: log p(h | context), but for a constant in each row."""
        return np.logaddexp.reduce(self._scores(h), axis=2)

    def mirrors(self, context: int, other: int) -> bool:
        """Whether a context's classes lie nearer to another's than to each other, by far."""
        own, both = len(self.cells[context]), np.ix_([context, other])
        estimates, weights = (
            a[both][self.counts[both] > 0] for a in (self.estimates, self.weights)
        )
        products = weights @ estimates.T
        distances = (products.diagonal()[:, None] + products.diagonal() - 2 * products)[:own]
        np.fill_diagonal(distances, np.inf)
        within, across = (d.min(1, initial=np.inf) for d in np.hsplit(distances, [own]))
        return own > 1 and bool(np.mean(across < 0.5 * within) > 0.5)

    def predict(self, h: Array, shares: Array) -> Array:
        """Class probabilities, given each row's share in each context."""
        cells = (self._posterior(h) * shares[:, :, None] * (self.counts > 0)).ravel()
        slots = np.arange(len(h))[:, None] * self.n_classes + self.labels.ravel()
        return np.bincount(slots.ravel(), cells, len(h) * self.n_classes).reshape(len(h), -1)

    def _outgrown(self, context: int) -> bool:
        """Whether the covariance has gained enough since it was factorised."""
        then = self.covariance.count - self.unfactorised
        if self.unfactorised >= min(FACTORISE_EVERY, max((FACTORISE_GROWTH - 1) * then, 4)):
            return True
        limits = FACTORISE_GROWTH * np.maximum(self.factorised[context], 4)
        return bool((self.counts[context] > limits).any())

    def _scores(self, h: Array) -> Array:
        scores = (h - self.origin) @ self.weights.reshape(-1, h.shape[1]).T
        return np.where(
            self.counts, scores.reshape(len(h), *self.counts.shape) + self.biases, ABSENT
        )

    def _posterior(self, h: Array) -> Array:
        scores = self._scores(h)
        odds = np.exp(np.maximum(scores - scores.max(2, keepdims=True), -60))
        return odds / odds.sum(2, keepdims=True)

    def _reweigh(self, *contexts: int) -> None:
        """Estimate these contexts' true means, and solve for the weights that score against them.

        A mean of few samples in many dimensions is mostly noise. It is drawn to the centre,
        except along the directions in which the classes of other contexts differ.
        """
        proven, unproven = zip(*map(self._part_means, contexts), strict=True)
        # In one pass over the covariance, which takes little longer for all than for one.
        ends = np.cumsum([len(rows) for rows in proven])
        solved = np.split(self.covariance.solve(np.concatenate(proven)), ends[:-1])
        for context, means, offsets, weights in zip(
            contexts, proven, unproven, solved, strict=True
        ):
            cells = context, slice(len(means))
            counts = self.counts[cells].astype(np.float32)
            familiar, its_weights = self._familiar_part(offsets, counts[:, None], context)
            estimates, weights = means + familiar, weights + its_weights
            self.estimates[cells], self.weights[cells] = estimates, weights
            self.biases[cells] = np.log(counts / counts.sum()) - 0.5 * (weights * estimates).sum(1)
            self.weighed[context] = self.counts[context]

    def _part_means(self, context: int) -> tuple[Array, Array]:
        """A context's means about the origin, as the part that its samples prove and the rest."""
        cells = context, slice(len(self.cells[context]))
        counts = self.counts[cells].astype(np.float32)[:, None]
        means = self.means[cells] - self.origin
        centre = counts[:, 0] / counts.sum() @ means
        unproven = self.caution / (counts + self.caution) * (means - centre)
        return means - unproven, unproven

    def _familiar_part(self, offsets: Array, counts: Array, context: int) -> tuple[Array, Array]:
        """The posterior mean of offsets, if class means vary as they do in other contexts.

        It is a mixture of their means, so its weights are that mixture of their weights.
        """
        standing = np.where(np.arange(len(self.cells))[:, None] == context, 0, self.weighed).ravel()
        lenders = np.argsort(-standing, kind="stable")[
            : min(np.count_nonzero(standing), MOST_LENDERS)
        ]
        if len(lenders) < 2:
            return np.zeros_like(offsets), np.zeros_like(offsets)
        estimates, weights = (
            (rows := array.reshape(len(standing), -1)[lenders]) - rows.mean(0)
            for array in (self.estimates, self.weights)
        )
        spectrum, axes = np.linalg.eigh(weights @ estimates.T)
        gains = 1 / (np.maximum(spectrum, 0) + len(lenders) / counts)
        mixture = (offsets @ weights.T @ axes * gains) @ axes.T
        return mixture @ estimates, mixture @ weights

    def _cell(self, context: int, label: int) -> int:
        cells = self.cells[context]
        if label not in cells:
            if len(cells) == self.counts.shape[1]:
                self._add_cell()
            self.labels[context, len(cells)] = label
            cells[label] = len(cells)
        return cells[label]

    def _add_cell(self) -> None:
        for name in self.per_context:
            array = getattr(self, name)
            setattr(self, name, np.pad(array, [(0, 0), (0, 1), (0, 0)][: array.ndim]))
