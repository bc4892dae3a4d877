"""Batch norm on a lone vector, which has no variance: it uses the running statistics."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


class BatchNorm(nn.BatchNorm2d):
    """For maps and vectors alike."""

    takes_one = True

    def forward(self, x: Tensor) -> Tensor:
        training = self.training and x.numel() > x.shape[1]
        return F.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, training, eps=self.eps
        )


def allow_batches_of_one(network: nn.Module) -> None:
    """Make every batch norm in it do likewise, where torch's would raise an error."""
    for norm in network.modules():
        if isinstance(norm, BATCH_NORMS) and not hasattr(norm, "takes_one"):
            vars(norm)["takes_one"] = True
            norm.register_forward_pre_hook(_before)
            norm.register_forward_hook(_after, always_call=True)


def _before(norm: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
    (x,) = inputs
    if x.numel() > x.shape[1] or not (norm.training or norm.running_mean is None):
        return None
    vars(norm).update(own_mode=norm.training, training=False)
    return torch.cat([x, x])  # for a layer that keeps no statistics


def _after(norm: nn.Module, inputs: tuple[Tensor], output: Tensor | None) -> Tensor | None:
    if "own_mode" not in vars(norm):
        return None
    norm.training = vars(norm).pop("own_mode")
    return None if output is None else output[:1]
