"""Commands that should answer at once."""

import sys
from collections.abc import Iterator

from benchmarks import table as show
from benchmarks.harness import CLSIM, Harness
from benchmarks.table import Table

# Each command, and its exit status.
COMMANDS = {
    "--help": 0,
    "list": 0,
    "run split-digits replay --set world.batch_size=many": 2,
    "run split-digits replya": 2,
}


def suite(harness: Harness) -> Iterator[Table]:
    repeats = harness.size(3, 1)
    table = Table("Start-up", ["Command", "Time", "Goal"], f"The best of {repeats} turns.")
    for words, status in COMMANDS.items():
        best = min(harness.process([*CLSIM, *words.split()], status) for _ in range(repeats))
        traced = [sys.executable, "-X", "importtime", *CLSIM[1:], *words.split()]
        lines = harness.process(traced, status).output.splitlines()
        modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
        verdict = show.goal("no torch import", "torch" not in modules)
        table.add(f"`clsim {words}`", show.seconds(best.seconds), verdict)
    torch = harness.process([sys.executable, "-c", "import torch"])
    table.add("`import torch`, for scale", show.seconds(torch.seconds), "")
    yield table
