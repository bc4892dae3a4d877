"""Published image networks as bodies."""

from typing import Annotated, Literal

from pydantic import Field
from torch import nn

from clsim.agent import Problem
from clsim.backbones.pretrained import Backbone, load_pretrained
from clsim.errors import InputError, suggest
from clsim.learning.networks.trimming import trim_kernels

Size = Annotated[int, Field(ge=8, le=1024)]


def resnet18(
    problem: Problem,
    stem: Literal["small", "imagenet"] = "small",
    pretrained: bool = False,
    path: str | None = None,
    trim: bool = False,
) -> nn.Module:
    """ResNet-18 (He et al., 2016). The small stem keeps a 32×32 picture's full resolution.

    ImageNet's weights (timm's, or those in the folder `path`) bring their own stem, which shrinks
    a picture fourfold, so with them `small` enlarges it fourfold first. `trim` drops the weights
    that only ever meet zero padding, which changes no output.
    """
    if pretrained:
        size = 4 * problem.input_shape[-1] if stem == "small" else None
        body = timm_model(problem, "resnet18.a1_in1k", size=size, path=path)
    else:
        body = adapted = torchvision_model(problem, "resnet18")
        if stem == "small":
            adapted.model.conv1 = nn.Conv2d(3, 64, 3, padding=1, bias=False)
            adapted.model.maxpool = nn.Identity()
    if trim:
        trim_kernels(body, problem.input_shape)
    return body


def torchvision_model(
    problem: Problem,
    name: str,
    pretrained: bool = False,
    frozen: bool = False,
    size: Size | None = None,
) -> Backbone:
    """Any of torchvision's classifiers, less its last layer. `size` rescales the inputs."""
    from torchvision import models

    _check_images(problem, name)
    if name not in (names := models.list_models(models)):
        raise InputError(f"torchvision has no classifier {name!r}. {suggest(name, names)}")
    weights = models.get_model_weights(name)["DEFAULT"] if pretrained else None
    try:
        model = models.get_model(name, weights=weights)
    except OSError as error:
        raise InputError(f"The weights of {name} could not be downloaded: {error}") from error
    last = [key for key, part in model.named_modules() if isinstance(part, nn.Linear | nn.Conv2d)][
        -1
    ]
    model.set_submodule(last, nn.Identity())
    if hasattr(model, "aux_logits"):  # Inception's side heads would come back beside the features
        model.aux_logits, model.aux1, model.aux2, model.AuxLogits = False, None, None, None
    size = size or getattr(model, "image_size", None)
    if weights is None:
        return Backbone(model, size=size, frozen=frozen)
    return Backbone(model, weights.transforms().mean, weights.transforms().std, size, frozen)


def timm_model(
    problem: Problem,
    name: str,
    pretrained: bool = True,
    frozen: bool = False,
    size: Size | None = None,
    path: str | None = None,
) -> nn.Module:
    """Any timm model, less its classifier. `path` is a folder to read in place of the hub."""
    _check_images(problem, name)
    return load_pretrained(name, path, size, frozen, pretrained)


def _check_images(problem: Problem, name: str) -> None:
    if not problem.images or problem.input_shape[0] not in (1, 3):
        raise InputError(
            f"{name} needs grey or colour images, not inputs of shape {problem.input_shape}."
        )
