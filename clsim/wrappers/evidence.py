"""What labels say of a column that moves: did its meaning move too, or only its scale?"""

import numpy as np

from clsim.agent import Array

FEW = 8  # readings of a class before it is known


class ClassProfiles:
    """How each column has read in each class. Readings that are NaN count for nothing."""

    def __init__(self, classes: int, width: int):
        self.sums = np.zeros((5, classes, width), np.float32)

    def add(self, classes: Array, readings: Array, spread: Array) -> None:
        """`spread` is the logarithm of the latest readings' deviation."""
        members = classes == np.arange(self.sums.shape[1])[:, None]
        spread = spread + 0 * readings
        terms = [readings == readings, readings, readings**2, spread == spread, spread]
        terms = np.array(terms, np.float32)
        self.sums += members.astype(np.float32) @ np.where(terms == terms, terms, 0)

    def usual_spread(self, classes: Array) -> Array:
        """The spread that has come with these classes."""
        count, total = self.sums[3:, classes]
        known = count > 0
        with np.errstate(invalid="ignore"):
            return (total / count).sum(0, where=known) / known.sum(0)

    def gain(self, classes: Array, held: Array, followed: Array, exact: Array) -> Array:
        """For each column, the nats by which `followed` tells the classes better than `held` does,
        and than the best constant. To tell a class is to predict its mean reading, by regression.

        Unless `exact`, a guess that overshoots the outermost class counts as that class.
        """
        counts, totals, squares = self.sums[:3].astype(float)
        size = np.maximum(counts.sum(0), 1)
        mean = totals.sum(0) / size
        scores = np.where(counts >= FEW, totals / np.maximum(counts, 1) - mean, 0)
        between = (counts * scores**2).sum(0) / size
        variance = np.maximum(squares.sum(0) / size - mean**2, 1.01 * between + 1e-9)
        share = between / variance
        counted = (counts[classes] >= FEW) & (held == held)
        target = scores[classes]
        guesses = share * np.array([held - mean, followed * np.sqrt(variance)])
        guesses = np.where(exact, guesses, guesses.clip(scores.min(0), scores.max(0)))
        constant = (target * counted).sum(0) / np.maximum(counted.sum(0), 1)
        as_held, as_followed = np.where(counted, (guesses - target) ** 2, 0).sum(1)
        unread = (counted * (constant - target) ** 2).sum(0)
        return (np.minimum(as_held, unread) - as_followed) / (2 * between * (1 - share) + 1e-9)
