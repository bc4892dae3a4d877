import json
import pickle
import random
import subprocess
import sys
from threading import Lock

import cloudpickle
import numpy as np
import pytest
from pytest import approx

import clsim
from clsim.errors import AgentError, InputError
from clsim.results.intransigence import intransigence
from clsim.results.record import ARRAYS, COLUMNS, META, RunRecord

# ruff: noqa: NPY002 (these agents use the global generator on purpose)

RETURNING = {"schedule": {"kind": "sequence", "steps": 10, "order": [2, 0, 2, 1, 0]}}
CONFLICTING = {"contexts": {"relabel": 3}}
SINE = {"source": "sine", "contexts": {"places": 3}}


class Lookup:
    """Remembers the last label given to each class, and scores the others by their number."""

    def __init__(self, problem):
        self.table, self.n_classes = np.full(6, -1), problem.n_classes

    def predict(self, x):
        labels = np.arange(self.n_classes)
        return (self.table[x[:, 0].astype(int), None] == labels) - labels / 100

    def learn(self, x, y):
        self.table[x[:, 0].astype(int)] = y


class Noisy(Lookup):
    """Draws from every generator within reach, even to predict."""

    def __init__(self, problem):
        super().__init__(problem)
        self.rng, self.context = np.random.default_rng(problem.seed), 0

    def predict(self, x):
        noise = np.random.rand(len(x), 6) + self.rng.random(6) * random.random()
        return super().predict(x) + 3 * noise

    def learn(self, x, y):
        super().learn(x, y)
        self.context = random.randrange(3)


class LastMean:
    def __init__(self, problem):
        self.mean = 0.0

    def predict(self, x):
        return np.full((len(x), 1), self.mean)

    def learn(self, x, y):
        self.mean = y.mean()


def same(a, b):
    def timeless(run):
        return {key: value for key, value in run.summary.items() if "seconds" not in key}

    np.testing.assert_equal(a.arrays, b.arrays)
    assert (timeless(a), a.meta) == (timeless(b), b.meta)


def test_a_forgetful_agent_gets_the_textbook_figures(run, forgetful):
    result = run(forgetful)
    assert result.arrays["matrix"].tolist() == [*np.eye(3).tolist(), [0, 0, 1]]
    assert result.arrays["seen_score"] == approx([1, 1 / 2, 1 / 3, 1 / 3])
    expected = {
        "probe": "cold",
        "final_accuracy": 1 / 3,
        "backward_transfer": -1,
        "forgetting": 1,
        "learning_accuracy": 1,
        "average_incremental_accuracy": (1 + 1 / 2 + 1 / 3) / 3,
        "global_forgetting": (1 / 2 + 2 / 3) / 2,
    }
    assert {key: result.summary[key] for key in expected} == approx(expected)
    assert result.arrays["score"][[10, 11, 20, 21]].tolist() == [0, 1, 0, 1]  # predict, then learn
    assert result.arrays["confusion"].sum(0).tolist() == [0, 0, 0, 0, 100, 20]
    for undefined in ("recovery_steps", "context_ari", "parameters", "update_flops", "final_error"):
        assert result.summary[undefined] is None


def test_with_returns_rows_follow_first_visits_and_transfer_the_last(run, forgetful):
    result = run(forgetful, RETURNING)
    assert result.arrays["order"].tolist() == [2, 0, 1]
    assert result.arrays["matrix_steps"].tolist() == [10, 20, 40, 50]
    assert result.arrays["matrix"].tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0], [1, 0, 0]]
    assert result.arrays["last_left"].tolist() == [1, 1, 1]
    assert result.summary["backward_transfer"] == -1
    assert result.summary["recovery_steps"] == 1


def test_unvisited_contexts_are_left_out(run, forgetful):
    result = run(forgetful, {"schedule": {"steps": 10, "order": [1]}})
    assert result.summary["final_accuracy"] == 1
    assert result.summary["forgetting"] is result.summary["worst_case_accuracy"] is None


