import math

import numpy as np
import pytest
import torch
from toys import blobs, build, linear_model, samples, visit

from clsim import Problem
from clsim.learning.criteria import ABSENT, BinaryCrossEntropy, Criterion
from clsim.learning.methods.derpp import DERpp
from clsim.learning.methods.dgr import GenerativeReplay
from clsim.learning.methods.distillation import FeatureDistillation
from clsim.learning.methods.er_ace import ERACE
from clsim.learning.methods.gem import nearest_allowed, without_conflict
from clsim.learning.methods.icarl import herd
from clsim.learning.methods.lwf import LwF
from clsim.learning.samples import BalancedReservoir, Reservoir
from clsim.system.footprint import measure


@pytest.mark.parametrize("batch", [1, 32])
def test_a_reservoir_keeps_every_item_equally_often(batch):
    stream = samples(np.arange(100)[:, None], np.arange(100) // 10)
    store, kept, trials = (
        Reservoir(Problem((1,), 10), 10, np.random.default_rng(0)),
        np.zeros(100),
        1000,
    )
    for _ in range(trials):
        store.clear()
        for start in range(0, 100, batch):
            store.add(stream.take(slice(start, start + batch)))
        kept[store.everything().x[:, 0].astype(int)] += 1
    assert kept.sum() == 10 * trials
    assert kept / trials == pytest.approx(np.full(100, 0.1), abs=0.035)


def test_a_balanced_reservoir_shares_its_room_and_samples_within_classes():
    stream = samples(np.arange(30)[:, None], np.arange(30) // 10)
    store, kept = BalancedReservoir(Problem((1,), 3), 6, np.random.default_rng(0)), np.zeros(30)
    for _ in range(600):
        store.clear()
        store.add(stream)
        x, y, *_ = store.everything()
        assert np.bincount(y).tolist() == [2, 2, 2] and (x[:, 0] // 10 == y).all()
        kept[x[:, 0].astype(int)] += 1
    assert kept / 600 == pytest.approx(np.full(30, 0.2), abs=0.06)


def test_images_are_stored_as_bytes_and_come_back_exact():
    x = (np.arange(256, dtype=np.float32) / 255).reshape(1, 1, 16, 16)
    store = Reservoir(Problem((1, 16, 16), 2), 1, np.random.default_rng(0))
    store.add(samples(x))
    assert store.slots.x.nbytes == 256 and (store.everything().x == x).all()


def test_replay_reads_only_its_store():
    method = build({"methods": [{"kind": "replay", "capacity": 10}]}, (1,)).learner.methods[0]
    method.store.add(samples(np.arange(200)[:, None]))
    assert len({x for _ in range(50) for x in method.draw(None).x[:, 0]}) == 10


@pytest.mark.parametrize("capacity", [10, 1000])
def test_one_batch_is_one_update(capacity):
    agent = build({"methods": [{"kind": "replay", "capacity": capacity}], "optimizer": "adam"})
    visit(agent, 0, 50)
    assert agent.learner.optimizer.count == 50


def test_bytes_do_not_grow_with_the_switches():
    agent = build(
        {"methods": [{"kind": "replay", "capacity": 10}, "si"], "network": {"hidden": [4]}}
    )
    sizes = []
    for switches in (2, 500):
        for switch in range(switches):
            visit(agent, switch % 2, 1)
        sizes.append(measure(agent).bytes)
    assert sizes[0] == sizes[1]


def test_derpp_matches_stored_logits():
    model = linear_model([[1.0], [2.0]])
    drawn = model.run(samples([[1], [7]]))._replace(targets=torch.zeros(2, 2))
    assert DERpp(model, alpha=0.5, beta=0).loss(None, drawn).item() == 1.25


def test_derpp_stores_the_logits_from_before_the_update():
    agent = build("derpp")
    x, y = blobs([0, 1], 10)
    before = agent.predict(x)
    agent.learn(x, y)
    visit(agent, 0, 3)
    assert (agent.learner.methods[0].store.slots.targets[:10] == before).all()


def test_er_ace_masks_only_seen_classes_and_only_for_the_new_samples():
    model = linear_model([[1.0], [2.0], [3.0], [0.0]])
    method, batch = ERACE(model), samples([[1]] * 10, [1, 2] * 5)
    for new in (samples([[1]], [0]), batch):  # class 3 is never seen
        model.meet(new)
        method.draw(new)
    new, drawn = model.run(batch), model.run(samples([[1]], [1]))
    slopes = torch.autograd.grad(method.loss(new, drawn), [new.logits, drawn.logits])
    assert not slopes[0][:, 0].any() and slopes[0][:, 1:].all() and slopes[1][:, :3].all()


def test_er_ace_learns_from_new_samples_that_come_one_at_a_time():
    model = linear_model([[0.0], [0.0]])
    method, new = ERACE(model), samples([[1]], [1])
    for sample in (samples([[1]], [0]), new):
        model.meet(sample)
        method.draw(sample)
    assert model.weights.gradient(method.loss(model.run(new), None)).tolist() == [0.5, -0.5]


@pytest.mark.parametrize(
    ("features", "order"), [([0, 2, 3, 9], [3, 2, 9, 0]), ([0, 1, 3, 10], [3, 1, 10, 0])]
)
def test_herding_tracks_the_mean_whatever_the_quota(features, order):
    features = np.array(features, float)
    assert features[herd(features[:, None], 20)].tolist() == order


def test_icarl_keeps_a_mean_for_each_class_of_unequal_tasks():
    agent = build({"extends": "icarl", "set": {"methods.icarl.capacity": 30}}, classes=8)
    for classes in ([7, 2, 6], [4], [0, 5]):
        for step in range(20):
            agent.learn(*blobs(classes, 10, step))
        agent.boundary()
    x, y = blobs([7, 2, 6, 4, 0, 5], 60)
    assert (agent.predict(x).argmax(1) == y).all()
    assert np.bincount(agent.learner.methods[0].store.everything().y).tolist() == [
        5,
        0,
        5,
        0,
        5,
        5,
        5,
        5,
    ]


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(
    ("gradient", "past", "margin", "expected"),
    [
        ([1, -2], [[1, 1]], 0, [1.5, -1.5]),
        ([1, -2], [[1, 1]], 1, [2, -1]),
        ([1, 2], [[1, 1]], 1, [1, 2]),
        ([-1, -2, 3], [[1, 0, 0], [0, 1, 0]], 0, [0, 0, 3]),
        ([-1, 1], [[1, 0], [1, 0], [0, 0]], 0, [0, 1]),
        ([-1, 0], [[1, 0], [1, 0], [0, 0]], 0, [0, 0]),
    ],
)
def test_gem_projection(gradient, past, margin, expected, scale):
    gradient, past = (torch.tensor(v, dtype=torch.float32) * scale for v in (gradient, past))
    assert (nearest_allowed(gradient, past, margin) / scale).tolist() == pytest.approx(
        expected, abs=1e-5
    )


def test_agem_projects_only_on_conflict():
    gradient, reference = torch.tensor([-1.0, -2, 3]), torch.tensor([0.5, 0.5, 0])
    assert without_conflict(gradient, reference).tolist() == [0.5, -0.5, 3]
    for harmless in (-reference, 0 * reference):
        assert torch.equal(without_conflict(gradient, harmless), gradient)


def test_softmax_distillation():
    student = torch.zeros(1, 2, requires_grad=True)
    loss = Criterion().distil(student, torch.tensor([[2 * math.log(3), 0]]), 2) / 2**2
    assert loss.item() == pytest.approx(math.log(2))
    assert torch.autograd.grad(loss, student)[0][0].tolist() == pytest.approx([-0.125, 0.125])


def test_under_bce_the_teacher_replaces_the_zero_targets_of_old_classes():
    model = linear_model([[0.0]] * 4, criterion="bce")
    method, new = LwF(model), samples([[1]], [2])
    model.meet(samples([[1], [1]], [0, 1]))
    method.consolidate(None)
    model.meet(samples([[1], [1]], [2, 3]))
    method.draw(new)
    assert method.share == 0
    assert model.weights.gradient(method.loss(model.run(new), None)).tolist() == [0, 0, -0.5, 0.5]


@pytest.mark.parametrize(("criterion", "push"), [(Criterion(), 0.25), (BinaryCrossEntropy(), 0.5)])
def test_without_a_teacher_met_classes_are_pushed_down_and_others_are_not(criterion, push):
    slope = criterion.slope(torch.tensor([[0, 0, 0, 0, ABSENT]]), torch.tensor([2]))
    assert (slope[0, 0], slope[0, 4]) == (push, 0)


def test_feature_distillation_is_a_mean_over_the_width():
    model = linear_model([[0.0, 0.0]], regression=True)
    method = FeatureDistillation(model, strength=2)
    method.consolidate(None)
    new = model.run(samples([[0, 0]]))._replace(features=torch.tensor([[1.0, 2.0]]))
    assert method.loss(new, None).item() == 5


def test_generative_replay_weights_the_present_by_one_over_t():
    model = linear_model([[0.0]], regression=True)
    method = GenerativeReplay(model, hidden=(2,), latents=1)
    method.consolidate(None)
    model.tasks = 4
    method.draw(samples([[1]], [0.0]))
    drawn = model.run(samples([[1]], [0.0]))._replace(targets=torch.tensor([[math.sqrt(2)]]))
    assert method.share * 2 + method.loss(None, drawn).item() == pytest.approx(1.25)


@pytest.mark.parametrize("distil", [False, True])
def test_dreams_keep_old_classes_through_two_later_tasks(distil):
    dgr = {"kind": "dgr", "distil": distil, "hidden": [32], "latents": 4, "lr": 0.01}
    agent = build(
        {"methods": [dgr], "network": {"hidden": [32]}, "optimizer": {"lr": 0.2}}, classes=6
    )
    for context in range(3):
        visit(agent, context, 150, ends=context < 2)
    assert set(agent.learner.methods[0].draw(samples(np.zeros((99, 8)))).y) == {0, 1, 2, 3}
    x, y = blobs(range(4), 100)
    assert (agent.predict(x).argmax(1) == y).mean() > 0.8


def test_colour_dreams_have_the_shape_and_range_of_the_inputs():
    agent = build("dgr", (3, 10, 13))
    visit(agent, 0, 1, shape=(3, 10, 13))
    dreams = agent.dream(2)
    assert dreams.shape == (2, 3, 10, 13) and 0 <= dreams.min() < dreams.max() <= 1


def test_replayed_samples_are_augmented_and_stored_ones_are_not():
    agent = build({"extends": "replay", "augment": ["flip"]}, (1, 1, 2))
    passed = []
    agent.learner.model.network.register_forward_pre_hook(
        lambda _, inputs: passed.append(inputs[0])
    )
    for _ in range(2):
        agent.learn(np.tile(np.float32([1, 0]), (10, 1, 1, 1)), np.zeros(10, np.int64))
    assert 0 < passed[-1][:10, ..., 0].sum() < 10 and 0 < passed[-1][10:, ..., 0].sum() < 10
    assert agent.learner.methods[0].store.everything().x[..., 0].all()


def test_under_bce_an_exemplar_of_an_old_class_follows_its_teacher_alone():
    slope = BinaryCrossEntropy().slope(torch.tensor([[ABSENT, 0.0]]), torch.tensor([0]))
    assert slope.tolist() == [[0, 0.5]]
