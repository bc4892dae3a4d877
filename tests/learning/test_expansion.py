import numpy as np
import pytest
import torch
from toys import blobs, build, visit

from clsim.system.footprint import measure

SHAPE = (2, 4, 4)
MLP = {"kind": "mlp", "hidden": [16, 16]}
CNN = {"kind": "cnn", "channels": [8, 8], "hidden": [16], "batch_norm": True}
RESTLESS = {
    "kind": "adam",
    "lr": 0.02,
    "weight_decay": 0.001,
}  # moves weights that have no gradient
X = blobs(range(8), 20, shape=SHAPE)[0]
ISOLATING = [
    {"kind": kind, "body": body, **options}
    for body in (MLP, CNN)
    for kind, options in (
        ("separate", {}),
        ("progressive", {}),
        ("progressive", {"adapters": True}),
        ("packnet", {}),
    )
] + [{"kind": "xdg", "body": MLP, "gated": 0.75, "disjoint": True}]


def outputs(agent, context):
    return agent.predict(X, np.full(len(X), context))


def net2net(network=MLP, others=(), budget=None, **options):
    recipe = {
        "network": network,
        "optimizer": "adam",
        "methods": [{"kind": "net2net", **options}, *others],
    }
    return build(recipe, SHAPE, 8, budget=budget)


@pytest.mark.parametrize("network", ISOLATING)
def test_learning_one_context_leaves_every_other_bit_identical(network):
    agent = build({"network": network, "optimizer": RESTLESS}, SHAPE, 8, scenario="task")
    known = {}
    for seed, context in enumerate([0, 1, 2, 0, 1, 3, 2]):
        visit(agent, context, 4, seed, SHAPE)
        assert not np.array_equal(outputs(agent, context), known.pop(context, None))
        assert all(np.array_equal(outputs(agent, other), known[other]) for other in known)
        known[context] = outputs(agent, context)
    assert agent.learner.model.network.contexts == 4
    mixed = np.arange(len(X)) % 4
    expected = np.stack([known[context][row] for row, context in enumerate(mixed)])
    np.testing.assert_allclose(agent.predict(X, mixed), expected, rtol=1e-4, atol=1e-5)


def test_a_progressive_column_reads_the_earlier_one_and_its_snapshot_counts():
    agent = build({"network": {"kind": "progressive", "body": MLP}}, SHAPE, 8)
    for context in (0, 1):
        visit(agent, context, shape=SHAPE)
    before, first = measure(agent), agent.learner.model.network.columns[0]
    visit(agent, 0, shape=SHAPE)
    after = measure(agent)
    assert after.parameters == before.parameters
    assert after.memory["anchors"] - before.memory["anchors"] >= 4 * sum(
        p.numel() for p in first.parameters()
    )
    reading = outputs(agent, 1)
    agent.learner.model.network.snapshots["0"].stack[0].layer.weight.zero_()
    assert not np.allclose(outputs(agent, 1), reading)


@pytest.mark.parametrize("kind", ["separate", "progressive"])
def test_convolutional_columns_have_the_importances_of_a_plain_network(kind):
    shape, importances = (1, 8, 8), []
    for network in ("cnn", {"kind": kind, "body": "cnn"}):
        agent = build({"network": network, "methods": ["ewc"], "heads": "context"}, shape, 6)
        visit(agent, 0, 3, shape=shape)
        importances.append(agent.learner.methods[0].importance.clone())
        for context in (1, 0):
            visit(agent, context, 3, shape=shape)
    torch.testing.assert_close(*importances)


def test_what_a_body_froze_stays_frozen_in_every_column():
    def half_frozen(problem):
        below = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8))
        return torch.nn.Sequential(below.requires_grad_(False).eval(), torch.nn.Linear(8, 8))

    agent = build({"network": {"kind": "separate", "body": half_frozen}})
    for context in (0, 1, 0):
        visit(agent, context, 2)
        below, above = agent.learner.model.network.columns[context]
        assert above.weight.requires_grad and not below[0].weight.requires_grad
        assert not below[1].running_mean.any()


def test_past_the_cap_contexts_share_the_newest_column():
    agent = build({"network": {"kind": "progressive", "body": MLP, "cap": 2}}, SHAPE, 8)
    for context in range(4):
        visit(agent, context, 40, shape=SHAPE)
    assert [kind for kind, _ in agent.events] == ["growth", "limit"]
    x, y = blobs([6, 7], 50, shape=SHAPE)
    assert (agent.predict(x, np.full(50, 3)).argmax(1) == y).mean() > 0.9


def test_packnet_halves_the_free_weights_and_says_when_they_run_out():
    network = {"kind": "packnet", "body": {"hidden": [8]}, "release": 0.5}
    agent = build({"network": network}, classes=16)
    for context in range(3):
        visit(agent, context, 2)
    owner = agent.learner.model.network.owners["0.layer.weight"]
    assert [(owner == context).sum() for context in range(3)] == [32, 16, 8] and not agent.events
    for context in range(3, 8):
        visit(agent, context, 2)
    assert [kind for kind, _ in agent.events] == ["limit"]


