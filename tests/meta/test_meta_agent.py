"""The meta-learner as an agent."""

from copy import deepcopy

import cloudpickle
import numpy as np
import pytest
import torch

import clsim
from clsim.agent import Problem
from clsim.assembly import load_agent
from clsim.errors import AgentError, InputError
from clsim.study.grid import expand
from clsim.study.recipe import load_study
from clsim.system.footprint import measure

AGENTS = ["meta-bgd", "meta-cog", "meta-ella", "meta-cavia"]
TABLE, IMAGES, CURVE = Problem((4,), 4), Problem((3, 4, 4), 4), Problem((4,), 0)
CNN = {"kind": "cnn", "channels": [3], "hidden": []}


def build(name="meta-bgd", problem=TABLE, **options):
    return load_agent({"extends": name, "network": {"hidden": [16]}} | options).build(problem)


def batches(count, shift=0, problem=TABLE, size=10, seed=0):
    """Four clear clusters, whose labels are rotated by `shift`."""
    rng, shape = np.random.default_rng([seed, shift]), problem.input_shape
    for _ in range(count):
        cluster = rng.integers(4, size=size)
        x = 0.9 * np.eye(4, np.prod(shape))[cluster].reshape(size, *shape)
        y = ((cluster + shift) % 4).astype(np.float32 if problem.regression else np.int64)
        yield (x + 0.1 * rng.random(x.shape)).astype(np.float32), y


def taught(agent, stream):
    for x, y in stream:
        agent.learn(x, y)
    return agent


def meta_parameters(agent):
    return agent.learner.model.weights.values


@pytest.mark.parametrize("name", AGENTS)
def test_a_cue_brings_back_labels_that_conflict_with_the_present(name):
    agent = build(name, optimizer={"deviation": 0.15})
    for shift in (0, 1):
        taught(agent, batches(25, shift))
    cue, (x, y) = batches(2, size=40, seed=1)
    assert (agent.predict(x).argmax(1) == (y + 1) % 4).mean() > 0.9
    assert (agent.recall(*cue).predict(x).argmax(1) == y).mean() > 0.5  # 0 without it


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(("problem", "network"), [(IMAGES, CNN), (CURVE, {"hidden": [8]})])
def test_copies_go_on_identically_and_probes_leave_no_trace(name, problem, network):
    stream = list(batches(4, problem=problem))
    agent = taught(build(name, problem, network=network), stream[:2])
    copies = [deepcopy(agent), cloudpickle.loads(cloudpickle.dumps(agent))]
    copies.append(taught(build(name, problem, network=network), stream[:2]))
    x, y = next(batches(1, 2, problem))
    before = agent.predict(x)
    assert not np.array_equal(agent.recall(x, y).predict(x), before)
    assert np.array_equal(agent.predict(x), before)
    assert np.allclose(agent.predict(x[:1]), before[:1], atol=1e-5)
    expected = taught(agent, stream[2:]).predict(x)
    for twin in copies:
        assert np.array_equal(taught(twin, stream[2:]).predict(x), expected)


def test_each_draw_infers_its_code_from_earlier_samples_alone():
    stream = list(batches(3))
    agent, calls = taught(build(recent=15), stream[:2]), []
    what = agent.network.what
    agent.network.what = lambda x, *rest: (
        calls.append((x.numpy(), meta_parameters(agent).clone())) or what(x, *rest)
    )
    agent.learn(*stream[2])
    everything = np.concatenate([x for x, _ in stream])
    first_draw, second_draw, afterwards = calls
    assert np.array_equal(first_draw[0], everything[5:20])
    assert np.array_equal(second_draw[0], everything[5:20])
    assert not torch.equal(first_draw[1], second_draw[1])
    assert np.array_equal(afterwards[0], everything[15:])


def test_without_inner_steps_it_is_fine_tuning():
    options = {"optimizer": {"kind": "sgd", "lr": 0.1}}
    meta = taught(build(pair={"steps": 0}, clip=None, **options), batches(5))
    plain = taught(build("finetune", outputs="all", **options), batches(5))
    assert torch.equal(meta_parameters(meta), meta_parameters(plain))


