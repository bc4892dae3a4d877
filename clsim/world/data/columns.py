"""What a table's cells mean: numbers, written with either decimal mark, or categories."""

import re
from unicodedata import normalize

import numpy as np

from clsim.errors import InputError
from clsim.world.data.labels import Encoded, encode_text, natural_order
from clsim.world.data.options import DataOptions
from clsim.world.data.sheet import Sheet

MAX_CATEGORIES = 1000
_FEW_CATEGORIES = 20
_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
_LARGEST = float(np.finfo(np.float32).max)
_LIKE_A_NUMBER = r"regexp_matches(cell, '^\PL{0,3}\d')"  # also 12%, $5 and dates
_DATE_OR_TIME = re.compile(r"\d+([-/])\w+\1\d|\d\d?\.\d\d?\.\d\d|\d\d?:\d\d")
_MAYBE_THOUSANDS = r"regexp_full_match(cell, '[-+]?[1-9]\d{0,2},\d{3}')"
_ASK_DECIMAL = 'Add `decimal: ","` or `decimal: "."` to `source`; the other mark groups thousands.'


class Columns:
    def __init__(self, sheet: Sheet, options: DataOptions) -> None:
        self._sheet, self._decimal, self._categorical = sheet, options.decimal, options.categorical
        self._keep = options.missing == "keep"
        self._marks: dict[str, str] = {}  # each decimal mark met so far, and a column that has it

    def drop_incomplete(self, columns: list[str]) -> None:
        self._sheet.drop({column: self._blanks(column) for column in columns})
        if not len(self._sheet.numbers):
            raise InputError("every row lacks a value. List the empty columns under `ignore`.")

    def numbers(self, column: str) -> np.ndarray | None:
        """The column as float64, or None if it holds text."""
        if column in self._categorical:
            return None
        values = self._parse(column, self._decimal or ".")
        if self._decimal is None and np.isnan(values).any():
            with_commas = self._parse(column, ",")
            if np.isnan(with_commas).sum() < np.isnan(values).sum():
                self._refuse_thousands(column)
                return self._complete(column, with_commas, ",")
        if np.isnan(values).any() and self._is_text(column):
            return None
        return self._complete(column, values, self._decimal or ".")

    def text(self, column: str) -> list[str]:
        texts = self._sheet.select(column).tolist()
        as_written, distinct = column in self._categorical, dict.fromkeys(texts)
        for text in distinct:
            if text in self._blanks(column) and not self._keep:
                raise self._missing(column, texts.index(text))
        spellings: dict[str, str] = {}
        for text in () if as_written else distinct:
            if (first := spellings.setdefault(_loosely(text), text)) != text:
                raise self._sheet.fault(
                    column,
                    texts.index(text),
                    f"{text!r} is nearly {first!r}. Spell them alike, or, if they differ, list the "
                    "column under `categorical`.",
                )
        return texts

    def categories(self, column: str) -> Encoded:
        texts = self.text(column)
        count = len(set(texts))
        unique = count > max(_FEW_CATEGORIES, len(texts) / 2) and column not in self._categorical
        if unique or count > MAX_CATEGORIES:
            raise InputError(
                f"the column {column!r} has {count:,} different texts in {len(texts):,} rows, like "
                f"names or ids. List it under `ignore`, or, for at most {MAX_CATEGORIES:,} "
                "categories, under `categorical`."
            )
        blanks = self._blanks(column)
        names = natural_order(set(texts) - set(blanks))
        codes = encode_text(texts, (*names, *blanks))[0]
        return np.where(codes < len(names), codes, -1), tuple(names)

    def _blanks(self, column: str) -> tuple[str, ...]:
        return ("",) if column in self._categorical else ("", *_MISSING)

    def _parse(self, column: str, mark: str) -> np.ndarray:
        """NaN where a cell is no number. Thousands marks count only once `decimal` is given."""
        other, cell = "," if mark == "." else ".", "replace(cell, '−', '-')"
        if self._decimal:
            grouped = rf"[-+]?\d{{1,3}}([{other} \x{{a0}}\x{{202f}}]\d{{3}})+([{mark}]\d*)?"
            digits = f"regexp_replace(cell, '[^-+0-9{mark}]', '', 'g')"
            cell = f"if(regexp_full_match(cell, '{grouped}'), {digits}, cell)"
        if mark == ",":
            cell = f"replace(replace({cell}, '.', '?'), ',', '.')"
        number = f"if(contains(cell, '_'), null, try_cast({cell} as double))"  # 1_2 is no 12
        return self._sheet.select(column, f"coalesce({number}, 'nan'::double)")

    def _is_text(self, column: str) -> bool:
        like_numbers = self._sheet.select(column, _LIKE_A_NUMBER).sum()
        present = self._sheet.select(column, f"cell not in {('', *_MISSING)}").sum()
        return 2 * like_numbers < present

    def _refuse_thousands(self, column: str) -> None:
        unsure = self._sheet.select(column, _MAYBE_THOUSANDS)
        if unsure.sum() == self._sheet.select(column, "contains(cell, ',')").sum():
            problem = f"the comma may mark decimals or thousands. {_ASK_DECIMAL}"
            raise self._sheet.fault(column, unsure.argmax(), problem)

    def _complete(self, column: str, values: np.ndarray, mark: str) -> np.ndarray:
        usable = np.abs(values) <= _LARGEST
        if self._keep:
            usable |= self._sheet.select(column, f"cell in {self._blanks(column)}")
        if not usable.all():
            raise self._not_a_number(column, usable.argmin())
        if self._decimal is None and self._sheet.select(column, f"contains(cell, '{mark}')").any():
            self._marks.setdefault(mark, column)
            if len(self._marks) > 1:
                raise InputError(
                    f"the column {self._marks[',']!r} has decimal commas, and "
                    f"{self._marks['.']!r} has points. {_ASK_DECIMAL}"
                )
        return values

    def _not_a_number(self, column: str, row: int | np.integer) -> InputError:
        cell = self._sheet.select(column)[row]
        if cell in ("", *_MISSING):
            return self._missing(column, row)
        if _DATE_OR_TIME.match(cell):
            problem = (
                f"{cell!r} looks like a date or a time, which is no feature. List the column under "
                f"`ignore`, as in `source: {{path: ..., ignore: [{column!r}]}}`, or `categorical`."
            )
            return self._sheet.fault(column, row, problem)
        mend = "Mend it, or list the column under `ignore` or `categorical`."
        if self._decimal is None and set(cell) <= set("-+0123456789., \xa0\u202f"):
            mend += f" If it has a thousands mark: {_ASK_DECIMAL}"
        return self._sheet.fault(column, row, f"{cell!r} is not a plain, finite number. {mend}")

    def _missing(self, column: str, row: int | np.integer) -> InputError:
        others = self._sheet.select(column, f"cell in {self._blanks(column)}").sum() - 1
        more = f", as in {others:,} more of its rows" if others else ""
        problem = (
            f"the value is missing{more}. Fill it, list the column under `ignore`, or add "
            "`missing: drop` to `source`."
        )
        if cell := self._sheet.select(column)[row]:
            problem += f" If {cell!r} is a category, list the column under `categorical`."
        return self._sheet.fault(column, row, problem)


def _loosely(text: str) -> str:
    """Without the differences that are slips of typing. Single letters keep their case."""
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip(".\0") if text[1:] else text
