"""Who did best on a world, from the rows of results.csv alone."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from clsim.report import wording
from clsim.results.record import scoring

Row = dict[str, Any]


def grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


class Standings:
    """One world's agents, best first. An upper bound is listed after them and has no rank."""

    def __init__(self, rows: list[Row]):
        self.name: str = rows[0]["world"]
        self.rows = [row for row in rows if row["status"] == "ok"]
        self.failed = grouped((row for row in rows if row["status"] != "ok"), "agent")
        self.by_agent = grouped(self.rows, "agent")
        self.seeds = sorted({row["seed"] for row in self.rows})
        self.regression = self.has("online_error") or self.has("final_error")
        self.cued = any(row["probe"] == "cued" for row in self.rows)
        self.scoring = scoring(self.regression, self.rows)
        self.bounds = [agent for agent in self.by_agent if any(self.values(agent, "joint"))]
        self.ranked = sorted((a for a in self.by_agent if a not in self.bounds), key=self._badness)
        self.agents = self.ranked + self.bounds

    def has(self, column: str) -> bool:
        return any(row.get(column) is not None for row in self.rows)

    def values(self, agent: str, column: str) -> list[float]:
        rows = self.by_agent.get(agent, [])
        return [row[column] for row in rows if row.get(column) is not None]

    def mean(self, agent: str, column: str) -> float | None:
        values = self.values(agent, column)
        return fmean(values) if values else None

    def measure(self, column: str) -> wording.Measure:
        return wording.measure(column, self.regression)

    def scores(self) -> list[str]:
        """The online and final score, the one that ranks first."""
        return list(dict.fromkeys([self.scoring.rank, self.scoring.online, self.scoring.final]))

    def rank(self, agent: str) -> str:
        """Equal means share a rank."""
        if agent not in self.ranked:
            return ""
        return str(1 + sum(self._badness(other) < self._badness(agent) for other in self.ranked))

    def flags(self, agent: str) -> list[str]:
        """What a reader must know before comparing this agent with the others."""
        flags = ["upper bound"] if agent in self.bounds else []
        if any(self.values(agent, "over_budget")):
            flags.append("over budget")
        if agent in self.failed:
            flags.append(f"{len(self.failed[agent])} failed")
        elif 0 < len(self.by_agent.get(agent, [])) < len(self.seeds):
            flags.append(f"only {wording.plural(len(self.by_agent[agent]), 'seed')}")
        return flags

    def repeats(self) -> str:
        """A sentence on samples that came more than once, or nothing if none did."""
        share = max((row.get("repeated_samples") or 0 for row in self.rows), default=0)
        if not share:
            return ""
        return (
            f"Samples repeated (up to {wording.number(100 * share)}% of the stream): "
            f"online {self.scoring.name} counts only their first presentation."
        )

    def _badness(self, agent: str) -> float:
        mean = self.mean(agent, self.scoring.rank)
        if mean is None:
            return float("inf")
        return -mean if self.scoring.higher_is_better else mean
