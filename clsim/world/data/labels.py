"""From labels as users have them to class numbers, or to the targets of a regression."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from clsim.errors import InputError

Encoded = tuple[np.ndarray, tuple[str, ...]]

_FEW_CLASSES = 20


def encode_labels(y: np.ndarray, target: str | None) -> Encoded:
    """Text and whole numbers are classes; other numbers are targets, with no names."""
    if y.dtype.kind not in "iuf":
        if target == "number":
            raise InputError(f"`target` is number, but the labels are text, such as '{y[0]}'.")
        texts = (y.astype(str) if y.dtype.kind == "S" else y).tolist()
        codes, names = encode_text(list(map(str, texts)))
        if target is None and len(names) > max(_FEW_CLASSES, len(y) / 2):
            raise InputError(
                f"the labels are {len(names):,} different texts in {len(y):,} samples, such as "
                f"{names[0]!r}. Write amounts as plain numbers, or add `target: classes`."
            )
        return codes, names
    if target == "number" or (target is None and (y % 1).any()):
        return y, ()
    values, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if target is None and len(values) > _FEW_CLASSES and counts.min() == 1:
        raise InputError(
            f"the labels are {len(values):,} different whole numbers, and some occur only once. "
            "Add `target: number` to predict a quantity, or `target: classes` if they are classes."
        )
    names = tuple(str(value if value % 1 else int(value)) for value in values)
    return codes.astype(np.int64), names


def encode_text(texts: Sequence[str], names: Iterable[str] | None = None) -> Encoded:
    """Each text's position among the names: by default, the texts that occur, sorted."""
    names = tuple(natural_order(set(texts)) if names is None else names)
    positions = {name: i for i, name in enumerate(names)}
    return np.fromiter(map(positions.__getitem__, texts), np.int64, len(texts)), names


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted so that class2 comes before class10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda n: n[0].zfill(20), name), name))
