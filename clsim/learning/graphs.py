"""Capturing a repeated computation: as a CUDA graph on a GPU, and as a tape on the CPU."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from clsim.learning.internals import Tape, detached, may_take_shortcuts

WARM_UP = 5  # real calls before a capture: they set up cuBLAS and cuDNN, and need no undoing
MOST_CAPTURES = 64  # for each owner; rarer shapes run eagerly
_NEVER_CAPTURED = {"__init__", "consolidate", "diagnostics"}

Result = TypeVar("Result")


@dataclass
class _Capture:
    calls: int = 0
    replay: Callable[[], None] | None = None
    inputs: list[tuple[int, Tensor]] = field(default_factory=list)  # by position
    result: Any = None


@dataclass
class _Captures:
    """One owner's. Its graphs share a pool of memory, so each may overwrite another's result."""

    version: object
    by_shape: dict[Hashable, _Capture] = field(default_factory=dict)
    # Outlives its version, since torch cannot reuse a pool once its last graph is gone.
    latest_graph: torch.cuda.CUDAGraph | None = None


# Kept outside their owners, so that copies and checkpoints never meet one.
_captures: WeakKeyDictionary[object, _Captures] = WeakKeyDictionary()


def is_repeatable(part: object) -> bool:
    """A capture would freeze any Python state, so `repeatable = True` is a promise that a class
    makes of its own code. A subclass inherits it only if it adds no code that could break it."""
    kinds = type(part).__mro__
    promiser = next((kind for kind in kinds if "repeatable" in vars(kind)), None)
    if promiser is None:
        return False
    added = {
        name
        for kind in set(kinds) - set(promiser.__mro__)
        for name, member in vars(kind).items()
        if callable(member) or isinstance(member, property | classmethod)
    }
    return added <= _NEVER_CAPTURED and getattr(part, "repeatable", False)


def replayed(
    owner: object, version: object, function: Callable[..., Result], *arguments: Any
) -> Result:
    """`function(*arguments)`, replayed once calls like it have been seen a few times.

    The first argument is a tensor; the others are tensors or hashable. `version` must change when
    anything else that the function reads is replaced. The owner's next call spoils the result.
    """
    if not may_take_shortcuts():
        return function(*arguments)
    if (own := _captures.get(owner)) is None or own.version != version:
        own = _captures[owner] = _Captures(version, latest_graph=own.latest_graph if own else None)
    captures = own.by_shape
    key = tuple([a.shape if type(a) is Tensor else a for a in arguments])
    if (capture := captures.get(key)) is None:
        if len(captures) == MOST_CAPTURES:
            return function(*arguments)
        capture = captures[key] = _Capture()

    if capture.replay is None:
        capture.calls += 1
        with _side_stream(arguments[0].device):
            if capture.calls != WARM_UP + 1:
                return function(*arguments)
            _record(own, capture, function, arguments)
        if not arguments[0].is_cuda:
            return capture.result  # a tape runs its kernels as it records them; a graph does not
    for position, static in capture.inputs:
        static.copy_(arguments[position])
    capture.replay()  # type: ignore[misc]
    return capture.result


def _record(
    own: _Captures, capture: _Capture, function: Callable[..., Any], arguments: Sequence[Any]
) -> None:
    static = [a.clone() if type(a) is Tensor else a for a in arguments]
    capture.inputs = [(i, a) for i, a in enumerate(static) if type(a) is Tensor]
    if static[0].is_cuda:
        graph = torch.cuda.CUDAGraph()
        if own.latest_graph is None:
            torch.cuda.empty_cache()  # nothing else gives back the pools of owners that are gone
        # `torch.cuda.graph` would wait for the device and empty the cache every time.
        graph.capture_begin(own.latest_graph.pool() if own.latest_graph else None)
        try:
            result = function(*static)
        finally:
            graph.capture_end()
        capture.replay, own.latest_graph = graph.replay, graph
    else:
        with Tape() as tape:
            result = function(*static)
        capture.replay = tape.replay if tape.faithful else None
    capture.result = detached(result)


@contextmanager
def _side_stream(device: torch.device) -> Iterator[None]:
    """CUDA captures only off the default stream, and wants its warm-up there too."""
    if device.type != "cuda":
        yield
        return
    side, usual = _stream(device), torch.cuda.current_stream(device)
    side.wait_stream(usual)
    with torch.cuda.stream(side):
        yield
    usual.wait_stream(side)


_stream = cache(torch.cuda.Stream)
