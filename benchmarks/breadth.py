"""A short stretch of every catalogue agent and world, of every probe, and of each way in."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import gymnasium

import clsim
from benchmarks import table as show
from benchmarks.harness import CLSIM, Harness
from benchmarks.table import Table
from clsim.recipes.catalogue import catalogue
from clsim.system.files import data_folder
from clsim.world.data import NAMED

STREAM_ONLY = {"probes": False, "flops": False, "dreams": 0}
PROBES = {
    "default": {"probes": True},
    "`flops`": {"flops": True},
    "`every: 20`": {"probes": True, "every": 20},
    "`after_switch: [1, 5, 20]`": {"probes": True, "after_switch": [1, 5, 20]},
    "`cka`": {"probes": True, "cka": True},
    "`few_shot: 5`": {"probes": True, "few_shot": 5},
}


def suite(harness: Harness) -> Iterator[Table]:
    for agent in ("gem", "ewc"):  # these pay for the imports
        clsim.run("split-digits", agent, settings={"world.reveal": "boundaries"})
    for table in (agents, worlds, probes, ways_in):
        yield table(harness)


def _run(harness: Harness, world, agent, **options) -> tuple[float, float]:
    """Seconds for each step of the stream, and seconds for all the rest."""
    start = Harness().clock()
    seconds, run = harness.time(clsim.run, world, agent, **options)
    stream = seconds * run.summary["stream_seconds"] / (Harness().clock() - start)
    return stream / run.summary["steps"], seconds - stream


def agents(harness: Harness) -> Table:
    told, hidden = harness.size((20, 5), (4, 1))
    small = {"extends": "split-mnist", "reveal": "boundaries"}
    large = {"source": "creatures", "contexts": {"split": 4}, "batch_size": 96}
    stretches = [
        world | {"schedule": {"kind": "sequence", "steps": steps}}
        for world, steps in ((small, told), (large, hidden))
    ]
    table = Table(
        "Every catalogue agent",
        ["Agent", "Small: a step", "Probes and set-up", "Large: a step", "Probes and set-up"],
        f"Small is {5 * told} steps of 10 from Split MNIST with boundaries told. Large is "
        f"{4 * hidden} steps of 96 colour `creatures` with nothing revealed. Steps include "
        "consolidation. A dash is a world that the agent refuses.",
    )
    for agent in catalogue("agent"):
        cells = []
        for world in stretches:
            try:
                step, rest = _run(
                    harness, world, agent, evaluation={"samples": harness.size(1000, 50)}
                )
                cells += [show.micros(step), show.seconds(rest)]
            except clsim.InputError:
                cells += ["–", "–"]
        table.add(f"`{agent}`", *cells)
    return table


def worlds(harness: Harness) -> Table:
    steps = harness.size(300, 50)
    table = Table(
        "Every catalogue world",
        ["World", "Opening it", "Batch", "A step with `finetune`", "Probes and set-up"],
        f"The first {steps} steps, with the default probes.",
    )
    for name in catalogue("world"):
        recipe = clsim.load_world(name, {"max_steps": steps})
        if any(map(_needs_download, recipe.sources)):
            table.add(f"`{name}`", "not in the data folder", "", "", "")
            continue
        opening, world = harness.time(clsim.World, recipe, 0)
        step, rest = _run(harness, recipe, "finetune")
        batch = world.problem().batch_size
        table.add(f"`{name}`", show.seconds(opening), batch, show.micros(step), show.seconds(rest))
    return table


def _needs_download(source: object) -> bool:
    name = getattr(source, "name", None)
    return name in NAMED and name != "digits" and not (data_folder() / f"{name}.npz").exists()


def probes(harness: Harness) -> Table:
    steps = harness.size(200, 50)
    schedule = {"kind": "sequence", "steps": steps // 5}
    cases = {
        "Cold, `replay`": ("split-mnist", "replay"),
        "Cued, `replay`": ("shuffled-labels-mnist", "replay"),
        "Cued, `what-how-replay`": ("shuffled-labels-mnist", "what-how-replay"),
    }
    table = Table(
        "Probes",
        ["Evaluation", *cases],
        f"Time outside the stream, in {steps} steps over five contexts of MNIST.",
    )
    for name, evaluation in ({"none": {}} | PROBES).items():
        cells = []
        for world, agent in cases.values():
            recipe = clsim.load_world(world).resolved() | {"schedule": schedule}
            try:
                rest = _run(harness, recipe, agent, evaluation=STREAM_ONLY | evaluation)[1]
                cells.append(show.seconds(rest))
            except clsim.InputError:
                cells.append("–")
        table.add(name, *cells)
    return table


def ways_in(harness: Harness) -> Table:
    lengths = harness.size((150, 6000), (150, 600))
    table = Table(
        "The command line, Python and Gymnasium",
        ["Way in", *(f"{steps:,} steps" for steps in lengths)],
        "`replay` on Split MNIST. Only the command pays for imports; the loop takes no probes.",
    )
    ways = {"`clsim run --no-report`": _command, "`clsim.run`": _call, "A Gymnasium loop": _loop}
    for name, way in ways.items():
        table.add(name, *(show.seconds(harness.time(way, steps // 5)[0]) for steps in lengths))
    return table


def _command(steps_per_task: int) -> None:
    with TemporaryDirectory() as folder:
        options = ["--set", f"world.schedule.steps={steps_per_task}", "--out", folder]
        Harness().process([*CLSIM, "run", "split-mnist", "replay", "--no-report", *options])


def _call(steps_per_task: int) -> None:
    clsim.run("split-mnist", "replay", settings={"world.schedule.steps": steps_per_task})


def _loop(steps_per_task: int) -> None:
    settings = {"schedule.steps": steps_per_task}
    env = gymnasium.make("clsim/World-v0", world="split-mnist", settings=settings)
    agent = clsim.load_agent("replay").build(env.unwrapped.world.problem())
    (x, info), ended = env.reset(seed=0), False
    while not ended:
        agent.see(x)
        x, _, ended, _, info = env.step(agent.predict(x).argmax(1))
        agent.learn(info["inputs"][info["labelled"]], info["labels"][info["labelled"]])
