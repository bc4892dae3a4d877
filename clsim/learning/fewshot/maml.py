"""First-order MAML (Finn et al., 2017): an embedding from which a few steps learn a new task."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.func import functional_call

from clsim.agent import Array, Problem
from clsim.errors import AgentError, InputError
from clsim.learning.criteria import Criterion
from clsim.learning.maml import inner_loop
from clsim.learning.model import Model
from clsim.learning.networks.network import Network
from clsim.learning.optimizers import Adam
from clsim.learning.samples import Samples
from clsim.learning.weights import seeded
from clsim.recipes.validation import Options


class MetaTraining(Options):
    episodes: NonNegativeInt = 2000  # one outer step each; 0 for a random start
    ways: Annotated[int, Field(ge=2)] = 5
    shots: PositiveInt = 5
    queries: PositiveInt = 5  # samples of each class that test the adaptation
    lr: PositiveFloat = 5e-3  # Adam's outer rate, which falls to 0 as a cosine
    inner_steps: PositiveInt = 3
    inner_lr: PositiveFloat = 0.02


def untagged(x: Array, y: Array) -> Samples:
    return Samples(x, y, np.zeros(len(y), np.int64))


def adapt(model: Model, support: Samples, steps: int, lr: float) -> None:
    """The inner loop. The head starts at zero, since a new task's labels mean nothing yet."""
    network, weights = model.network, model.weights
    for parameter in network.head.parameters():
        nn.init.zeros_(parameter)
    names = [name for name, parameter in network.named_parameters() if parameter.requires_grad]
    x, y = model.tensor(support.x), model.tensor(support.y)

    def loss(point: list[Tensor]) -> Tensor:
        named = dict(zip(names, weights.unflatten(point[0]), strict=True))
        return model.criterion(functional_call(network, named, (x, 0))[0] + model.absent, y)

    weights.values.copy_(inner_loop(loss, [weights.values.clone()], steps, lr)[0])


def meta_train(
    problem: Problem, body: nn.Module, x: Array, y: Array, options: MetaTraining
) -> dict[str, Tensor]:
    """The state of a meta-trained copy of the body. It depends on nothing but the arguments."""
    episodes = Episodes(x, y, options, np.random.default_rng([problem.seed, 2]))
    problem = replace(problem, n_classes=options.ways)
    with seeded(problem.seed):
        model = Model(problem, Network(problem, deepcopy(body)), Criterion())
        weights, optimizer = model.weights, Adam(model.weights)

        def gradient() -> Tensor:
            support, query = episodes.draw()
            with weights.set_to(weights.values):
                adapt(model, support, options.inner_steps, options.inner_lr)
                return _gradient(model, query)

        for episode in range(options.episodes):
            optimizer.lr = options.lr * (1 + math.cos(math.pi * episode / options.episodes)) / 2
            optimizer.step(gradient, options.ways * options.queries)
    return {name: value.cpu().clone() for name, value in model.network.body.state_dict().items()}


class Episodes:
    """Random tasks from a base set, each with a support set and a query set that share nothing."""

    def __init__(self, x: Array, y: Array, options: MetaTraining, rng: np.random.Generator):
        self.x, self.options, self.rng = x, options, rng
        self.size = options.shots + options.queries
        self.rows_by_class = [np.flatnonzero(y == label) for label in np.unique(y)]
        smallest = min(map(len, self.rows_by_class))
        if len(self.rows_by_class) < options.ways or smallest < self.size:
            raise InputError(
                f"meta: an episode needs {options.ways} classes of {self.size} samples, and the "
                f"base set has {len(self.rows_by_class)} classes, the smallest of {smallest}. "
                "Enlarge the world's `base`, or lower meta.ways, meta.shots or meta.queries."
            )

    def draw(self) -> tuple[Samples, Samples]:
        ways, rng = self.options.ways, self.rng
        classes = rng.choice(len(self.rows_by_class), ways, replace=False)
        rows = [rng.choice(self.rows_by_class[c], self.size, replace=False) for c in classes]
        task = untagged(self.x[np.ravel(rows, "F")], np.tile(np.arange(ways), self.size))
        support = ways * self.options.shots
        return task.take(slice(support)), task.take(slice(support, None))


def _gradient(model: Model, samples: Samples) -> Tensor:
    outputs = model.run(samples)
    loss = model.criterion(outputs.scores, outputs.y)
    if not torch.isfinite(loss):
        raise AgentError(f"the loss is {loss.item()} in MAML: lower meta.inner_lr or meta.lr.")
    return model.weights.gradient(loss)
