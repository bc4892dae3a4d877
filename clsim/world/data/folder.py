"""A folder of class folders, with or without a train/test level."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from fnmatch import translate
from pathlib import Path
from unicodedata import normalize

import numpy as np

from clsim.errors import InputError, suggest
from clsim.world.data.dataset import Dataset
from clsim.world.data.images import decode
from clsim.world.data.labels import encode_text
from clsim.world.data.options import DataOptions

_LITTER = (
    *(".*", "*~", "~$*", "__MACOSX", "__pycache__", "Icon\r", "Thumbs.db", "ehthumbs.db"),
    *("desktop.ini", "*Zone.Identifier", "@eaDir", "$RECYCLE.BIN", "lost+found"),
)
_DOCUMENT = re.compile(
    r"(\.(txt|md|csv|tsv|json|xml|ya?ml|html|pdf|py|ipynb|log|npz|zip)|\b(readme|licen[cs]e))$",
    re.I,
)
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")

Listing = dict[tuple[str, str], list[str]]  # the files of each (split, class)


def list_images(root: Path, ignore: Sequence[str]) -> Listing:
    ignored = re.compile("|".join(map(translate, (*_LITTER, *ignore))), re.I)
    folders = _subfolders(str(root), ignored)
    splits = [(_SPLITS.get(folder.name.lower()), folder) for folder in folders]
    if any(split == "train" and _contents(folder.path, ignored)[0] for split, folder in splits):
        parents = [(_known_split(split, folder), folder.path) for split, folder in splits]
    else:
        parents = [("train", str(root))]

    listing: Listing = {}
    for split, parent in parents:
        for folder in _subfolders(parent, ignored):
            name = normalize("NFC", folder.name)  # macOS spells accents apart from their letters
            listing.setdefault((split, name), []).extend(_class_files(folder.path, ignored))
    return listing


def read_folder(listing: Listing, options: DataOptions) -> Dataset:
    """A validation folder is the test part if there is no other, and else joins the training."""
    present = {split for split, _ in listing}
    tested = "test" if "test" in present else "validation"
    trained = {name for split, name in listing if split != tested}
    for (_, name), files in listing.items():
        if name not in trained:
            raise InputError(
                f"{files[0]}: the class {name!r} has no training images. {suggest(name, trained)}"
            )
    rows = [(file, *key) for key, files in listing.items() for file in files]
    y, names = encode_text([name for _, _, name in rows])
    if tested in present:
        options.allow_only("ignore", "size", kind="a folder with a test part of its own")
        test = np.array([split == tested for _, split, _ in rows])
    data = Dataset.whole(decode([file for file, _, _ in rows], options.size), y, names)
    return data.parted(test) if tested in present else data.held_out(options.test_fraction)


def _known_split(split: str | None, folder: os.DirEntry[str]) -> str:
    if split is None:
        raise InputError(
            f"{folder.path} lies beside the train folder, but is not named test or val. "
            "Move it, or list it under `ignore` in `source`."
        )
    return split


def _contents(folder: str, ignored: re.Pattern[str]) -> tuple[list[os.DirEntry[str]], list[str]]:
    """A folder's subfolders and files, in an order that does not depend on the file system."""
    with os.scandir(folder) as scan:
        entries = sorted((e for e in scan if not ignored.match(e.name)), key=lambda e: e.name)
    return [e for e in entries if e.is_dir()], [e.path for e in entries if not e.is_dir()]


def _subfolders(folder: str, ignored: re.Pattern[str]) -> list[os.DirEntry[str]]:
    subfolders, files = _contents(folder, ignored)
    if strays := [file for file in files if not _DOCUMENT.search(file)]:
        raise InputError(
            f"{strays[0]} is in no class's folder. Move it into one, or list it under `ignore` in "
            "`source`."
        )
    if not subfolders:
        raise InputError(
            f"{folder} has no folders. Put each class's images in a folder of its own."
        )
    return subfolders


def _class_files(folder: str, ignored: re.Pattern[str]) -> list[str]:
    files = list(_walk(folder, ignored, ()))
    images = [file for file in files if not _DOCUMENT.search(file)]
    if not images:
        raise InputError(f"{folder} has no images. Remove it, or list it under `ignore`.")
    if len(images) < len(files):
        example = next(filter(_DOCUMENT.search, files))
        message = f"Skipped {len(files) - len(images)} file(s) that are not images, like {example}"
        warnings.warn(message, stacklevel=1)
    return images


def _walk(folder: str, ignored: re.Pattern[str], parents: tuple[Path, ...]) -> Iterator[str]:
    if (real := Path(folder).resolve()) in parents:
        raise InputError(f"{folder} is a link back to a folder above it. Remove the link.")
    subfolders, files = _contents(folder, ignored)
    yield from files
    for subfolder in subfolders:
        yield from _walk(subfolder.path, ignored, (*parents, real))
