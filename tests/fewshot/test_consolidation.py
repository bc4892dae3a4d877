from copy import deepcopy

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from clsim.assembly import load_agent
from clsim.errors import AgentError, InputError
from clsim.evaluation import Evaluation, evaluate
from clsim.evaluation.checks import check_agent
from clsim.learning.fewshot.gate import ActivityGate, gate
from clsim.system.footprint import measure
from clsim.world import load_world

PLAIN = {"network.batch_norm": False}


def teach(agent, x, y):
    agent.see(x)
    agent.learn(x, y)
    agent.boundary()


def vector(module):
    return torch.cat([value.flatten() for value in module.state_dict().values()])


def fast(agent):
    return agent.learner.model.network


def penalty(agent):
    return next(method for method in agent.learner.methods if isinstance(method, ActivityGate))


def test_gate_values():
    activity = torch.tensor([1.0, 2, 3])
    assert gate(activity, 1).tolist() == pytest.approx([0.227103, 0.5, 0.772897], abs=1e-6)
    assert gate(activity, 2).tolist() == pytest.approx([0.079477, 0.5, 0.920523], abs=1e-5)
    assert gate(torch.zeros(3), 1).tolist() == [0.5] * 3


def test_activity_sums_each_tasks_mean_absolute_gradient_at_the_slow_weights(build, blobs):
    agent, expected = build({"slow_rate": 0.5}), 0
    for classes in ([0, 1, 2], [3, 4, 5]):
        slow, (x, y) = deepcopy(agent.learner.slow).eval(), blobs(classes)
        logits = slow(torch.from_numpy(x), 0)[0][:, : max(classes) + 1]
        for loss in F.cross_entropy(logits, torch.from_numpy(y), reduction="none"):
            gradients = torch.autograd.grad(loss, list(slow.parameters()), retain_graph=True)
            expected += torch.cat([g.flatten() for g in gradients]).abs() / len(y)
        teach(agent, x, y)
    torch.testing.assert_close(penalty(agent).activity, expected)


def test_penalty_is_gated_by_layer_and_spares_the_head(build, blobs):
    agent = build(PLAIN | {"strength": 3})
    start = vector(agent.learner.slow)
    teach(agent, *blobs([0, 1, 2]))
    first, second, head = penalty(agent).activity.split([11 * 12, 13 * 8, 9 * 9])
    gates = torch.cat([gate(first, 1), gate(second, 1), 0 * head])
    pull = penalty(agent).pull(torch.zeros_like(start))
    torch.testing.assert_close(pull, 2 * 3 * gates * (vector(fast(agent)) - start))


def test_a_stronger_penalty_keeps_the_embedding_nearer(build, blobs):
    def distance(strength):
        agent = build(PLAIN | {"strength": strength, "steps": 20})
        start = vector(fast(agent).body)
        teach(agent, *blobs([0, 1, 2]))
        return (vector(fast(agent).body) - start).norm()

    assert distance(5) < distance(0) / 2


def test_slow_weights_move_their_share_of_the_way(build, blobs):
    agent = build({"slow_rate": 0.01})
    learner = agent.learner
    with torch.no_grad():
        learner.slow.head.bias.zero_()
        fast(agent).head.bias.fill_(1)
    learner._move_slow_weights()
    assert learner.slow.head.bias.tolist() == pytest.approx([0.01] * 9)

    start = vector(learner.slow)
    teach(agent, *blobs([0, 1, 2]))
    torch.testing.assert_close(vector(learner.slow), start + 0.01 * (vector(fast(agent)) - start))
    assert learner.slow.body[0].norm.running_mean.any()


def test_fast_weights_start_each_task_from_the_slow_ones(build, blobs):
    agent, twin = build(), build()
    fast(twin).body[0].norm.running_mean.add_(1)
    twin.learner.model.weights.values.add_(1)
    for each in (agent, twin):
        teach(each, *blobs([0, 1, 2]))
    assert torch.equal(vector(fast(agent)), vector(fast(twin)))


def test_a_rate_of_one_is_a_single_network(build, blobs):
    agent = build({"slow_rate": 1})
    teach(agent, *blobs([0, 1, 2]))
    assert torch.equal(vector(agent.learner.slow), vector(fast(agent)))


