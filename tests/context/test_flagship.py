import copy
import pickle

import numpy as np
import pytest
from context.streams import accuracy, batch, changes, flagship, live, visits

import clsim
from clsim.errors import InputError
from clsim.system.footprint import measure


def fresh(place, size=200):
    return batch(place, np.random.default_rng(99), size)


@pytest.mark.parametrize("place", ["mix-up", "two-swapped", "zoo", "night"])
def test_a_new_context_is_found_and_both_are_recognised_later(place):
    _, beliefs = live(flagship(), visits("home", place, "home", place))
    assert changes(beliefs) == [0, 1, 0, 1]
    assert (beliefs[84], beliefs[124]) == (0, 1)


@pytest.mark.parametrize(("size", "steps"), [(1, 300), (128, 10)])
def test_any_batch_size_will_do(size, steps):
    stream = visits("home", "mix-up", "home", "muddle", size=size, steps=steps)
    assert changes(live(flagship(batch_size=size), stream)[1]) == [0, 1, 0, 2]


def test_the_zoo_is_noticed_before_any_label():
    agent = flagship()
    live(agent, visits("home", "zoo", "home"))
    x, y = fresh("zoo", 10)
    agent.see(x)
    assert agent.context == 1
    assert accuracy(agent, x, y) >= 0.9


def test_late_noisy_and_missing_labels():
    rng, stream = np.random.default_rng(0), visits("home", "mix-up", "zoo", "home", steps=80)
    agent, beliefs = flagship(label_delay=3), []
    for step, (x, _) in enumerate(stream):
        agent.see(x)
        if step >= 3 and (kept := rng.random(10) < 0.3).any():
            x, y = stream[step - 3]
            agent.learn(x[kept], np.where(rng.random(10) < 0.15, rng.integers(6, size=10), y)[kept])
        beliefs.append(agent.context)
    assert changes(beliefs) == [0, 1, 2, 0]


@pytest.mark.parametrize("noise", [0, 0.4, 1])
def test_a_stationary_stream_raises_no_false_alarm(noise):
    rng, agent = np.random.default_rng(0), flagship()
    stream = [
        (x, np.where(rng.random(10) < noise, rng.integers(6, size=10), y))
        for x, y in visits("home", steps=10_000 if noise == 0.4 else 1_000)
    ]
    assert changes(live(agent, stream)[1]) == [0]


@pytest.mark.parametrize("place", ["mix-up", "zoo"])
def test_a_blend_of_known_contexts_is_not_a_new_one(place):
    rng, blend = np.random.default_rng(0), []
    for share in np.linspace(0, 1, 60):
        (x, y), (other_x, other_y) = batch("home", rng), batch(place, rng)
        rows = rng.random(10) < share
        x[rows], y[rows] = other_x[rows], other_y[rows]
        blend.append((x, y))
    _, beliefs = live(flagship(), visits("home", place, "home") + blend + visits(place, seed=1))
    assert set(beliefs) == {0, 1}
    assert (beliefs[130], beliefs[170]) == (0, 1)


def test_slow_drift_is_followed():
    stream = [(x + step / 500, y) for step, (x, y) in enumerate(visits("home", steps=1500))]
    assert changes(live(flagship(), stream)[1]) == [0]


