"""Short memories for a drifting stream. They know how recent a row is, and nothing of its order.

Each holds several experts, and answers N × experts × outputs: class probabilities, or a value.
"""

import numpy as np

from clsim.agent import Array, Problem
from clsim.context.discriminant import AXES, discriminants, principal_axes

WINDOWS = (30, 300, 4000)  # rows among which neighbours are sought
NEIGHBOURS = 24
HORIZONS = np.array([1.25, 5, 30, 200, 1000])  # rows over which means and labels fade
REFIT_EVERY = 500  # rows, or sooner when they have grown by a fifth


class Recent:
    """The latest rows, in two spaces: as they spread, and as their labels differ."""

    memory_kind = "samples"

    def __init__(self, problem: Problem, size: int, room: float):
        self.classes, self.axes = problem.n_classes, min(size, AXES)
        fixed = 8 * len(HORIZONS) * max(self.classes, 2) * (self.axes + 1) + 8 * size * self.axes
        rows = max(int((room - fixed) / (4 * size + 8 * self.axes + 16)), 2 * NEIGHBOURS)
        rows = min(rows, WINDOWS[-1] + REFIT_EVERY)
        self.kept = rows * WINDOWS[-1] // (WINDOWS[-1] + REFIT_EVERY)
        self.x = np.zeros((rows, size), np.float32)
        self.y = np.zeros(rows, np.intp if self.classes else np.float32)
        # Each point ends in its squared length, so that one product gives all distances.
        self.points = np.zeros((2, self.axes + 1, rows), np.float32)
        self.origin, self.maps = np.zeros(size, "f"), np.zeros((2, size, self.axes), "f")
        self.stretch = np.ones(self.axes, np.float32)
        self.sums = np.zeros((len(HORIZONS), self.classes or 2, self.axes + 1))
        self.count = self.refit_at = 0

    def embed(self, x: Array) -> Array:
        """2 × N × axes."""
        return (x - self.origin) @ self.maps

    def learn(self, x: Array, y: Array) -> None:
        x, y = x[-self.kept :], y[-self.kept :]
        if self.count + len(y) > len(self.y):
            old = slice(self.count + len(y) - self.kept, self.count)
            self.count, self.refit_at = self.kept - len(y), 0
            self.x[: self.count], self.y[: self.count] = self.x[old], self.y[old]
        start, self.count = self.count, self.count + len(y)
        self.x[start : self.count], self.y[start : self.count] = x, y
        if self.count >= self.refit_at:
            self._refit()
            start = 0
        self._take_in(slice(start, self.count))

    def neighbours(self, points: Array) -> Array:
        """For each window and space, votes that fall with distance gently, and steeply."""
        count, rows = self.count, points.shape[1]
        query = np.concatenate([-2 * points, np.ones((2, rows, 1), np.float32)], axis=2)
        distances = (query @ self.points[:, :, :count]).reshape(2 * rows, count)
        most = min(NEIGHBOURS, count)
        starts = [max(count - window, 0) for window in WINDOWS]
        nearest = np.array([distances[:, a:].argpartition(most - 1)[:, :most] + a for a in starts])
        squares = distances[np.arange(2 * rows)[:, None], nearest]
        squares += np.vecdot(points, points).reshape(-1, 1)
        gentle = 1 / (np.abs(squares, dtype=np.float64) + 1e-4)
        weights = np.array([gentle, np.square(np.square(gentle))])
        weights /= weights.sum(-1, keepdims=True)
        if not self.classes:
            return np.vecdot(weights, self.y[nearest]).reshape(-1, rows, 1).swapaxes(0, 1)
        size = weights.size // most * self.classes
        slots = np.arange(0, size, self.classes).reshape(2, len(WINDOWS), -1, 1) + self.y[nearest]
        votes = np.bincount(slots.ravel(), weights.ravel(), size)
        return votes.reshape(-1, rows, self.classes).swapaxes(0, 1)

    def means(self, points: Array) -> Array:
        """For each horizon, linear discriminant analysis with fading class means, or a line."""
        z, counts = points[1] * self.stretch, self.sums[..., -1]
        if not self.classes:
            moments = self.sums / counts[:, :1, None]
            centres, mean = moments[:, 0, :-1], moments[:, 1, -1]
            slopes = moments[:, 1, :-1] - mean[:, None] * centres
            return (z @ slopes.T + mean - np.vecdot(slopes, centres))[..., None]
        means = self.sums[..., :-1] / (counts[..., None] + 1e-200)
        scores = (means @ z.T).transpose(2, 0, 1) - np.where(counts, np.vecdot(means, means) / 2, 1e9)
        odds = np.exp(scores - scores.max(2, keepdims=True))
        return odds / odds.sum(2, keepdims=True)

    def labels(self, points: Array) -> Array:
        """For each horizon, the classes' fading shares, or the fading mean target."""
        counts = self.sums[..., -1]
        shares = counts / counts.sum(1, keepdims=True) if self.classes else counts[:, 1:] / counts[:, :1]
        return shares[None].repeat(points.shape[1], 0)

    def _refit(self) -> None:
        x, y = self.x[: self.count], self.y[: self.count]
        self.origin, self.refit_at = x.mean(0), 1.2 * self.count
        # Targets are sliced into classes (Li, 1991).
        groups = y if self.classes else np.quantile(y, np.linspace(0, 1, 9)[1:-1]).searchsorted(y)
        whitening = principal_axes(x, self.axes)
        axes, between = (found[..., -self.axes :] for found in discriminants(x, groups, whitening))
        within = 1 - between * bool(self.classes)
        weights = np.sqrt(between + 0.03 * between.max() + 1e-6)
        principal = whitening[:, -self.axes :] / np.linalg.norm(whitening[:, -self.axes :], axis=0)
        spread = np.sqrt(x.var(0).mean()) + 1e-12
        self.maps = np.array([principal / spread, axes * weights / np.sqrt(within)], np.float32)
        self.stretch, self.sums = 1 / weights, np.zeros_like(self.sums)

    def _take_in(self, rows: slice) -> None:
        points, y = self.embed(self.x[rows]), self.y[rows]
        self.points[:, :-1, rows], self.points[:, -1, rows] = points.mT, np.vecdot(points, points)
        fading = (1 - 1 / HORIZONS[:, None]) ** np.arange(len(y), -1, -1)
        z = np.ones((len(y), self.axes + 1))
        z[:, :-1] = points[1] * self.stretch
        members = np.arange(self.classes)[:, None] == y if self.classes else np.array([y**0, y])
        self.sums *= fading[:, :1, None]
        self.sums += (fading[:, None, 1:] * members) @ z