def test_a_gated_unit_gets_no_gradient():
    model = build({"network": {"kind": "xdg", "body": {"hidden": [10]}}}).learner.model
    gate = model.network.gates[0][0]
    logits = model.forward(torch.rand(50, 8) - 0.5, 0)[0]
    incoming, _, outgoing, _ = model.weights.unflatten(model.weights.gradient(logits.sum()))
    assert gate.sum() == 2 and incoming[gate].all()
    assert not incoming[~gate].any() and not outgoing[:, ~gate].any()


@pytest.mark.parametrize("network", [MLP, CNN, CNN | {"hidden": [], "channels": [8]}])
def test_widening_and_deepening_keep_the_function(network):
    agent = net2net(network, by=2, deepen_every=2)
    visit(agent, 0, shape=SHAPE)
    before, depth = outputs(agent, 0), len(agent.learner.model.network.body)
    for _ in range(3):
        method = agent.learner.methods[0]
        size, cost = measure(agent).parameters, method.next_growth
        method.grow(torch.from_numpy(X))
        np.testing.assert_allclose(outputs(agent, 0)[:, :2], before[:, :2], atol=1e-5)
        assert 0.6 * cost < measure(agent).parameters - size <= cost
    assert len(agent.learner.model.network.body) == depth + 1
    visit(agent, 1, 2, shape=SHAPE)


def test_after_growth_moments_survive_and_copies_come_apart():
    agent = net2net(by=1)
    visit(agent, 0, shape=SHAPE)
    weights, adam = agent.learner.model.weights, agent.learner.optimizer
    moments = weights.unflatten(adam.square)[0].clone()
    agent.learner.methods[0].grow(torch.from_numpy(X))
    assert weights.parameters == list(agent.learner.model.network.parameters())
    assert torch.equal(weights.unflatten(adam.square)[0][:16], moments)
    first = weights.parameters[0]
    assert len(first.unique(dim=0)) == 16
    slopes = weights.unflatten(
        weights.gradient(agent.learner.model.forward(torch.from_numpy(X), 0)[0].sum())
    )[0]
    assert len(slopes.unique(dim=0)) > 24  # dead units stay alike
    visit(agent, 0, 2, shape=SHAPE)
    assert len(first.unique(dim=0)) > 24  # dead units stay alike


def test_growth_adds_no_pull():
    agent = net2net(others=["l2"])
    visit(agent, 0, shape=SHAPE)
    grower, anchor = agent.learner.methods
    grower.grow(torch.from_numpy(X))
    assert not anchor.pull(torch.zeros_like(anchor.anchor)).any()


@pytest.mark.parametrize("other", ["derpp", "ewc", "rwalk", "lwf", "feature-distillation", "gem"])
def test_net2net_grows_at_each_new_context_beside_any_method(other):
    agent = net2net(others=[other], when="context")
    for context in (0, 1, 0, 2):
        visit(agent, context, 3, shape=SHAPE)
    assert agent.events == [("growth", "wider: 20-20"), ("growth", "wider: 24-24")]


def test_growth_on_need_follows_a_loss_that_stays_high():
    agent, rng = net2net(patience=300, cap=1600), np.random.default_rng(0)
    visit(agent, 0, 200, shape=SHAPE)
    assert not agent.events
    for _ in range(300):
        agent.learn(X[:10], rng.integers(8, size=10))
    assert [kind for kind, _ in agent.events] == ["growth", "growth", "limit"]
    assert measure(agent).parameters <= 1600


@pytest.mark.parametrize("name", ["replay", "derpp", "icarl", "agem", "progressive", "net2net"])
def test_stores_and_growth_keep_to_the_budget(name):
    grow_always = (
        {"methods.net2net.when": "context", "methods.net2net.by": 1} if name == "net2net" else {}
    )
    agent = build({"extends": name, "set": grow_always}, SHAPE, 8, budget=(budget := 400_000))
    for context in (0, 1, 2, 3, 0):
        visit(agent, context, 2, shape=SHAPE)
    assert 0.4 * budget < measure(agent).bytes <= budget


@pytest.mark.parametrize(
    ("methods", "budget", "shrinks"),
    [(["ewc"], 20_000, True), (["agem"], 20_000, True), (["ewc", "replay"], 400_000, False)],
)
def test_the_window_shrinks_only_where_the_budget_needs_it(methods, budget, shrinks):
    agent = build({"network": {"hidden": [8]}, "methods": methods}, budget=budget)
    visit(agent, 0)
    assert 0.9 * budget < measure(agent).bytes <= budget
    assert (agent.learner.window.capacity < 1000) == shrinks
