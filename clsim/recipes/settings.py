"""Dotted keys that change one value in a recipe: `optimizer.lr`, `methods.ewc.strength`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clsim.errors import InputError, suggest
from clsim.recipes import text


def parse_setting(assignment: str) -> tuple[str, Any]:
    """Split the command line's `KEY=VALUE`, whose value is YAML."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {assignment}: expected KEY=VALUE, like agent.optimizer.lr=0.1.")
    return key.strip(), text.parse(value, f"--set {key}")


def with_settings(data: dict[str, Any], settings: Mapping[str, Any], where: str) -> dict[str, Any]:
    """A copy of `data` with the settings made. A list's entries go by position or by kind."""
    for key, value in settings.items():
        path = str(key).split(".")
        if not all(path) or len(path) > text.MAX_DEPTH:
            raise InputError(f"{where}: cannot set {key!r}: expected names joined by dots.")
        data = _assign(data, path, value, f"{where}: cannot set {key}")
    return data


def _assign(node: Any, path: list[str], value: Any, failure: str) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(node, list | tuple):
        position = _position(node, step, failure)
        return [
            _assign(item, rest, value, failure) if i == position else item
            for i, item in enumerate(node)
        ]
    if isinstance(node, str) or callable(node):
        node = {"kind": node}  # `optimizer: adam` is short for `{kind: adam}`
    if not isinstance(node, dict | None):
        raise InputError(f"{failure}: {node!r} is a single value, with no key {step!r}.")
    node = node or {}
    key = next((key for key in node if str(key) == step), step)
    return node | {key: _assign(node.get(key), rest, value, failure)}


def _position(items: Sequence[Any], step: str, failure: str) -> int:
    kinds = [short_name(item.get("kind") if isinstance(item, dict) else item) for item in items]
    if kinds.count(step) > 1:
        raise InputError(f"{failure}: the list has {step!r} twice. Give its position, from 0.")
    positions = {kind: i for i, kind in enumerate(kinds) if kind}
    positions |= {str(i): i for i in range(len(items))}
    if step not in positions:
        raise InputError(f"{failure}: the list has no entry {step!r}. {suggest(step, positions)}")
    return positions[step]


def short_name(kind: object) -> str:
    """A plug-in goes by its class's name, since its file's has a dot."""
    return kind.rpartition(":")[2] if isinstance(kind, str) else getattr(kind, "__name__", "")


def whole_keys(data: Any, above: tuple[str, ...] = ()) -> Iterator[str]:
    """The dotted key of each value that a recipe gives."""
    if isinstance(data, list):
        data = {short_name(item.get("kind")): item for item in data if isinstance(item, dict)}
    if not isinstance(data, dict):
        yield ".".join(above)
        return
    for key, value in data.items():
        yield from whole_keys(value, (*above, str(key)))
