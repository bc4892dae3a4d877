from copy import deepcopy

import pytest
import torch
from torch import nn
from toys import blobs, build, visit

from clsim import InputError
from clsim.system.footprint import measure

SHAPE = (3, 16, 16)


@pytest.mark.parametrize(("stem", "parameters"), [("small", 11_220_132), ("imagenet", 11_227_812)])
def test_resnet18_has_its_published_size_and_names_its_stages(stem, parameters):
    agent = build({"network": {"kind": "resnet18", "stem": stem}}, SHAPE, 100)
    assert measure(agent).parameters == parameters
    layers = agent.activations(blobs([0], 2, shape=SHAPE)[0])
    assert list(layers)[-5:] == ["layer1", "layer2", "layer3", "layer4", "logits"]


@pytest.mark.parametrize("shape", [(3, 32, 32), (1, 28, 12)])
def test_trimming_drops_most_weights_and_changes_no_output_before_or_after_a_step(shape):
    network = {"kind": "resnet18", "stem": "imagenet"}
    recipe = {"optimizer": {"kind": "sgd", "lr": 1e-4}}
    whole, trimmed = (
        build(recipe | {"network": network | {"trim": trim}}, shape) for trim in (False, True)
    )
    assert measure(trimmed).parameters < 0.4 * measure(whole).parameters
    x, y = blobs([0, 1], 16, shape=shape)
    for _ in range(2):
        before = whole.predict(x)
        assert trimmed.predict(x) == pytest.approx(before, abs=1e-4)
        for agent in (whole, trimmed):
            agent.learn(x, y)
    assert whole.predict(x)[:, :2] != pytest.approx(before[:, :2], abs=1e-2)


@pytest.mark.parametrize("name", ["squeezenet1_1", "mobilenet_v3_small"])
def test_a_torchvision_model_learns_from_grey_images(name):
    agent = build({"network": {"kind": "torchvision", "name": name, "size": 32}}, (1, 8, 8))
    before = agent.learner.model.weights.values.clone()
    visit(agent, 0, 1, shape=(1, 8, 8))
    assert (agent.learner.model.weights.values != before).float().mean() > 0.05


def test_frozen_weights_come_from_a_folder_with_their_normalisation_and_stay(tmp_path):
    timm = pytest.importorskip("timm")
    from safetensors.torch import save_file

    name = "test_resnet.r160_in1k"
    original = timm.create_model(name).eval()
    save_file(original.state_dict(), tmp_path / "model.safetensors")
    agent = build(
        {"network": {"kind": "timm", "name": name, "path": tmp_path, "frozen": True}}, SHAPE
    )
    body = agent.learner.model.network.body
    state = deepcopy(body.state_dict())
    visit(agent, 0, 2, shape=SHAPE)
    torch.testing.assert_close(body.state_dict(), state, rtol=0, atol=0)

    x, settings = torch.rand(2, *SHAPE), original.pretrained_cfg
    mean, deviation = (torch.tensor(settings[key]).view(3, 1, 1) for key in ("mean", "std"))
    original.reset_classifier(0)
    torch.testing.assert_close(body(x), original((x - mean) / deviation))
    with pytest.raises(InputError, match=r"no .*model\.safetensors"):
        build({"network": {"kind": "timm", "name": name, "path": tmp_path / "none"}}, SHAPE)


def test_a_module_of_ones_own_is_a_body():
    def body(problem, width: int = 7):
        return nn.Sequential(nn.Linear(problem.input_shape[0], width), nn.ReLU(inplace=True))

    agent = build({"network": {"kind": body, "width": 30}, "methods": ["ewc"]})
    visit(agent, 0, 100)
    x, y = blobs([0, 1], 30)
    assert (agent.predict(x).argmax(1) == y).all()
    assert measure(agent).parameters == 9 * 30 + 31 * 4


def test_a_residual_network_takes_an_anchor_and_a_teacher():
    pytest.importorskip("timm")
    network = {"kind": "timm", "name": "test_resnet", "pretrained": False}
    agent = build({"network": network, "methods": ["lwf", "ewc"], "window": 4}, SHAPE)
    for context in (0, 1):
        visit(agent, context, 2, shape=SHAPE)
    stem = agent.learner.model.weights.unflatten(agent.learner.methods[1].importance)[0]
    assert stem.min() > 0
