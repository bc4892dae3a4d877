"""How learning one context helps or harms another."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.lines import Line2D

from clsim.agent import Array
from clsim.report import plotting, wording
from clsim.report.comparison import Comparison
from clsim.report.heatmaps import heatmaps
from clsim.report.palette import GAIN, LOSS, context_colours
from clsim.report.plotting import Chart
from clsim.report.tables import Cell, Table, metric_table

_EFFECTS = {"zero_shot": "Before any step", "speed": "While learning"}


def blocks(world: Comparison) -> Iterator[Chart | Table]:
    gain = "the fall in error" if world.regression else "points gained"
    unseen = "on contexts never in the stream, after their cue"
    meanings = {
        "forward_transfer": f"{gain} on a context before meeting it, against the untrained agent",
        "backward_transfer": f"{gain} on a context since leaving it, so negative for forgetting",
        "few_shot_accuracy": unseen,
        "few_shot_error": unseen,
    }
    yield from metric_table(world, "transfer", "Forward and backward", meanings)
    if curves := world.curves("few_shot", lambda a: (a["few_shot_steps"], a["few_shot"])):
        title = f"Few-shot {world.scoring.name}"
        figure, _ = plotting.agent_curves(world, curves, "Step", title)
        reading = (
            f"{world.score_title} {unseen}. It shows whether the ability to learn something new "
            f"from a few samples lasts as the stream goes on. {world.bands}"
        )
        yield Chart("few-shot", f"{title} along the stream", reading, figure)


def pairs(measured: dict[str, Any]) -> Iterator[Chart | Table]:
    """What `clsim transfer` found, for each pair of contexts."""
    regression = "online_error" in measured["orders"]["best"]
    scale, unit = (1, "Fall in error") if regression else (100, "Points gained")
    gains = {effect: scale * np.array(measured[effect], float) for effect in _EFFECTS}
    margins = scale * np.array(measured["speed_margin"], float)
    names = measured["contexts"]
    who = f"{wording.printable(measured['agent'])} on {wording.printable(measured['world'])}"
    seeds = wording.plural(measured["seeds"], "seed")
    source = f"{who}, {seeds}."
    yield _graph(names, gains["speed"], margins, "in error" if regression else "points", source)

    reach = np.nanmax(np.abs(list(gains.values()))) or 1
    figure = heatmaps(
        {_EFFECTS[effect]: gain for effect, gain in gains.items()},
        names,
        names,
        ("Learned second", "Learned first", unit),
        ScalarMappable(CenteredNorm(0, reach), "RdBu"),
        lambda gain: f"{gain:z.2g}" if abs(gain) < 10 else f"{gain:.0f}",
    )
    reading = (
        "What learning the row's context first does for the column's, against learning that from "
        f"scratch: on arrival, and averaged over the visit. Blue helps and red harms. {source}"
    )
    yield Chart("transfer-matrices", "Pair by pair", reading, figure)
    yield _orders(measured["orders"], scale, regression)


def _graph(names: list[str], gains: Array, margins: Array, unit: str, source: str) -> Chart:
    import networkx as nx

    strength = np.nan_to_num(np.abs(gains))
    strongest = np.argsort(-strength, axis=None, kind="stable")[: max(20, len(names))]
    edges = [divmod(int(flat), len(names)) for flat in strongest if strength.flat[flat] > 0]
    unsure = strength < margins
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(names)))
    graph.add_edges_from(edges)
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / len(names)
    places = dict(enumerate(np.c_[np.cos(angles), np.sin(angles)]))
    few = len(names) <= 12
    figure, (ax,) = plotting.panels(height=3.0 if few else 5.0, width=5.5 if few else 7)
    size = 260 if few else 50
    nx.draw_networkx_nodes(
        graph, places, node_size=size, node_color=context_colours(len(names)), ax=ax
    )
    nx.draw_networkx_edges(
        graph,
        places,
        edges,
        width=[0.4 + 2.4 * strength[edge] / strength.max() for edge in edges],
        edge_color=[GAIN if gains[edge] > 0 else LOSS for edge in edges],
        alpha=[0.25 if unsure[edge] else 0.9 for edge in edges],
        connectionstyle="arc3,rad=0.12",
        node_size=size * 1.3,
        ax=ax,
    )
    for node, (x, y) in places.items():
        name = wording.short(names[node], 20)
        if few:
            align = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
            ax.text(1.17 * x, 1.19 * y, name, ha=align, va="center")
        else:
            turn, align = np.degrees(angles[node]) + 180 * (x < 0), "left" if x >= 0 else "right"
            spoke = {"rotation": turn, "rotation_mode": "anchor", "ha": align, "va": "center"}
            ax.text(1.05 * x, 1.05 * y, name, spoke, size=6)
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect=1)
    ax.set_axis_off()
    kinds = (("helps", GAIN), ("harms", LOSS))
    plotting.key(figure, [(text, Line2D([], [], color=c, linewidth=2)) for text, c in kinds])
    reading = [
        "An arrow from A to B: learning A first changes how well B is learned. The widest stands "
        f"for {wording.number(strength.max())} {unit}.",
        f"Only the {len(edges)} strongest are drawn."
        if len(edges) < np.count_nonzero(strength)
        else "",
        "A faint arrow's 95% interval includes zero."
        if any(unsure[edge] for edge in edges)
        else "",
        source,
    ]
    return Chart("transfer-graph", "Transfer graph", wording.paragraph(reading), figure)


def _orders(orders: dict[str, dict[str, Any]], scale: float, regression: bool) -> Table:
    score = "error" if regression else "accuracy"
    measures = {c: wording.measure(c, regression) for c in (f"online_{score}", f"final_{score}")}
    rows = [
        [
            Cell(kind),
            Cell(" → ".join(order["order"])),
            Cell(wording.number(scale * order["predicted"])),
            *(
                Cell(wording.MISSING if order.get(column) is None else own.write(order[column]))
                for column, own in measures.items()
            ),
        ]
        for kind, order in orders.items()
    ]
    header = [
        "Proposed",
        "Order",
        "Predicted gain per switch",
        *(own.title for own in measures.values()),
    ]
    reading = "The orders that the pairs suggest, and what came of running each as a check."
    return Table("orders", "Best and worst order", reading, header, rows, words=2)