def test_only_first_presentations_count_online(run):
    class Memoriser:
        def __init__(self, problem):
            self.labels = {}

        def predict(self, x):
            return [self.labels.get(row, (truth + 1) % 6) for truth, row in x]

        def learn(self, x, y):
            self.labels |= dict(zip(x[:, 1], y, strict=True))

    result = run(Memoriser, {"schedule": {"epochs": 2}})
    assert result.summary["online_accuracy"] == result.summary["final_accuracy"] == 0
    assert result.arrays["score"].mean() == result.summary["repeated_samples"] == 0.5


def test_scores_use_the_true_labels_whatever_the_feed_says(run, forgetful):
    class Oracle(forgetful):
        def predict(self, x):
            return x[:, 0]

    labels = {"noise": 1, "delay": 3, "missing": 0.9}
    assert run(Oracle, {"labels": labels}).summary["online_accuracy"] == 1


@pytest.mark.parametrize(
    ("world", "told", "probe_told", "boundary"),
    [
        ({}, None, None, []),
        ({"reveal": "boundaries"}, None, None, ["boundary"]),
        ({"reveal": "context"}, 1, None, ["boundary"]),
        ({"scenario": "task"}, 1, 2, ["boundary"]),
    ],
)
def test_the_order_of_calls_and_what_they_reveal(run, world, told, probe_told, boundary):
    calls = []

    class Spy:
        def __init__(self, problem):
            pass

        def note(self, name, context):
            calls.append((name, None if context is None else len(set(context))))

        def see(self, x, context=None):
            self.note("see", context)

        def predict(self, x, context=None):
            self.note("predict" if len(x) == 10 else "probe", context)
            return np.zeros(len(x))

        def learn(self, x, y, context):
            self.note("learn", context)

        def boundary(self):
            calls.append("boundary")

    run(Spy, world | {"contexts": {"split": 2}, "schedule": {"steps": 1}})
    visit = [("see", told), ("predict", told), ("learn", told), *boundary, ("probe", probe_told)]
    assert calls == [("probe", probe_told), *visit, *visit]


