"""The formats that a table comes in, packed or not."""

import bz2
import glob
import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from clsim.errors import InputError
from clsim.system.resources import require_memory
from clsim.world.data.delimited import read_delimited, text_lines
from clsim.world.data.options import DataOptions
from clsim.world.data.roles import USUAL_LABELS
from clsim.world.data.sheet import Sheet
from clsim.world.data.storage import MAPPABLE

TEXT_OPTIONS = ("header", "skip", "delimiter", "encoding")
TEXTS = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_MEMORY_PER_BYTE = 4
_DATE_ATTRIBUTE = re.compile(r"^(@attribute\s+('.*?'|\S+))\s+date\b.*", re.I)


def read_sheet(path: Path, options: DataOptions) -> Sheet:
    if unpack := _PACKED.get(path.suffix.lower()):
        with tempfile.TemporaryDirectory() as scratch:
            return _read_plain(_unpacked(path, unpack, Path(scratch)), options)
    return _read_plain(path, options)


def _read_plain(path: Path, options: DataOptions) -> Sheet:
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, MAPPABLE)
    return _TYPED.get(path.suffix.lower(), read_delimited)(path, options)


def _unpacked(path: Path, unpack: Callable[..., Any], folder: Path) -> Path:
    try:
        with unpack(path) as packed:
            inner = packed.name if unpack is _only_member else path.stem
            with (plain := folder / f"table{Path(inner).suffix}").open("wb") as file:
                shutil.copyfileobj(packed, file)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error) as error:
        raise InputError(f"this cannot be unpacked ({error}). Save or copy it anew.") from None
    return plain


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [Path(name) for name in archive.namelist()]
        tables = [
            name.as_posix()
            for name in names
            if name.suffix.lower() in (*TEXTS, *_TYPED)
            and not name.name.lower().startswith((".", "readme", "license", "licence"))
        ]
        if len(tables) != 1:
            raise InputError(
                f"the archive holds {len(tables)} tables, not one. Unpack it, and name the table "
                "or the folder of images as `source`."
            )
        return archive.open(tables[0])


def _read_arff(path: Path, options: DataOptions) -> Sheet:
    import pandas as pd
    from sklearn.externals import _arff  # liac-arff. SciPy's reader cuts long rows in silence

    options.refuse("header", "skip", "delimiter", kind="an ARFF file")
    try:  # MOA ends each row with a comma, and the reader knows no dates
        lines = (line.strip().rstrip(",") for line in text_lines(path, options))
        table = _arff.load(_DATE_ATTRIBUTE.sub(r"\1 string", line) for line in lines)
    except _arff.ArffException as error:
        cause = error.message.replace("%d", str(error.line))  # its own __str__ trips on a cell's %
        raise InputError(f"this cannot be read as ARFF: {cause}") from None
    names = [name for name, _ in table["attributes"]]
    nominal = {name: "category" for name, kind in table["attributes"] if isinstance(kind, list)}
    sheet = Sheet.from_frame(pd.DataFrame(table["data"], columns=names).astype(nominal))
    named = any(name.lower() in USUAL_LABELS for name in names)
    return sheet if named else replace(sheet, label=names[-1])


def _read_parquet(path: Path, options: DataOptions) -> Sheet:
    import duckdb

    options.refuse(*TEXT_OPTIONS, kind="a Parquet file")
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            frame = database.read_parquet(glob.escape(str(path)), hive_partitioning=False).df()
    except duckdb.Error as error:
        raise InputError(f"this cannot be read as Parquet ({error}). Save it anew.") from None
    return Sheet.from_frame(frame.filter(regex=r"^(?!__index_level_\d+__$)"))  # pandas' index


_TYPED = {".arff": _read_arff, ".parquet": _read_parquet}
_PACKED: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}
TABLES = (*TEXTS, *_TYPED, *_PACKED)
