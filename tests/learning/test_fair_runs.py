"""No agent loses by what it is told, by the clock, or by the way that a budget is shared out."""

import numpy as np
import pytest
import torch
from toys import blobs, build, linear_model, samples, visit

import clsim
from clsim import Problem
from clsim.context.detector import Boundary
from clsim.context.given import Periodic
from clsim.learning.methods.ewc import EWC
from clsim.learning.methods.gem import nearest_allowed
from clsim.learning.methods.mas import MAS
from clsim.learning.samples import BalancedReservoir, Reservoir
from clsim.system.footprint import measure

SMALL = {"hidden": [32]}


def live(agent, contexts, steps=30, boundaries=False):
    for seed, context in enumerate(contexts):
        for step in range(steps):
            x, y = blobs([2 * context, 2 * context + 1], 10, [seed, step])
            agent.see(x)
            agent.learn(x, y)
        if boundaries:
            agent.boundary()


def cold_accuracy(agent, classes):
    x, y = blobs(range(classes), 200, seed=99)
    return (agent.predict(x).argmax(1) == y).mean()


@pytest.mark.parametrize("kind", ["separate", "progressive", "packnet", "xdg"])
def test_revealed_boundaries_cost_no_accuracy_and_no_column(kind):
    network = {"kind": kind} | ({"disjoint": True} if kind == "xdg" else {})
    agent = build({"network": network}, classes=6, reveal="boundaries")
    live(agent, [0, 1, 2, 0, 1], boundaries=True)
    assert agent.learner.model.network.contexts == 3
    assert cold_accuracy(agent, 6) > 0.95


@pytest.mark.parametrize(
    ("context", "reveal"), [("auto", "context"), ("told", "boundaries"), ("alarm", "nothing")]
)
def test_a_cold_probe_is_answered_by_its_own_head(context, reveal):
    world = {"extends": "split-digits", "reveal": reveal, "schedule": {"steps": 40}}
    run = clsim.run(world, {"extends": "separate", "context": context})
    assert run.summary["final_accuracy"] > 0.75  # the latest head alone scores 0.2


def test_the_stream_is_answered_by_the_head_that_it_trains():
    agent = build({"heads": "context", "context": "told"}, reveal="boundaries")
    live(agent, [0, 1], boundaries=True)
    x, _ = blobs([0, 1], 10)
    agent.see(x[:5])
    assert agent.detector.locate(x, None).tolist() == [2] * 5 + [0] * 5


def test_the_clock_keeps_its_mean_period_and_misses_the_hidden_boundaries():
    clock, batch = Periodic(Problem((1,), 2)), samples([[0]])
    heard = [clock.hear(batch.x, batch.y, None, None) for _ in range(10_000)]
    ticks = np.flatnonzero([isinstance(events[-1], Boundary) for events in heard]) + 1
    assert len(ticks) == pytest.approx(100, abs=10)
    assert (np.minimum(ticks % 100, -ticks % 100) <= 5).mean() < 0.25
    assert not any(events[0].tags.any() for events in heard)


@pytest.mark.parametrize("reveal", ["nothing", "boundaries"])
def test_the_present_counts_by_its_classes_however_many_boundaries_there_are(reveal):
    clock = {"kind": "auto", "otherwise": {"kind": "periodic", "every": 2}}
    recipe = {"methods": [{"kind": "lwf", "balanced": True}], "context": clock}
    agent = build(recipe, classes=6, reveal=reveal)
    live(agent, [0, 0, 0, 1, 1, 1, 2, 2, 2], steps=4, boundaries=True)
    assert agent.learner.methods[0].share == pytest.approx(1 / 3)


@pytest.mark.parametrize("penalty", [EWC, MAS])
def test_ticks_within_one_task_do_not_stiffen_a_penalty(penalty):
    method, stiffness = penalty(linear_model([[1.0]], regression=True)), []
    for _ in range(3):
        method.consolidate(samples([[1]], [0.0]))
        stiffness.append(method.stiffness.item())
    assert stiffness[0] > 0 and stiffness == pytest.approx([stiffness[0]] * 3)


@pytest.mark.parametrize(
    "method", [{"kind": "dgr", "hidden": [4]}, {"kind": "net2net", "when": "context"}]
)
def test_a_method_that_needs_true_tasks_finds_them(method):
    agent = build({"network": SMALL, "methods": [method]}, classes=6, reveal="nothing")
    live(agent, [0, 1, 2], steps=15)
    assert agent.learner.model.tasks == 3


@pytest.mark.parametrize("kind", ["gem", "agem"])
def test_episodic_memory_fills_the_bytes_that_it_is_charged_for(kind):
    agent = build({"network": SMALL, "methods": [kind]}, budget=(budget := 60_000))
    visit(agent, 0, 110)
    visit(agent, 1, 5, ends=False)
    method = agent.learner.methods[0]
    assert method.store.size * method.store.bytes_per_sample > 0.85 * budget
    assert set(method.store.read(method.other_tasks()).y) == {0, 1}
    assert measure(agent).bytes <= budget


