"""Context-dependent gating (Masse et al., 2018): each context uses a fixed few of the units."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from clsim.agent import Problem
from clsim.errors import InputError
from clsim.learning.networks.network import BodyPart, Network, Tags
from clsim.learning.networks.stack import Stack, as_stack
from clsim.recipes.parts import Part


class XdG(Network):
    """Each context silences a random `gated` share of every layer's units.

    Contexts overlap by chance, as in the paper, and forget a little where they do. With `disjoint`
    they take unused units for as long as there are any, and until then forget nothing.
    """

    repeatable = True
    isolates = True
    body: Stack

    def __init__(
        self,
        problem: Problem,
        body: BodyPart = Part("mlp"),
        gated: Annotated[float, Field(ge=0, lt=1)] = 0.8,
        disjoint: bool = False,
    ):
        super().__init__(problem, as_stack(body(problem), "xdg"))
        if disjoint and any(block.norm for block in self.body.blocks):
            raise InputError(
                "disjoint gates cannot isolate batch norm, whose statistics all share."
            )
        self.gated, self.disjoint = gated, disjoint
        self.gates = [
            torch.zeros(0, block.width, dtype=torch.bool, device=problem.device)
            for block in self.body.blocks
        ]
        self._add_gates()

    def features(self, x: Tensor, tags: Tags) -> Tensor:
        for block, gates in zip(self.body.blocks, self.gates, strict=True):
            x = block(x)
            x = x * gates[tags].view(-1, block.width, *[1] * (x.ndim - 2))
        return x.flatten(1)

    def add_context(self) -> None:
        super().add_context()
        self._add_gates()

    def plastic(self) -> dict[Tensor, Tensor]:
        return super().plastic() | {
            parameter: gates[self.active].view(-1, *[1] * (parameter.ndim - 1))
            for block, gates in zip(self.body.blocks, self.gates, strict=True)
            for parameter in block.parameters()
        }

    def _add_gates(self) -> None:
        for i, gates in enumerate(self.gates):
            width = gates.shape[1]
            priority = torch.rand(width).to(gates.device) + self.disjoint * gates.sum(0)
            chosen = priority.argsort().argsort() < width - int(self.gated * width)
            if self.disjoint and (gates & chosen).any():
                self.reach_limit("No unused units are left: new contexts share the least used.")
            self.gates[i] = torch.cat([gates, chosen[None]])
