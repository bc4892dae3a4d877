"""Live curves for TensorBoard: each run's online score, and its summary once it ends."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from clsim.errors import InputError
from clsim.results.record import RunResult
from clsim.study.messages import Curve
from clsim.system import files


def require_tensorboard() -> None:
    if find_spec("tensorboard") is None:
        raise InputError("--tensorboard needs TensorBoard: pip install tensorboard")


class Board:
    """One run's event file. A resumed run writes its curve again from the start."""

    def __init__(self, folder: Path):
        from tensorboard.summary import Writer

        files.discard(folder)
        self.writer: Any = Writer(str(folder))
        self.step = 0

    def draw(self, curve: Curve) -> None:
        for step, score in curve.points:
            if step > self.step:
                self.writer.add_scalar("stream/score", score, step)
                self.step = step
        self.writer.flush()

    def finish(self, result: RunResult) -> None:
        scores = result.arrays["score"]
        self.draw(Curve.of(scores, len(scores)))
        for column, value in result.summary.items():
            if isinstance(value, float):
                self.writer.add_scalar(f"summary/{column}", value, self.step)

    def close(self) -> None:
        self.writer.close()
