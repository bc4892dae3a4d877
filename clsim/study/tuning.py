"""Choosing an agent's settings on data and seeds that are never reported."""

from dataclasses import replace
from math import isfinite
from statistics import fmean
from typing import Any

from clsim.errors import InputError
from clsim.results.folder import ResultsFolder
from clsim.results.names import variant_name
from clsim.results.record import COLUMNS
from clsim.study.grid import GridCell, Variant
from clsim.world import World, WorldRecipe, load_world


def trials(cell: GridCell) -> list[GridCell]:
    """A cell for each candidate."""
    assert cell.tuning
    world, agent = cell.world, cell.agent
    update: dict[str, Any] = {"split": "validation"}
    cuts: dict[str, float] = {}
    ends = []
    if count := cell.tuning.contexts:
        cuts["contexts"] = count
        ends += [_arrival(world.recipe, count, seed) for seed in cell.tuning.seeds]
    if world.recipe.options.row_order:
        # Only rows that no reported run scores. Held-out rows come from all over the file.
        update = {"split": "test", "probes": False, "warm_up": 0.0}
        cuts["first"] = share = cell.conditions.evaluation.warm_up
        steps = World(world.recipe, cell.tuning.seeds[0]).steps
        if not int(share * steps):
            raise InputError(f"{world.name} is too short to tune on: raise evaluation.warm_up.")
        ends.append(int(share * steps))
    if ends:
        recipe = load_world(world.recipe, {"max_steps": min(ends)})
        world = Variant(variant_name(world.name, cuts), world.base, world.sweep, recipe)
    evaluation = cell.conditions.evaluation.model_copy(update=update)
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
    return [GridCell(world, candidate, cell.tuning.seeds, conditions) for candidate in candidates]


def choose(
    cell: GridCell, own_trials: list[GridCell], results: ResultsFolder
) -> dict[str, Any] | None:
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
        kind = "an online one" if cell.world.recipe.options.row_order else "another"
        raise InputError(
            f"tuning.metric: {metric} is undefined for {cell.agent.name} on {cell.world.name}. "
            f"Choose {kind}."
        )
    settings = [own for own, _ in cell.agent.candidates]
    return {
        "metric": metric,
        "seeds": seeds,
        "contexts": cell.tuning.contexts,
        "warm_up": cell.conditions.evaluation.warm_up
        if cell.world.recipe.options.row_order
        else None,
        "position": ranked[0][1],
        "chosen": settings[ranked[0][1]],
        "candidates": [{"settings": s, "score": v} for s, v in zip(settings, scores, strict=True)],
    }


def with_choice(cell: GridCell, choice: dict[str, Any] | None) -> GridCell | None:
    """The cell as it will run, or None if nothing could be chosen for it."""
    if not cell.tuning:
        return cell
    if not choice:
        return None
    return replace(cell, agent=replace(cell.agent, recipe=cell.agent.recipes[choice["position"]]))


def _arrival(recipe: WorldRecipe, count: int, seed: int) -> int:
    """The step at which a trial's stream first leaves its first `count` contexts."""
    world = World(recipe, seed, validation=not recipe.options.row_order)
    arrivals = {visit.context: visit.start for visit in reversed(world.visits)}
    return [*sorted(arrivals.values())[count:], world.steps][0]


def _mean(values: list[Any]) -> float | None:
    return fmean(values) if all(v is not None and isfinite(v) for v in values) else None
