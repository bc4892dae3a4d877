"""A look inside the agents: their confusions, layers, dreams and own curves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from clsim.agent import Array
from clsim.report import plotting, wording
from clsim.report.comparison import Comparison
from clsim.report.heatmaps import heatmaps
from clsim.report.plotting import Chart
from clsim.results.record import DIAGNOSTICS

_MOST_DIAGNOSTICS = 24


def blocks(world: Comparison) -> Iterator[Chart]:
    yield from _confusion(world)
    yield from _cka(world)
    yield from _dreams(world)
    yield from _diagnostics(world)


def _confusion(world: Comparison) -> Iterator[Chart]:
    counts = {agent: run.arrays["confusion"] for agent, run in world.having("confusion").items()}
    if not counts:
        return
    used = np.flatnonzero(sum(own.sum(axis=0) + own.sum(axis=1) for own in counts.values()))
    names = [world.meta["class_names"][label] for label in used]
    shares = {
        agent: (own / own.sum(axis=1, keepdims=True).clip(min=1))[np.ix_(used, used)]
        for agent, own in counts.items()
    }
    titles = ("Predicted class", "True class", "Share of the true class, %")
    colours = ScalarMappable(Normalize(0, 1), "Purples")
    shares = {agent: np.where(share < 0.005, np.nan, share) for agent, share in shares.items()}
    figure = heatmaps(shares, names, names, titles, colours, lambda x: f"{100 * x:.0f}")
    reading = (
        "Where each class's held-out samples went at the end. A dark diagonal is right; dark "
        f"columns are classes that swallow the others. Seed {world.seed}."
    )
    yield Chart("confusion", "Confusion", reading, figure)


def _cka(world: Comparison) -> Iterator[Chart]:
    runs = {agent: run for agent, run in world.having("cka").items() if run.arrays["cka"].size}
    if not runs:
        return
    figure, axes = plotting.panels(len(runs), 4, 1.6)
    similarity = world.aligned("cka")
    ramp = colormaps["viridis_r"]
    for ax, (agent, run) in zip(axes, runs.items(), strict=True):
        layers, steps = run.meta["cka_layers"], run.arrays["matrix_steps"]
        colours = ScalarMappable(Normalize(0, steps[-1]), ramp)
        for row in np.unique(np.linspace(1, len(steps) - 1, 10).round().astype(int)):
            colour = colours.to_rgba(steps[row])
            ax.plot(similarity[agent][row], "o-", color=colour, linewidth=1, markersize=2)
        places = range(0, len(layers), 1 + len(layers) // 12)
        labels = [wording.short(layers[place], 14) for place in places]
        ax.set_xticks(places, labels, **plotting.SLANTED)
        ax.set(ylim=(0, 1.03), yticks=[0, 0.5, 1])
        plotting.name_panel(ax, agent, 1.4)
        ax.grid(axis="y")
    figure.supylabel("Linear CKA")
    figure.supxlabel("Layer, from input to output")
    plotting.colour_scale(axes, colours, "Step", wording.count)
    reading = (
        "How like its former self each layer stays: its activations on the first context, against "
        "those just after learning it. 1 is unchanged; forgetting happens where later, darker "
        f"lines sag. {world.alignment}"
    )
    yield Chart("cka", "Drift by layer", reading, figure)


def _diagnostics(world: Comparison) -> Iterator[Chart]:
    runs = (run for own in world.runs.values() for run in own)
    names = dict.fromkeys(name for run in runs for name in run.diagnostics)
    found = {
        name: curves
        for name in list(names)[:_MOST_DIAGNOSTICS]
        if (curves := world.curves(DIAGNOSTICS + name, partial(_reported, DIAGNOSTICS + name)))
    }
    if not found:
        return
    figure, axes = plotting.panels(len(found), 3, 1.5)
    lines = {}
    for ax, (name, curves) in zip(axes, found.items(), strict=True):
        for agent, curve in curves.items():
            lines[plotting.agent_label(world, agent)] = plotting.agent_line(ax, world, agent, curve)
        plotting.name_panel(ax, name, 2)
        plotting.ticks(ax.xaxis, wording.count, 4, whole=True)
        plotting.ticks(ax.yaxis, wording.number, 4)
        ax.grid(axis="y")
    figure.supxlabel("Step")
    plotting.key(figure, list(lines.items()))
    reading = [
        "What the agents report of themselves through diagnostics().",
        f"The arrays hold all {len(names)} curves." if len(names) > _MOST_DIAGNOSTICS else "",
        world.bands,
    ]
    yield Chart("diagnostics", "Diagnostics", wording.paragraph(reading), figure)


def _reported(name: str, arrays: dict[str, Array]) -> tuple[Array, Array]:
    known = np.isfinite(arrays[name])
    return arrays[f"{DIAGNOSTICS}steps"][known], arrays[name][known]


def _dreams(world: Comparison) -> Iterator[Chart]:
    for agent, run in world.having("dreams").items():
        dreams, steps = run.arrays["dreams"], run.arrays["dream_steps"]
        tiles = np.pad(dreams[:, :8], [(0, 0)] * 3 + [(1, 1)] * 2, constant_values=255)
        moments, samples, channels, height, width = tiles.shape
        sheet = tiles.transpose(1, 3, 0, 4, 2).reshape(samples * height, moments * width, channels)
        figure, (ax,) = plotting.panels(height=0.42 * samples, width=0.42 * moments + 0.6)
        ax.imshow(sheet if channels == 3 else sheet.mean(axis=2), cmap="gray", vmin=0, vmax=255)
        ax.set_xticks((np.arange(moments) + 0.5) * width - 0.5, map(wording.count, steps))
        ax.set(yticks=[], xlabel="Step")
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        reading = (
            "Samples from the agent's generator, a column for each moment. It rehearses on these, "
            f"so what fades from its dreams is about to be forgotten. Seed {world.seed}."
        )
        yield Chart(f"dreams-{agent}", f"What {wording.printable(agent)} dreams", reading, figure)