def test_regression_keeps_a_curve_for_each_context():
    rng = np.random.default_rng(0)
    xs = rng.uniform(-2, 2, (200, 10, 1)).astype(np.float32)
    stream = [(x, np.sin(2 * x[:, 0]) * (-1) ** (step // 50)) for step, x in enumerate(xs)]
    agent = flagship(input_shape=(1,), n_classes=0)
    predictions, beliefs = live(agent, stream)
    assert changes(beliefs) == [0, 1, 0, 1]
    assert predictions[101] == pytest.approx(stream[101][1], abs=0.15)
    assert agent.recall(*stream[0]).predict(xs[1]) == pytest.approx(stream[1][1], abs=0.15)


def test_a_regression_that_began_as_two_curves_is_split():
    xs = np.random.default_rng(0).uniform(-2, 2, (230, 10, 1)).astype(np.float32)
    signs = [1, -1] * 15 + [1] * 100 + [-1] * 100
    stream = [(x, x[:, 0] + 0.3 * sign) for x, sign in zip(xs, signs, strict=True)]
    predictions, _ = live(flagship(input_shape=(1,), n_classes=0), stream)
    for step in (129, 229):
        assert predictions[step] == pytest.approx(stream[step][1], abs=0.05)


def test_cold_inputs_find_their_own_context_and_the_latest_look_alike():
    agent = flagship()
    live(agent, visits("zoo", "home", "mix-up", "night"))
    for place in ("zoo", "mix-up", "night"):
        assert accuracy(agent, *fresh(place)) > 0.9


def test_an_answer_depends_on_its_own_row_alone():
    agent, stream = flagship(), visits("home", "zoo")
    live(agent, stream)
    x = np.concatenate([fresh("home", 5)[0], stream[-1][0], fresh("zoo", 5)[0]])
    alone = np.concatenate([agent.predict(row[None]) for row in x])
    assert agent.predict(x) == pytest.approx(alone, abs=1e-4)
    assert agent.predict(stream[-1][0]) == pytest.approx(alone[5:15], abs=1e-4)


def test_a_cue_recalls_an_old_context_or_teaches_a_new_one():
    agent = flagship()
    live(agent, visits("home", "mix-up"))
    for place, size in ("home", 5), ("muddle", 30):
        cue = batch(place, np.random.default_rng(5), size)
        assert accuracy(agent.recall(*cue), *fresh(place)) > 0.9


@pytest.mark.parametrize("options", [{}, {"detect": False}])
def test_probes_and_copies_change_nothing(options):
    stream = visits("home", "mix-up", "zoo", "home", steps=15)
    expected, _ = live(flagship(options), stream)
    agent, predictions = flagship(options), []
    for step, pair in enumerate(stream):
        agent.predict(fresh("zoo")[0])
        agent.recall(*fresh("muddle", 20)).predict(pair[0])
        agent = copy.deepcopy(agent) if step % 2 else pickle.loads(pickle.dumps(agent))
        predictions += live(agent, [pair])[0]
    assert np.array_equal(predictions, expected)


@pytest.mark.parametrize(("options", "scenario"), [({}, "domain"), ({"detect": False}, "task")])
def test_a_revealed_context_is_used(options, scenario):
    agent = flagship(options, scenario=scenario, reveal="context")
    for step, (x, y) in enumerate(visits("home", "mix-up", steps=10)):
        agent.see(x)
        agent.learn(x, y, np.full(10, [7, 3][step // 10]))
    for place, told in ("home", 7), ("mix-up", 3):
        x, y = fresh(place)
        assert (agent.predict(x, np.full(200, told)).argmax(1) == y).mean() > 0.9


def test_beyond_max_contexts_the_stalest_is_forgotten_and_reported():
    agent = flagship({"max_contexts": 2})
    _, beliefs = live(agent, visits("home", "zoo", "home", "mix-up", "home", "zoo"))
    assert changes(beliefs) == [0, 1, 0, 2, 0, 3]
    assert agent.events[0] == ("limit", "Forgot context 1 for max_contexts (2).")


@pytest.mark.parametrize("budget", [60_000, 300_000])
def test_the_state_stays_within_a_budget(budget):
    agent, peak = flagship({"features": "rich"}, budget=budget), 0
    for pair in visits("home", "mix-up", "muddle", "zoo", "night", "two-swapped", steps=25):
        live(agent, [pair])
        peak = max(peak, measure(agent).bytes)
    assert budget / 2 < peak <= budget
    assert accuracy(agent.recall(*fresh("night", 30)), *fresh("night")) > 0.9


def test_features_that_cannot_fit_are_refused():
    with pytest.raises(InputError, match="Raise the budget"):
        flagship({"features": {"kind": "random", "size": 1000}}, budget=1_000_000)
    with pytest.raises(InputError, match="the limit is 20,000"):
        flagship({"features": "pixels"}, input_shape=(3, 128, 128))


def test_the_detector_is_what_wins_on_relabelled_digits():
    world = {
        "source": "digits",
        "scenario": "domain",
        "contexts": {"relabel": 3},
        "schedule": {"kind": "sequence", "steps": 40, "repeats": 2},
    }
    flagship, slda = (clsim.run(world, agent).summary for agent in ("what-how", "slda"))
    assert flagship["contexts_found"] == 3
    assert flagship["online_accuracy"] > 0.88
    assert slda["online_accuracy"] < 0.6


@pytest.mark.parametrize("labels", [[2, 3], [1, 0]])
def test_a_context_near_the_latest_is_not_taken_for_its_relabelling(labels):
    rng, agent = np.random.default_rng(0), flagship()

    def draw(place, size):
        which = rng.integers(2, size=size)
        x = (
            rng.normal(0, 0.3, (size, 8))
            + np.eye(8)[0] * 8 * which[:, None]
            + np.eye(8)[1] * 4 * place
        )
        return x.astype(np.float32), np.array([[0, 1], labels][place])[which]

    live(agent, [draw(place, 10) for place in (0, 1) for _ in range(40)])
    assert accuracy(agent, *draw(0, 200)) == accuracy(agent, *draw(1, 200)) == 1
