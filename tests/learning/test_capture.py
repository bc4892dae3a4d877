import numpy as np
import pytest
import torch
from toys import blobs, build, visit, weights_of

from clsim.learning import graphs
from clsim.learning.methods.l2 import L2

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))
SHAPE = (3, 8, 8)
CNN = {"kind": "cnn", "batch_norm": True}


@pytest.mark.parametrize(
    "recipe",
    [
        *(
            {"extends": name}
            for name in ("replay", "er-ace", "ewc", "rwalk", "scp", "lwf", "icarl", "dgr")
        ),
        *({"extends": name} for name in ("gem", "bgd", "progressive", "packnet", "xdg")),
        {
            "methods": ["si", "derpp"],
            "heads": "context",
            "optimizer": {"kind": "adam", "milestones": [6]},
        },
        {
            "methods": [{"kind": "net2net", "when": "context", "deepen_every": 2}, "mas"],
            "network": CNN,
        },
        {
            "methods": ["lwf", "feature-distillation", "ewc"],
            "network": CNN,
            "criterion": "bce",
            "bfloat16": True,
        },
    ],
    ids=str,
)
@pytest.mark.parametrize("device", ["cpu", GPU])
def test_captured_and_eager_runs_agree_to_the_bit(recipe, device):
    ends = []
    for capture in (False, True):
        agent = build(recipe | {"capture": capture}, SHAPE, 6, device=device)
        predictions = []
        for context in (0, 1, 0, 2):
            visit(agent, context, 12, shape=SHAPE, ends=False)
            predictions += [agent.predict(blobs([0, 2], 7, i, SHAPE)[0]) for i in range(8)]
            captured = graphs._captures.get(agent.learner.model, graphs._Captures(0)).by_shape
            assert any(each.replay for each in captured.values()) == capture
            agent.boundary()
        updates_captured = agent.learner in graphs._captures
        assert updates_captured == (capture and recipe.get("extends") not in ("gem", "bgd"))
        ends.append((weights_of(agent), np.stack(predictions)))
    torch.testing.assert_close(*ends, rtol=0, atol=0)


def test_a_method_of_ones_own_is_never_frozen_by_a_capture():
    class Counting(L2):
        calls = 0

        def pull(self, gradient):
            self.calls += 1
            return gradient

    agent = build({"methods": [Counting]})
    visit(agent, 0, 20)
    assert agent.learner.methods[0].calls == 20


def test_a_tape_is_dropped_if_python_reads_a_value():
    def branching(x):
        return x + 1 if x.sum() > 0 else x - 1

    results = [
        graphs.replayed(branching, 0, branching, torch.tensor([x])).item() for x in [1] * 9 + [-1]
    ]
    assert results == [2] * 9 + [-2]
