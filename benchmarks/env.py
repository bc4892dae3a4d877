"""The Gymnasium environment alone: samples a second, and memory over a long life."""

import tracemalloc
from collections.abc import Iterator

import gymnasium
import numpy as np

import clsim  # noqa: F401 (registers the environments)
from benchmarks import table as show
from benchmarks.harness import Harness
from benchmarks.table import Table

INVENTED = {"source": {"kind": "creatures", "invented": 100}, "contexts": {"split": 5}}
# What is timed: (world, settings, the least samples a second that we aim for). All at batch 10.
CASES = {
    "MNIST": ("split-mnist", {}, 200_000),
    "MNIST, rotated": ("rotated-mnist", {"batch_size": 10}, 20_000),
    "MNIST, drifting rotation": ("split-mnist", {"contexts.drift.rotate": 90}, 20_000),
    "creatures": ("home-zoo", {"schedule.steps": 5000}, 20_000),
    "creatures, 100 invented": (INVENTED, {"schedule.steps": 1000}, 20_000),
}
FLAT = 1.1  # the most that the peak may grow


def suite(harness: Harness) -> Iterator[Table]:
    speed = Table("The environment alone, at batch 10", ["Stream", "Samples a second", "Goal"])
    for name, (world, settings, least) in CASES.items():
        rate = samples_per_second(harness, world, settings, harness.size(5000, 500))
        speed.add(name, f"{rate:,.0f}", show.goal(f"{least:,}", rate >= least))
    yield speed

    marks = harness.size((100_000, 1_000_000), (3000, 30_000))
    memory = Table(
        "The environment's memory",
        ["World", *(f"By {samples:,} samples" for samples in marks), "Goal"],
        "The most that Python and NumPy have held, without memory-mapped data.",
    )
    for world in ("permuted-mnist", "home-zoo-long"):
        early, late = memory_held(world, marks).values()
        flat = show.goal("flat", late <= FLAT * early)
        memory.add(f"`{world}`", show.megabytes(early), show.megabytes(late), flat)
    yield memory


def samples_per_second(harness: Harness, world: str | dict, settings: dict, steps: int) -> float:
    """Through `gymnasium.make` and its wrappers, with the data loaded beforehand."""
    env = gymnasium.make("clsim/World-v0", world=world, settings=settings)
    observation, _ = env.reset(seed=0)
    action = np.zeros(len(observation), np.int64)
    start = harness.clock()
    for _ in range(steps):
        env.step(action)
    return steps * len(observation) / (harness.clock() - start)


def memory_held(world: str, marks: tuple[int, ...]) -> dict[int, int]:
    """The peak bytes that Python and NumPy have held by each number of samples, from `make` on."""
    tracemalloc.start()
    env = gymnasium.make("clsim/World-v0", world=world, settings={"batch_size": 10})
    observation, _ = env.reset(seed=0)
    action, peaks = np.zeros(len(observation), np.int64), {}
    for samples in range(len(action), max(marks) + 1, len(action)):
        env.step(action)
        if samples in marks:
            peaks[samples] = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peaks
