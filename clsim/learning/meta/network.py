"""A network whose weights come from a What/How pair, so that the ordinary learner can train it."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Self

from torch import Tensor, nn
from torch.func import functional_call

from clsim.agent import Problem
from clsim.errors import InputError
from clsim.learning.criteria import criterion_for
from clsim.learning.meta.pairs import Code, Named, Pair
from clsim.learning.networks.network import Network, Tags
from clsim.learning.networks.stack import Block
from clsim.recipes.parts import Part


class MetaNetwork(Network):
    """It predicts under `code`, except while `rehearsing`: then each pass infers the code anew."""

    def __init__(
        self, problem: Problem, body: nn.Module, pair: Part[Pair], second_order: bool, guarded: bool
    ):
        _check_modeless(body)
        super().__init__(problem, body)
        self.criterion = criterion_for(problem)
        self.second_order, self.guarded = second_order, guarded
        self.adapted = [name for name, p in self.named_parameters() if p.requires_grad]
        self.pair = pair(self._weights())
        self.code: Code | None = None  # None is the pair's start
        self._cue: tuple[Tensor, Tensor] | None = None

    def forward(self, x: Tensor, tags: Tags, plain: bool = False) -> tuple[Tensor, Tensor]:
        if plain:
            return super().forward(x, tags)
        weights, code = self._weights(), self.code
        if self._cue is not None:
            code = self.what(*self._cue, self.pair.steps, self.second_order)
        return self._run(self.pair.how(weights, code or self.pair.start(weights)), x)

    def what(self, x: Tensor, y: Tensor, steps: int, second_order: bool = False) -> Code:
        def loss(weights: Named) -> Tensor:
            return self.criterion(self._run(weights, x)[0], y)

        return self.pair.what(self._weights(), loss, steps, second_order, self.guarded)

    @contextmanager
    def rehearsing(self, x: Tensor, y: Tensor) -> Iterator[None]:
        """BGD calls `forward` at several draws of the meta-parameters, and each needs its code."""
        self._cue = (x, y) if len(x) else None
        try:
            yield
        finally:
            self._cue = None

    def under(self, code: Code) -> Self:
        """A view that shares the meta-parameters."""
        view = copy(self)
        view.code = code
        return view

    def _run(self, weights: Named, x: Tensor) -> tuple[Tensor, Tensor]:
        return functional_call(self, weights, (x, 0), {"plain": True})

    def _weights(self) -> Named:
        found = dict(self.named_parameters())
        return {name: found[name] for name in self.adapted}


def _check_modeless(body: nn.Module) -> None:
    for part in body.modules():
        has_statistics = getattr(part, "track_running_stats", False)
        drops = part.dropout if isinstance(part, Block) else getattr(part, "p", 0)
        if part.training and (has_statistics or drops):
            raise InputError(
                "a meta-learner cannot train batch norm or dropout, which would make the code "
                "differ between learning and predicting: set `batch_norm: false` and "
                "`dropout: 0`, or `frozen: true` on a pretrained network."
            )
