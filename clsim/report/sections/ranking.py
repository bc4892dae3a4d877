"""Who did best, by how much, and how sure that is."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clsim.report import plotting, wording
from clsim.report.comparison import Comparison
from clsim.report.palette import MUTED, TEXT, Ink
from clsim.report.plotting import Chart
from clsim.report.standings import Standings
from clsim.report.tables import Cell, Table, agent_cell, mean_cell
from clsim.results import statistics

Pairs = dict[tuple[str, str], Any]  # rows of `statistics.differences`, the worse agent first


def overview(worlds: list[Standings], inks: Mapping[str, Ink]) -> Table:
    """Agents across worlds; the longer of the two lists runs down the page."""
    agents = [
        agent for agent in inks if any(agent in w.by_agent or agent in w.failed for w in worlds)
    ]

    def cell(world: Standings, agent: str) -> Cell:
        flags = [flag for flag in world.flags(agent) if flag != "upper bound"]
        return replace(mean_cell(world, agent, world.scoring.rank), flags=flags)

    bounds = {agent for world in worlds for agent in world.bounds}
    measures = [world.measure(world.scoring.rank).title.lower() for world in worlds]
    if len(worlds) > len(agents):
        header = ["World", *(f"{a} (upper bound)" if a in bounds else a for a in agents)]
        rows = [
            [
                Cell(world.name, title),
                *(cell(world, agent) for agent in agents),
            ]
            for world, title in zip(worlds, measures, strict=True)
        ]
    else:
        header = ["Agent", *(f"{w.name}: {t}" for w, t in zip(worlds, measures, strict=True))]
        rows = [
            [
                Cell(agent, colour=inks[agent].colour, flags=["upper bound"] * (agent in bounds)),
                *(cell(world, agent) for world in worlds),
            ]
            for agent in agents
        ]
    reading = (
        "Each world's ranking score, with the best in bold. Where there are several seeds, "
        "± is the 95% interval of the mean."
    )
    return Table("overview", "All worlds", reading, header, rows)


def paired(world: Comparison) -> Pairs:
    """The leader is known only afterwards, so the correction covers every pair."""
    rank = world.scoring.rank
    if not world.has(rank):
        return {}
    rows = [row for agent in reversed(world.ranked) for row in world.by_agent[agent]]
    table = pd.DataFrame(rows, columns=["world", "agent", "seed", rank]).astype({rank: float})
    return {(x.agent, x.other): x for x in statistics.differences(table, rank).itertuples()}


def table(world: Comparison, pairs: Pairs) -> Table:
    rank, *others = world.scores()
    others = [column for column in (*others, "forgetting") if world.has(column)]
    tested = len(world.seeds) > 1
    rows = []
    for agent in world.agents:
        cells = [mean_cell(world, agent, rank)]
        if pairs:
            cells += _difference(world, pairs.get((agent, world.ranked[0])))[: 1 + tested]
        cells += [mean_cell(world, agent, column) for column in others]
        rows.append([Cell(world.rank(agent)), agent_cell(world, agent), *cells])
    header = ["Rank", "Agent", world.measure(rank).title]
    header += ["Gap to first", "p"][: 1 + tested] if pairs else []
    header += [world.measure(column).title for column in others]
    return Table("ranking", "Ranking", _reading(world, bool(pairs)), header, rows, words=2)


def details(world: Comparison, pairs: Pairs) -> Iterator[Chart | Table]:
    if len(world.seeds) < 2 or not pairs:
        return
    yield _seeds(world, pairs)
    if len(pairs) > 1:
        rows = [
            [agent_cell(world, agent), agent_cell(world, other), *_difference(world, pair)]
            for (agent, other), pair in reversed(pairs.items())
        ]
        reading = (
            "The first agent less the second, seed by seed, with the 95% interval. "
            f"p is corrected for all {len(pairs):,} pairs, and bold when under 0.05."
        )
        header = ["Agent", "Against", "Difference", "p"]
        yield Table("differences", "Every pair", reading, header, rows, words=2, folded=True)


def _gap(world: Comparison) -> wording.Measure:
    return wording.Measure("Gap", wording.number if world.regression else wording.points)


def _difference(world: Comparison, pair: Any) -> list[Cell]:
    if pair is None:
        return [Cell(""), Cell("")]
    gap = _gap(world)
    if pair.seeds < 2:
        return [Cell(gap.write(pair.difference)), Cell(wording.MISSING)]
    p = "<0.001" if pair.p_holm < 0.001 else f"{pair.p_holm:.3f}"
    margin = gap.margin(pair.high - pair.difference)
    return [Cell(gap.write(pair.difference), margin), Cell(p, strong=pair.significant)]


def _reading(world: Comparison, compared: bool) -> str:
    score, seeds = world.scoring.name, len(world.seeds)
    sentences = [
        f"Online {score} scores each sample before the agent learns from it.",
        f"Final {score} is on held-out data at the end." if world.has(world.scoring.final) else "",
        "Forgetting is what old contexts lost since their best." if world.has("forgetting") else "",
    ]
    if world.regression:
        sentences.append("Error is mean squared error: lower is better.")
    if world.cued:
        sentences.append(
            "Contexts here disagree about the same inputs, so held-out tests follow a cue of a few "
            "labelled samples, and the online score ranks."
        )
    if seeds == 1:
        sentences.append("One seed: no interval can be given, and a small gap may be luck.")
    else:
        sentences.append(f"± is the 95% interval of the mean of {seeds} seeds.")
        if compared:
            sentences.append(
                "Agents met the same streams, so gaps are taken seed by seed; p is the paired "
                "t test's, with Holm's correction for all pairs, and bold when under 0.05."
            )
    if world.bounds:
        sentences.append("An upper bound learns all contexts mixed together, and is not ranked.")
    return wording.paragraph([*sentences, world.repeats()])


def _seeds(world: Comparison, pairs: Pairs) -> Chart:
    rank, leader = world.scoring.rank, world.ranked[0]
    figure, (scores, gaps) = plotting.panels(2, 2, 0.2 + 0.18 * len(world.agents))
    for row, agent in enumerate(world.agents):
        values, ink = np.array(world.values(agent, rank)), world.inks[agent]
        if not len(values):
            continue
        mean, low, high = statistics.interval(values)
        scores.plot([low, high], [row, row], color=ink.colour)
        scores.plot(values, np.full(len(values), row), "|", color=ink.colour, ms=5, mew=0.5)
        scores.plot(mean, row, ink.marker, color=ink.colour, ms=4.5)
        if pair := pairs.get((agent, leader)):
            fill = ink.colour if pair.significant else "white"
            gaps.plot([pair.low, pair.high], [row, row], color=ink.colour)
            gaps.plot(pair.difference, row, ink.marker, color=ink.colour, mfc=fill, ms=4.5)
    gaps.axvline(0, color=MUTED, linewidth=0.6)
    names = [wording.short(plotting.agent_label(world, agent)) for agent in world.agents]
    scores.set_yticks(range(len(names)), names, color=TEXT, size=7)
    gaps.set_yticks([])
    unit = "" if world.regression else ", in points"
    scores.set_xlabel(world.measure(rank).title)
    gaps.set_xlabel(f"Gap to {wording.short(leader, 28)}{unit}")
    plotting.ticks(scores.xaxis, wording.number if world.regression else plotting.whole_percent, 5)
    plotting.ticks(gaps.xaxis, lambda x: wording.number(x if world.regression else 100 * x), 5)
    if not world.regression:
        scores.set_xlim(np.clip(scores.get_xlim(), -0.01, 1.01).tolist())
    for ax in (scores, gaps):
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.grid(axis="x")
        ax.spines["left"].set_visible(False)
        ax.tick_params(left=False)
    reading = (
        "Left: each agent's mean and 95% interval, with a tick for each seed. Right: its paired "
        "gap to the leader; the mark is filled if the gap is significant after correction."
    )
    return Chart("ranking", "Intervals and gaps", reading, figure)