def test_gem_keeps_its_papers_share_for_each_task_when_asked():
    agent = build({"network": SMALL, "methods": [{"kind": "gem", "per_task": 25}]})
    for context in (0, 1):
        visit(agent, context, 5)
    assert np.bincount(agent.learner.methods[0].store.everything().tags).tolist() == [25, 25]


def test_gem_makes_no_float64_tensor():
    class AsOnAppleGPUs(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            assert getattr(result, "dtype", None) is not torch.float64
            return result

    with AsOnAppleGPUs():
        turned = nearest_allowed(torch.tensor([1.0, -2]), torch.tensor([[1.0, 1]]), 0)
    assert turned.tolist() == pytest.approx([1.5, -1.5])


@pytest.mark.parametrize(("budget", "event"), [(8_000, "growth"), (3_800, "limit")])
def test_under_a_budget_a_network_grows_or_says_that_it_cannot(budget, event):
    grower = {"kind": "net2net", "when": "context", "by": 1}
    agent = build({"network": SMALL, "methods": ["replay", grower]}, budget=budget)
    assert [kind for kind, _ in agent.events] == ["limit"] * (event == "limit")
    for context in (0, 1):
        visit(agent, context, 2)
    assert agent.events[0][0] == event
    assert 0.7 * budget < measure(agent).bytes <= budget


@pytest.mark.parametrize("network", ["separate", "progressive", "mlp"])
def test_columns_and_heads_under_adam_fill_the_budget_and_no_more(network):
    recipe = {"network": network, "optimizer": "adam", "methods": ["replay"] * (network == "mlp")}
    agent = build(recipe, classes=8, scenario="task", budget=(budget := 1_000_000))
    for context in range(16):
        x, y = blobs([0, 1], 10)
        agent.learn(x, y, np.full(10, context))
    assert 0.7 * budget < measure(agent).bytes <= budget


def test_packnet_takes_no_snapshot_beyond_the_budget():
    recipe = {"network": {"kind": "packnet"}, "window": 10}
    agent = build(recipe, scenario="task", budget=(budget := 95_000))
    x, _ = blobs([2, 3], 10)
    for context in (0, 1):
        visit(agent, context, 2)
    before = agent.predict(x, np.ones(10, int))
    visit(agent, 0, 2)
    assert np.array_equal(agent.predict(x, np.ones(10, int)), before)
    assert [kind for kind, _ in agent.events] == ["limit"] and measure(agent).bytes <= budget


@pytest.mark.parametrize("kind", [Reservoir, BalancedReservoir])
@pytest.mark.parametrize("budget", [None, 1])
def test_a_store_keeps_values_outside_a_pictures_range(kind, budget):
    store = kind(Problem((1, 8, 8), 2, budget=budget), 40, np.random.default_rng(0))
    room = store.capacity * store.bytes_per_sample
    for value in (1, -3.25, 700.5):
        store.add(samples(np.full((3, 1, 8, 8), value)))
    assert sorted(store.everything().x[:, 0, 0, 0]) == [-3.25] * 3 + [1] * 3 + [700.5] * 3
    assert store.capacity * store.bytes_per_sample <= room if budget else store.capacity == 40


def test_rwalks_fisher_reads_every_batch():
    agent = build({"network": {"hidden": []}, "methods": [{"kind": "rwalk", "every": 8}]})
    for column in np.eye(8, dtype=np.float32):  # each batch lights one input
        agent.learn(np.tile(column, (2, 1)), np.arange(2))
    method = agent.learner.methods[0]
    assert method.weights.unflatten(method.fisher)[0][0].all()


@pytest.mark.parametrize(
    ("recipe", "batch_size", "rate"),
    [
        ({"methods": ["replay"]}, 128, 0.2),
        ({"methods": ["si", "derpp"]}, 128, 0.1),
        ({"methods": ["derpp"]}, 1, 0.1**1.5),
        ({"methods": ["derpp"], "optimizer": {"lr": 0.3}}, 128, 0.3),
    ],
)
def test_the_default_rate_stays_low_under_a_methods_squared_error(recipe, batch_size, rate):
    agent = clsim.load_agent(recipe).build(Problem((4,), 2, batch_size=batch_size))
    assert agent.learner.optimizer.lr == pytest.approx(rate)


@pytest.mark.parametrize("seed", [0, 1])
def test_rows_split_off_in_hindsight_are_answered_by_the_head_that_learned_them(seed):
    run = clsim.run("split-digits", "separate", seed, evaluation={"flops": False})
    assert run.summary["final_accuracy"] > 0.95


def test_the_default_rate_does_not_diverge_on_sine_curves():
    schedule = {"kind": "walk", "steps": 100, "dwell": 50}
    world = {"extends": "sine-waves", "batch_size": 10, "schedule": schedule}
    run = clsim.run(world, "replay", 1, evaluation={"probes": False, "flops": False})
    assert run.summary["online_error"] < 10
