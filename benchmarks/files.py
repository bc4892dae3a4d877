"""Loading users' big files."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks import table as show
from benchmarks.harness import Harness
from benchmarks.table import Table

LOAD = """
import sys
from clsim.world.data import DataOptions, load_dataset
load_dataset(DataOptions(path=sys.argv[1]))
"""


def write_table(path, rng):
    x, y = rng.normal(size=(1_000_000, 10)), rng.integers(5, size=(1_000_000, 1))
    header = ",".join([*"abcdefghij", "label"])
    np.savetxt(path, np.hstack([x, y]), "%.4f," * 10 + "class%d", header=header, comments="")


def write_images(root, rng):
    for i in range(50_000):
        (root / str(i % 10)).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8))
        image.save(root / str(i % 10) / f"{i}.png", compress_level=1)


def write_arrays(path, rng):
    x, y = rng.integers(256, size=(70_000, 28, 28), dtype=np.uint8), rng.integers(10, size=70_000)
    np.savez(path, x_train=x[:60_000], y_train=y[:60_000], x_test=x[60_000:], y_test=y[60_000:])


FILES = {
    "An .npz of MNIST's size": ("arrays.npz", write_arrays),
    "A CSV of 1,000,000 rows and 11 columns": ("table.csv", write_table),
    "A folder of 50,000 PNGs, 32×32": ("images", write_images),
}


def suite(harness: Harness) -> Iterator[Table]:
    table = Table(
        "Users' files",
        ["File", "At first", "Peak memory", "In a later process", "Peak memory"],
        "A whole process that imports clsim and loads the file.",
    )
    with TemporaryDirectory() as scratch, patch.dict(os.environ, CLSIM_DATA=scratch):
        for title, (name, write) in [*FILES.items()][: harness.size(None, 1)]:
            write(path := Path(scratch, name), np.random.default_rng(0))
            cells = []
            for _ in range(2):
                end = harness.process([sys.executable, "-c", LOAD, path])
                cells += [show.seconds(end.seconds), show.megabytes(end.peak_bytes)]
            table.add(title, *cells)
    yield table
