"""When two runs are of one experiment, and how those of an earlier one are named beside it."""

import json
from collections.abc import Collection
from itertools import count
from typing import Any

from clsim.recipes.code import Code

Identity = dict[str, Any]  # all that decides a cell's results, in named parts
Entry = dict[str, Any]  # a cell in study.json

# Agents may share a table only if these parts are equal.
_OF_THE_WORLD = ("clsim version", "world", "clsim source code", "warm_up")


def digest(identity: Identity) -> str:
    return Code(json.dumps(identity, sort_keys=True)).digest


def changes(old: Identity, new: Identity) -> list[str]:
    """The parts that differ. From release to release, `clsim version` speaks for the source."""
    if old["clsim version"] != new["clsim version"]:
        return ["clsim version"]
    upgraded = old.get("release") != new.get("release")
    differing = [part for part in new if part != "release" and old.get(part) != new[part]]
    return [part for part in differing if not (upgraded and part.endswith("source code"))]


def world_changes(old: Identity, new: Identity) -> list[str]:
    return [part for part in changes(old, new) if part in _OF_THE_WORLD]


def is_current(entry: Entry) -> bool:
    return all(entry[key] == name for key, name in entry["own_names"].items())


def name_apart(entries: list[Entry]) -> None:
    """The last entry of a name keeps it; others become `name (earlier)`: no table pools them."""
    worlds: dict[str, Entry] = {}  # by the name shown, an entry on that world
    agents: dict[str, set[str]] = {}
    reserved = {name for entry in entries for name in entry["own_names"].values()}
    for entry in reversed(entries):
        own = entry["own_names"]
        alike = (
            name
            for name, other in worlds.items()
            if other["own_names"]["world"] == own["world"]
            and not world_changes(entry["identity"], other["identity"])
        )
        world = next(alike, None) or _free(own["world"], worlds, reserved)
        worlds.setdefault(world, entry)
        agent = _free(own["agent"], agents.setdefault(world, set()), reserved)
        agents[world].add(agent)
        for key, name in (("world", world), ("agent", agent)):
            entry[key] = name
            entry[f"base_{key}"] = own[f"base_{key}"] + name.removeprefix(own[key])


def _free(name: str, taken: Collection[str], reserved: Collection[str]) -> str:
    if name not in taken:
        return name
    names = (f"{name} (earlier{f' {number}' * (number > 1)})" for number in count(1))
    return next(other for other in names if other not in taken and other not in reserved)
