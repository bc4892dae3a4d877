"""MLP agents and ResNet-18 on a GPU."""

from collections.abc import Iterator
from dataclasses import replace

from torch import nn
from torchvision.models import resnet18

import clsim
from benchmarks import stacking
from benchmarks import table as show
from benchmarks.bare import PlainAgent, batches, predict_and_learn
from benchmarks.contenders import has_avalanche, time_avalanche, time_clsim
from benchmarks.harness import Harness
from benchmarks.table import Table
from benchmarks.work import TASKS, Work

METHODS = ("finetune", "replay", "derpp", "si", "ewc")
RESNET_LR = 0.03
WARM_UP_STEPS = 6  # enough to capture a graph


def suite(harness: Harness) -> Iterator[Table]:
    yield mlp_agents(harness)
    yield resnet(harness)
    yield stacking.compared(harness, harness.device)


def mlp_agents(harness: Harness) -> Table:
    # Avalanche is only used if it is there: a machine with a GPU often has no network.
    peer = has_avalanche(harness)
    samples = harness.size(3000 if peer else 6000, 100)
    works = [Work(method, samples, device=harness.device) for method in METHODS]
    both = time_clsim(harness, works + [replace(work, capture=False) for work in works])
    ours, rivals = both[: len(works)], [("clsim, eager", both[len(works) :], 3)]
    if peer:
        rivals.insert(0, ("Avalanche", time_avalanche(harness, works), 8))
    table = Table(
        f"MLP 2×100 on `{harness.device}`",
        ["Agent", "Against", "Its time", "clsim", "Speed-up", "Goal", "Its accuracy", "clsim's"],
        f"Split MNIST cut to {TASKS * samples:,} samples, batch 10, five evaluations. Graph "
        "captures are in the time." + ("" if peer else " Avalanche is not installed."),
    )
    for name, timings, least in rivals:
        for method, own, other in zip(METHODS, ours, timings, strict=True):
            table.add(
                f"`{method}`",
                name,
                *map(show.seconds, (other.seconds, own.seconds)),
                *show.speed_up(other.seconds, own.seconds, least),
                f"{other.accuracy:.1%}",
                f"{own.accuracy:.1%}",
            )
    return table


def resnet(harness: Harness) -> Table:
    steps, batch = harness.size((500, 128), (2, 4))
    sides = (_plain_resnet, _clsim_resnet)
    for side in sides:
        side(harness, min(steps, WARM_UP_STEPS), batch)
    (plain, plain_accuracy), (ours, accuracy) = (side(harness, steps, batch) for side in sides)
    table = Table(
        f"ResNet-18 on `{harness.device}`",
        ["Plain float32", "clsim, bfloat16", "Speed-up", "Goal", "Its accuracy", "clsim's"],
        f"{steps} steps of {batch} `creatures`. Each is drawn, predicted and learned; the accuracy "
        "is online. Building the network and capturing graphs are in the time.",
    )
    table.add(
        *(f"{time / steps * 1e3:.2f} ms a step" for time in (plain, ours)),
        *show.speed_up(plain, ours, 2),
        f"{plain_accuracy:.1%}",
        f"{accuracy:.1%}",
    )
    return table


def _creatures(steps: int, batch: int) -> dict:
    schedule = {"kind": "sequence", "steps": steps}
    return {
        "source": "creatures",
        "contexts": {"all": {}},
        "schedule": schedule,
        "batch_size": batch,
    }


def _plain_resnet(harness: Harness, steps: int, batch: int) -> tuple[float, float]:
    def run() -> float:
        world = clsim.World(clsim.load_world(_creatures(steps, batch)), 0)
        model = resnet18(num_classes=len(world.class_names))
        model.conv1, model.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
        agent = PlainAgent(model, RESNET_LR, harness.device)
        return predict_and_learn(agent, batches(world, 0, steps))

    return harness.time(run)


def _clsim_resnet(harness: Harness, steps: int, batch: int) -> tuple[float, float]:
    agent = {
        "network": {"kind": "resnet18"},
        "optimizer": {"kind": "sgd", "lr": RESNET_LR},
        "context": "none",
        "bfloat16": True,
    }
    options = {"evaluation": {"probes": False, "flops": False}, "device": harness.device}
    seconds, run = harness.time(clsim.run, _creatures(steps, batch), agent, **options)
    return seconds, run.summary["online_accuracy"]
