"""Data sets known by name. Each is one file in the data folder, downloaded once."""

import socket
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from clsim.errors import InputError
from clsim.system.files import data_folder
from clsim.world.data.storage import Arrays, remembered, write_npz
from clsim.world.data.streams import STREAMS, make_stream

_TIMEOUT = 10  # seconds without an answer
_OMNIGLOT_TRAIN = 15  # of each character's 20 drawings
_DIGITS = tuple("0123456789")
_CLOTHES = (
    *("t-shirt", "trouser", "pullover", "dress", "coat"),
    *("sandal", "shirt", "sneaker", "bag", "ankle-boot"),
)


def digits() -> Arrays:
    """scikit-learn's 1,797 digits, remembered because importing it takes a second."""

    def read() -> Arrays:
        from sklearn.datasets import load_digits

        x, y = load_digits(return_X_y=True)
        return {"x": (x / 16).astype(np.float32).reshape(-1, 8, 8), "y": y}

    return remembered("digits", None, read)


def named_file(name: str) -> Path:
    path = data_folder() / f"{name}.{'csv' if name in STREAMS else 'npz'}"
    if path.exists():
        return path
    shipped = STREAMS[name].files if name in STREAMS else ()
    if not all((path.parent / file).exists() for file in shipped):
        raise InputError(f"there is no file {path}. {_mend(name, path)}")
    try:
        _make(name, path, announce=not shipped)
    except Exception as error:  # the libraries pass on urllib's, tarfile's and their own
        cause = " ".join(str(error).split())
        raise InputError(
            f"there is no file {path}, and {'making' if shipped else 'downloading'} it failed "
            f"({cause}). {_mend(name, path)}"
        ) from None
    return path


def _mend(name: str, path: Path) -> str:
    stream = STREAMS.get(name)
    if stream and stream.files:
        return f"Get {' and '.join(stream.files)} from {stream.origin}, into {path.parent}."
    return (
        f"It comes from {stream.origin if stream else 'torchvision'}. Run clsim once on a machine "
        f"with internet, and copy {path.name} from its data folder to {path.parent}; or set "
        "CLSIM_DATA to a folder that has it. `creatures` and `digits` need no download."
    )


def _make(name: str, path: Path, announce: bool) -> None:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():  # another process was first
            return
        if announce:
            print(f"Downloading {name} to {path}", file=sys.stderr)
        timeout = socket.getdefaulttimeout()
        socket.setdefaulttimeout(_TIMEOUT)  # the libraries have no option for it
        try:
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                if name in STREAMS:
                    make_stream(name, path.parent, Path(scratch)).replace(path)
                else:
                    write_npz(path, _DOWNLOADS[name](Path(scratch)))
        finally:
            socket.setdefaulttimeout(timeout)


def _train_and_test(kind: str, class_names: Sequence[str] | None, root: Path) -> Arrays:
    from torchvision import datasets

    arrays = {}
    for split in ("train", "test"):
        part = getattr(datasets, kind)(root, train=split == "train", download=True)
        arrays[f"x_{split}"], arrays[f"y_{split}"] = np.asarray(part.data), np.asarray(part.targets)
    return arrays | {"class_names": np.array(class_names or part.classes)}


def _omniglot(root: Path) -> Arrays:
    """Torchvision's two parts hold different alphabets, so the split here is by drawing."""
    from PIL import Image, ImageOps
    from torchvision import datasets

    for background in (True, False):
        datasets.Omniglot(root, background=background, download=True)
    drawings = defaultdict(list)
    for file in sorted(root.glob("omniglot-py/images_*/*/*/*.png")):
        with Image.open(file) as image:
            ink = ImageOps.invert(image.convert("L")).resize((28, 28), Image.Resampling.LANCZOS)
        drawings["/".join(file.parts[-3:-1])].append(np.asarray(ink))
    names = sorted(drawings)
    arrays = {"class_names": np.array(names)}
    for split, share in (("train", slice(_OMNIGLOT_TRAIN)), ("test", slice(_OMNIGLOT_TRAIN, None))):
        by_class = [drawings[name][share] for name in names]
        arrays[f"x_{split}"] = np.concatenate(by_class)
        arrays[f"y_{split}"] = np.repeat(np.arange(len(names)), list(map(len, by_class)))
    return arrays


_DOWNLOADS: dict[str, Callable[[Path], Arrays]] = {
    "mnist": partial(_train_and_test, "MNIST", _DIGITS),
    "fashion-mnist": partial(_train_and_test, "FashionMNIST", _CLOTHES),
    "cifar10": partial(_train_and_test, "CIFAR10", None),
    "cifar100": partial(_train_and_test, "CIFAR100", None),
    "omniglot": _omniglot,
}
NAMED = ("digits", *_DOWNLOADS, *STREAMS)
