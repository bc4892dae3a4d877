"""Networks from timm, with weights from the hub or a folder, behind their own input scaling."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clsim.errors import InputError


class Backbone(nn.Module):
    """A published image network made to take any images in 0..1: grey ones too, and any size.

    A frozen one stays in evaluation mode, so that its batch norm does not drift either.
    """

    repeatable = True

    def __init__(
        self,
        model: nn.Module,
        mean: Sequence[float] = (0.5,),
        deviation: Sequence[float] = (0.25,),
        size: int | None = None,
        frozen: bool = False,
    ):
        super().__init__()
        self.model, self.size = model.requires_grad_(not frozen), size
        self.mean = nn.Buffer(torch.tensor(mean).view(-1, 1, 1))
        self.deviation = nn.Buffer(torch.tensor(deviation).view(-1, 1, 1))
        self.train(not frozen)
        self.repeatable = type(model).__name__ == "ResNet"  # others may branch on their data

    def forward(self, x: Tensor) -> Tensor:
        if self.size:
            x = F.interpolate(x, self.size, mode="bilinear", antialias=x.shape[-1] > self.size)
        x = (x.expand(-1, 3, -1, -1) - self.mean) / self.deviation
        return self.model(x)


def load_pretrained(
    name: str,
    folder: str | Path | None = None,
    size: int | None = None,
    frozen: bool = True,
    pretrained: bool = True,
) -> nn.Module:
    """Images to features. `folder` holds the `model.safetensors` that the hub would give."""
    try:
        import timm
    except ImportError:
        raise InputError(f"{name} needs timm: pip install timm") from None
    name = name.removeprefix("timm/")
    if not timm.is_model(name):
        raise InputError(f"timm has no model {name!r}; `timm.list_pretrained()` names them.")
    file = Path(folder, "model.safetensors") if folder and pretrained else None
    if file and not file.is_file():
        raise InputError(f"There is no {file}. Copy it there from huggingface.co/timm/{name}.")
    try:
        overlay = {"file": str(file)} if file else None
        model: Any = timm.create_model(
            name, pretrained, pretrained_cfg_overlay=overlay, num_classes=0
        )
    except Exception as error:
        raise InputError(
            f"The weights of {name} could not be loaded: {error}\nWithout a network, put its "
            "model.safetensors in a folder and name that folder as `path`."
        ) from error
    settings = timm.data.resolve_model_data_config(model)
    size = size or (
        settings["input_size"][-1] if model.pretrained_cfg.get("fixed_input_size") else None
    )
    return Backbone(model, settings["mean"], settings["std"], size, frozen)
