"""Where things lie in a results folder, and how they are read.

study.json                    the index: each (world, agent) cell, its folder and identity
results.csv                   one row a run
runs/WORLD/AGENT/seed-0/      run.json and arrays.npz; also error.txt, if the run failed
tuning/                       the same again, for the runs that chose the settings
checkpoints/                  unfinished runs; only resuming reads them
"""

import json
from pathlib import Path
from typing import Any

from clsim.errors import InputError

FORMAT = 1
INDEX, TABLE, TRANSFER = "study.json", "results.csv", "transfer.json"
RUN, ERROR = "run.json", "error.txt"


def read_index(folder: Path) -> dict[str, Any]:
    path = folder / INDEX
    if not path.is_file():
        raise InputError(f"{folder} is not a results folder: it has no {INDEX}.")
    index = _read(path, "format", "name", "description", "cells")
    if index["format"] != FORMAT:
        raise InputError(f"{path} has format {index['format']}: upgrade clsim to open it.")
    return index


def run_folders(cell_folder: Path) -> dict[int, Path]:
    """The runs that have ended, by seed."""
    seeds = {path.name.removeprefix("seed-"): path for path in cell_folder.glob("seed-*")}
    return dict(sorted((int(seed), path) for seed, path in seeds.items() if seed.isdecimal()))


def failed(run_folder: Path) -> bool:
    return (run_folder / ERROR).exists()


def read_row(run_folder: Path) -> dict[str, Any]:
    return _read(run_folder / RUN, "summary")["summary"]


def _read(path: Path, *keys: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        return {key: content[key] for key in keys}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). Restore or delete its folder."
        ) from None
