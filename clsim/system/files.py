"""Where files go, and writes that a crash cannot leave half done."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")


def data_folder() -> Path:
    folder = os.environ.get("CLSIM_DATA") or platformdirs.user_cache_dir("clsim")
    return Path(folder).expanduser()


def file_name(name: str) -> str:
    """A name that is safe on every system, and distinct even where case is ignored."""
    if _PLAIN.fullmatch(name):
        return name
    words = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:48]
    return f"{words}+{hashlib.sha256(ascii(name).encode()).hexdigest()[:10]}"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """A path at which to build a file or a folder, which then takes the target's place whole."""
    draft = target.with_name(f".{target.name}.draft")
    target.parent.mkdir(parents=True, exist_ok=True)
    _delete(draft)
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if target.is_dir():
            discard(target)
        draft.replace(target)
    finally:
        _delete(draft)


def write(target: Path, content: bytes) -> None:
    with atomic(target) as draft:
        draft.write_bytes(content)


def discard(folder: Path) -> None:
    """Delete a folder so that no part of it stays under its name."""
    if folder.exists():
        doomed = folder.with_name(f".{folder.name}.old")
        _delete(doomed)
        _delete(folder.replace(doomed))


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
