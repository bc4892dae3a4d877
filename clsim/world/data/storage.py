"""Arrays on disk: reading and writing .npz files, and the data folder that keeps them."""

import hashlib
import math
import struct
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from clsim.errors import InputError
from clsim.system.files import atomic, data_folder
from clsim.system.resources import require_memory

Arrays = dict[str, np.ndarray]

MAP_FROM = 2**22  # bytes
MAPPABLE = (
    "Save x_train, y_train, x_test and y_test with numpy.savez, images as uint8 and tables as "
    "float32: such a file is memory-mapped."
)
_CACHE_FORMAT = 3


def read_npz(path: Path) -> Arrays:
    """Big uncompressed members are memory-mapped, so that processes share them."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
            require_memory(sum(m.file_size for m in members if not _is_mapped(m)), MAPPABLE)
            return {m.filename.removesuffix(".npy"): _read(path, archive, m) for m in members}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise InputError(
            f"this is not a whole .npz file ({error}). Save or copy it anew."
        ) from None


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    """Readers see the whole file or none of it."""
    with atomic(path) as draft:
        np.savez(draft, **arrays)


def remembered(subject: object, version: object, compute: Callable[[], Arrays]) -> Arrays:
    """`compute()`, kept on disk until the subject's next version. An unusable cache is no error."""
    folder, stem = data_folder() / "cache", digest(subject)[:16]
    path = folder / f"{stem}-{digest((_CACHE_FORMAT, version))[:16]}.npz"
    with suppress(OSError, InputError):
        return read_npz(path)
    arrays = compute()
    with suppress(OSError):
        for outdated in set(folder.glob(f"{stem}-*.npz")) - {path}:
            outdated.unlink()
        write_npz(path, arrays)
    return arrays


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _is_mapped(member: zipfile.ZipInfo) -> bool:
    return member.compress_type == zipfile.ZIP_STORED and member.file_size >= MAP_FROM


def _read(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        old = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                f"{member.filename.removesuffix('.npy')} holds Python objects, which are unsafe to "
                "load. Save numbers with .astype(float) and text with .astype(str)."
            )
        if math.prod(shape) * dtype.itemsize > member.file_size - file.tell():
            raise EOFError(f"{member.filename} is cut short")
        if _is_mapped(member):
            offset = _content_offset(path, member) + file.tell()
            return np.asarray(np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C"))
        file.seek(0)
        return npy.read_array(file)


def _content_offset(path: Path, member: zipfile.ZipInfo) -> int:
    """A ZIP member's header is 30 bytes, ending in the lengths of two fields that follow it."""
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        return member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
