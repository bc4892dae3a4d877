"""Dropping the weights of a convolution that only ever meet its zero padding.

ImageNet's stem leaves a 32×32 picture one position in a ResNet's last stage, where eight in nine
weights of each kernel then do nothing but take time.
"""

import torch
from torch import Tensor, nn

from clsim.learning.networks.network import evaluating


def trim_kernels(body: nn.Module, input_shape: tuple[int, ...]) -> None:
    """On inputs of this shape the body computes and learns as before."""
    sizes: dict[nn.Conv2d, torch.Size] = {}

    def note(layer: nn.Conv2d, inputs: tuple[Tensor], output: Tensor) -> None:
        if output.shape[2:] == (1, 1):
            sizes[layer] = inputs[0].shape[2:]

    hooks = [m.register_forward_hook(note) for m in body.modules() if isinstance(m, nn.Conv2d)]
    with torch.no_grad(), evaluating(body):
        body(torch.zeros(1, *input_shape))
    for hook in hooks:
        hook.remove()
    for layer, (height, width) in sizes.items():
        top, left = map(int, layer.padding)
        live = layer.weight.data[:, :, top : top + height, left : left + width]
        layer.weight = nn.Parameter(live.clone(), layer.weight.requires_grad)
        layer.kernel_size, layer.padding = tuple(live.shape[2:]), (0, 0)
