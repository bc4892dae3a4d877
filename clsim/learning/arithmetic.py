"""The process-wide settings that training wants, for as long as a call lasts and no longer."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import torch
from torch.backends import cudnn

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SMALLEST_NORMAL = sys.float_info.min


def flushes_denormals() -> bool:
    return _SMALLEST_NORMAL / 2 == 0  # torch can set this, but not tell it


def own_arithmetic(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Flush denormals, into which unused moments decay and which slow every step, and have cuDNN
    give the same run for the same seed. The host program gets its own settings back."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        flushed = flushes_denormals()
        if not flushed:
            torch.set_flush_denormal(True)
        if on_gpu := torch.cuda.is_initialized():
            before = cudnn.deterministic, cudnn.benchmark
            cudnn.deterministic, cudnn.benchmark = True, False
        try:
            return function(*arguments, **options)
        finally:
            if not flushed:
                torch.set_flush_denormal(False)
            if on_gpu:
                cudnn.deterministic, cudnn.benchmark = before

    return call


def start_threads() -> None:
    """Torch's threads keep the settings that they were born under, so let those be the host's."""
    torch.zeros(torch.get_num_threads() << 16, dtype=torch.uint8).add_(1)
