"""A CSV file as features, a target and, if asked, the context of each row."""

import re
from pathlib import Path

import numpy as np

from clsim.agent import TableColumn
from clsim.errors import InputError
from clsim.system.resources import require_memory
from clsim.world.data.columns import Columns
from clsim.world.data.dataset import Dataset
from clsim.world.data.labels import Encoded, encode_labels, encode_text
from clsim.world.data.options import DataOptions
from clsim.world.data.precision import narrow
from clsim.world.data.sheet import Sheet, open_sheet

_USUAL_LABELS = ("label", "target", "class")
_ROW_NUMBERS = re.compile(r"id|index|row|unnamed: 0", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|average:?", re.IGNORECASE)
_DELETE_TOTAL = "Delete it, or move it up if it is a sample after all."
_IS_A_CODE = r"regexp_full_match(cell, '0\d+|\d{16,}')"  # 007, or too long for a float
_IS_AN_AMOUNT = r"regexp_full_match(cell, '[-+$€£]*[.,]?\d[\d., ]*([eE][-+]?\d+)?[ %$€£]*')"


def read_table(path: Path, options: DataOptions) -> Dataset:
    with open_sheet(path, options) as sheet:
        label, features = _roles(sheet, options)
        columns = Columns(sheet, options)
        _refuse_named_total(sheet)
        if options.missing == "drop":
            columns.drop_incomplete([label, *features, *filter(None, [options.context])])
        if options.missing == "keep":
            columns.drop_incomplete([label, *filter(None, [options.context])])
        x, described = _features(columns, features, len(sheet.numbers))
        y, names = _target(sheet, columns, label, options.target)
        guessed = not (options.label or options.target or label.lower() in _USUAL_LABELS)
        if guessed and not names and x.shape[1] > len(features):
            raise InputError(
                f"the label may be the last column, {label!r}, or a column of text. "
                "Name it with `label` in `source`."
            )
        if _ends_in_a_sum(x) or (not names and _ends_in_a_sum(y)):
            raise InputError(f"the last row holds the sum of the others. {_DELETE_TOTAL}")
        contexts = columns.text(options.context) if options.context else None

    groups, group_names = encode_text(contexts, dict.fromkeys(contexts)) if contexts else (None, ())
    data = Dataset.whole(
        x,
        y,
        names,
        groups_train=groups,
        group_names=group_names,
        rows_train=sheet.numbers,
        columns=described,
        target=TableColumn(label),
    )
    return data.held_out(options.test_fraction)


def _roles(sheet: Sheet, options: DataOptions) -> tuple[str, list[str]]:
    """The label's column and the features' columns."""
    for name in options.categorical:
        sheet.column(name, "categorical")
    others = {sheet.column(name, "ignore") for name in options.ignore}
    if options.context:
        others.add(sheet.column(options.context, "context"))
    free = [name for name in sheet.columns if name not in others]
    for name in sheet.unnamed:
        if name in free and name != options.label:
            raise sheet.fault(
                name,
                sheet.select(name, "cell <> ''").argmax(),
                "this cell has no name above it. The row may have a separator too many; if the "
                f"column numbers the rows, add `ignore: [{name}]` to `source`.",
            )
    usual = [name for name in free if name.lower() in _USUAL_LABELS]
    label = sheet.column(options.label, "label") if options.label else (usual or free or [""])[-1]
    if not (features := [name for name in free if name != label]):
        raise InputError(
            f"a table needs a label and at least one feature, but its columns are {free}. "
            "Check that its quotes are closed, or add `delimiter` to `source`."
        )
    return label, features


def _refuse_named_total(sheet: Sheet) -> None:
    word = next(filter(_SUMMARY.fullmatch, sheet.row(-1)), None)
    if word and sum((sheet.select(column) == word).sum() for column in sheet.columns) == 1:
        raise InputError(f"the last row, marked {word!r}, is no sample. {_DELETE_TOTAL}")


def _ends_in_a_sum(values: np.ndarray) -> bool:
    last, others = values[-1], values[:-1]
    stands_out = abs(last) > 3 * np.maximum(others.max(0, initial=0), -others.min(0, initial=0))
    return bool((stands_out & np.isclose(last, others.sum(0, dtype=float), 1e-3, 0)).any())


def _features(
    columns: Columns, names: list[str], rows: int
) -> tuple[np.ndarray, tuple[TableColumn, ...]]:
    """A number is one feature. A text column is one feature a category, 1 or 0."""
    blocks, described = [], []
    for name in names:
        if (numbers := columns.numbers(name)) is not None:
            if _ROW_NUMBERS.fullmatch(name) and (np.diff(numbers) == 1).all():
                raise InputError(
                    f"the column {name!r} numbers the rows, which would give away the labels of a "
                    "sorted table. List it under `ignore` in `source`."
                )
            narrowed, offset = narrow(numbers)
            blocks.append(narrowed[:, None])
            described.append(TableColumn(name, (), offset))
        else:
            codes, categories = columns.categories(name)
            require_memory(rows * len(categories), f"List {name!r} under `ignore`.")
            one_hot = codes[:, None] == np.arange(len(categories))
            blocks.append(np.where(codes[:, None] < 0, np.float32("nan"), one_hot))
            described.append(TableColumn(name, categories))
    width = sum(block.shape[1] for block in blocks)
    require_memory(2 * 4 * rows * width, "List columns of many categories under `ignore`.")
    return np.concatenate(blocks, axis=1, dtype=np.float32), tuple(described)


def _target(sheet: Sheet, columns: Columns, label: str, target: str | None) -> Encoded:
    """Labels such as 18-25, 3a and 007 are text. A column of amounts must be numbers throughout."""
    amounts = sheet.select(label, _IS_AN_AMOUNT).mean()
    numeric = amounts == 1 or (amounts > 0.9 and target is None)
    if target == "number" or (numeric and not sheet.select(label, _IS_A_CODE).any()):
        numbers = columns.numbers(label)
        if numbers is not None:
            return encode_labels(numbers, target)
    return encode_labels(np.array(columns.text(label), object), target)
