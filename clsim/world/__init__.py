"""Worlds: streams of samples whose context changes, described by a recipe. No torch here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clsim.world.env import OneSample, WorldEnv
    from clsim.world.episode import Episode
    from clsim.world.recipe import WorldRecipe, load_world
    from clsim.world.registration import register_envs
    from clsim.world.stream import Batch
    from clsim.world.timeline import Visit
    from clsim.world.world import World

__all__ = [
    "Batch",
    "Episode",
    "OneSample",
    "Visit",
    "World",
    "WorldEnv",
    "WorldRecipe",
    "load_world",
    "register_envs",
]

_HOMES = {
    "Batch": "stream",
    "Episode": "episode",
    "OneSample": "env",
    "Visit": "timeline",
    "World": "world",
    "WorldEnv": "env",
    "WorldRecipe": "recipe",
    "load_world": "recipe",
    "register_envs": "registration",
}


def __getattr__(name: str) -> Any:
    """Import on first use: `import clsim` only registers the environments, and stays quick."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
