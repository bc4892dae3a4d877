"""Which of a table's columns is the label, which the context, and which are features."""

from itertools import islice
from typing import NamedTuple

from clsim.errors import InputError
from clsim.world.data.columns import Columns
from clsim.world.data.images import IMAGE_NAME
from clsim.world.data.options import DataOptions
from clsim.world.data.sheet import Sheet

USUAL_LABELS = ("label", "target", "class")
_ASK_LABEL = "Name it with `label` in `source`, as in `source: {{path: ..., label: {!r}}}`."
# For each kind of last column, the kinds that are as likely a label: first, and anywhere else.
_RIVALS = {
    "text": (("text",), ()),
    "flag": (("text", "flag"), ()),
    "count": (("text", "flag", "count"), ("text",)),
    "amount": (("text", "flag", "count"),) * 2,
    "name": (("text", "flag", "count", "amount"),) * 2,
}


class Roles(NamedTuple):
    label: str
    context: str | None
    features: list[str]


def find_roles(sheet: Sheet, options: DataOptions) -> Roles:
    context = sheet.column(options.context, "context") if options.context else None
    others = {context, *(sheet.column(name, "ignore") for name in options.ignore)}
    free = [name for name in sheet.content if name not in others]
    label = sheet.column(options.label, "label") if options.label else None
    for name in sheet.unnamed:
        if name in free and name != label:
            raise sheet.fault(
                name,
                next(row for row, cell in enumerate(sheet.cells(name)) if cell),
                "this cell lies outside the table's columns. The row may have a separator too "
                f"many; if the column numbers the rows, add `ignore: [{name}]` to `source`.",
            )
    if len({*free, label} - {None}) < 2:
        raise InputError(
            f"a table needs a label and at least one feature, but its columns are {free}. "
            "Check that its quotes are closed, or add `delimiter` to `source`."
        )
    label = label or (sheet.label if sheet.label in free else _guess_label(sheet, free, options))
    return Roles(label, context, [name for name in free if name != label])


def lists_images(sheet: Sheet, column: str) -> bool:
    content = sheet.content[column]
    return isinstance(content, str) and bool(IMAGE_NAME.search(content.partition("\n")[0]))


def _guess_label(sheet: Sheet, free: list[str], options: DataOptions) -> str:
    """The column that is named like one, or else the last, unless another is as likely."""
    likely = [name for name in free if name.lower() in USUAL_LABELS]
    if not likely:
        free = [name for name in free if not lists_images(sheet, name)] or free
        likely = [free[-1], *([] if free[-1].lower() == "y" else _rivals(sheet, free, options))]
    if len(likely) > 1:
        raise InputError(
            f"the label may be the column {likely[0]!r} or {likely[1]!r}. "
            + _ASK_LABEL.format(likely[1])
        )
    return likely[0]


def _rivals(sheet: Sheet, free: list[str], options: DataOptions) -> list[str]:
    kind = Columns(sheet, options).kind
    if (last := kind(free[-1])) == "amount" and options.target:
        return []
    first, elsewhere = _RIVALS[last]
    places = [(name, first if name == free[0] else elsewhere) for name in free[:-1]]
    rivals = (name for name, kinds in places if kinds and kind(name) in kinds)
    return [*islice((name for name in rivals if name not in options.categorical), 1)]
