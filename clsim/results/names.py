"""How names, and the settings in them, are written for people."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def printable(name: object) -> str:
    """A user's name on one line, with control characters spelled out so that they do nothing."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(name))


def variant_name(base: str, settings: Mapping[str, Any]) -> str:
    """Such as `replay (capacity=500)`."""
    return f"{base} ({written(settings)})" if settings else base


def written(settings: Mapping[str, Any]) -> str:
    """Each key goes by its last word, unless two keys share it."""
    words = [key.rpartition(".")[2] for key in settings]
    keys = words if len(set(words)) == len(words) else list(settings)
    values = map(_text, settings.values())
    return ", ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True))


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, str) and Path(value).is_absolute():
        return Path(value).name
    return str(getattr(value, "__name__", value))
