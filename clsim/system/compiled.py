"""Loops that run for every row, compiled on first use and then kept beside their source."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return njit(function, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
