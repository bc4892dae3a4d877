"""How much of a stream's time is arithmetic that any tool must do, and so caps the speed-up."""

from collections.abc import Iterator
from dataclasses import replace

from torch.profiler import ProfilerActivity, profile

from benchmarks import table as show
from benchmarks import with_clsim
from benchmarks.contenders import time_avalanche
from benchmarks.harness import Harness
from benchmarks.table import Table
from benchmarks.versus import GOALS, SETUPS
from benchmarks.work import TASKS, Work

PRODUCTS = {"aten::mm", "aten::addmm", "aten::mv", "aten::addmv", "mkldnn::_linear_pointwise"}


def suite(harness: Harness) -> Iterator[Table]:
    samples = harness.size(1200, 100)
    works = [Work(method, samples) for method in GOALS]
    theirs = {
        setup: time_avalanche(harness, [replace(work, stock=stock) for work in works])
        for setup, stock in SETUPS.items()
    }
    table = Table(
        "Where a stream's time goes",
        ["Agent", "clsim", "Matrix products", "Share", *(f"Ceiling: {setup}" for setup in SETUPS)],
        f"The Split MNIST stream cut to {TASKS * samples:,} samples, on one thread, with the "
        "products timed by PyTorch's profiler. A ceiling is the speed-up over Avalanche if all "
        "of clsim but its matrix products took no time.",
    )
    for position, work in enumerate(works):
        with_clsim.prepare(work.shortened(10), 1)()
        run = with_clsim.prepare(work, 1)
        whole, _ = harness.time(run)
        with profile(activities=[ProfilerActivity.CPU]) as recording:
            run()
        events = recording.key_averages()
        products = sum(e.self_cpu_time_total for e in events if e.key in PRODUCTS) / 1e6
        table.add(
            f"`{work.method}`",
            *map(show.seconds, (whole, products)),
            f"{products / whole:.0%}",
            *(show.times(timings[position].seconds / products) for timings in theirs.values()),
        )
    yield table
