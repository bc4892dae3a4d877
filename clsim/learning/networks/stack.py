"""MLPs and small CNNs: plain stacks of blocks, which the expansion methods can take apart."""

import math
from collections.abc import Sequence
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from clsim.agent import Problem
from clsim.errors import InputError
from clsim.learning.networks.batch_norm import BatchNorm
from clsim.learning.networks.dense import Dense
from clsim.system.resources import require_memory

Width = Annotated[int, Field(ge=1, le=16_384)]
Widths = Annotated[tuple[Width, ...], Field(max_length=64)]
Dropout = Annotated[float, Field(ge=0, lt=1)]


class Block(nn.Module):
    """A linear or convolutional layer, then batch norm, pooling, ReLU and dropout as asked."""

    def __init__(
        self,
        layer: nn.Linear | nn.Conv2d,
        norm: bool = False,
        pool: bool = False,
        dropout: float = 0,
    ):
        super().__init__()
        self.layer, self.pool, self.dropout = layer, pool, dropout
        self.convolutional = isinstance(layer, nn.Conv2d)
        self.centre = 0.0  # of its inputs
        self.norm = BatchNorm(self.width) if norm else None

    @property
    def width(self) -> int:
        return len(self.layer.weight)

    def forward(self, x: Tensor, lateral: Tensor | None = None) -> Tensor:
        if self.centre:
            x = x - self.centre
        x = self.layer(x if self.convolutional else x.flatten(1))
        if lateral is not None:
            x = x + lateral
        if self.norm is not None:
            x = self.norm(x)
        if self.pool:
            x = F.max_pool2d(x, 2)
        x = x.relu()
        return F.dropout(x, self.dropout) if self.dropout and self.training else x


class Stack(nn.Sequential):
    @property
    def repeatable(self) -> bool:
        return all(type(part) is Block for part in self)

    @property
    def blocks(self) -> list[Block]:
        return list(self)  # type: ignore[arg-type]


def as_stack(body: nn.Module, user: str) -> Stack:
    if not isinstance(body, Stack) or not len(body):
        raise InputError(f"{user} needs an `mlp`, `cnn` or `conv4` with at least one hidden layer.")
    return body


def is_modeless(body: nn.Module) -> bool:
    """Is it known to compute the same in training and in evaluation?"""
    plain = type(body) is Stack and body.repeatable
    return plain and not any(block.norm or block.dropout for block in body.children())


def mlp(
    problem: Problem, hidden: Widths = (100, 100), batch_norm: bool = False, dropout: Dropout = 0.0
) -> Stack:
    """A multi-layer perceptron."""
    return _stack(problem, _dense(math.prod(problem.input_shape), hidden, batch_norm, dropout))


def cnn(
    problem: Problem,
    channels: Widths = (16, 32),
    hidden: Widths = (100,),
    batch_norm: bool = False,
    dropout: Dropout = 0.0,
) -> Stack:
    """3×3 convolutions, each with 2×2 max pooling, then dense layers."""
    if not problem.images:
        raise InputError("a convolutional network needs images; use `network: mlp` for tables.")
    inputs, height, width = problem.input_shape
    require_room(inputs, channels, kernel=9)
    blocks = []
    for outputs in channels:
        pool = min(height, width) >= 2
        blocks.append(
            Block(_initialised(nn.Conv2d(inputs, outputs, 3, padding=1)), batch_norm, pool)
        )
        inputs, height, width = outputs, height // (1 + pool), width // (1 + pool)
    return _stack(problem, blocks + _dense(inputs * height * width, hidden, batch_norm, dropout))


def conv4(problem: Problem, channels: Width = 64, batch_norm: bool = True) -> Stack:
    """The four-layer CNN of few-shot learning (Vinyals et al., 2016)."""
    return cnn(problem, (channels,) * 4, (), batch_norm)


def _stack(problem: Problem, blocks: list[Block]) -> Stack:
    if blocks and problem.images and problem.input_shape[0] > 1:
        blocks[0].centre = 0.5  # the brightness that all colour pixels share would swamp descent
    return Stack(*blocks)


def _dense(inputs: int, hidden: Sequence[int], norm: bool, dropout: float) -> list[Block]:
    require_room(inputs, hidden)
    sizes = zip((inputs, *hidden), hidden, strict=False)
    return [Block(_initialised(Dense(*size)), norm, dropout=dropout) for size in sizes]


def require_room(inputs: int, widths: Sequence[int], kernel: int = 1) -> None:
    """Training holds about four float32 copies of the weights."""
    weights = kernel * sum(a * b for a, b in zip((inputs, *widths), widths, strict=False))
    require_memory(16 * weights, f"The network has {weights:,} weights: make it smaller.")


def _initialised(layer: nn.Linear | nn.Conv2d) -> nn.Linear | nn.Conv2d:
    """Glorot's scale for ReLU: torch's default is so small that a single pass starts slowly."""
    assert layer.bias is not None
    nn.init.xavier_uniform_(layer.weight, gain=math.sqrt(2))
    with torch.no_grad():
        layer.bias.zero_()
    return layer
