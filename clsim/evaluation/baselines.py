"""Prequential (test-then-train) and final scores, beside baselines that ignore the inputs."""

import numpy as np

from clsim.agent import Array
from clsim.evaluation.trace import sample_scores
from clsim.world.sampler import occurrence

CLEAR = 2  # standard errors by which an agent must lead a baseline to have beaten it


def online_scores(trace: dict[str, Array], scored: Array, n_classes: int) -> dict[str, float]:
    """The columns that judge the agent's answers on the `scored` samples of the stream."""
    regression = not n_classes
    # How many labels had arrived when each sample was predicted.
    heard = np.repeat(trace["label_counts"].cumsum() - trace["label_counts"], trace["batch_sizes"])
    if regression:
        scored = scored & (heard > 0)  # until then, even the targets' unit is unknown
    if not scored.any():
        return {"scored_samples": 0}
    labels, targets, heard = trace["labels"], trace["targets"][scored], heard[scored]

    def baseline(guesses: Array) -> Array:
        return sample_scores(np.r_[0, guesses][heard], targets, regression)

    own = sample_scores(trace["predictions"][scored], targets, regression)
    usual = baseline(running_mean(labels) if regression else running_majority(labels, n_classes))
    latest = baseline(labels)
    sign, informed = -1 if regression else 1, heard > 0
    row: dict[str, float] = {
        "scored_samples": len(own),
        "beats_majority": leads(sign * (own - usual)[informed]),
        "beats_no_change": leads(sign * (own - latest)[informed]),
    }
    if regression:
        names = ("online_error", "running_mean_error", "no_change_error")
    else:
        names = ("online_accuracy", "majority_accuracy", "no_change_accuracy")
        row["balanced_accuracy"] = mean_recall(np.bincount(targets, own), np.bincount(targets))
        row["kappa_temporal"] = kappa(own.mean(), latest.mean())
    return row | {name: s.mean() for name, s in zip(names, (own, usual, latest), strict=True)}


def final_scores(confusion: Array) -> dict[str, float]:
    """The same columns for the held-out samples, where the baseline is the best constant."""
    hits, counts = np.diagonal(confusion), confusion.sum(1)
    usual = counts.argmax()
    won, lost = hits.sum() - hits[usual], counts[usual] - hits[usual]
    return {
        "final_balanced_accuracy": mean_recall(hits, counts),
        "final_majority_accuracy": counts[usual] / counts.sum(),
        "final_beats_majority": leads(np.repeat([1, -1], [won, lost])),
    }


def running_majority(labels: Array, n_classes: int) -> Array:
    """The commonest label once each has arrived; of equals, the lowest."""
    leaders = np.maximum.accumulate(occurrence(labels) * n_classes - labels)
    return -leaders % n_classes


def running_mean(labels: Array) -> Array:
    return labels.cumsum(dtype=np.float64) / np.arange(1, len(labels) + 1)


def leads(gains: Array) -> bool:
    """Whether these gains, one a sample, add up to more than chance. On hits: McNemar's test."""
    return bool(gains.sum() > CLEAR * np.linalg.norm(gains))


def mean_recall(hits: Array, counts: Array) -> float:
    """Balanced accuracy: every class that occurs counts alike."""
    return float(np.mean(hits[counts > 0] / counts[counts > 0]))


def kappa(accuracy: float, baseline: float) -> float:
    """The share of a baseline's errors that is avoided; negative for doing worse than it."""
    return (accuracy - baseline) / (1 - baseline) if baseline < 1 else np.nan