def test_a_batch_cannot_vote_in_a_cold_probe(run, forgetful):
    contexts_in_batch = []

    class Voter(forgetful):
        def predict(self, x):
            if len(x) > 10:
                contexts_in_batch.append(len(set(x[:, 0] // 2)))
            return super().predict(x)

    run(Voter, RETURNING)
    assert min(contexts_in_batch) == 2


def test_probes_follow_the_contexts_and_not_the_switches(run, forgetful):
    probed = []

    class Counting(forgetful):
        def predict(self, x):
            probed.append(len(x) > 10)
            return super().predict(x)

    run(Counting, {"schedule": {"kind": "walk", "steps": 200, "dwell": 2}})
    assert sum(probed) <= 1 + 3 * 3


def test_with_many_contexts_those_ahead_are_skipped_but_transfer_is_measured(run):
    result = run(LastMean, {"source": "sine", "contexts": {"places": 12}, "schedule": {"steps": 1}})
    measured = ~np.isnan(result.arrays["matrix"])
    assert (measured == np.tri(13, 12, 1, bool)).all()
    assert result.summary["forward_transfer"] is not None


def test_conflicting_contexts_are_cued_and_have_a_remembering_curve(run):
    result = run(Lookup, CONFLICTING, remembering=[6, 0, 3], few_shot=2)
    assert result.summary["probe"] == "cued"
    assert result.scoring.rank == "online_accuracy"
    assert (result.arrays["matrix"] == 1).all()
    assert result.arrays["remembering_cues"].tolist() == [0, 3, 6]
    for curve in (result.arrays["remembering_old"], result.arrays["remembering_unseen"]):
        assert curve[0] < curve[1] < curve[2] == 1
    assert result.summary["remembering_samples"] == 6
    assert result.arrays["few_shot_steps"].tolist() == [0, 10, 20, 30]
    assert result.summary["few_shot_accuracy"] == 1


@pytest.mark.parametrize(("samples", "tested"), [(None, 120), (26, 13)])
def test_few_shot_tests_share_the_samples_only_if_those_are_set(run, forgetful, samples, tested):
    sizes = set()

    class Counting(forgetful):
        def predict(self, x):
            sizes.add(len(x))
            return super().predict(x)

    run(Counting, CONFLICTING, few_shot=2, samples=samples, remembering=[])
    assert max(sizes) == tested


def test_recall_is_used_in_place_of_a_copy(run):
    class Recalling(Lookup):
        def __deepcopy__(self, memo):
            raise AssertionError

        def recall(self, x, y):
            view = Lookup(self)
            view.learn(x, y)
            return view

    assert run(Recalling, CONFLICTING).summary["final_accuracy"] == 1


def test_an_agent_that_cannot_be_copied_keeps_what_can_be_measured(run):
    class Locked(Lookup):
        def __init__(self, problem):
            super().__init__(problem)
            self.lock = Lock()

    assert run(Locked).summary["final_accuracy"] == 1
    result = run(Locked, CONFLICTING)
    assert result.summary["final_accuracy"] is None
    assert result.summary["online_accuracy"] == run(Lookup, CONFLICTING).summary["online_accuracy"]
    assert "cannot be copied" in result.meta["notes"][0]


def test_a_cue_cannot_reach_the_agent_through_a_closure_or_a_bound_method(run):
    class Enclosed(Lookup):
        def __init__(self, problem):
            super().__init__(problem)
            self.learn = lambda x, y: self.put(x[:, 0].astype(int), y)
            self.put = self.table.put

    same_but_bytes = [run(agent, CONFLICTING).arrays for agent in (Enclosed, Lookup)]
    for name in ("predictions", "matrix"):
        np.testing.assert_equal(*(arrays[name] for arrays in same_but_bytes))


def test_a_cue_that_reaches_the_agent_through_shared_state_fails_the_run(run):
    class Shared(Lookup):
        table = np.full(6, -1)

        def __init__(self, problem):
            self.n_classes = problem.n_classes

    with pytest.raises(AgentError, match="teaching a copy of the agent changed the agent itself"):
        run(Shared, CONFLICTING)


def test_local_forgetting_and_top5_read_the_scores(run):
    class Biased(Lookup):
        def learn(self, x, y):
            super().learn(x, y)
            self.latest = np.isin(np.arange(6), y)

        def predict(self, x):
            return super().predict(x) + 10 * getattr(self, "latest", 0)

    result = run(Biased)
    assert (result.summary["forgetting"], result.summary["local_forgetting"]) == (1, 0)
    assert result.summary["top5_accuracy"] == 1

    class Fixed(Lookup):
        def learn(self, x, y):
            pass

    assert run(Fixed).arrays["seen_top5"] == approx([1, 1, 5 / 6, 5 / 6])


def test_frequent_probes_catch_a_dip_that_the_rows_miss(run):
    class Dipping(Lookup):
        steps = 0

        def learn(self, x, y):
            super().learn(x, y)
            self.steps += 1

        def predict(self, x):
            return super().predict(x) * (-1 if self.steps == 22 else 1)

    for unmeasured in (run(Dipping).summary, run(Dipping, every=10).summary):
        assert unmeasured["stability_gap"] is unmeasured["min_accuracy"] is None
        assert unmeasured["worst_case_accuracy"] is None
    for options in ({"every": 11}, {"after_switch": [2]}):
        summary = run(Dipping, **options).summary
        assert summary["worst_case_accuracy"] == approx(1 / 3)
        assert (summary["min_accuracy"], summary["stability_gap"]) == (0, 1)
    assert run(Dipping, every=11).arrays["curve_steps"].tolist() == [0, 10, 11, 20, 22, 30]


def test_what_is_lost_for_good_is_no_stability_gap(run, forgetful):
    summary = run(forgetful, after_switch=[2]).summary
    assert (summary["min_accuracy"], summary["stability_gap"]) == (0, None)


def test_anytime_accuracy_follows_the_regular_probes_alone(run):
    class Slow(Lookup):
        """It answers nothing right in the first half of a visit."""

        steps = 0

        def learn(self, x, y):
            super().learn(x, y)
            self.steps += 1

        def predict(self, x):
            return super().predict(x) * (-1 if 0 < self.steps % 10 <= 5 else 1)

    assert run(Slow).summary["anytime_accuracy"] is None
    summary = run(Slow, every=5, after_switch=[1, 2]).summary
    assert (summary["anytime_accuracy"], summary["average_incremental_accuracy"]) == (0.5, 1)


def test_tasks_of_unequal_size_count_by_their_test_samples(run, forgetful):
    class Latest(forgetful):
        def learn(self, x, y):
            self.known = np.array([5] if 5 in y else range(5))

    result = run(Latest, {"contexts": {"many": [0, 1, 2, 3, 4], "one": [5]}}, samples=60)
    assert result.summary["final_accuracy"] == approx(1 / 6)
    assert result.summary["average_incremental_accuracy"] == approx((1 + 1 / 6) / 2)
    assert result.arrays["confusion"].sum(1).tolist() == [10] * 6


def test_forward_transfer_needs_a_context_that_could_be_answered(run, forgetful):
    assert run(forgetful).summary["forward_transfer"] is None
    mixed = {"contexts": {"a": [1, 2], "b": [3, 4], "c": [3]}}
    assert run(Lookup, mixed).summary["forward_transfer"] == 1  # c's alone
    x = np.arange(200.0)
    prices = {
        "source": {"data": (x, 3e5 + x / 7)},
        "contexts": {"a": {}, "b": {"transform": {"shift": 3}}},
    }
    summary = run(LastMean, prices).summary
    assert (summary["probe"], summary["forward_transfer"]) == ("cold", None)


def test_diagnostics_come_from_the_real_agent_alone(run):
    class Counting(Lookup):
        lessons = 0

        def learn(self, x, y):
            self.lessons += 1

        def diagnostics(self):
            return {"lessons": self.lessons} | (
                {"late": np.float32(1)} if self.lessons > 29 else {}
            )

    result = run(Counting, CONFLICTING)
    assert result.arrays["diagnostics_steps"].tolist() == list(range(1, 31))
    assert result.arrays["diagnostics_lessons"].tolist() == list(range(1, 31))
    np.testing.assert_equal(result.diagnostics["late"], [np.nan] * 29 + [1])
    Counting.diagnostics = lambda self: {"loss": "high"}
    with pytest.raises(AgentError, match=r"not a dict of \{name: number\}"):
        run(Counting)


def test_beliefs_are_scored_against_the_truth_shifted_by_the_label_delay(run):
    class Believer(Lookup):
        context = None

        def learn(self, x, y):
            self.context = 7 - y[0] // 2

    summary = run(Believer, RETURNING | {"labels": {"delay": 3}}).summary
    assert (summary["context_ari"], summary["contexts_found"]) == (1, 3)
    assert (summary["detection_delay"], summary["missed_switches"]) == (3, 0)
    assert summary["false_alarms"] == summary["repeated_alarms"] == 0


def test_a_replayed_table_ranks_online_and_scores_nothing_before_its_first_label():
    source = {"data": (np.arange(100.0), np.full(100, 5000.5))}
    world = {"source": source, "contexts": {"all": {}}, "schedule": "rows", "labels": {"delay": 2}}
    result = clsim.run(world, LastMean)
    assert result.arrays["score"][2] == approx(5000.5**2)
    assert (result.scoring.rank, result.summary["online_error"]) == ("online_error", 0)


def test_a_table_replayed_as_one_context_has_no_truth_to_score_a_detector_by(run):
    class Restless(Lookup):
        context = 0

        def see(self, x):
            self.context = int(x[0, 1] > 300)

    summary = run(Restless, {"contexts": {"all": {}}, "schedule": "rows"}).summary
    assert summary["contexts_found"] == 2
    assert summary["context_ari"] is summary["false_alarms"] is None
    assert run(Restless, {"contexts": {"all": {}}}).summary["false_alarms"] > 0


def test_a_built_in_agent_gives_cka_on_a_table(run):
    result = run("finetune", cka=True)
    assert result.meta["cka_layers"] == ["layer 1", "layer 2", "logits"]
    assert result.arrays["cka"][0] == approx(1) and result.arrays["cka"][-1, -1] < 1


def test_regression_has_errors_in_place_of_accuracies(run):
    result = run(LastMean, SINE)
    summary, arrays = result.summary, result.arrays
    assert summary["online_error"] == approx(
        np.mean((arrays["predictions"] - arrays["targets"])[10:] ** 2)
    )
    assert summary["final_error"] == approx(arrays["matrix"][-1].mean())
    rise = (arrays["matrix"][-1] - arrays["last_left"])[:2].mean()
    assert summary["backward_transfer"] == approx(-rise)
    assert all(value is None for key, value in summary.items() if key.endswith("accuracy"))
    assert (result.scoring.rank, result.scoring.higher_is_better) == ("online_error", False)


def test_a_joint_run_is_flagged_and_gives_intransigence(run, forgetful):
    joint = run({"kind": Lookup, "joint": True})
    assert (joint.summary["joint"], joint.summary["final_accuracy"]) == (True, 1)
    assert joint.summary["forgetting"] is None

    class Stubborn(forgetful):
        def learn(self, x, y):
            self.known = np.array([0, 1])

    assert intransigence(run(Stubborn), joint) == approx(2 / 3)
    muddled = run({"kind": Lookup, "joint": True}, CONFLICTING)
    assert intransigence(run(Lookup, CONFLICTING), muddled) is None


@pytest.mark.parametrize("world", [RETURNING, CONFLICTING])
def test_probes_never_change_a_run(run, world):
    plain = run(Noisy, world, probes=False)
    probed = run(Noisy, world, every=1, few_shot=1, remembering=[0, 5])
    assert "matrix" not in plain.arrays
    for name in ("predictions", "belief", "memory"):
        np.testing.assert_equal(plain.arrays[name], probed.arrays[name])
    assert (run(Noisy, world, seed=1).arrays["belief"] != plain.arrays["belief"]).any()


def test_a_run_leaves_the_callers_generators_alone(run):
    before = random.getstate()
    run(Noisy)
    assert random.getstate() == before


def test_a_resumed_run_is_identical(run):
    class Checkpoints:
        def __init__(self, saved=None):
            self.saved, self.offers = saved, []

        def restore(self):
            return self.saved and pickle.loads(self.saved)

        def offer(self, state):
            random.random()
            self.offers.append(cloudpickle.dumps(state))

    whole, first, reports = run(Noisy, CONFLICTING), Checkpoints(), []
    same(run(Noisy, CONFLICTING, checkpoint=first), whole)
    for saved in first.offers[::6]:
        same(run(Noisy, CONFLICTING, checkpoint=Checkpoints(saved)), whole)
    resumed = Checkpoints(first.offers[-1])
    run(Noisy, CONFLICTING, checkpoint=resumed, progress=lambda *report: reports.append(report))
    assert reports[0][0] > 25
    assert reports[-1] == (30, 30)


def test_altering_its_inputs_gains_an_agent_nothing(run):
    class Vandal(Lookup):
        def see(self, x, context):
            x[:], context[:] = 0, 0

        def predict(self, x):
            scores = super().predict(x)
            x[:] = 0
            return scores

        def learn(self, x, y):
            super().learn(x, y)
            x[:], y[:] = 0, 0

    world = CONFLICTING | {"scenario": "task"}
    np.testing.assert_equal(run(Vandal, world).arrays, run(Lookup, world).arrays)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            np.zeros((10, 5)),
            r"shape \(10, 5\) for 10 inputs, not \(10, 6\) scores or \(10,\) labels",
        ),
        (np.zeros((10, 1)), r"shape \(10, 1\)"),
        (np.where(np.eye(10, 6, -3), np.nan, 1), "NaN"),
        (np.where(np.eye(10, 6), np.inf, 1), "infinity"),
        (np.full((10, 6), -np.inf), "infinity"),
        (np.full(10, np.nan), "NaN"),
        (np.full(10, 6), "the label 6, but labels are whole numbers from 0 to 5"),
        (np.full(10, -1), "the label -1"),
        (np.full(10, 0.5), "the label 0.5"),
        (["cat"] * 10, r"\['cat', .* not an array of numbers"),
        (None, "None, not an array"),
    ],
)
def test_a_bad_answer_fails_the_run_and_names_the_step(run, answer, message):
    class Bad(Lookup):
        steps = 0

        def learn(self, x, y):
            self.steps += 1

        def predict(self, x):
            return answer if self.steps == 7 else super().predict(x)

    with pytest.raises(AgentError, match=f"^At step 7: predict returned {message}"):
        run(Bad)


