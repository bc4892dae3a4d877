"""Named arrays, from an .npz file or from Python, checked and brought into one form."""

from collections import Counter

import numpy as np

from clsim.errors import InputError
from clsim.system.resources import require_memory
from clsim.world.data.dataset import Dataset
from clsim.world.data.labels import Encoded, encode_labels, encode_text
from clsim.world.data.options import DataOptions
from clsim.world.data.storage import MAPPABLE, Arrays

_CHANNELS = (1, 3, 4)
_LARGEST = float(np.finfo(np.float32).max)


def from_arrays(arrays: Arrays, options: DataOptions) -> Dataset:
    arrays = {key.lower(): value for key, value in arrays.items()}  # scikit-learn's X
    suffixes = _suffixes(arrays)
    inputs = [_inputs(arrays[f"x{suffix}"], f"x{suffix}") for suffix in suffixes]
    labels = [
        _labels(arrays[f"y{suffix}"], f"y{suffix}", len(x))
        for suffix, x in zip(suffixes, inputs, strict=True)
    ]
    y, names = _encode(np.concatenate(labels), arrays.get("class_names"), options.target)
    if len(inputs) == 1:
        require_memory(inputs[0].nbytes * (options.test_fraction != 0), MAPPABLE)
        return Dataset.whole(inputs[0], y, names).held_out(options.test_fraction)

    if options.test_fraction:
        raise InputError("`test_fraction` does not apply: the data has a test part of its own.")
    (x_train, x_test), (y_train, y_test) = inputs, np.split(y, [len(inputs[0])])
    if x_train.shape[1:] != x_test.shape[1:]:
        raise InputError(
            f"samples have shape {x_train.shape[1:]} in x_train and {x_test.shape[1:]} in x_test."
        )
    if names and (unknown := set(y_test.tolist()) - set(y_train.tolist())):
        raise InputError(f"the class {names[min(unknown)]!r} is in y_test but not in y_train.")
    return Dataset(x_train, y_train, x_test, y_test, names)


def _suffixes(arrays: Arrays) -> tuple[str, ...]:
    given = {key for key in arrays if key.partition("_")[0] in ("x", "y")}
    for suffixes in (("",), ("_train",), ("_train", "_test")):
        if given == {letter + suffix for letter in "xy" for suffix in suffixes}:
            return suffixes
    raise InputError(
        "expected the arrays x and y, or x_train, y_train, x_test and y_test, but found "
        f"{', '.join(arrays) or 'none'}. Name them as in numpy.savez(file, x=inputs, y=labels)."
    )


def _inputs(x: np.ndarray, key: str) -> np.ndarray:
    if not 1 <= x.ndim <= 4 or x.size == 0:
        raise InputError(f"{key} has shape {x.shape}. Expected N×features, N×H×W or N×C×H×W.")
    if x.dtype.kind not in "biuf":
        x = _numbers(x, key)
    _require_finite(x, key)
    if x.ndim <= 2:
        return _cast(x.reshape(len(x), -1), np.float32)
    if x.ndim == 3:
        x = x[:, None]
    elif x.shape[3] in _CHANNELS and x.shape[1] not in _CHANNELS:
        x = x.transpose(0, 3, 1, 2)
    if x.dtype == np.uint8:
        return x
    low, high = x.min(), x.max()
    whole = x.dtype.kind in "iu" and high > 1
    if low < 0 or high > (255 if whole else 1):
        raise InputError(
            f"{key} holds images with values from {low:g} to {high:g}. Give integers in 0..255 or "
            "floats in 0..1 (without Normalize), or flatten samples that are not images to N×F."
        )
    return _cast(x, np.uint8 if whole else np.float32)


def _numbers(x: np.ndarray, key: str) -> np.ndarray:
    try:
        if x.dtype.kind != "O":  # a DataFrame of mixed numeric types gives objects
            raise TypeError(f"its type is {x.dtype}")
        return x.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{key} must hold numbers ({error}). A table with text columns can be given as a CSV."
        ) from None


def _cast(x: np.ndarray, dtype: type[np.generic]) -> np.ndarray:
    if x.dtype != dtype:
        require_memory(x.size * np.dtype(dtype).itemsize, MAPPABLE)
    return x.astype(dtype, copy=False)


def _require_finite(values: np.ndarray, key: str) -> None:
    def finite(part: np.ndarray) -> bool:  # without temporaries, as the array may be mapped
        return float(part.min()) >= -_LARGEST and float(part.max()) <= _LARGEST

    if values.dtype.kind == "f" and not finite(values):
        row = next(i for i, sample in enumerate(values) if not finite(sample))
        raise InputError(f"{key}[{row}] has a missing or infinite value. Fill it or remove it.")


def _labels(y: np.ndarray, key: str, samples: int) -> np.ndarray:
    if y.shape not in ((samples,), (samples, 1)):
        raise InputError(
            f"{key} has shape {y.shape}. Expected one label for each of the {samples:,} samples"
            f"{'; for one-hot labels, give y.argmax(1)' if y.ndim == 2 else ''}."
        )
    y = y.ravel()
    if y.dtype.kind == "O":
        for row, label in enumerate(y):
            if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>"):
                raise InputError(f"{key}[{row}] is missing. Fill it or remove the sample.")
        y = np.array(y.tolist())
    _require_finite(y, key)
    return y


def _encode(y: np.ndarray, class_names: np.ndarray | None, target: str | None) -> Encoded:
    if class_names is None or class_names.size == 0 or target == "number":
        return encode_labels(y, target)
    names = tuple(class_names.astype(str).ravel().tolist())
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"class_names has {name!r} {count} times.")
    text = y.dtype.kind in "US"
    known = np.isin(y.astype(str), names) if text else np.isin(y, np.arange(len(names)))
    if not known.all():
        raise InputError(
            f"the label {y[known.argmin()]} is neither one of the class_names nor a position in "
            f"them (0 to {len(names) - 1})."
        )
    return encode_text(y.astype(str).tolist(), names) if text else (y.astype(np.int64), names)
