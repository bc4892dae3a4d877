"""A CSV file as named columns of text. DuckDB finds its dialect and holds its cells."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from clsim.errors import InputError, suggest
from clsim.system.resources import require_memory
from clsim.world.data.options import DataOptions
from clsim.world.data.storage import MAPPABLE

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
# Left to itself, DuckDB drops ragged rows as a title, takes a first row of numbers for the header,
# cuts cells at '#' and reads yes/no as booleans. So it is asked for every row, as text.
_READ = """
    create table grid as
    from (
        select trim(nfc_normalize(coalesce(columns(*), ''))) from read_csv(
            $1, header = false, all_varchar = true, null_padding = true, comment = '',
            quote = '"', escape = '"', parallel = false {delimiter})
    ) where concat(*columns(*)) <> ''
"""
_MEMORY_PER_BYTE = 8
_TOP = 200  # rows in which the header is sought, and against which it is judged
_TITLE_CELLS = 2  # a title reaches no further, as in "Exported;2024-05-01"
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")

Row = tuple[str, ...]


class Sheet:
    """Columns without a name go by their number. Rows count from the first sample, less blanks."""

    def __init__(self, database: duckdb.DuckDBPyConnection, options: DataOptions) -> None:
        self._database = database
        grid = database.table("grid")
        header, self._first = _find_header(grid.limit(_TOP).fetchall(), options)
        self._kept = f"from grid where rowid >= {self._first}"
        self.numbers = np.arange(1, len(grid) - self._first + 1)  # of the rows that are kept
        if not len(self.numbers):
            raise InputError("the table has no rows of data.")
        names = header or ("",) * len(grid.columns)
        filled = grid.aggregate("max(columns(*)) <> ''").fetchall()[0]
        columns = [(i, name or str(i + 1)) for i, name in enumerate(names) if name or filled[i]]
        self._fields = {name: grid.columns[i] for i, name in columns}
        if len(self._fields) < len(columns):
            ((name, _),) = Counter(name for _, name in columns).most_common(1)
            raise InputError(f"two columns are named {name!r}. Rename one.")
        self.columns = list(self._fields)
        self.unnamed = [name for i, name in columns if header and not header[i]]

    def column(self, name: str, key: str) -> str:
        if name not in self._fields:
            raise InputError(f"`{key}`: there is no column {name!r}. {suggest(name, self.columns)}")
        return name

    def select(self, column: str, expression: str = "cell") -> np.ndarray:
        """An SQL expression of `cell`, for each row of the column."""
        cells = f"select {self._fields[column]} as cell {self._kept}"
        return self._database.sql(f"select {expression} as v from ({cells})").fetchnumpy()["v"]

    def drop(self, marks: Mapping[str, Sequence[str]]) -> None:
        """Leave out the rows in which any of these columns holds one of its marks."""
        for column, own in marks.items():
            self._kept += f" and {self._fields[column]} not in {tuple(own)}"
        found = self._database.sql(f"select rowid {self._kept}").fetchnumpy()["rowid"]
        self.numbers = found - self._first + 1

    def row(self, row: int | np.integer) -> Row:
        position = self._first + int(self.numbers[row]) - 1
        return self._database.table("grid").limit(1, position).fetchall()[0]

    def fault(self, column: str, row: int | np.integer, problem: str) -> InputError:
        """An error about one cell, quoting its row so that it can be found in the file."""
        quoted = " | ".join(self.row(row)).rstrip("| ")[:100]
        return InputError(f"data row {self.numbers[row]} ({quoted}), column {column!r}: {problem}")


@contextmanager
def open_sheet(path: Path, options: DataOptions) -> Iterator[Sheet]:
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, MAPPABLE)
    try:
        with duckdb.connect(config=_CONFIG) as database, tempfile.TemporaryDirectory() as scratch:
            database.execute("set enable_progress_bar = false")
            database.execute(
                _READ.format(delimiter=", delim = $2" if options.delimiter else ""),
                [str(_plain_copy(path, Path(scratch), options)), *(options.delimiter or "")],
            )
            yield Sheet(database, options)
    except duckdb.Error as error:
        cause = " ".join(re.split("Possible|The search space", str(error))[0].split())[:400]
        raise InputError(
            "this cannot be read as a CSV file. Check that its quotes are closed and its rows are "
            f"equally long. The reader says: {cause}"
        ) from None


def _plain_copy(path: Path, folder: Path, options: DataOptions) -> Path:
    """The file in UTF-8 with one kind of line end, which is all that DuckDB reads reliably."""
    copy = folder / "table.csv"
    try:
        with (
            path.open(encoding=options.encoding) as text,
            copy.open("w", encoding="utf-8") as plain,
        ):
            plain.writelines(islice(text, options.skip, None))
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"this is not {options.encoding} text ({error}). Save it as CSV UTF-8, or name its "
            "encoding in `source`, as in `encoding: cp1252` or `encoding: utf-16`."
        ) from None
    return copy


def _find_header(top: list[Row], options: DataOptions) -> tuple[Row | None, int]:
    """The header if there is one, and the position of the first row of data."""
    if not top:
        raise InputError("the file is empty.")
    reach = [max(i for i, cell in enumerate(row, 1) if cell) for row in top]
    table_reach = min(sorted(reach)[len(reach) // 2], _TITLE_CELLS + 1)
    start = next(i for i, cells in enumerate(reach) if cells >= table_reach)
    for mark in () if options.delimiter else ";\t|":
        if all(mark in "".join(row) for row in top[start:]):  # as in 1,5;2,5;cat
            raise InputError(
                f"every row has a {mark!r} within a cell. Say what separates the cells, as in "
                f"`delimiter: {json.dumps(mark)}` in `source`."
            )
    has_header = options.header
    if has_header is None:
        has_header = _is_header(top[start], top[start + 1 :], options.label)
    return (top[start], start + 1) if has_header else (None, 0)


def _is_header(row: Row, below: list[Row], label: str | None) -> bool:
    if not below or (label in row and not _NUMBER.fullmatch(label or "")):
        return True
    columns = [(c, Counter(others)) for c, *others in zip(row, *below, strict=True) if c]
    words = [(cell, others) for cell, others in columns if not _NUMBER.fullmatch(cell)]
    if len(words) == len(columns):
        return not all(cell in others for cell, others in words)
    counts_up = [cell for cell, _ in columns] == [str(i) for i in range(max(len(columns), 3))]
    if counts_up or any(_stands_out(cell, others) for cell, others in words):
        raise InputError(
            f"the first row ({' | '.join(row)[:100]}) could be column names or a sample. "
            "Add `header: true` or `header: false` to `source`."
        )
    return False


def _stands_out(word: str, others: Counter[str]) -> bool:
    """Whether a word stands above numbers, or above a few words that keep recurring."""
    recurring = others.total() >= 5 * len(others)
    return word not in others and (recurring or all(map(_NUMBER.fullmatch, others)))
