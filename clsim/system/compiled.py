"""Loops that run for every row, compiled on first use and then kept beside their source."""

from numba import njit

compiled = njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
