"""One large covariance, kept cheaply: updated in batches, and factorised only now and then."""

import numpy as np
from scipy.linalg import blas, lapack

from clsim.agent import Array

BATCH = 128  # residuals wait until one pass over the matrix is worth its time
FEW = 0.15  # the ridge when there are as many samples as features
BLOCK = 128  # columns that are transposed at once, to stay within the cache


class Covariance:
    """Σ = Σᵢ rᵢrᵢᵀ / n, and products with the inverse of a shrunk Σ as of the last `factorise`.

    One square array holds both: the scatter above the diagonal (whose own diagonal is kept
    apart), and the Cholesky factor on and below it.
    """

    memory_kind = "weights"

    def __init__(self, size: int, shrinkage: float):
        self.shrinkage = shrinkage
        self.count = 0
        self.square = np.eye(size, dtype=np.float32, order="F")
        self.diagonal = np.zeros(size, np.float32)
        self.waiting: list[Array] = []
        self.rows_waiting = 0

    @staticmethod
    def bytes_for(size: int) -> int:
        return 4 * size * (size + min(BATCH, size) + 1)

    def add(self, residuals: Array, count: int) -> None:
        """Take the rows whose outer products are what `count` new samples add to the scatter."""
        self.count += count
        self.waiting.append(residuals)
        self.rows_waiting += len(residuals)
        if self.rows_waiting >= min(BATCH, len(self.square)):
            self._absorb()

    def factorise(self) -> None:
        self._absorb()
        square, size = self.square, len(self.square)
        variance = float(self.diagonal.mean()) / self.count
        variance = variance if variance > 1e-12 else 1.0  # constant features, but for rounding
        # While samples are few beside the size, most directions are unknown: shrink much more.
        ridge = variance * (self.shrinkage + FEW * size / self.count * min(1, size / self.count))
        for start in range(0, size, BLOCK):
            block = slice(start, start + BLOCK)
            above = np.triu(square[block, block], 1)
            square[block, block] = above + above.T / self.count
            square[block.stop :, block] = square[block, block.stop :].T / self.count
        np.fill_diagonal(square, self.diagonal / self.count + ridge)
        self.square, failed = lapack.spotrf(square, lower=True, clean=False, overwrite_a=True)
        if failed:  # rounding outweighed the ridge
            self.shrinkage *= 10
            self.factorise()

    def solve(self, rows: Array) -> Array:
        """Each row times Σ⁻¹."""
        return lapack.spotrs(self.square, rows.T, lower=True)[0].T

    def _absorb(self) -> None:
        if not self.waiting:
            return
        residuals = np.concatenate(self.waiting)
        self.waiting, self.rows_waiting = [], 0
        factor_diagonal = self.square.diagonal().copy()
        np.fill_diagonal(self.square, self.diagonal)
        self.square = blas.ssyrk(1.0, residuals.T, beta=1.0, c=self.square, overwrite_c=True)
        self.diagonal = self.square.diagonal().copy()
        np.fill_diagonal(self.square, factor_diagonal)