def test_clip_bounds_the_gradient_of_the_summed_loss():
    agent = build(optimizer={"kind": "sgd", "lr": 1}, clip=0.5)
    before = meta_parameters(agent).clone()
    taught(agent, batches(1))
    assert (meta_parameters(agent) - before).norm() == pytest.approx(0.05)


def test_the_defaults_follow_the_batch_and_the_targets():
    def settings(problem):
        learner = load_agent({"kind": "meta"}).build(problem).learner
        clip = learner.methods[0].length * problem.batch_size
        return learner.optimizer.initial, learner.optimizer.lr, round(clip)

    assert settings(TABLE) == (0.06, 1, 30)
    assert settings(Problem((4,), 4, batch_size=64)) == (0.06, 1, 128)
    assert settings(Problem((4,), 0, batch_size=128)) == (0.02, 10, 30)


def test_revealed_boundaries_and_contexts_are_ignored():
    told, x = build(penalty="si", every=2), next(batches(1))[0]
    for step, batch in enumerate(batches(3)):
        told.learn(*batch, context=np.full(10, step))
        told.boundary()
    untold = taught(build(penalty="si", every=2), batches(3))
    assert np.array_equal(told.predict(x, np.ones(10, int)), untold.predict(x))


@pytest.mark.parametrize(
    ("name", "penalty"),
    list(zip([*AGENTS, "meta-bgd"], ["si", "mas", "online-ewc", "scp", "l2"], strict=True)),
)
def test_a_penalty_holds_the_meta_parameters_without_boundaries(name, penalty):
    def drift(strength):
        agent = build(
            name,
            optimizer={"kind": "sgd", "lr": 0.03},
            penalty={"kind": penalty, "strength": strength},
            every=10,
        )
        anchor = meta_parameters(taught(agent, batches(agent.detector.steps_left))).clone()
        return (meta_parameters(taught(agent, batches(5, 1))) - anchor).norm()

    assert drift(1e6) < 0.7 * drift(0)


def test_memory_is_bounded_and_the_recent_samples_count():
    agent = taught(build(recent=20), batches(2))
    early = measure(agent).memory
    assert measure(taught(agent, batches(3))).memory == early
    fewer = measure(taught(build(recent=5), batches(2))).memory
    assert early["samples"] - fewer["samples"] == 15 * (4 * 4 + 8)


@pytest.mark.parametrize("penalty", [None, "mas"])
def test_it_keeps_within_a_budget_and_says_what_that_cost(penalty):
    problem = Problem((4,), 4, budget=12_000)
    agent = taught(build(problem=problem, recent=1000, penalty=penalty), batches(4, size=200))
    assert 11_000 < measure(agent).bytes <= 12_000
    assert "`recent` samples fit the budget" in agent.events[0][1]


def test_a_loss_that_is_not_finite_fails_the_run():
    x, y = next(batches(1, problem=CURVE))
    with pytest.raises(AgentError, match="the loss is"):
        taught(build(problem=CURVE), [(x, y), (x, y * 1e30)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": {"batch_norm": True}}, "batch_norm: false"),
        ({"network": {"dropout": 0.2}}, "dropout: 0"),
        ({"network": {"kind": "packnet"}}, "unknown network"),
        ({"pair": {"kind": "cgo"}}, "Did you mean 'cog'"),
        ({"penalty": "replay"}, "unknown penalty"),
        ({"recent": 0}, "recent"),
    ],
)
def test_what_it_cannot_do_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        build(**options)


@pytest.mark.parametrize("study", ["sine", "mnist", "omniglot"])
def test_the_studies_load(study):
    names = {cell.agent.name for cell in expand(load_study(f"what-how-{study}"))}
    assert {*AGENTS, "finetune", "bgd", "online-ewc", "bgd-heads"} <= names


def test_in_the_task_scenario_only_the_told_task_competes():
    world = {"extends": "split-digits", "scenario": "task", "schedule": {"steps": 12}}
    run = clsim.run(world, "meta-cavia", evaluation={"flops": False})
    tasks = np.arange(10) // 2
    assert run.arrays["confusion"][tasks[:, None] != tasks].sum() == 0
