"""The one line that says what was read, so that a misreading shows before the first step."""

from collections.abc import Sequence

import numpy as np

from clsim.world.data.dataset import Dataset

_LISTED = 6


def describe(data: Dataset) -> str:
    samples, shape = len(data.y_train) + len(data.y_test), data.x_train.shape[1:]
    if not data.table:
        kind = {1: "grey", 3: "colour"}.get(shape[0], f"{shape[0]}-channel")
        parts = [f"{samples:,} {kind} images of {shape[1]}×{shape[2]}"]
    else:
        names = [f"{c.name} as text" if c.categories else c.name for c in data.columns]
        parts = [f"{samples:,} rows", _counted(len(names) or shape[0], "feature", names)]
    label = f"label {data.target.name!r}: " if data.target else ""
    classes = _counted(len(data.class_names), "class", data.class_names)
    parts.append(label + (classes if data.class_names else "a number"))
    if data.group_names:
        parts.append(_counted(len(data.group_names), "context", data.group_names))
    parts.append(f"{len(data.y_test):,} held out" if len(data.y_test) else "none held out")
    if copies := (data.originals != np.arange(len(data.y_train))).sum():
        parts.append(f"{copies:,} streamed with the same inputs as an earlier one")
    shifted = [c for c in (*data.columns, data.target) if c and c.offset]
    offsets = [f"{c.offset:,.15g} taken off {c.name!r}" for c in shifted]
    parts += [f"{_listed(offsets)} to fit float32"] * bool(shifted)
    return "; ".join([*parts, *data.notes[:_LISTED], *["..."] * (len(data.notes) > _LISTED)])


def _counted(count: int, noun: str, names: Sequence[str]) -> str:
    plural = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{plural}" + (f" ({_listed(names)})" if names else "")


def _listed(names: Sequence[str]) -> str:
    shown = names if len(names) <= _LISTED else [*names[: _LISTED - 2], "...", names[-1]]
    return ", ".join(name if name.isprintable() else repr(name) for name in shown)