def test_other_faults_are_named_too(run):
    class Diverged(LastMean):
        def learn(self, x, y):
            self.mean = np.inf

    class Crashing(Lookup):
        def learn(self, x, y):
            raise KeyError("oops")

    class Confused(Lookup):
        context = "home"

    with pytest.raises(AgentError, match="At step 1: predict returned infinity"):
        run(Diverged, SINE, probes=False)
    with pytest.raises(AgentError, match="At step 0: learn raised KeyError") as failure:
        run(Crashing)
    assert isinstance(failure.value.__cause__, KeyError)
    with pytest.raises(AgentError, match="`context` is 'home'"):
        run(Confused)
    with pytest.raises(InputError, match=r"needs a method predict\(self, x\)"):
        run(lambda problem: object())


def test_growth_is_weighed_at_its_step_and_held_against_the_budget(run):
    class Growing(Lookup):
        def __init__(self, problem):
            super().__init__(problem)
            self.events, self.steps, self.store = [], 0, None

        def learn(self, x, y):
            self.steps += 1
            self.store = np.zeros(1000 * (self.steps == 14))
            if self.steps == 14:
                self.events.append(("growth", "a column"))

    result = run(Growing, budget=8000)
    assert result.meta["events"] == [{"step": 13, "kind": "growth", "text": "a column"}]
    assert result.arrays["footprint_steps"][result.arrays["memory"].sum(1).argmax()] == 14
    assert 8000 < result.summary["memory_bytes"] < 8200
    assert result.summary["over_budget"] is True
    assert run(Growing, budget=8200).summary["over_budget"] is False


