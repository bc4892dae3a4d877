import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import clsim


class Lab:
    """A user's folder with a data file, a world and plug-ins in it."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(Path(__file__).with_name("plugins.py"), folder)
        self.make_data(0)
        schedule = {"kind": "sequence", "steps": 20}
        self.write("blobs", source="blobs.npz", contexts={"split": 3}, schedule=schedule)

    def make_data(self, seed):
        y = np.arange(900) % 6
        x = np.eye(6)[y] + np.random.default_rng(seed).normal(0, 0.4, (900, 6))
        np.savez(self.folder / "blobs.npz", x=x.astype(np.float32), y=y)

    def write(self, name, **recipe):
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
        return f"{name}.yaml"

    def agent(self, kind="Perceptron", **keys):
        return {"name": kind.lower(), "kind": f"plugins.py:{kind}"} | keys

    def study(self, **keys):
        return {"worlds": ["blobs.yaml"], "agents": [self.agent()]} | keys

    def run(self, out="out", options=None, **keys):
        return clsim.run_study(self.study(**keys), out, **{"jobs": 1} | (options or {}))

    def start(self, *arguments, **keywords):
        return subprocess.Popen(
            [sys.executable, "-m", "clsim", *arguments],
            **{"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | keywords,
        )

    @staticmethod
    def outcome(results):
        """Everything in a results folder but the timings, to compare exactly."""
        return {
            key: (
                {name: value for name, value in run.summary.items() if "seconds" not in name},
                {name: array.tobytes() for name, array in run.arrays.items()},
            )
            for key, run in results.runs.items()
        }

    @staticmethod
    def stamps(folder):
        """When each run was written."""
        return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("run.json")}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("CLSIM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("DIED", str(tmp_path / "died"))
    return Lab(tmp_path)


@pytest.fixture
def command(lab, monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit code and all that it printed."""
    from clsim.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["clsim", *map(os.fspath, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capsys.readouterr())

    monkeypatch.setattr("faulthandler.enable", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)
    return run
