"""Torch's own optimisers, schedulers and transforms, and bodies as people write them."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.transforms import v2
from toys import blobs, build, visit, weights_of

from clsim import InputError, load_agent
from clsim.system.footprint import measure

SHAPE = (3, 8, 8)
CNN = {"kind": "cnn", "channels": [4], "hidden": []}
X, Y = blobs([0, 1, 2, 3], 10, shape=SHAPE)
OPTIMIZERS = ["ASGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam"]
OPTIMIZERS += ["RAdam", "RMSprop", "Rprop", "SGD"]


def assert_trains_as(recipe, make_optimizer, make_scheduler=None):
    """Against the loop that a user of torch would write."""
    agent = build(recipe | {"network": CNN, "outputs": "all"}, SHAPE)
    twin = deepcopy(agent.learner.model.network)
    optimizer = make_optimizer(twin)
    scheduler = make_scheduler and make_scheduler(optimizer)
    for _ in range(8):
        agent.learn(X, Y, 0 * Y)
        optimizer.zero_grad()
        F.cross_entropy(twin(torch.from_numpy(X), 0)[0], torch.from_numpy(Y)).backward()
        optimizer.step()
        if scheduler:
            scheduler.step()
    torch.testing.assert_close(agent.learner.model.network.state_dict(), twin.state_dict())


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_torch_optimiser_by_name(name):
    assert_trains_as(
        {"optimizer": {"kind": f"torch.optim:{name}", "lr": 0.01}},
        lambda network: getattr(torch.optim, name)(network.parameters(), lr=0.01),
    )


def test_an_optimiser_that_asks_for_the_gradient_several_times():
    agent = build({"optimizer": {"kind": "torch.optim:LBFGS", "lr": 0.3, "max_iter": 5}})
    visit(agent, 0, 1)
    x, y = blobs([0, 1], 30)
    assert (agent.predict(x).argmax(1) == y).all()


@pytest.mark.parametrize(
    ("kind", "theirs"),
    [("sgd", torch.optim.SGD), ("adam", torch.optim.Adam), (torch.optim.AdamW,) * 2],
)
def test_a_scheduler_and_a_backbone_rate_are_torchs_parameter_groups(kind, theirs):
    options = {"lr": 0.02, "weight_decay": 0.1}
    assert_trains_as(
        {
            "optimizer": {"kind": kind} | options,
            "scheduler": {"kind": "torch.optim.lr_scheduler:StepLR", "step_size": 3},
            "backbone_lr": 0.002,
        },
        lambda network: theirs(
            [
                {"params": network.body.parameters(), "lr": 0.002},
                {"params": network.head.parameters()},
            ],
            **options,
        ),
        lambda optimizer: torch.optim.lr_scheduler.StepLR(optimizer, 3),
    )


def test_the_cosine_schedule_warms_up_stays_at_its_floor_and_restarts():
    scheduler = {"kind": "cosine", "steps": 2, "warm_up": 1, "floor": 0.2}
    agent, rates = build({"optimizer": {"lr": 0.1}, "scheduler": scheduler}), []
    for step in range(7):
        rates.append(agent.learner.optimizer.lr)
        visit(agent, 0, 1, ends=step == 4)
    assert rates == pytest.approx([0.05, 0.1, 0.06, 0.02, 0.02, 0.05, 0.1])


def test_a_torch_optimiser_follows_growth_and_copies():
    recipe = {"methods": [{"kind": "net2net", "when": "context"}, "si"], "heads": "context"}
    agent = build(recipe | {"optimizer": "torch.optim:AdamW", "scheduler": {"steps": 30}})
    visit(agent, 0, 3)
    visit(agent, 1, 1, ends=False)
    twins = deepcopy(agent), pickle.loads(pickle.dumps(agent))
    for each in (agent, *twins):
        visit(each, 1, 20)
    assert all(torch.equal(weights_of(agent), weights_of(twin)) for twin in twins)
    x, y = blobs([2, 3], 30)
    assert (agent.predict(x, np.ones(30, int)).argmax(1) == y).all()


def test_a_budget_counts_the_state_that_a_torch_optimiser_has_yet_to_make():
    agent = build({"methods": ["replay"], "optimizer": "torch.optim:AdamW"}, budget=200_000)
    visit(agent, 0, 2)
    assert 190_000 < measure(agent).bytes <= 200_000


def test_crops_and_flips_reach_every_place_and_spare_the_original():
    model = build({"augment": ["crop", "flip"]}, (1, 8, 8)).learner.model
    x = np.zeros((500, 1, 8, 8), np.float32)
    x[:, 0, 2, 1] = 1
    places = {tuple(p) for p in np.argwhere(model.augment(x, np.random.default_rng(0)))[:, 2:]}
    assert places == {(row, column) for row in (1, 2, 3) for column in (0, 1, 2, 5, 6, 7)}
    assert x[:, 0, 2, 1].all()


def jitter(x, by: float):
    return x.add_(by * torch.rand(()))


@pytest.mark.parametrize(
    "augmentation",
    [
        {"kind": "torchvision.transforms.v2:RandomRotation", "degrees": 90},
        {"kind": "torchvision.transforms:RandomResizedCrop", "size": 8, "scale": [0.2, 0.9]},
        v2.Compose([v2.RandomCrop(8, padding=2), v2.ColorJitter(0.5)]),
        {"kind": jitter, "by": 0.1},
    ],
)
def test_any_transform_acts_on_each_sample_apart_and_by_the_seed(augmentation):
    model = build({"augment": [augmentation]}, SHAPE).learner.model
    x, state = np.repeat(X[:1], 6, axis=0), torch.get_rng_state()
    once, again = (model.augment(x, np.random.default_rng(0)) for _ in range(2))
    assert np.array_equal(once, again) and len(np.unique(once, axis=0)) > 3
    assert (x == X[0]).all() and torch.equal(state, torch.get_rng_state())


def test_a_transforms_options_are_set_like_any_other():
    recipe = {"augment": ["flip", {"kind": "torchvision.transforms.v2:RandomRotation"}]}
    agent = load_agent(recipe, {"augment.RandomRotation.degrees": 5})
    assert agent.resolved()["augment"][1]["degrees"] == 5


class Several(nn.Module):
    def __init__(self, problem, keys=None):
        super().__init__()
        self.layer, self.keys = nn.Linear(8, 20), keys

    def forward(self, x):
        outputs = x[:, :2], self.layer(x).relu(), None
        return dict(zip(self.keys, outputs, strict=False)) if self.keys else outputs


@pytest.mark.parametrize(
    "network",
    [
        {"kind": Several, "keys": ["logits", "features"]},
        {"kind": "select", "body": Several, "output": 1},
        {"kind": "select", "body": {"kind": Several, "keys": ["a", "b"]}, "output": "b"},
        {"kind": "separate", "body": {"kind": Several, "keys": ["logits", "pooler_output"]}},
        {"kind": "packnet", "body": {"kind": Several, "keys": ["logits", "features"]}},
    ],
)
def test_a_body_may_return_several_outputs(network):
    agent = build({"network": network, "methods": ["ewc"]})
    for context in (0, 1):
        visit(agent, context, 2)
    assert agent.learner.model.n_features == 20


def normed(problem, statistics: bool = True):
    return nn.Sequential(nn.Linear(8, 9), nn.BatchNorm1d(9, track_running_stats=statistics))


@pytest.mark.parametrize(
    ("network", "shape"),
    [
        (normed, (8,)),
        ({"kind": normed, "statistics": False}, (8,)),
        ({"kind": "separate", "body": normed}, (8,)),
        ({"kind": "packnet", "body": normed}, (8,)),
        ({"kind": "mlp", "batch_norm": True}, (8,)),
        ({"kind": "resnet18", "stem": "imagenet", "trim": True}, SHAPE),
        ({"kind": "torchvision", "name": "shufflenet_v2_x0_5"}, SHAPE),
        ({"kind": "timm", "name": "test_efficientnet", "pretrained": False}, SHAPE),
    ],
)
def test_batch_norm_takes_a_batch_of_one(network, shape):
    if "timm" in str(network):
        pytest.importorskip("timm")
    agent = build({"network": network, "optimizer": {"lr": 1e-3}}, shape)
    x, y = blobs([0, 1], 10, shape=shape)
    for context in (0, 1):
        agent.learn(x, y, np.full(10, context))
        before = weights_of(agent)
        agent.learn(x[:1], y[:1], np.array([context]))
        assert not torch.equal(before, weights_of(agent))
    assert np.isfinite(agent.predict(x[:1])).all()


def test_a_batch_shorter_than_usual_counts_for_its_share():
    def length_of_a_lone_step(sizes):
        agent = build({"network": {"hidden": []}, "outputs": "all", "optimizer": {"lr": 1}})
        weights, (x, y) = agent.learner.model.weights.values, blobs([0, 1], 10)
        for size in (*sizes, 1):
            weights.zero_()
            agent.learn(x[:size], y[:size], 0 * y[:size])
        return weights.norm().item()

    assert length_of_a_lone_step([10] * 9) == pytest.approx(length_of_a_lone_step([]) / 9)
    assert length_of_a_lone_step([1, 2, 1]) == length_of_a_lone_step([])


def test_a_lone_sample_meets_the_running_statistics_and_leaves_them_to_real_batches():
    agent, (x, y) = build({"network": normed}), blobs([0, 1], 4)
    body = agent.learner.model.network.body
    lone = torch.from_numpy(x[:1])
    assert torch.equal(body(lone), deepcopy(body).eval()(lone))
    assert not body[1].running_mean.any()
    agent.learn(x, y, 0 * y)
    assert body[1].running_mean.all()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"optimizer": {"kind": "torch.optim:AdamW", "rl": 1}}, "unknown key 'rl'"),
        ({"optimizer": {"kind": "torch.optim:AdamW", "lr": -1}}, "Invalid learning rate"),
        ({"optimizer": "torch.optim:SparseAdam"}, "SparseAdam cannot train"),
        ({"optimizer": "torch.optim:Muon"}, "Muon cannot train"),
        ({"optimizer": {"kind": "torch.optim:LBFGS", "line_search_fn": "strong_wolfe"}}, "a line"),
        ({"scheduler": "torch.optim.lr_scheduler:ReduceLROnPlateau"}, "count of updates"),
        ({"scheduler": {"steps": 5}, "optimizer": {"milestones": [3]}}, "both set the rate"),
        ({"augment": ["flop"]}, "Did you mean 'flip'"),
        ({"augment": [lambda x: x[:3]]}, r"into \(3,\)"),
        ({"augment": ["torchvision.transforms.v2:RandomRotation"]}, "degrees"),
        ({"network": Several}, r"tuple with the shapes \{0: \(2,\), 1: \(20,\)\}.*select"),
        ({"network": {"kind": "select", "body": Several, "output": 2}}, "no output 2"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(recipe, message):
    with pytest.raises(InputError, match=message):
        build(recipe)
