"""The cost of a step, and an agent's size, as contexts add up."""

from collections.abc import Iterator
from typing import NamedTuple

import clsim
from benchmarks import table as show
from benchmarks.harness import Harness
from benchmarks.table import Table
from clsim.system.footprint import measure

AGENTS = {
    "finetune": {},
    "ewc": {},
    "separate": {},
    "progressive": {},
    "packnet": {},
    "xdg": {},
    "net2net": {},
    "net2net, widening at each context": {
        "methods.net2net.when": "context",
        "methods.net2net.by": 0.1,
    },
}


class Visit(NamedTuple):
    step_seconds: float  # in its second half, when any growth is over
    change_seconds: float  # its first step and its boundary
    bytes: int
    parameters: int
    contexts_found: int


def suite(harness: Harness) -> Iterator[Table]:
    yield _expansion(harness)
    yield _flagship(harness)


def _expansion(harness: Harness) -> Table:
    few, many = harness.size((5, 50), (2, 8))
    world = _world({"permute": many}, steps=20) | {"scenario": "task"}
    table = Table(
        f"Growth, from {few} to {many} contexts",
        ["Agent", "A step", "Ratio", "A change of context", "Parameters", "State"],
        "Permuted MNIST at batch 10, with the task told. A step is a prediction and an update. A "
        "change is a visit's first step and its boundary, where agents grow and consolidate.",
    )
    for name, settings in AGENTS.items():
        recipe = clsim.load_agent(name.partition(",")[0], settings)
        early, late = _visits(harness, world, recipe, (few, many))
        table.add(
            name,
            f"{show.micros(early.step_seconds)} → {show.micros(late.step_seconds)}",
            show.times(late.step_seconds / early.step_seconds),
            f"{early.change_seconds * 1e3:,.1f} → {late.change_seconds * 1e3:,.1f} ms",
            f"{early.parameters:,} → {late.parameters:,}",
            f"{show.megabytes(early.bytes)} → {show.megabytes(late.bytes)}",
        )
    return table


def _flagship(harness: Harness) -> Table:
    marks = harness.size((2, 5, 10, 20), (2, 5))
    world = _world({"relabel": marks[-1]}, steps=80) | {"scenario": "domain"}
    table = Table(
        "`what-how` as it finds contexts",
        ["Contexts met", "Found", "A step", "For each context found", "State"],
        "MNIST under new label permutations, 80 steps of 10 each, with nothing revealed. If the "
        "time for each context does not rise, a step's time grows at most linearly.",
    )
    visits = _visits(harness, world, clsim.load_agent("what-how"), marks)
    for met, visit in zip(marks, visits, strict=True):
        each = visit.step_seconds / visit.contexts_found
        costs = map(show.micros, (visit.step_seconds, each))
        table.add(met, visit.contexts_found, *costs, show.megabytes(visit.bytes))
    return table


def _world(contexts: dict, steps: int) -> dict:
    schedule = {"kind": "sequence", "steps": steps}
    return {"source": "mnist", "contexts": contexts, "schedule": schedule}


def _visits(harness: Harness, world_recipe: dict, recipe, marks: tuple[int, ...]) -> list[Visit]:
    """Drive an agent through a world, and measure the visits with these numbers, from 1."""
    world = clsim.World(clsim.load_world(world_recipe), 0)
    agent, told = recipe.build(world.problem()), world.reveal == "context"
    beliefs, measured = set(), []

    def step(batch) -> None:
        context = {"context": batch.contexts} if told else {}
        agent.see(batch.x, **context)
        agent.predict(batch.x, **context)
        agent.learn(batch.x, batch.y, **context)
        beliefs.add(agent.context)

    for number, visit in enumerate(world.visits, 1):
        steps = [harness.time(step, world.emit(t))[0] for t in range(visit.start, visit.stop)]
        change = steps[0] + (harness.time(agent.boundary)[0] if told else 0)
        if number in marks:
            settled, size = steps[len(steps) // 2 :], measure(agent)
            found = len(beliefs - {None})
            measured.append(
                Visit(sum(settled) / len(settled), change, size.bytes, size.parameters, found)
            )
    return measured
