"""What a cue makes of the slow weights."""

from contextlib import ExitStack
from copy import deepcopy

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from clsim.agent import Array
from clsim.learning.arithmetic import own_arithmetic
from clsim.learning.criteria import Criterion
from clsim.learning.fewshot.maml import adapt
from clsim.learning.model import Model
from clsim.learning.networks.batch_norm import BATCH_NORMS
from clsim.learning.networks.network import Network
from clsim.learning.samples import Samples
from clsim.learning.weights import seeded
from clsim.recipes.validation import Options


class Recall(Options):
    """Longer and gentler than meta-training's inner loop, which suits only its own start."""

    steps: PositiveInt = 10
    lr: PositiveFloat = 0.005


class FineTuned:
    """A throwaway classifier of one cue's classes: a copy of the network after MAML's inner loop.

    MAML's usual test normalises the queries by their own statistics, which lets them inform each
    other. Here BatchNorm takes the cue's, so that each answer depends on its own row alone.
    """

    def __init__(self, network: Network, cue: Samples, options: Recall):
        self.model = model = Model(network.problem, deepcopy(network), Criterion())
        model.meet(cue)
        with seeded(network.problem.seed):
            adapt(model, cue, options.steps, options.lr)
        norms = [m for m in model.network.modules() if isinstance(m, BATCH_NORMS) and m.training]
        with ExitStack() as hooks, torch.no_grad(), model.evaluating():
            for norm in norms:
                hooks.enter_context(norm.register_forward_pre_hook(_take_statistics))
            model.run(cue)

    @own_arithmetic
    def predict(self, x: Array, context: Array | None = None) -> Array:
        return self.model.infer(x, np.zeros(len(x), np.int64))[0].numpy(force=True)


def _take_statistics(layer: nn.Module, inputs: tuple[Tensor]) -> None:
    by_channel = inputs[0].transpose(0, 1).flatten(1)
    if by_channel.shape[1] > 1:
        layer.running_var, layer.running_mean = torch.var_mean(by_channel, 1, correction=0)
