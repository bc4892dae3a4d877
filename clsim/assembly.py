"""From an agent's recipe to the agent."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from clsim.agent import Agent, Problem
from clsim.errors import InputError
from clsim.recipes.loading import Recipe, Spec, load
from clsim.recipes.parts import Family, Part
from clsim.recipes.plugins import names_code
from clsim.recipes.settings import whole_keys
from clsim.wrappers.estimators import Adapter, is_estimator
from clsim.wrappers.scaling import behind_scaler, standardised

AGENTS = Family(
    "agent",
    {
        "learner": "clsim.learning.agent:NeuralAgent",
        "gaussian": "clsim.analytic.agent:GaussianAgent",
        "meta": "clsim.learning.meta.agent:MetaAgent",
        "few-shot": "clsim.learning.fewshot.agent:FewShotAgent",
    },
    default="learner",
)

AgentSpec = Spec | Callable[[Problem], Agent]


@dataclass(frozen=True)
class AgentRecipe:
    name: str
    description: str
    joint: bool  # the upper bound: it meets the world with all contexts mixed
    part: Part[Agent]

    def build(self, problem: Problem) -> Agent:
        """The agent, or an InputError that says why it cannot run on this problem."""
        scaled = self.part.kind in AGENTS.kinds
        own = behind_scaler(problem) if scaled else problem
        try:
            agent = self.part(own)
        except InputError as error:
            shared = own.budget != problem.budget and "budget" in str(error)
            note = f" Scaling the inputs leaves it {own.budget} of {problem.budget} bytes." * shared
            raise InputError(f"agent {self.name}: {error}{note}") from None
        return standardised(agent, problem) if scaled else agent

    def resolved(self) -> dict[str, Any]:
        return self.part.resolved() | {"joint": self.joint}


def is_agent(value: object) -> bool:
    """Is this a Python object that stands for an agent, as opposed to a recipe or its name?"""
    return callable(value) or hasattr(value, "learn") or is_estimator(value)


def read_agent(
    spec: AgentSpec, settings: Mapping[str, Any] | None = None, folder: Path | None = None
) -> Recipe:
    """The recipe as plain data. Nothing that it names is imported yet."""
    if is_agent(spec):
        spec = {"name": getattr(spec, "__name__", type(spec).__name__), "kind": spec}
    return load(cast(Spec, spec), "agent", settings, folder)


def load_agent(
    spec: AgentSpec, settings: Mapping[str, Any] | None = None, folder: Path | None = None
) -> AgentRecipe:
    """Read a catalogue name, a YAML path, `file.py:Class`, a mapping, a class or an estimator."""
    recipe = read_agent(spec, settings, folder)
    options = dict(recipe.data)
    try:
        joint = TypeAdapter(bool).validate_python(options.pop("joint", False))
        return AgentRecipe(recipe.name, recipe.description, joint, _part(options))
    except ValidationError:
        raise InputError(f"{recipe.where}: joint: expected true or false.") from None
    except InputError as error:
        hint = _meant(spec, settings, folder) if settings else ""
        raise InputError(f"{recipe.where}: {error}{hint}") from None


def _meant(spec: AgentSpec, settings: Mapping[str, Any], folder: Path | None) -> str:
    """A line on the whole keys that these settings are only the ends of, if there are any."""
    with suppress(InputError):
        keys = whole_keys(load_agent(spec, None, folder).resolved())
        endings = tuple(f".{key}" for key in settings)
        if meant := [f"agent.{key}" for key in keys if key.endswith(endings)]:
            return f"\nDid you mean to set {' or '.join(meant)}?"
    return ""


def _part(options: dict[str, Any]) -> Part[Agent]:
    kind = options.get("kind")
    named = isinstance(kind, str) and names_code(kind)
    found = AGENTS.constructor(kind) if named else kind
    if hasattr(found, "uses_window") and not hasattr(found, "learn"):  # a Method, without torch
        raise InputError(
            "this is a method, which is part of an agent. Write a YAML file with the line "
            f"`methods: [{kind if named else 'file.py:Class'}]`, and name that file."
        )
    if not is_estimator(found):
        return AGENTS.part(options)
    part = AGENTS.part(options | {"kind": Adapter(found)})
    return replace(part, kind=str(kind) if named else repr(kind))
