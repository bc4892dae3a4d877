"""What a run sends to the study's process, which alone writes to the results folder."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from clsim.agent import Array
from clsim.results.record import RunResult

CURVE_POINTS = 200


class Progress(NamedTuple):
    done: int
    total: int


class Curve(NamedTuple):
    points: list[tuple[int, float]]  # steps done, and the mean score since the point before

    @classmethod
    def of(cls, scores: Array, total: int) -> "Curve":
        width = -(-total // CURVE_POINTS)
        ends = [*range(width, len(scores) + 1, width), *([total] * (len(scores) == total))]
        spans = pairwise(dict.fromkeys([0, *ends]))
        return cls([(end, float(scores[start:end].mean())) for start, end in spans])


class Checkpoint(NamedTuple):
    state: bytes


class Note(NamedTuple):
    text: str


class Finished(NamedTuple):
    result: RunResult


class Failed(NamedTuple):
    traceback: str


class Lost(NamedTuple):
    """The process died. That may be no fault of the run, so it is tried again."""

    cause: str


Ending = Finished | Failed | Lost
Message = Progress | Curve | Checkpoint | Note | Ending
Send = Callable[[Message], None]
