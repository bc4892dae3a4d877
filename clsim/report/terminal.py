"""The closing table. It needs neither pandas nor matplotlib, so that it costs no time."""

from collections.abc import Iterator
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table
from rich.text import Text

from clsim.report import wording
from clsim.report.changes import changes
from clsim.report.standings import Standings, grouped

if TYPE_CHECKING:
    from clsim.results.folder import Results

# A narrow terminal loses these from the right, and never the scores or a part of a number.
_EXTRAS = ("forgetting", "context_ari", "memory_bytes", "seconds")


def terminal_table(results: "Results") -> Group:
    """Each world's ranking, for a rich console to print."""
    worlds = map(Standings, grouped(results.rows, "world").values())
    return Group(*(Group(_Ranking(world), *_changes(world, results)) for world in worlds))


def _changes(world: Standings, results: "Results") -> Iterator[Text]:
    for agent, (first, *_) in world.by_agent.items():
        if first["row_order"] and (
            found := changes(results.runs[world.name, agent, first["seed"]])
        ):
            yield Text(wording.printable(f"{agent} (seed {first['seed']}) {found}."))


class _Ranking:
    def __init__(self, world: Standings):
        self.world = world

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        world = self.world
        columns = [column for column in (*world.scores(), *_EXTRAS) if world.has(column)]
        unbounded = options.update(max_width=10_000)
        table = self._table(columns)
        while len(columns) > 2 and console.measure(table, options=unbounded)[1] > options.max_width:
            columns.pop()
            table = self._table(columns)
        yield Text("\n" + wording.printable(world.name), "bold")
        yield table
        if world.rows:
            yield Text(self._caption(), "dim")

    def _table(self, columns: list[str]) -> Table:
        world = self.world
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        table.add_column(justify="right", style="dim", no_wrap=True)
        table.add_column("Agent", overflow="fold")
        for column in columns:
            title = world.measure(column).title.replace(" ", "\n")
            table.add_column(title, justify="right", no_wrap=True)
        for agent in dict.fromkeys([*world.agents, *world.failed]):
            name = Text(wording.printable(agent), "bold" if world.rank(agent) == "1" else "")
            if flags := world.flags(agent):
                name.append(f" ({', '.join(flags)})", "red" if agent in world.failed else "yellow")
            cells = [self._cell(agent, column) for column in columns]
            table.add_row(world.rank(agent), name, *cells)
        return table

    def _cell(self, agent: str, column: str) -> Text:
        world = self.world
        values = world.values(agent, column)
        if not values:
            return Text(wording.MISSING, "dim")
        measure = world.measure(column)
        cell = Text(measure.write(fmean(values)))
        if len(values) > 1 and column in world.scores():
            cell.append(" " + measure.margin(stdev(values)), "dim")
        return cell

    def _caption(self) -> str:
        world, seeds = self.world, len(self.world.seeds)
        sentences = [
            f"Ranked by {world.measure(world.scoring.rank).title.lower()}.",
            f"Mean ± standard deviation of {seeds} seeds." if seeds > 1 else "One seed.",
            "Errors are mean squared errors." if world.regression else "",
            "Forgetting is in points." if world.has("forgetting") and not world.regression else "",
            "Held-out figures follow a cue." if world.cued else "",
            world.repeats(),
        ]
        return wording.paragraph(sentences)
