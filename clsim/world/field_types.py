"""The types of a world recipe's values."""

import reprlib
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, ValidationError, WrapValidator

Positive = Annotated[int, Field(ge=1, le=10**9)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(gt=0, le=1e9)]


def expecting(choices: str) -> WrapValidator:
    """For a union: one sentence on what would do, instead of one fault for each of its members."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"expected {choices}, not {reprlib.repr(value)}.") from None

    return WrapValidator(check)
