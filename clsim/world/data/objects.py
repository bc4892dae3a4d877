"""Data given from Python, turned into the named arrays that an .npz file would hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clsim.errors import InputError
from clsim.system.resources import require_memory
from clsim.world.data.storage import MAPPABLE, Arrays


def as_arrays(data: Any) -> Arrays:
    """From `(x, y)`, a Dataset, `{"train": ..., "test": ...}` of those, or arrays by name."""
    if isinstance(data, Mapping) and "train" in data:
        if set(data) != {"train", "test"}:
            raise InputError(f"expected the keys 'train' and 'test', not {list(data)}.")
        arrays: Arrays = {}
        for split in ("test", "train"):
            part = _pair(data[split])
            arrays |= {f"x_{split}": part.pop("x"), f"y_{split}": part.pop("y")}
        return arrays | part  # what remains of the training part is its class names
    if isinstance(data, Mapping):
        return {key: _array(value, key) for key, value in data.items()}
    return _pair(data)


def _pair(data: Any) -> Arrays:
    if isinstance(data, tuple | list) and len(data) == 2:
        return {"x": _array(data[0], "x"), "y": _array(data[1], "y")}
    if hasattr(data, "shape") or not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        raise InputError(
            "expected a name, a path, a pair (x, y), a mapping of arrays, or a Dataset with "
            f"__len__ and __getitem__, not a {type(data).__name__}."
        )
    return _read_dataset(data)


def _read_dataset(dataset: Any) -> Arrays:
    if not len(dataset):
        raise InputError("the Dataset is empty.")
    inputs, labels = [], []
    for i in range(len(dataset)):
        x, y = _sample(dataset, i)
        inputs.append(x.copy())  # a Dataset may reuse its buffer
        labels.append(y.tolist())
        if i == 0:
            require_memory(2 * len(dataset) * x.nbytes, MAPPABLE)
        if x.shape != inputs[0].shape:
            raise InputError(
                f"sample {i} has shape {x.shape}, and sample 0 has {inputs[0].shape}. "
                "Give the Dataset a transform that resizes them."
            )
    arrays = {"x": np.stack(inputs), "y": _array(labels, "the labels")}
    classes = getattr(dataset, "classes", None)
    if isinstance(classes, list) and np.array_equal(np.unique(labels), range(len(classes))):
        arrays["class_names"] = np.array(classes)
    return arrays


def _sample(dataset: Any, i: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        sample = dataset[i]
    except Exception as error:
        raise InputError(f"reading sample {i} raised {type(error).__name__}: {error}") from error
    if not isinstance(sample, tuple | list) or len(sample) < 2:
        raise InputError(f"sample {i} is a {type(sample).__name__}, not a pair (x, y).")
    return _array(sample[0], f"sample {i}"), _array(sample[1], f"the label of sample {i}")


def _array(value: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} cannot be made into one array: {error}") from None
