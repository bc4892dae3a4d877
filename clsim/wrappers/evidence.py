"""What labels say of a column that has moved: does it still mean what it did?

Readings that are NaN count for nothing.
"""

import numpy as np

from clsim.agent import Array

FEW = 8  # readings of a class before it is known
EXEMPLARS = 256


class ClassProfiles:
    """How each column alone has read in each class."""

    def __init__(self, classes: int, width: int):
        self.sums = np.zeros((5, classes, width), np.float32)

    def add(self, classes: Array, readings: Array, spread: Array | float = np.nan) -> None:
        """`spread` is the logarithm of the latest readings' deviation."""
        members = classes == np.arange(self.sums.shape[1])[:, None]
        counted, values = readings == readings, np.where(readings == readings, readings, 0)
        sums = members.astype(np.float32) @ np.array([counted, values, values**2], np.float32)
        self.sums[:3] += sums
        self.sums[3] += sums[0] * (spread == spread)
        self.sums[4] += sums[0] * np.where(spread == spread, spread, 0)

    def usual_spread(self, classes: Array) -> Array:
        """The spread that has come with these classes; NaN if they are all new."""
        count, total = self.sums[3:]
        shares = np.bincount(classes, minlength=len(count))[:, None] * (count > 0)
        with np.errstate(invalid="ignore"):
            return (shares * total / np.maximum(count, 1)).sum(0) / shares.sum(0)

    def moments(self) -> tuple[Array, Array]:
        """The mean and variance of all readings."""
        size, total, squares = self.sums[:3].sum(1, float)
        mean = total / np.maximum(size, 1)
        return mean, np.maximum(squares / np.maximum(size, 1) - mean**2, 1e-9)

    def gain(self, classes: Array, held: Array, followed: Array) -> Array:
        """For each column, the nats by which `followed` tells the classes better than `held` does,
        and than the best constant. To tell a class is to predict its mean reading, by regression.
        """
        (counts, totals), (mean, variance) = self.sums[:2], self.moments()
        known = counts >= FEW
        scores = known * (totals / np.maximum(counts, 1) - mean)
        between = (counts * scores**2).sum(0) / np.maximum(counts.sum(0), 1)
        share = np.minimum(between / variance, 0.99)
        target, counted = scores[classes], known[classes] & (held == held)
        constant = (target * counted).sum(0) / np.maximum(counted.sum(0), 1)
        guesses = share * (held - mean), constant, share * (followed - mean)
        a, b, loss = (np.where(counted, (guess - target) ** 2, 0).sum(0) for guess in guesses)
        return (np.minimum(a, b) - loss) / (2 * between * (1 - share) + 1e-9)


class Exemplars:
    """An even sample of whole labelled rows, for columns that mean something only together."""

    def __init__(self, width: int):
        self.rows = np.zeros((EXEMPLARS, width), np.float32)
        self.classes = np.full(EXEMPLARS, -1)
        self.size, self.stride = 0, 1

    def add(self, classes: Array, readings: Array) -> None:
        if self.size + len(classes) > EXEMPLARS:
            for kept in (self.rows, self.classes):
                kept[: EXEMPLARS // 2] = kept[::2]
            self.size, self.stride = (self.size + 1) // 2, min(2 * self.stride, len(self.rows))
        classes, readings = classes[:: self.stride], readings[:: self.stride]
        room = slice(self.size, self.size + len(classes))
        self.rows[room], self.classes[room] = np.where(readings == readings, readings, 0), classes
        self.size = room.stop

    def gain(self, classes: Array, readings: Array) -> float:
        """How many more rows the nearest exemplar gets right than it must: which is nearly as
        many as if they were exemplars themselves, on the way there from the best constant."""
        if (size := self.size) < FEW:
            return 0
        known = self.rows[:size]
        rows = np.concatenate([known, np.nan_to_num(readings)], dtype=np.float32)
        distances = (known**2).sum(1) - 2 * rows @ known.T
        distances[range(size), range(size)] = np.inf
        nearest = self.classes[distances.argmin(1)]
        usual = (nearest[:size] == self.classes[:size]).mean() * len(classes)
        return (nearest[size:] == classes).sum() - (3 * usual + np.bincount(classes).max()) / 4