def test_without_fast_steps_only_the_head_learns_and_it_keeps_old_classes(build, blobs):
    agent = build({"steps": 0, "output.steps": 200, "network.hidden": [64]})
    start = vector(fast(agent).body)
    for classes in ([0, 1, 2], [3, 4, 5]):
        teach(agent, *blobs(classes))
    assert torch.equal(vector(fast(agent).body), start)
    assert torch.equal(vector(agent.learner.slow.body), start)
    x, y = blobs([0, 1, 2])
    assert (agent.predict(x).argmax(1) == y).all()


@pytest.mark.parametrize("settings", [{}, {"capacity": 0, "methods": ["derpp"]}])
def test_each_sample_is_stored_once(build, blobs, settings):
    agent = build(settings | {"strength": 0})
    for classes in ([0, 1, 2], [3, 4, 5]):
        teach(agent, *blobs(classes))
    assert np.bincount(agent.learner.methods[0].store.everything().y).tolist() == [3] * 6


def test_ewc_anchors_where_a_task_ended(build, blobs):
    agent = build({"methods": ["ewc"], "strength": 0, "capacity": 0, "slow_rate": 1})
    teach(agent, *blobs([0, 1, 2]))
    (ewc,) = agent.learner.methods
    assert ewc.importance.any()
    assert torch.equal(ewc.anchor, agent.learner.model.weights.values)


def test_recall_reads_the_slow_weights_alone_and_answers_among_the_cued_classes(build, blobs):
    agent, cue, (x, _) = build({"slow_rate": 0}), blobs([6, 7, 8]), blobs([6, 7, 8], seed=1)
    before = agent.recall(*cue).predict(x)
    teach(agent, *blobs([0, 1, 2]))
    view = agent.recall(*cue)
    assert np.array_equal(view.predict(x), before)
    assert before.argmax(1).min() >= 6
    np.testing.assert_allclose(view.predict(x[:1]), before[:1], atol=1e-5)


def test_recall_normalises_by_the_cue(build, blobs):
    agent, (x, y) = build(), blobs([6, 7, 8])
    shifted = agent.recall(x + 5, y).predict(x + 5)
    np.testing.assert_allclose(shifted, agent.recall(x, y).predict(x), atol=1e-4)


def test_limits_are_reported_once(build, blobs):
    agent = build()
    for _ in range(2):
        teach(agent, *blobs([0, 1, 2], shots=7))
    assert [text.split()[:3] for _, text in agent.events] == [
        ["It", "got", "no"],
        ["Only", "20", "samples"],
    ]


def test_the_store_fits_a_budget(build):
    assert 45_000 < measure(build(budget=50_000)).bytes <= 50_000


def test_divergence_is_an_agent_error(build, blobs):
    with pytest.raises(AgentError, match="the loss is"):
        teach(build(PLAIN | {"optimizer.lr": 1e18}), *blobs([0, 1, 2]))


@pytest.mark.parametrize(
    ("settings", "problem", "message"),
    [
        ({}, {"n_classes": 0}, "needs classes"),
        ({}, {"scenario": "task", "reveal": "context"}, "scenario: class"),
        ({"context": "none"}, {}, "when a task ends"),
        ({"steps": 0, "output.steps": 0}, {}, "learns nothing"),
        ({"methods": ["net2net"]} | PLAIN, {}, "grows"),
        ({"network": "progressive"}, {}, "unknown network"),
        ({"slow_rate": 2}, {}, "slow_rate"),
    ],
)
def test_refusals(build, settings, problem, message):
    with pytest.raises(InputError, match=message):
        build(settings, **problem)


def test_it_keeps_the_agent_contract(small):
    findings = check_agent(load_agent("tsc", small | {"output.steps": 15}))
    assert len(findings) > 5
    assert [finding for finding in findings if finding.passed is False] == []


def test_a_run_on_images_measures_few_shot_accuracy(small):
    world = {
        "extends": "few-shot-creatures",
        "source": {"kind": "creatures", "invented": 20, "per_place": 1},
        "scenario": "class",
        "contexts": {"tasks": 2, "ways": 5, "shots": 5, "unseen": 5},
        "base": {"classes": 5, "shots": 4},
        "test_samples": 20,
    }
    agent = load_agent("tsc", small | {"network": {"kind": "conv4", "channels": 8}, "window": 25})
    run = evaluate(
        load_world(world),
        agent,
        evaluation=Evaluation(few_shot=2, flops=False),
    )
    assert run.meta["events"] == []
    assert (run.summary["contexts_found"], run.summary["context_ari"]) == (2, 1)
    assert len(run.arrays["few_shot"]) == 3
    assert run.summary["top5_accuracy"] > run.summary["final_accuracy"]
