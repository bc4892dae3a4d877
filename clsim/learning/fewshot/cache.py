"""Tensors that are slow to compute, kept on disk and shared by parallel workers."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from pickle import UnpicklingError

import torch
from filelock import FileLock
from torch import Tensor

from clsim.system.files import atomic, data_folder

State = dict[str, Tensor]


def cache_folder() -> Path:
    return data_folder() / "meta-trained"


def cached(key: str, compute: Callable[[], State]) -> State:
    """`compute()`, run by one process while the others wait. An unusable cache only costs time."""
    path = cache_folder() / f"{key}.pt"
    with ExitStack() as lock:
        with suppress(OSError):
            lock.enter_context(FileLock(path.with_suffix(".lock")))
        with suppress(OSError, EOFError, RuntimeError, UnpicklingError):
            return torch.load(path, weights_only=True)
        state = compute()
        with suppress(OSError), atomic(path) as draft, draft.open("wb") as file:
            torch.save(state, file)
        return state
