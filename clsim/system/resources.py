"""Refusing what cannot fit in memory before it is allocated, and collecting garbage."""

import gc

from clsim.errors import InputError

_ALWAYS_FITS = 2**24


def require_memory(size: float, mend: str) -> None:
    if size > _ALWAYS_FITS and size > (free := available_memory()):
        raise InputError(
            f"this needs about {size / 1e9:,.2f} GB of memory, and {free / 1e9:,.2f} GB are free. "
            f"{mend}"
        )


def collect_seldom() -> None:
    """For our own processes. Importing torch makes a million objects that live for ever."""
    gc.set_threshold(50_000, 10, 10)


def available_memory() -> int:
    import psutil

    return psutil.virtual_memory().available
