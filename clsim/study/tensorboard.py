"""Live curves for TensorBoard: a run's online score and diagnostics, and at last its summary."""

import time
from importlib.util import find_spec
from math import isnan
from pathlib import Path

from clsim.errors import InputError
from clsim.results.record import RunRecord
from clsim.study.messages import Curves

_SUFFIX = ".clsim"  # tells our event files from the user's


def require_tensorboard() -> None:
    if find_spec("tensorboard") is None:
        raise InputError("--tensorboard needs TensorBoard: pip install tensorboard")


def event_files(folder: Path) -> list[Path]:
    return list(folder.glob(f"events.out.tfevents.*{_SUFFIX}"))


class EventFile:
    """One attempt at a run. A resumed run writes its curves again from the start."""

    def __init__(self, folder: Path):
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        self.earlier = event_files(folder)
        self.writer = EventFileWriter(str(folder), filename_suffix=_SUFFIX)
        self.steps: dict[str, int] = {}  # how far each curve is written
        self._add(0, session_log={"status": "START"})  # TensorBoard drops earlier attempts

    def draw(self, curves: Curves) -> None:
        for tag, points in curves.points.items():
            for step, value in points:
                if step > self.steps.get(tag, -1) and not isnan(value):
                    self._add(step, summary={"value": [{"tag": tag, "simple_value": value}]})
                    self.steps[tag] = step
        self.writer.flush()

    def finish(self, result: RunRecord) -> None:
        scores, steps = result.arrays["score"], result.arrays.get("diagnostics_steps", ())
        diagnostics = {
            int(step): {name: values[i] for name, values in result.diagnostics.items()}
            for i, step in enumerate(steps)
        }
        curves = Curves.of(scores, len(scores), diagnostics)
        for column, value in result.summary.items():
            if isinstance(value, float):
                curves.points[f"summary/{column}"] = [(len(scores), value)]
        self.draw(curves)

    def close(self) -> None:
        self.writer.close()

    def _add(self, step: int, **content: object) -> None:
        from tensorboard.compat.proto.event_pb2 import Event

        self.writer.add_event(Event(wall_time=time.time(), step=step, **content))
