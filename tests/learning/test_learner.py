import pickle
from copy import deepcopy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from toys import blobs, build, linear_model, visit, weights_of

from clsim import InputError
from clsim.errors import AgentError
from clsim.learning.networks.dense import linear
from clsim.learning.optimizers import BGD, SGD, Adam


def test_bgd_step(monkeypatch):
    weights = linear_model([[1.0]], regression=True).weights
    bgd = BGD(weights, lr=1, deviation=0.5, draws=2)
    monkeypatch.setattr(bgd, "noise", lambda: torch.ones(1))
    bgd.step(lambda: 6 * weights.values / 3, batch_size=3)  # the summed loss is 3θ²
    assert (weights.values.item(), bgd.deviation.item()) == pytest.approx((-0.5, 0.25))


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [(SGD, torch.optim.SGD, {"momentum": 0.9}), (Adam, torch.optim.Adam, {})],
)
def test_optimisers_agree_with_torch(ours, theirs, options):
    weights = linear_model([[1.0, -2.0]], regression=True).weights
    twin = weights.values.clone().requires_grad_()
    ours = ours(weights, lr=0.1, weight_decay=0.1, **options)
    theirs = theirs([twin], lr=0.1, weight_decay=0.1, **options)
    for _ in range(5):
        ours.step(weights.values.sin, 1)
        twin.grad = twin.detach().sin()
        theirs.step()
    torch.testing.assert_close(weights.values, twin.detach())


def test_the_rate_schedule_restarts_in_each_context():
    agent = build({"optimizer": {"lr": 0.1, "milestones": [2, 4]}})
    rates = []
    for context, steps, ends in ((0, 1, False), (0, 1, False), (0, 2, False), (0, 1, True)):
        visit(agent, context, steps, ends=ends)
        rates.append(agent.learner.optimizer.lr)
    assert rates == pytest.approx([0.1, 0.01, 0.001, 0.1])


def test_a_clocks_tick_does_not_restart_the_schedule():
    optimizer = {"lr": 0.1, "milestones": [6]}
    agent = build({"optimizer": optimizer, "context": {"kind": "periodic", "every": 2}})
    visit(agent, 0, 10)
    assert agent.learner.optimizer.lr == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("batch", "classes", "lr"), [(1, 4, 0.1 / 10**0.5), (10, 4, 0.1), (128, 4, 0.2), (128, 0, 0.1)]
)
def test_the_default_rate_follows_the_batch(batch, classes, lr):
    assert build({}, classes=classes, batch_size=batch).learner.optimizer.lr == pytest.approx(lr)


@pytest.mark.parametrize("optimizer", [{}, {"lr": 0.05}])
def test_regression_on_a_table_survives_a_shift_in_level(optimizer):
    agent = build({"optimizer": optimizer, "context": "none"}, classes=0, unscaled=True)
    rng = np.random.default_rng(0)
    for level in [0] * 100 + [8] * 100:
        x = rng.normal(level, size=(10, 8)).astype(np.float32)
        agent.see(x)
        agent.learn(x, x[:, 0])
    assert np.abs(agent.predict(x) - x[:, 0]).mean() < 3


def test_the_fast_product_agrees_with_the_plain_one_to_second_order():
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((200, 300), (100, 300), (100,))]
    results = []
    for product in (linear, F.linear):
        output = product(*inputs)
        slopes = torch.autograd.grad(output.square().mean(), inputs, create_graph=True)
        results.append((output, slopes, torch.autograd.grad(slopes[1].square().sum(), inputs)))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("copy", [deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_made_after_growth_carries_on_identically(copy):
    methods = [
        "si",
        "derpp",
        {"kind": "net2net", "when": "context"},
        {"kind": "dgr", "hidden": [8]},
    ]
    agent = build({"methods": methods, "optimizer": "adam"}, classes=6, scenario="task")
    visit(agent, 0, 3)
    visit(agent, 1, 3, ends=False)
    twin = copy(agent)
    for each in (agent, twin):
        visit(each, 1, 3, seed=1)
        visit(each, 2, 3)
    assert torch.equal(weights_of(agent), weights_of(twin))


def test_a_new_label_becomes_predictable_without_any_boundary():
    agent = build({"extends": "replay", "context": "none"}, reveal="nothing")
    x, y = blobs([2, 3], 50)
    visit(agent, 0)
    assert set(agent.predict(x).argmax(1)) <= {0, 1}
    visit(agent, 1, 60)
    assert (agent.predict(x).argmax(1) == y).all()


def test_a_told_boundary_waits_for_the_visits_late_labels():
    agent = build("ewc", reveal="boundaries", label_delay=2)
    x, y = blobs([0, 1], 10)
    held = []
    for step in range(6):
        agent.see(x)
        if step >= 2:
            agent.learn(x, y)
        if step == 2:
            agent.boundary()
        held.append(agent.learner.methods[0].holds)
    assert held == [False] * 4 + [True] * 2


def test_told_after_predicts_with_the_context_of_the_last_labels():
    agent = build({"context": {"kind": "told", "when": "after"}, "heads": "context"})
    for context in (0, 1):
        visit(agent, context)
    assert set(agent.predict(blobs([0, 1], 20)[0], np.zeros(20, int)).argmax(1)) <= {2, 3}


def test_a_loss_that_is_not_finite_fails_and_names_the_update():
    with pytest.raises(AgentError, match=r"loss is (nan|inf) in update \d+"):
        visit(build({"optimizer": {"lr": 1e18}}), 0)


@pytest.mark.parametrize(
    ("recipe", "problem", "message"),
    [
        ({"context": "told"}, {"reveal": "nothing"}, "reveals nothing"),
        ({"heads": "context", "context": "periodic"}, {}, "needs to know the context"),
        ({"network": "packnet", "heads": "shared"}, {}, "a head for each context"),
        ({"methods": ["gem", "agem"]}, {}, "GEM and AGEM both define `project`"),
        ({"methods": ["icarl"]}, {}, "criterion: bce"),
        ({"methods": ["net2net"], "network": "xdg"}, {}, "plain `mlp` or `cnn`"),
        ("er-ace", {"classes": 0}, "needs classes"),
        ("icarl", {"classes": 0}, "needs classes"),
        ({"network": "cnn"}, {}, "needs images"),
        ({"network": "resnet18"}, {}, "needs grey or colour images"),
        ({"augment": ["flip"]}, {}, "has none"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(recipe, problem, message):
    with pytest.raises(InputError, match=message):
        build(recipe, **problem)
