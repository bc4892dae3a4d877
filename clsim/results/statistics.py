"""Means with intervals, and paired differences between agents.

Both take a table with one row a run. Agents on one world and seed met the same stream, so their
difference is taken seed by seed, which removes the luck of the stream. Where the seeds replay one
file, that luck is the same on all of them and cannot be told from skill: there is no test.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from clsim.agent import Array
from clsim.errors import InputError, suggest
from clsim.results.spread import LEVEL, margin


def interval(values: Array) -> tuple[float, float, float]:
    """The mean and the ends of its Student t interval, which are NaN if the values are all one."""
    mean, half = float(np.mean(values)), margin(values)
    return mean, mean - half, mean + half


def means(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Columns world, agent, seeds, mean, low, high; runs without the metric are left out."""
    groups = _measured(table, metric).groupby(["world", "agent"], sort=False)[metric]
    rows = [(*names, len(values), *interval(values.to_numpy(float))) for names, values in groups]
    return pd.DataFrame(rows, columns=["world", "agent", "seeds", "mean", "low", "high"])


def differences(table: pd.DataFrame, metric: str, against: str | None = None) -> pd.DataFrame:
    """`agent` minus `other` over their shared seeds, for all pairs or all against one agent.

    Columns world, agent, other, seeds, difference, low, high, p, p_holm, significant. `low` and
    `high` bound one difference at 95%. `p` is the paired t test's; `p_holm` corrects it for all
    the comparisons on that world, and `significant` says that it is under 0.05. There is no `p`
    for a gap that is the same on every seed, nor on a world whose `row_order` is true.
    """
    if against is not None and against not in set(table["agent"]):
        raise InputError(f"there is no agent {against!r}. {suggest(against, set(table['agent']))}")
    rows = []
    for world, runs in _measured(table, metric).groupby("world", sort=False):
        scores = {
            agent: dict(zip(own["seed"], own[metric], strict=True))
            for agent, own in runs.groupby("agent", sort=False)
        }
        replayed = "row_order" in runs and runs["row_order"].any()
        pairs = list(combinations(scores, 2))
        if against is not None:
            pairs = [(agent, against) for agent in scores if against in scores and agent != against]
        for agent, other in pairs:
            shared = [seed for seed in scores[agent] if seed in scores[other]]
            gaps = np.array([scores[agent][seed] - scores[other][seed] for seed in shared], float)
            if shared:
                p = np.nan if replayed else _p_value(gaps)
                rows.append((world, agent, other, len(gaps), *interval(gaps), p))
    columns = ["world", "agent", "other", "seeds", "difference", "low", "high", "p"]
    result = pd.DataFrame(rows, columns=columns).astype({"p": float})
    result["p_holm"] = result.groupby("world")["p"].transform(lambda p: holm(p.to_numpy()))
    result["significant"] = result["p_holm"] < 1 - LEVEL
    return result


def holm(p: Array) -> Array:
    """Holm's step-down correction. NaNs stay NaN and do not count as comparisons."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def _p_value(gaps: Array) -> float:
    return float(2 * special.stdtr(len(gaps) - 1, -abs(gaps.mean() / margin(gaps, "se"))))


def _measured(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    metrics = set(table.select_dtypes("number").columns)
    if metric not in metrics:
        raise InputError(f"there is no metric {metric!r}. {suggest(metric, metrics)}")
    return table[table[metric].notna()]
