"""Each tool as a process of its own, and the environments that the others live in."""

import json
import subprocess
import sys
import venv
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import platformdirs

from benchmarks.harness import Command, Harness
from benchmarks.work import Timing, Work, timings
from clsim.world.data.named import named_file

# GEM needs quadprog, which Avalanche does not declare. Both tools get the same PyTorch.
AVALANCHE = ["avalanche-lib==0.6.0", "quadprog", f"torch=={version('torch').split('+')[0]}"]
MOA = ["capymoa==0.15.1"]


def _home(name: str) -> Path:
    return platformdirs.user_cache_path("clsim") / f"{name}-environment"


def _installed(name: str, requirements: list[str]) -> bool:
    record = _home(name) / "installed.txt"
    return record.exists() and record.read_text().split() == requirements


def environment(name: str, requirements: list[str]) -> Path:
    """The Python of another tool, which is set up the first time."""
    home = _home(name)
    python = home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not _installed(name, requirements):
        print(f"Installing {name} in {home}, once.", file=sys.stderr)
        venv.create(home, clear=True, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet", *requirements]
        subprocess.run(install, check=True, stdout=sys.stderr)
        (home / "installed.txt").write_text("\n".join(requirements))
    return python


def has_avalanche(harness: Harness) -> bool:
    return _installed("avalanche", AVALANCHE) or harness.avalanche_python is not None


def avalanche_python(harness: Harness) -> Path:
    return harness.avalanche_python or environment("avalanche", AVALANCHE)


def avalanche_command(harness: Harness, works: Sequence[Work]) -> Command:
    module, data = "benchmarks.with_avalanche", named_file("mnist").absolute()
    return [avalanche_python(harness), "-m", module, _request(harness, works), data]


def time_avalanche(harness: Harness, works: Sequence[Work]) -> list[Timing]:
    return timings(harness.process(avalanche_command(harness, works)).output)


def time_clsim(harness: Harness, works: Sequence[Work]) -> list[Timing]:
    command = [sys.executable, "-m", "benchmarks.with_clsim", _request(harness, works)]
    return timings(harness.process(command).output)


def _request(harness: Harness, works: Sequence[Work]) -> str:
    return json.dumps({"cpu_time": harness.cpu_time, "works": list(map(asdict, works))})
