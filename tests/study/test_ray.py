"""Against a real Ray on this machine."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

import clsim

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="needs the `ray` extra")

# Every Python process that the study starts loads this. It stops, and notes, any use of another
# host, and any look at the user's files by a Ray worker.
GUARD = """
import os, sys
def guard(event, arguments):
    fault = None
    if event == "socket.getaddrinfo":
        fault = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        fault = arguments[1][0]
    elif event == "open" and "default_worker" in " ".join(sys.orig_argv):
        fault = arguments[0] if "private" in str(arguments[0]).split(os.sep)[-3:] else None
    if fault not in (None, "localhost", "127.0.0.1", "::1"):
        with open(os.environ["FAULTS"], "a") as log:
            print(event, fault, file=log)
        raise OSError("not allowed in this test")
sys.addaudithook(guard)
"""
AGENT = """
from parent import DiesOnce
class Far(DiesOnce):
    def learn(self, x, y):
        import late
        super().learn(x * late.SCALE, y)
"""
NOTED = """
import os
from plugins import Perceptron
class Noted(Perceptron):
    def learn(self, x, y):
        open(f"{os.environ['DIED']}-{os.getpid()}", "w").close()
"""


def test_ray_needs_no_shared_disk_survives_a_killed_worker_and_gives_identical_results(lab):
    for folder in ("guard", "private"):
        Path(folder).mkdir()
    Path("guard/sitecustomize.py").write_text(GUARD)
    Path("plugins.py").rename("private/parent.py")
    Path("blobs.npz").rename("private/blobs.npz")
    Path("private/late.py").write_text("SCALE = 0.5")
    Path("private/far.py").write_text(AGENT)
    agent = {"name": "far", "kind": "private/far.py:Far", "pause": 0.01}
    lab.write(
        "study", **lab.study(agents=[agent], seeds=3, set={"world.source": "private/blobs.npz"})
    )

    environment = {"PYTHONPATH": str(lab.folder / "guard"), "FAULTS": str(lab.folder / "faults")}
    options = ("--out", "out", "--no-report", "--checkpoint-seconds", "0", "--ray", "local")
    process = lab.start("study", "study.yaml", *options, env=os.environ | environment)
    log = process.communicate(timeout=240)[1]
    assert not Path("faults").exists(), Path("faults").read_text()
    assert process.returncode == 0, log
    assert "Ray worker was lost" in log and "resuming from step" in log
    calm = clsim.run_study("study.yaml", "calm", jobs=1)
    assert lab.outcome(clsim.load("out")) == lab.outcome(calm)


def test_a_worker_that_used_a_gpu_is_not_reused(lab):
    Path("guard").mkdir()
    Path("guard/sitecustomize.py").write_text(GUARD)
    Path("noted.py").write_text(NOTED)
    environment = {"PYTHONPATH": str(lab.folder / "guard"), "FAULTS": str(lab.folder / "faults")}
    environment["RAY_OVERRIDE_RESOURCES"] = '{"CPU": 1, "GPU": 1}'  # Ray only counts them
    options = ("--seeds", "2", "--no-report", "--ray", "local", "--gpus", "1")
    process = lab.start(
        "run", "blobs.yaml", "noted.py:Noted", *options, env=os.environ | environment
    )
    log = process.communicate(timeout=240)[1]
    assert process.returncode == 0 and not Path("faults").exists(), log
    assert len(list(Path().glob("died-*"))) == 2
