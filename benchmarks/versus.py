"""clsim and Avalanche on the same work."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import clsim
from benchmarks import table as show
from benchmarks import with_clsim
from benchmarks.contenders import avalanche_command, time_avalanche, time_clsim
from benchmarks.harness import CLSIM, CORES, Harness
from benchmarks.table import Table
from benchmarks.work import TASKS, Timing, Work, timings

GOALS = {"finetune": 4, "replay": 4, "derpp": 4, "si": 4, "ewc": 4, "gem": 4, "dgr": 3}
QUICK_SAMPLES = 600
WHOLE_TASK = 13_100  # a window that holds the largest pair of digits
STUDY_AGENTS = ("finetune", "replay")
SETUPS = {"tensors": False, "stock": True}  # Avalanche's data, by the value of `Work.stock`
LEFT_OUT = ("stock", "dgr")  # its normalised pixels break the generator, so it learns nothing
COLUMNS = ["Avalanche on", "Its time", "clsim", "Speed-up", "Goal", "Its accuracy", "clsim's"]


def streams(harness: Harness) -> Iterator[Table]:
    samples = harness.size(None, QUICK_SAMPLES)
    works = {method: Work(method, samples, threads=harness.threads) for method in GOALS}
    table = Table(
        "The Split MNIST stream",
        ["Agent", *COLUMNS, "Threads"],
        "MLP 2×100, SGD, batch 10, one pass, boundaries told, five evaluations; without imports "
        "and reading the data. `tensors` gives Avalanche each task ready in memory; `stock` is its "
        "own `SplitMNIST`. clsim also predicts each batch before it learns it, and its `derpp` "
        "replays two batches where Avalanche's replays one. Avalanche's Fisher reads a whole task "
        "in batches. clsim's is per sample, and reads 1,000 samples by default.",
    )
    yield _side_by_side(harness, table, works, GOALS)


def wide(harness: Harness) -> Iterator[Table]:
    shape = {"width": 400, "optimizer": "adam", "batch": 128, "threads": harness.threads}
    works = {method: Work(method, harness.size(None, 1280), **shape) for method in ("si", "ewc")}
    table = Table(
        "MLP 2×400, Adam, batch 128",
        ["Agent", *COLUMNS, "Threads"],
        "The rest is as in the Split MNIST stream.",
    )
    yield _side_by_side(harness, table, works, dict.fromkeys(works, 2.5))


def _side_by_side(harness: Harness, table: Table, works: dict[str, Work], goals: dict) -> Table:
    cases = [case for case in product(SETUPS, works) if case != LEFT_OUT]
    theirs = [replace(works[method], stock=SETUPS[setup]) for setup, method in cases]
    others = dict(zip(cases, time_avalanche(harness, theirs), strict=True))
    ours = {f"`{method}`": work for method, work in works.items()}
    ours["`ewc`, Fisher from the whole task"] = replace(works["ewc"], window=WHOLE_TASK)
    owns = time_clsim(harness, [*ours.values()])
    for setup, ((name, work), own) in product(SETUPS, zip(ours.items(), owns, strict=True)):
        if other := others.get((setup, work.method)):
            cells = _compared(other, own, goals[work.method])
            table.add(name, setup, *cells, f"{other.threads} and {own.threads}")
    return table


def _compared(other: Timing, own: Timing, least: float) -> list[str]:
    return [
        *map(show.seconds, (other.seconds, own.seconds)),
        *show.speed_up(other.seconds, own.seconds, least),
        f"{other.accuracy:.1%}",
        f"{own.accuracy:.1%}",
    ]


def process(harness: Harness) -> Iterator[Table]:
    work = Work("replay", harness.size(None, QUICK_SAMPLES), warm_up=False)
    with TemporaryDirectory() as folder:
        command = [*CLSIM, "run", "split-mnist", "replay", "--no-report", "--out", folder]
        shorter = ["--set", f"world.contexts.samples={work.samples}"] if work.samples else []
        ours = harness.process([*command, *shorter])
        own = Timing(ours.seconds, _final_accuracy(folder), 1)
    note = "`clsim run split-mnist replay --no-report`, against the same run as a script."
    time = Table("The whole process", [*COLUMNS, "Threads"], note)
    memory = Table(
        "Its peak resident memory", ["Avalanche on", "Its peak", "clsim", "Share", "Goal"]
    )
    for setup, stock in SETUPS.items():
        turns = [replace(work, stock=stock, threads=(count,)) for count in harness.threads]
        theirs = min(harness.process(avalanche_command(harness, [turn])) for turn in turns)
        other = timings(theirs.output)[0]._replace(seconds=theirs.seconds)
        time.add(setup, *_compared(other, own, 3), f"{other.threads} and {own.threads}")
        share = ours.peak_bytes / theirs.peak_bytes
        sizes = map(show.megabytes, (theirs.peak_bytes, ours.peak_bytes))
        memory.add(setup, *sizes, f"{share:.0%}", show.goal("less", share < 1))
    yield from (time, memory)


def study(harness: Harness) -> Iterator[Table]:
    seeds, samples = harness.size((10, None), (2, QUICK_SAMPLES))
    works = [
        Work(method, samples, seed=seed, warm_up=False)
        for method, seed in product(STUDY_AGENTS, range(seeds))
    ]
    recipe = {
        "worlds": [with_clsim.world(works[0]) | {"name": "split-mnist"}],
        "agents": [with_clsim.agent(Work(name)) | {"name": name} for name in STUDY_AGENTS],
        "seeds": seeds,
        "evaluation": with_clsim.evaluation(works[0]),
    }
    with TemporaryDirectory() as folder:
        file, out = Path(folder, "study.yaml"), Path(folder, "results")
        file.write_text(json.dumps(recipe))
        command = [*CLSIM, "study", file, "--jobs", str(CORES), "--no-report", "--out", out]
        own = Timing(harness.process(command).seconds, _final_accuracy(out), 1)
    table = Table(
        f"A study of {len(works)} runs on {CORES} cores",
        COLUMNS,
        f"Split MNIST: {' and '.join(STUDY_AGENTS)} with {seeds} seeds, as whole processes. Each "
        f"of Avalanche's {CORES} processes imports and loads once, and does an equal share. "
        "Accuracy is the mean over all runs.",
    )
    for setup, stock in SETUPS.items():
        other = _avalanche_study(harness, [replace(work, stock=stock) for work in works])
        table.add(setup, *_compared(other, own, 4))
    yield table


def _avalanche_study(harness: Harness, works: list[Work]) -> Timing:
    commands = [avalanche_command(harness, works[core::CORES]) for core in range(CORES)]
    with ThreadPoolExecutor(CORES) as pool:
        seconds, ends = harness.time(lambda: list(pool.map(harness.process, commands)))
    return Timing(seconds, mean(run.accuracy for end in ends for run in timings(end.output)), 1)


def _final_accuracy(folder: str | Path) -> float:
    return mean(row["final_accuracy"] for row in clsim.load(folder).rows)


def what_how(harness: Harness) -> Iterator[Table]:
    steps = harness.size(4000, 400)
    work = Work("replay", steps * 10 // TASKS, threads=harness.threads)
    others = time_avalanche(harness, [replace(work, stock=stock) for stock in SETUPS.values()])
    options = {"world": "shuffled-labels-mnist", "agent": "what-how"}
    clsim.run(**options, settings={"world.max_steps": 20}, evaluation={"probes": False})
    seconds, run = harness.time(clsim.run, **options, settings={"world.max_steps": steps})
    table = Table(
        "`what-how` against plain replay",
        ["Avalanche on", "Its replay", "`what-how`", "As long", "Goal"],
        f"{steps * 10:,} samples each. Avalanche runs Split MNIST with five evaluations. clsim "
        "runs `shuffled-labels-mnist` on one thread, and its default probes take "
        f"{1 - run.summary['stream_seconds'] / run.summary['seconds']:.0%} of its time. Its online "
        f"accuracy is {run.summary['online_accuracy']:.1%}, and it finds "
        f"{run.summary['contexts_found']} contexts.",
    )
    for setup, other in zip(SETUPS, others, strict=True):
        ratio = seconds / other.seconds
        verdict = show.goal("at most 2×", ratio <= 2)
        table.add(setup, *map(show.seconds, (other.seconds, seconds)), show.times(ratio), verdict)
    yield table