def test_pretraining_dreams_and_activations(run):
    class Open:
        def __init__(self, problem):
            self.steps, self.shape = 0, problem.input_shape

        def pretrain(self, x, y):
            self.answer = y.max()

        def predict(self, x):
            return np.full(len(x), self.answer)

        def learn(self, x, y):
            self.steps += 1

        def dream(self, n):
            return np.full((n, *self.shape), self.steps / 2)

        def activations(self, x):
            return {"fixed": x * self.steps, "moving": x[:, 0, 0, self.steps]}

    images = np.random.default_rng(0).random((120, 1, 4, 4), np.float32), np.arange(120) % 6
    world = {"source": {"data": images}, "contexts": {"a": [0, 1], "b": [2, 3]}}
    result = run(Open, world | {"schedule": {"steps": 1}, "base": {"classes": 2}}, cka=True)
    assert set(result.arrays["predictions"]) == {1}
    assert result.arrays["dreams"].mean((1, 2, 3, 4)).tolist() == [128, 255]
    assert result.meta["cka_layers"] == ["fixed", "moving"]
    assert result.arrays["cka"][:, 0] == approx([1, 1, 1])
    assert result.arrays["cka"][0, 1] == approx(1)
    assert result.arrays["cka"][1, 1] < 0.9


def test_a_result_is_documented_and_survives_saving(run, tmp_path):
    result = run(Noisy, CONFLICTING | RETURNING, few_shot=1)
    assert list(result.summary) == list(COLUMNS)
    assert set(result.arrays) <= set(ARRAYS)
    assert set(result.meta) == set(META)
    result.save(tmp_path)
    same(RunRecord.load(tmp_path), result)
    json.loads((tmp_path / "run.json").read_text(), parse_constant=pytest.fail)

    RunRecord({}, meta={"format": 99}).save(tmp_path)
    with pytest.raises(InputError, match="newer clsim"):
        RunRecord.load(tmp_path)
    (tmp_path / "arrays.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="no readable run"):
        RunRecord.load(tmp_path)


def test_a_numpy_agent_never_loads_torch():
    script = (
        "import sys; from clsim.evaluation.checks import check_agent;"
        "findings = check_agent('clsim_agents.nearest_mean:NearestMean');"
        "assert len(findings) == 11 and all(f.passed for f in findings), findings;"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
