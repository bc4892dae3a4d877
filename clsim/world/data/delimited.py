"""A table written as text: what separates its cells, and where its header is."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile, zip_longest
from pathlib import Path

import numpy as np

from clsim.errors import InputError
from clsim.world.data.images import IMAGE_NAME
from clsim.world.data.options import DataOptions
from clsim.world.data.roles import USUAL_LABELS
from clsim.world.data.sheet import Sheet, as_lines, require_distinct

_TOP = 200  # rows in which the delimiter and the header are sought
_TOP_CELLS = 20_000  # fewer rows serve in a wide table
_CHUNK = 500  # rows that are held as single cells at a time
_TITLE_CELLS = 2  # a title reaches no further, as in "Exported;2024-05-01"
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_LISTED_IMAGE = re.compile(rf"^([^\"]+?{IMAGE_NAME.pattern})(?= )", re.I)
_NAME_ENCODING = (
    "Save it as CSV UTF-8, or name its encoding in `source`, as in `encoding: cp1252` or "
    "`encoding: utf-16`."
)

Row = list[str]


def read_delimited(path: Path, options: DataOptions) -> Sheet:
    lines = filter(str.strip, islice(text_lines(path, options), options.skip, None))
    top = list(islice(lines, _TOP))
    if top and top[0].count("\0") > 1:
        raise InputError(f"this is not {options.encoding} text. {_NAME_ENCODING}")
    delimiter = options.delimiter or _find_delimiter(top)
    return _collect(_rows(chain(top, lines), delimiter), delimiter, options)


def text_lines(path: Path, options: DataOptions) -> Iterator[str]:
    try:
        with path.open(encoding=options.encoding) as file:
            yield from (line.lstrip("\ufeff") for line in file)  # joined files have several marks
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"this is not {options.encoding} text ({error}). {_NAME_ENCODING}"
        ) from None


def _find_delimiter(top: list[str]) -> str:
    """The mark that cuts the most rows into equally many cells, or else runs of spaces."""

    def merit(mark: str) -> tuple[int, int]:
        widths = Counter(re.sub('"[^"]*"', "", line).count(mark) for line in top)
        cuts = sum(rows for marks, rows in widths.items() if marks)
        evenest = max(((rows, marks) for marks, rows in widths.items() if marks), default=(0, 0))
        return evenest if 2 * cuts > len(top) else (0, 0)

    best = max(",;\t|", key=merit)
    return best if any(merit(best)) else " "


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        aligned = (line.strip().replace("\t", " ") for line in lines)
        lines = (_LISTED_IMAGE.sub(r'"\1"', line) for line in aligned)  # a path may have spaces
    else:
        padding = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), [""]
    try:
        for row in reader:
            if "".join(row).strip():
                yield (start := row)
    except csv.Error as error:
        place = f"after the row {' | '.join(start)[:100]}" if any(start) else "in the first row"
        raise InputError(
            f"this cannot be read as a table {place} ({error}). Check that its quotes are closed."
        ) from None


def _collect(rows: Iterator[Row], delimiter: str, options: DataOptions) -> Sheet:
    top = list(islice(rows, _TOP))
    if not top:
        raise InputError("the file is empty.")
    if delimiter == " ":
        top = _without_comments(top)
    judged = top[: max(20, _TOP_CELLS // len(top[-1]))]
    header, first = _find_header([as_lines(row).split("\n") for row in judged], options)
    width = len(header) if header else Counter(map(len, top)).most_common(1)[0][0]
    written = top[first - 1] if header else None  # files that were joined repeat their header
    body = (row for row in chain(top[first:], rows) if row != written)
    columns: list[list[str]] = [[] for _ in range(width)]
    count = 0
    while chunk := list(islice(body, _CHUNK)):
        if delimiter == " ":
            _require_even(chunk, width)
        for _ in range(len(columns), max(map(len, chunk))):
            columns.append(["\n" * (count - 1)] if count else [])
        cells = zip_longest(*chunk, fillvalue="")
        for parts, own in zip_longest(columns, cells, fillvalue=("",) * len(chunk)):
            parts.append(as_lines(own))  # type: ignore[union-attr]
        count += len(chunk)
    if not count:
        raise InputError("the table has no rows of data.")

    names, texts, unnamed = [], [], []
    for i, (name, parts) in enumerate(zip_longest(header or (), columns)):
        if (text := "\n".join(parts)).strip() or name:
            names.append(name or str(i + 1))
            texts.append(text)
            unnamed += names[-1:] * (not name and (header is not None or i >= width))
        parts.clear()
    content = dict(zip(require_distinct(names), texts, strict=True))
    return Sheet({**content}, np.arange(1, count + 1), tuple(unnamed), delimiter=delimiter)


def _without_comments(top: list[Row]) -> list[Row]:
    """Of the leading lines of `#`, the last is the header if it fits, as numpy.savetxt's does."""
    count = len(list(takewhile(lambda row: row[0].startswith("#"), top[:-1])))
    names = " ".join(top[count - 1]).lstrip("#").split() if count else []
    return [names] * (len(names) == len(top[count])) + top[count:]


def _require_even(rows: list[Row], width: int) -> None:
    """Between spaces, nothing shows which cell is the empty one."""
    for row in rows:
        if len(row) != width:
            raise InputError(
                f"the row {' | '.join(row)[:100]} has {len(row)} cells between its spaces, not "
                f"{width}. Write NA for a missing value and quote text that has spaces, or add "
                "`skip` or `delimiter` to `source`."
            )


def _find_header(top: list[Row], options: DataOptions) -> tuple[Row | None, int]:
    """The header if there is one, and the position of the first row of data."""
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
    below = [other for other in below if other != row] or below
    if not below or (label in row and not _is_value(label or "")):
        return True
    cells = zip_longest(row, *below, fillvalue="")
    columns = [(cell, Counter(filter(None, others))) for cell, *others in cells if cell]
    words = [(cell, others) for cell, others in columns if not _is_value(cell)]
    if any(cell.lower() in USUAL_LABELS and cell not in others for cell, others in words):
        return True
    recurring = sum(cell in others for cell, others in words)
    if len(words) == len(columns):
        above_values = any(others and all(map(_is_value, others)) for _, others in words)
        if above_values or recurring in (0, len(words)):
            return above_values or not recurring
    counts_up = [cell for cell, _ in columns] == [str(i) for i in range(max(len(columns), 3))]
    if len(words) == len(columns) or counts_up or any(_stands_out(*word) for word in words):
        raise InputError(
            f"the first row ({' | '.join(row)[:100]}) could be column names or a sample. "
            "Add `header: true` or `header: false` to `source`."
        )
    return False


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or IMAGE_NAME.search(cell))


def _stands_out(word: str, others: Counter[str]) -> bool:
    """Whether a word stands above numbers, or above a few words that keep recurring."""
    recurring = others.total() >= 5 * len(others)
    return word not in others and (recurring or all(map(_is_value, others)))
