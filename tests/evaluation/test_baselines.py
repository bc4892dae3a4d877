"""The baselines against agents that play them, and trivial winners from the stream to the table."""

import numpy as np
import pytest
from pytest import approx
from rich.console import Console
from sklearn.metrics import balanced_accuracy_score

import clsim
from clsim.report import terminal_table

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(1000, 2))
FEEDS = [{}, {"labels": {"delay": 3, "noise": 0.3, "missing": 0.8}}]


class NoChange:
    def __init__(self, problem):
        self.problem, self.answer, self.labels = problem, 0, []

    def predict(self, x):
        return np.full(len(x), self.answer)

    def learn(self, x, y):
        self.answer = y[-1]


class Majority(NoChange):
    def learn(self, x, y):
        self.labels += y.tolist()
        regression = self.problem.regression
        self.answer = np.mean(self.labels) if regression else np.bincount(self.labels).argmax()


class Constant(NoChange):
    def predict(self, x):
        return np.ones(len(x))


class Reader(NoChange):
    def predict(self, x):
        return x[:, 0] > 0


class Lookup(NoChange):
    def __init__(self, problem):
        self.labels = {}

    def predict(self, x):
        return np.array([self.labels.get(row.tobytes(), 0) for row in x])

    def learn(self, x, y):
        self.labels |= {row.tobytes(): label for row, label in zip(x, y, strict=True)}


def log(y, **world):
    return {"source": {"data": (NOISE, y)}, "contexts": {"all": {}}, "schedule": "rows"} | world


def printed(folder, world, *agents):
    study = {"worlds": [world], "agents": [{"kind": agent} for agent in agents], "seeds": 1}
    console = Console(width=120, color_system=None)
    with console.capture() as capture:
        console.print(terminal_table(clsim.run_study(study, folder, jobs=1, quiet=True)))
    return " ".join(capture.get().split())


@pytest.mark.parametrize("feed", FEEDS)
@pytest.mark.parametrize(
    ("world", "agent", "column"),
    [
        ({}, NoChange, "no_change_accuracy"),
        ({}, Majority, "majority_accuracy"),
        ({"schedule": {"epochs": 2}}, Majority, "majority_accuracy"),
        ({"source": "sine", "contexts": {"places": 3}}, NoChange, "no_change_error"),
        ({"source": "sine", "contexts": {"places": 3}}, Majority, "running_mean_error"),
    ],
)
def test_a_baseline_is_what_its_agent_scores(run, world, agent, column, feed):
    result = run(agent, world | feed, probes=False)
    assert result.summary[column] == approx(result.summary[result.scoring.online])
    assert result.summary["beats_no_change" if agent is NoChange else "beats_majority"] is False


def test_balanced_accuracy_and_kappa_temporal():
    y = (NOISE[:, 0] > 1).astype(int)
    result = clsim.run(log(y, batch_size=1), Reader)
    summary, repeated = result.summary, np.mean(y == np.r_[0, y[:-1]])
    assert summary["scored_samples"] == 1000 and "matrix" not in result.arrays
    assert summary["balanced_accuracy"] == approx(balanced_accuracy_score(y, NOISE[:, 0] > 0))
    hits = np.mean(y == (NOISE[:, 0] > 0))
    assert summary["kappa_temporal"] == approx((hits - repeated) / (1 - repeated))


def test_without_any_label_the_baselines_guess_the_first_class(run):
    summary = run(Constant, {"labels": {"missing": 1}}).summary
    assert summary["majority_accuracy"] == summary["no_change_accuracy"] == approx(1 / 6, abs=0.03)
    assert summary["beats_majority"] is False


def test_an_agent_that_learned_nothing_has_nothing_to_recover(run):
    world = {"contexts": {"relabel": 2}, "schedule": {"steps": 10, "order": [0, 1, 0]}}
    summary = run(Constant, world).summary
    assert summary["recovery_steps"] is summary["remembering_samples"] is None


def test_a_row_with_a_gap_is_scored_like_any_other():
    x = np.where(NOISE > 2, np.nan, NOISE)
    source = {"data": (x, (x[:, 0] > 0).astype(int)), "missing": "keep"}
    summary = clsim.run(log(None, source=source), Reader).summary
    assert (summary["scored_samples"], summary["online_accuracy"]) == (1000, 1)


def test_a_warm_up_is_learned_and_not_scored():
    world = log(np.repeat([1, 0], [255, 745]))
    summary = clsim.run(world, Constant, evaluation={"warm_up": 0.255}).summary
    assert (summary["scored_samples"], summary["online_accuracy"]) == (750, approx(5 / 750))
    assert summary["no_change_accuracy"] == 1 - 5 / 750


def test_an_agent_that_reads_its_inputs_is_not_flagged(tmp_path):
    text = printed(tmp_path, log((NOISE[:, 0] > 0).astype(int)), Reader)
    assert "1 Reader 100.0% 100.0% 1.00" in text and "accuracy over 1,000 rows" in text
    assert "no-change baseline" in text and "not beat" not in text
    assert "duplicates" not in text


def test_a_lookup_table_on_duplicate_rows_is_shown_up(tmp_path):
    rows = np.tile(np.arange(40), 25)
    text = printed(tmp_path, log(None, source={"data": (NOISE[rows], rows % 2)}), Lookup)
    assert "1 Lookup 98.0% 50.0%" in text and "accuracy over 1,000 rows" in text
    assert "96.0% of the rows repeat an earlier row's inputs" in text


def test_duplicates_are_counted_after_the_warm_up_and_in_regression():
    rows = np.r_[np.arange(100), np.arange(50, 150)]
    world = log(None, source={"data": (NOISE[rows], np.where(rows < 100, 0.5, 2.5))})
    summary = clsim.run(world, Constant, evaluation={"warm_up": 0.5}).summary
    assert (summary["duplicate_rows"], summary["distinct_error"]) == (0.5, 1.5**2)


def test_following_a_sorted_file_is_no_feat(tmp_path):
    text = printed(tmp_path, log(np.arange(1000) // 250), NoChange)
    assert "1 NoChange (not above baseline) 97.0%" in text
    assert "NoChange does not beat the no-change baseline (97.0%)." in text


@pytest.mark.parametrize("schedule", ["rows", {"epochs": 1}])
def test_a_constant_that_ranks_first_at_99_to_1_is_shown_up(
    tmp_path, schedule, monkeypatch, request
):
    monkeypatch.syspath_prepend(request.config.rootpath)  # so that a worker can import the agents
    world = log((NOISE[:, 0] > np.quantile(NOISE[:, 0], 0.01)).astype(int), schedule=schedule)
    text = printed(tmp_path, world, Constant, Reader)
    assert "1 Constant (not above baseline) 99.0% 50.0%" in text
    assert "not beat the majority baseline" in text
