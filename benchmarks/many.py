"""Hundreds of short runs: scheduling them, and reporting on them."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import clsim
from benchmarks import table as show
from benchmarks.harness import CLSIM, CORES, Harness
from benchmarks.table import Table

AGENTS = ("finetune", "replay", "ewc", "si", "lwf")


def report(harness: Harness) -> Iterator[Table]:
    table = Table(
        "A report on many runs",
        ["Runs", "Running them", "`clsim report`", "Peak memory", "report.html"],
        f"{len(AGENTS)} agents on two worlds of 25 steps. Later rows resume earlier ones.",
    )
    world = {"extends": "split-digits", "schedule": {"kind": "sequence", "steps": 5}}
    study = {
        "worlds": [world | {"name": name, "scenario": name} for name in ("class", "task")],
        "agents": AGENTS,
        "evaluation": {"flops": False},
    }
    with TemporaryDirectory() as folder:
        for seeds in harness.size((10, 100), (2,)):
            options = {"out": folder, "quiet": True, "jobs": CORES}
            running, results = harness.time(clsim.run_study, study | {"seeds": seeds}, **options)
            if not results.ok:
                raise RuntimeError(next(iter(results.failures.values())))
            end = harness.process([*CLSIM, "report", folder])
            table.add(
                f"{len(results.rows):,}",
                *map(show.seconds, (running, end.seconds)),
                *map(show.megabytes, (end.peak_bytes, Path(folder, "report.html").stat().st_size)),
            )
    yield table


def scheduler(harness: Harness) -> Iterator[Table]:
    seeds, wall, cpu = harness.size(40, 2), Harness(), Harness(cpu_time=True)
    with TemporaryDirectory() as folder:
        command = [*CLSIM, "run", "split-digits", *AGENTS, "--no-report", "--out", folder]
        command += ["--seeds", str(seeds), "--jobs", str(CORES)]
        worked, first = cpu.time(wall.process, command)
        again = wall.process(command)
    busy = worked / CORES / first.seconds
    table = Table(
        f"Keeping {CORES} cores busy",
        ["Runs", "Time", "Busy", "Goal", "The same command again", "Goal"],
        "Short runs on `split-digits`, as one `clsim run`, always by the wall clock.",
    )
    table.add(
        seeds * len(AGENTS),
        *(show.seconds(first.seconds), f"{busy:.0%}", show.goal("90%", busy >= 0.9)),
        *(show.seconds(again.seconds), show.goal("3 s", again.seconds <= 3)),
    )
    yield table
