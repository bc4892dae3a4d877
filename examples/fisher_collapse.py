"""The collapse of Fisher information: once a few samples are fitted, their gradients vanish.

The meta-trained network of `tsc` learns one 5-way task of invented creatures, from few samples or
from many. Run `python examples/fisher_collapse.py [FIGURE.png]`.
"""

import sys
from copy import deepcopy

import numpy as np
from matplotlib.figure import Figure

from clsim.assembly import load_agent
from clsim.learning.fewshot.maml import untagged
from clsim.learning.fisher import mean_sensitivity
from clsim.world import World, load_world

SHOTS = (5, 25, 125)
STEPS = (0, 20, 50, 100, 200, 500)
FINE_TUNING = {"strength": 0, "capacity": 0, "output.steps": 0, "slow_rate": 1, "window": 625}


def fisher(agent, x, y) -> float:
    """The embedding's exact diagonal Fisher information on these samples, summed over weights."""
    model, task = agent.learner.model, untagged(x, y)
    model.meet(task)
    each = mean_sensitivity(model, task, lambda out: model.criterion.fisher_factors(out.scores), 2)
    embedding = set(model.network.body.parameters())
    pieces = zip(model.weights.parameters, model.weights.unflatten(each), strict=True)
    return sum(piece.sum().item() for parameter, piece in pieces if parameter in embedding)


def main() -> None:
    settings = {"contexts.shots": max(SHOTS), "contexts.place": "home"}
    world = World(load_world("few-shot-creatures", settings))
    start = load_agent("tsc", FINE_TUNING).build(world.problem())
    start.pretrain(*world.base())

    figure = Figure((4.5, 3), layout="constrained")
    ax = figure.subplots()
    print("| steps |", " | ".join(map(str, STEPS)), "|\n|---|" + "--:|" * len(STEPS))
    for shots in SHOTS:
        (x, y), curve = world.cue(0, 5 * shots), []
        for steps in STEPS:
            agent = deepcopy(start)
            agent.learner.steps_per_task = steps
            agent.learn(x, y)
            agent.boundary()
            rows = np.arange(min(len(y), 125))  # every prefix of a cue has the classes in balance
            curve.append(fisher(agent, x[rows], y[rows]))
        print(f"| {shots} shots |", " | ".join(f"{value:.3g}" for value in curve), "|")
        ax.plot(STEPS, curve, ".-", label=f"{shots} shots")
    ax.set(xlabel="Steps on the task", ylabel="Fisher information", ylim=(0, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    if sys.argv[1:]:
        figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
