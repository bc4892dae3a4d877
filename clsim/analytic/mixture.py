"""Experts pooled with weights that are learned as the stream goes by."""

import numpy as np
from scipy.optimize import nnls

from clsim.agent import Array
from clsim.analytic.experts import pooled

FLOOR = 0.03  # of chance: the least that an expert may give a class, so that none has a veto
MEMORY = 1000  # rows over which the weights may change
PRIOR = 10.0  # what the weights as they are count for, in nats
UPDATE_EVERY = 64  # rows, or a tenth of those so far


class Mixture:
    """log p(y) = Σ wₑ log pₑ(y) + constant, or y = Σ wₑ yₑ, with w ≥ 0.

    The weights follow the log loss by online Newton steps (Hazan, Agarwal and Kale, 2007).
    """

    def __init__(self, weights: Array, classes: int, room: float):
        self.classes, self.noise = classes, 1.0
        self.every = min(UPDATE_EVERY, room / (4 * len(weights) * max(classes, 1)))
        self.restart(weights)

    def restart(self, weights: Array) -> None:
        self.weights, self.curvature = weights, np.zeros((len(weights), len(weights)))
        self.waiting: list[tuple[Array, Array]] = []
        self.rows = self.learned = 0

    def opinions(self, answers: Array) -> Array:
        return np.log(answers + FLOOR / self.classes) if self.classes else answers

    def predict(self, opinions: Array) -> Array:
        answers = np.zeros((len(opinions), opinions.shape[2]))
        pooled(opinions, self.weights, answers)
        return answers

    def learn(self, opinions: Array, y: Array) -> None:
        """Take opinions that were given before their labels were known."""
        self.waiting.append((opinions, y.copy()))
        self.rows += len(y)
        if self.rows < min(self.every, self.learned / 10):
            return
        opinions, y = map(np.concatenate, zip(*self.waiting, strict=True))
        self.waiting, self.rows, self.learned = [], 0, self.learned + len(y)
        slopes, factors = (self._of_classes if self.classes else self._of_values)(opinions, y)
        self.curvature *= np.exp(-len(y) / MEMORY)
        self.curvature += (factors.T @ factors + slopes.T @ slopes) / 2
        spectrum, axes = np.linalg.eigh(self.curvature)
        root = axes * np.sqrt(spectrum.clip(0) + PRIOR)
        aim = self.weights @ root + slopes.sum(0) @ root / (spectrum.clip(0) + PRIOR)
        self.weights = nnls(root.T, aim, maxiter=100 * len(aim))[0]

    def _of_classes(self, opinions: Array, y: Array) -> tuple[Array, Array]:
        """Each row's gradient of the log likelihood, and factors of the Fisher information."""
        p = self.predict(opinions)[:, :, None]
        centred = (opinions - opinions @ p).mT
        return centred[np.arange(len(y)), y], (centred * np.sqrt(p)).reshape(-1, len(self.weights))

    def _of_values(self, opinions: Array, y: Array) -> tuple[Array, Array]:
        """The same under Student's tails, so that the errors at a switch do not rule."""
        errors = y - self.predict(opinions)[:, 0]
        self.noise += 0.3 * (np.minimum(errors**2, 9 * self.noise).mean() + 1e-9 - self.noise)
        precisions = (5 / (4 * self.noise + errors**2))[:, None]
        return opinions[..., 0] * precisions * errors[:, None], opinions[..., 0] * precisions**0.5
