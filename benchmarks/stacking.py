"""Would a study be faster with its seeds stacked into one update by `torch.func.vmap`?

The stacked loop is the best case: replay alone, with no evaluator, no hooks and no checks.
"""

from collections.abc import Iterator
from statistics import mean

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call, grad, stack_module_state, vmap

import clsim
from benchmarks import table as show
from benchmarks import with_clsim
from benchmarks.harness import Harness
from benchmarks.table import Table
from benchmarks.work import RATES, Work
from clsim.learning.samples import Samples

WORTHWHILE = 1.5


def suite(harness: Harness) -> Iterator[Table]:
    yield compared(harness, "cpu")


def compared(harness: Harness, device: str) -> Table:
    work = Work("replay", harness.size(2000, 50), device=device)
    table = Table(
        f"Stacking seeds on `{device}`",
        ["Seeds", "One by one", "Stacked", "Gain", "To keep it", "Online accuracy", "Stacked"],
        "`replay` on a shortened Split MNIST stream with no probes, on one thread. The stacked "
        "loop has the same worlds, networks and buffers, and nothing else of clsim.",
    )
    for way in (_one_by_one, _stacked):
        way(work.shortened(10), 2)
    for seeds in harness.size((4, 16), (2,)):
        (alone, accuracy), (together, stacked_accuracy) = (
            harness.time(way, work, seeds) for way in (_one_by_one, _stacked)
        )
        table.add(
            seeds,
            *map(show.seconds, (alone, together)),
            *show.speed_up(alone, together, WORTHWHILE),
            *(f"{value:.1%}" for value in (accuracy, stacked_accuracy)),
        )
    return table


def _one_by_one(work: Work, seeds: int) -> float:
    options = {"evaluation": {"probes": False, "flops": False}, "device": work.device}
    recipes = with_clsim.world(work), with_clsim.agent(work)
    return mean(clsim.run(*recipes, s, **options).summary["online_accuracy"] for s in range(seeds))


def _stacked(work: Work, seeds: int) -> float:
    worlds = [clsim.World(clsim.load_world(with_clsim.world(work)), s) for s in range(seeds)]
    recipe = clsim.load_agent(with_clsim.agent(work))
    learners = [recipe.build(world.problem(work.device)).learner for world in worlds]
    stores = [learner.methods[0].store for learner in learners]
    networks = [learner.model.network for learner in learners]
    weights = {name: w.detach() for name, w in stack_module_state(networks)[0].items()}

    def logits(weights: dict, x: Tensor) -> Tensor:
        return functional_call(networks[0], weights, (x, 0))[0]

    def loss(weights: dict, x: Tensor, y: Tensor) -> Tensor:
        return F.cross_entropy(logits(weights, x), y, reduction="sum") / work.batch

    def stack(parts: list[Samples]) -> list[Tensor]:
        columns = [part.x for part in parts], [part.y for part in parts]
        return [torch.from_numpy(np.stack(column)).to(work.device) for column in columns]

    predict, slopes, hits = vmap(logits), vmap(grad(loss)), []
    for step in range(worlds[0].steps):
        new = [Samples(*world.emit(step)[:3]) for world in worlds]
        x, y = stack(new)
        hits.append(predict(weights, x).argmax(2) == y)
        old_x, old_y = stack([store.draw(work.batch) for store in stores])
        gradients = slopes(weights, torch.cat([x, old_x], 1), torch.cat([y, old_y], 1))
        for name, gradient in gradients.items():
            weights[name].sub_(gradient, alpha=RATES[work.optimizer])
        for store, samples in zip(stores, new, strict=True):
            store.add(samples)
    return torch.cat(hits, 1).float().mean().item()
