"""clsim: a lifelong-learning simulator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clsim.agent import Agent, Problem
from clsim.errors import AgentError, InputError
from clsim.world import register_envs

if TYPE_CHECKING:
    from clsim.assembly import load_agent as load_agent
    from clsim.results.folder import Results as Results
    from clsim.results.folder import load as load
    from clsim.results.record import RunResult as RunResult
    from clsim.study.api import measure_transfer as measure_transfer
    from clsim.study.api import run as run
    from clsim.study.api import run_study as run_study
    from clsim.world import World as World
    from clsim.world import load_world as load_world

__version__ = "0.1.0"

# Imported on first use, so that `import clsim` and `clsim --help` stay quick.
_HOMES = {
    "Results": "results.folder",
    "RunResult": "results.record",
    "World": "world",
    "load": "results.folder",
    "load_agent": "assembly",
    "load_world": "world",
    "measure_transfer": "study.api",
    "run": "study.api",
    "run_study": "study.api",
}
__all__ = ["Agent", "AgentError", "InputError", "Problem", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]


register_envs()
