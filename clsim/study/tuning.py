"""Choosing an agent's settings on validation data and on seeds that are never reported."""

from dataclasses import replace
from math import isfinite
from statistics import fmean
from typing import Any

from clsim.errors import InputError
from clsim.results.folder import ResultsFolder
from clsim.results.names import variant_name
from clsim.results.record import COLUMNS
from clsim.study.grid import Cell, Variant
from clsim.world import World, WorldRecipe, load_world


def trials(cell: Cell) -> list[Cell]:
    """A cell for each candidate."""
    assert cell.tuning
    world, agent = cell.world, cell.agent
    if count := cell.tuning.contexts:
        name = variant_name(world.name, {"contexts": count})
        recipe = _first_contexts(world.recipe, count, cell.tuning.seeds)
        world = Variant(name, world.base, world.sweep, recipe)
    evaluation = cell.conditions.evaluation.model_copy(update={"split": "validation"})
    conditions = cell.conditions.model_copy(update={"evaluation": evaluation})
    candidates = [
        Variant(
            variant_name(agent.name, settings),
            agent.name,
            {f"agent.{key}": value for key, value in settings.items()},
            recipe,
        )
        for settings, recipe in agent.candidates
    ]
    return [Cell(world, candidate, cell.tuning.seeds, conditions) for candidate in candidates]


def choose(cell: Cell, own_trials: list[Cell], results: ResultsFolder) -> dict[str, Any] | None:
    """The record of the choice, or None if every candidate failed. Ties go to the first."""
    assert cell.tuning
    seeds = cell.tuning.seeds
    keys = [[(*trial.names, seed) for seed in seeds] for trial in own_trials]
    finished = [own for own in keys if all(key in results.runs for key in own)]
    if not finished:
        return None
    metric = cell.tuning.metric or results.runs[finished[0][0]].scoring.rank
    values = {(row["world"], row["agent"], row["seed"]): row[metric] for row in results.rows}
    scores = [_mean([values[key] for key in own]) for own in keys]
    sign = -1 if COLUMNS[metric].higher_is_better else 1
    ranked = sorted((sign * score, i) for i, score in enumerate(scores) if score is not None)
    if not ranked:
        raise InputError(
            f"tuning.metric: {metric} is undefined for {cell.agent.name} on {cell.world.name}. "
            "Choose another."
        )
    settings = [own for own, _ in cell.agent.candidates]
    return {
        "metric": metric,
        "seeds": seeds,
        "contexts": cell.tuning.contexts,
        "position": ranked[0][1],
        "chosen": settings[ranked[0][1]],
        "candidates": [{"settings": s, "score": v} for s, v in zip(settings, scores, strict=True)],
    }


def with_choice(cell: Cell, choice: dict[str, Any] | None) -> Cell | None:
    """The cell as it will run, or None if nothing could be chosen for it."""
    if not cell.tuning:
        return cell
    if not choice:
        return None
    return replace(cell, agent=replace(cell.agent, recipe=cell.agent.recipes[choice["position"]]))


def _first_contexts(recipe: WorldRecipe, count: int, seeds: list[int]) -> WorldRecipe:
    """The same stream, cut before any of these seeds reaches a further context."""
    ends = []
    for seed in seeds:
        world = World(recipe, seed, validation=True)
        arrivals = {visit.context: visit.start for visit in reversed(world.visits)}
        ends.append([*sorted(arrivals.values())[count:], world.steps][0])
    return load_world(recipe, {"max_steps": min(ends)})


def _mean(values: list[Any]) -> float | None:
    return fmean(values) if all(v is not None and isfinite(v) for v in values) else None
