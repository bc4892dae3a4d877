"""Pydantic's checks, worded for the person who wrote the file."""

import reprlib
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from clsim.errors import InputError, suggest

MAX_NUMBER = 1e19  # its square still fits in float32

_EXPECTED = {  # in YAML's words, where Pydantic's are Python's
    "tuple_type": "a list, like [a, b]",
    "list_type": "a list, like [a, b]",
    "dict_type": "keys with values, like {key: value}",
    "model_type": "keys with values, like {key: value}",
    "string_type": "text (quotes make any value text)",
}


class Options(BaseModel):
    """The base of every recipe model: frozen, finite, and helpful about misspelt keys."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        extra="forbid",
        protected_namespaces=(),
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_slips(cls, data: Any) -> Any:
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in data.items() if isinstance(data, Mapping) else ():
            if key not in known:
                if cls.model_config["extra"] == "forbid":
                    raise ValueError(unknown("key", key, known))
            elif _is_number(known[key].annotation):
                if isinstance(value, bool):
                    raise ValueError(f"{key}: expected a number, not {str(value).lower()}.")
                if isinstance(value, int | float) and abs(value) > MAX_NUMBER:
                    raise ValueError(f"{key}: expected a number within ±{MAX_NUMBER:g}.")
        return data


def _is_number(annotation: Any) -> bool:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return all(_is_number(choice) for choice in inner if choice is not NoneType)
    return _is_number(inner[0]) if origin is Annotated else annotation in (int, float)


def unknown(what: str, wrong: object, choices: Iterable[str]) -> str:
    return f"unknown {what} {reprlib.repr(wrong)}. {suggest(wrong, choices)}"


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], data: Any, where: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """One line for each fault, led by its dotted key."""
    lines = []
    for fault in error.errors()[:8]:
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] in _EXPECTED:
            message = f"expected {_EXPECTED[fault['type']]}"
        if fault["type"] == "missing":
            message = "this is required: add it."
        elif fault["type"] != "value_error":
            message += f", not {reprlib.repr(fault['input'])}."
        key = ".".join(map(str, fault["loc"]))
        lines += [f"{key}: {line}" if key else line for line in message.split("\n")]
    return "\n".join(lines)
