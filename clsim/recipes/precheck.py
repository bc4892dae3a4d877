"""Checks an agent's recipe against the shipped schema, without the wait for torch.

It only brings a refusal forward: every recipe that passes is still checked against the code.
"""

import json
from collections.abc import Mapping
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, ValidationError, WrapValidator, create_model

from clsim.errors import InputError
from clsim.recipes.catalogue import schema_file
from clsim.recipes.plugins import names_code
from clsim.recipes.validation import Options, explain, unknown

Schema = Mapping[str, Any]

_SCALARS = {"integer": int, "number": float, "boolean": bool}
_BOUNDS = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}


def precheck(agent: Mapping[str, Any]) -> None:
    """Raise an InputError for an unknown kind or key, or a value of the wrong type or size."""
    _check_part(_schema(), agent)


def _check_part(slot: Schema, spec: Any) -> None:
    options = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
    kind = options.pop("kind", slot["x-default"])
    if not isinstance(kind, str) or names_code(kind):
        return
    if kind not in slot["x-kinds"]:
        raise InputError(unknown(slot["x-family"], kind, slot["x-kinds"]))
    try:
        _model(f"{slot['x-family']}.{kind}").model_validate(options)
    except ValidationError as error:
        raise InputError(explain(error)) from None


@cache
def _model(definition: str) -> type[Options]:
    properties = _schema()["definitions"][definition]["properties"]
    fields: dict[str, Any] = {
        key: (_type(option), None) for key, option in properties.items() if key != "kind"
    }
    return create_model("Options", __base__=Options, **fields)


def _type(option: Schema) -> Any:
    """What the option's own annotation accepts, or more."""
    if "x-kinds" in option:
        return Annotated[Any, PlainValidator(partial(_check_part, option))]
    if "$ref" in option:  # from Python it may be an object, of a class that needs torch
        mappings = WrapValidator(lambda value, check: isinstance(value, Mapping) and check(value))
        return Annotated[_model(option["$ref"].rpartition("/")[2]), mappings]
    if "enum" in option:
        return Literal[tuple(option["enum"])]
    if "items" in option:
        return tuple[_type(option["items"]), ...]  # type: ignore[misc]
    if option.get("anyOf", [])[1:] == [{"type": "null"}]:
        return _type(option["anyOf"][0]) | None
    bounds = {ours: option[theirs] for theirs, ours in _BOUNDS.items() if theirs in option}
    return Annotated[_SCALARS.get(str(option.get("type")), Any), Field(**bounds)]


@cache
def _schema() -> dict[str, Any]:
    return json.loads(schema_file("agent").read_bytes())
