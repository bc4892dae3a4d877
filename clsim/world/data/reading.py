"""The one line that says what was read, so that a misreading shows before the first step."""

from collections.abc import Sequence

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
    for column in (*data.columns, data.target):
        if column and column.offset:
            parts.append(f"{column.offset:,.15g} taken off {column.name!r} to fit float32")
    shown = len(parts) if len(parts) <= 2 * _LISTED else 2 * _LISTED
    return "; ".join([*parts[:shown], *["..."] * (shown < len(parts)), *data.notes])


def _counted(count: int, noun: str, names: Sequence[str]) -> str:
    plural = "" if count == 1 else "es" if noun.endswith("s") else "s"
    shown = names if len(names) <= _LISTED else [*names[: _LISTED - 2], "...", names[-1]]
    listed = ", ".join(name if name.isprintable() else repr(name) for name in shown)
    return f"{count:,} {noun}{plural}" + (f" ({listed})" if names else "")
