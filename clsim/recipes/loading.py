"""From a name, a path or a mapping to one plain mapping, with `extends` and `set` applied."""

import os
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clsim.errors import InputError, suggest
from clsim.recipes import text
from clsim.recipes.catalogue import Shelf, catalogue
from clsim.recipes.plugins import names_code
from clsim.recipes.settings import short_name, with_settings

Spec = str | os.PathLike[str] | Mapping[str, Any]

# A recipe that gives one of these gives all of it: merging would keep the parent's entries.
_REPLACED_WHOLE = ("contexts", "source", "edges", "worlds", "agents", "sweep")
_PLACES: dict[Shelf, str] = {
    "world": "a world, which comes first in `clsim run WORLD AGENT`",
    "agent": "an agent, which comes second in `clsim run WORLD AGENT`",
    "study": "a study, for `clsim study NAME`",
}
_DATA_SUFFIXES = (".arff", ".csv", ".dat", ".data", ".gz", ".npz", ".parquet", ".tsv", ".zip")


class _Word(str):
    """A bare `source`: a built-in one or, failing that, the name of something in `folder`."""

    folder: Path


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    where: str  # how messages name it
    folder: Path  # what its relative paths start from
    data: dict[str, Any]


def load(
    spec: Spec,
    shelf: Shelf,
    settings: Mapping[str, Any] | None = None,
    folder: Path | None = None,
    _children: tuple[Path, ...] = (),
) -> Recipe:
    """Read a recipe. `settings` maps dotted keys to values; `folder` anchors relative paths."""
    folder = folder or Path.cwd()
    if shelf == "agent" and isinstance(spec, str) and names_code(spec):
        spec = {"kind": spec}
    if isinstance(spec, Mapping):
        kind = spec.get("kind")
        name = "" if isinstance(kind, str) and not names_code(kind) else short_name(kind)
        data, where = dict(spec), f"{shelf} {spec.get('name') or name or 'recipe'}"
    else:
        path = find(spec, shelf, folder, _children)
        data, name, where, folder = read(path), path.stem, str(path), path.parent
        _children = (*_children, path)

    data = anchor_paths(data, folder)
    name, description = data.pop("name", name), data.pop("description", "")
    for key, value in (("name", name), ("description", description)):
        if isinstance(value, Mapping | list):
            raise InputError(f"{where}: {key}: expected text. Put it in quotes.")
    own_settings = {} if shelf == "study" else data.pop("set", {})  # a study's are for its entries
    if not isinstance(own_settings, Mapping):
        raise InputError(f"{where}: set: expected dotted keys with values, like {{a.b: 1}}.")
    if (parent_spec := data.pop("extends", None)) is not None:
        if not isinstance(parent_spec, str | os.PathLike):
            raise InputError(f"{where}: extends: expected one name or path.")
        parent = load(parent_spec, shelf, None, folder, _children)
        data, name = merge(parent.data, data), name or parent.name
    data = anchor_paths(with_settings(data, own_settings, where), folder)
    data = anchor_paths(with_settings(data, settings or {}, where), Path.cwd())
    unnamed = "" if shelf == "study" else shelf  # a study then goes by what it runs
    return Recipe(str(name or unnamed), str(description or ""), where, folder, data)


def find(
    spec: str | os.PathLike[str], shelf: Shelf, folder: Path, taken: tuple[Path, ...] = ()
) -> Path:
    """The catalogue's file of this name, or else the file at this path."""
    if not isinstance(spec, str | os.PathLike) or "\0" in str(spec):
        raise InputError(f"{shelf}: expected a name, a path or a recipe, not {reprlib.repr(spec)}.")
    known = catalogue(shelf)
    path = known.get(str(spec)) or Path(os.path.realpath(folder / os.path.expanduser(spec)))  # noqa: PTH111
    if path in taken:
        raise InputError(f"{path}: `extends` leads in a circle back to this file.")
    if len(taken) > text.MAX_DEPTH:
        raise InputError(f"{path}: `extends` may lead through at most {text.MAX_DEPTH} files.")
    if shelf == "world" and (path.suffix.lower() in _DATA_SUFFIXES or os.path.isdir(path)):  # noqa: PTH112
        raise InputError(
            f"{path} is not a world's recipe. To stream its data, write a YAML file with the "
            f"line `source: {path}`, and name that file. Add `schedule: rows` to keep the samples "
            "in their order, as a log needs."
        )
    if not os.path.isfile(path):  # noqa: PTH113 (unlike Path's, it accepts overlong names)
        name = path.name if path == Path(spec) else str(spec)
        mend = _mend(name, shelf, path.parent if path == Path(spec) else folder)
        raise InputError(f"There is no {shelf} named {name!r} and no file {path}. {mend}")
    if path.suffix == ".py":
        raise InputError(f"{path} is not a recipe. Name an agent in it as {spec}:ClassName.")
    return path


def _mend(name: str, shelf: Shelf, folder: Path) -> str:
    for other, place in _PLACES.items():
        if name in catalogue(other):
            return f"That is {place}."
    module, _, last = name.rpartition(".")
    if shelf == "agent" and last[:1].isupper() and names_code(f"{module}:{last}"):
        return f"A class comes after a colon: {module}:{last}"
    return suggest(name, [*catalogue(shelf), *(own.name for own in folder.glob("*.y*ml"))])


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = text.parse(file.read(text.MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: a recipe is a YAML mapping, with lines like `key: value`.")
    return data


def merge(parent: Any, child: Any) -> Any:
    """What `child` inherits, with its own keys on top. A dotted setting is one value."""
    if isinstance(parent, str) and isinstance(child, dict):
        parent = {"kind": parent}  # `optimizer: adam` is short for `{kind: adam}`
    if not (isinstance(parent, dict) and isinstance(child, dict)):
        return child
    if "kind" in child and child["kind"] != parent.get("kind", child["kind"]):
        return child  # another kind has other options
    return parent | {
        key: value if key in _REPLACED_WHOLE or "." in str(key) else merge(parent.get(key), value)
        for key, value in child.items()
    }


def anchor_paths(value: Any, folder: Path, key: object = None) -> Any:
    """Make file names absolute, so that they keep their meaning in a recipe that extends this."""
    if key == "contexts":  # it holds only names, and `path` may be one of them
        return value
    if isinstance(value, Mapping):
        return {k: anchor_paths(v, folder, _role(key, k)) for k, v in value.items()}
    if isinstance(value, list):
        return [anchor_paths(item, folder, key) for item in value]
    if isinstance(value, os.PathLike):
        return str(folder / value)
    if isinstance(value, str) and _names_a_file(key, value):
        if "\0" in value:
            raise InputError(f"{key}: {value!r} is no file name. Write paths with / or unquoted.")
        return str(folder / os.path.expanduser(value))  # noqa: PTH111 (Path's raises on ~typos)
    if key == "source" and type(value) is str:
        value = _Word(value)
        value.folder = folder
    return value


def _role(above: object, key: object) -> str:
    """The word that says what a value is: a dotted key's last."""
    *_, before, word = (above, *str(key).split("."))
    return "source" if (before, word) == ("source", "kind") else word


def _names_a_file(key: object, value: str) -> bool:
    if key in ("worlds", "agents", "extends") and value.endswith((".yaml", ".yml")):
        return True
    if key == "path" or (".py:" in value and key not in ("description", "name")):
        return True
    return key == "source" and not names_code(value) and any(mark in value for mark in "./\\")
