"""Every release's checkpoints go on in this one. Run this file to store the present release's."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

import clsim
from clsim.evaluation import Evaluation, evaluate
from clsim.study import pickling

FIXTURES = Path(__file__).parents[1] / "fixtures"
WORLD = {"extends": "split-digits", "schedule": {"steps": 8}, "reveal": "boundaries"}
STOP = 20
SMALL = {"network": {"hidden": [8]}, "window": 20}
FEATURES = {"kind": "patches", "size": 18}
COLUMN = {"body": {"hidden": [8]}}
AGENTS = {
    "penalties": SMALL | {"optimizer": "adam", "methods": ["ewc", "si", "rwalk", "lwf", "net2net"]},
    "stores": SMALL
    | {
        "methods": [
            {"kind": "derpp", "capacity": 20},
            {"kind": "gem", "per_task": 5},
            {"kind": "dgr", "hidden": [8], "latents": 2},
        ],
        "context": {"kind": "filter", "features": FEATURES},
    },
    "progressive": {"network": {"kind": "progressive"} | COLUMN},
    "packnet": SMALL | {"network": {"kind": "packnet"} | COLUMN},
    "flagship": {"kind": "gaussian", "features": FEATURES},
    "meta": {"kind": "meta", "network": {"hidden": [8]}},
    "few-shot": {"kind": "few-shot", "network": {"hidden": [8]}, "steps": 2, "capacity": 20},
}
STORED = [
    (file, name.removesuffix(".ckpt"))
    for file in sorted(FIXTURES.glob("checkpoints-*.zip"))
    for name in ZipFile(file).namelist()
]


class Checkpoint:
    def __init__(self, state=None):
        self.state = state

    def restore(self):
        return self.state and pickling.thaw(self.state)

    def offer(self, state):
        if state.step == STOP:
            self.state = pickling.freeze_state(state)


def run(name, checkpoint=None, progress=None):
    world, agent = clsim.load_world(WORLD), clsim.load_agent(AGENTS[name])
    options = Evaluation(samples=50, flops=False)
    return evaluate(world, agent, 0, options, progress=progress, checkpoint=checkpoint)


@pytest.mark.parametrize(("file", "name"), STORED, ids=lambda value: Path(value).stem)
def test_a_stored_checkpoint_ends_as_a_fresh_run_does(file, name):
    steps = []
    with ZipFile(file) as archive:
        checkpoint = Checkpoint(archive.read(f"{name}.ckpt"))
    resumed, fresh = run(name, checkpoint, lambda done, _: steps.append(done)), run(name)
    assert steps[0] > STOP and resumed.arrays.keys() == fresh.arrays.keys()
    # Another processor rounds differently, which may turn a few answers.
    assert np.mean(resumed.arrays["predictions"] == fresh.arrays["predictions"]) > 0.9


def test_this_release_has_stored_its_own():
    assert {name for file, name in STORED if clsim.__version__ in file.name} == AGENTS.keys()


if __name__ == "__main__":
    with ZipFile(FIXTURES / f"checkpoints-{clsim.__version__}.zip", "w", ZIP_DEFLATED) as archive:
        for name in AGENTS:
            run(name, checkpoint := Checkpoint())
            archive.writestr(f"{name}.ckpt", checkpoint.state)
