import numpy as np
import pytest
from context.streams import live

from clsim.agent import Problem
from clsim.analytic import experts
from clsim.analytic.mixture import Mixture
from clsim.analytic.patches import Patches
from clsim.assembly import load_agent
from clsim.errors import InputError
from clsim.system.footprint import measure


def rotating(rows=3000, speed=0.01):
    """Two classes on opposite sides of a circle that turns, one row a step."""
    rng = np.random.default_rng(0)
    y, angles = rng.integers(2, size=(rows, 1)), speed * np.arange(rows)
    x = (2 * y - 1) * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.4, (rows, 2))
    return list(zip(x[:, None].astype(np.float32), y, strict=True))


def online(agent, stream, classes=2):
    problem = Problem(stream[0][0].shape[1:], classes, batch_size=1)
    predictions, _ = live(load_agent(agent).build(problem), stream)
    return np.mean([p.argmax() == y[0] for p, (_, y) in zip(predictions, stream, strict=True)])


@pytest.mark.parametrize(
    ("agent", "low", "high"),
    [
        ("what-how", 0.96, 1),
        ("recent-neighbours", 0.96, 1),
        ("fading-means", 0.96, 1),
        ("slda", 0, 0.6),
        ({"kind": "gaussian", "memories": ["labels"]}, 0.45, 0.55),
    ],
)
def test_short_memories_follow_a_drift_that_class_means_cannot(agent, low, high):
    assert low < online(agent, rotating()) <= high


def test_no_expert_learns_the_order_of_the_labels():
    x = np.random.default_rng(0).standard_normal((1500, 1, 3), np.float32)
    assert online("what-how", [(row, np.array([i % 2])) for i, row in enumerate(x)]) < 0.56


def test_classes_that_differ_only_in_spread():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=(1500, 1))
    x = ((1 + 3 * y) * rng.standard_normal((1500, 6))).astype(np.float32)
    assert online("recent-qda", list(zip(x[:, None], y, strict=True))) > 0.95
    with pytest.raises(InputError, match="needs classes"):
        load_agent("recent-qda").build(Problem((2,), 0))


def test_an_agent_driven_by_predict_and_learn_alone_follows_drift():
    agent, hits = load_agent("what-how").build(Problem((2,), 2, batch_size=1, unscaled=True)), []
    for x, y in rotating(1500):
        hits.append(agent.predict(x).argmax() == y[0])
        agent.learn(x, y)
    assert np.mean(hits) > 0.93


def test_regression_follows_a_turning_slope():
    x = np.random.default_rng(0).standard_normal((2000, 1, 2), np.float32)
    stream = [
        (row, row @ np.float32([np.cos(t / 200), np.sin(t / 200)])) for t, row in enumerate(x)
    ]
    errors = {}
    for name in ("what-how", "slda"):
        predictions, _ = live(load_agent(name).build(Problem((2,), 0, batch_size=1)), stream)
        errors[name] = np.mean((np.array(predictions) - [y for _, y in stream]) ** 2)
    assert errors["what-how"] < 0.15 < 0.6 < errors["slda"]


def test_neighbours_agree_with_sorting():
    rng, windows = np.random.default_rng(0), np.array([30, 200])
    points, stored = rng.random((3, 2, 4), np.float32), rng.random((2, 4, 100), np.float32)
    y, votes = rng.integers(3, size=100), np.zeros((3, 8, 3), np.float32)
    experts.neighbours(points, stored, y.astype(np.float32), windows, votes)
    for i, space, w, steep in np.ndindex(3, 2, 2, 2):
        squares = ((stored[space].T - points[i, space]) ** 2).sum(1)[-windows[w] :] + 1e-4
        nearest = squares.argsort()[: experts.NEIGHBOURS]
        expected = np.bincount(y[-windows[w] :][nearest], squares[nearest] ** -(4.0**steep), 3)
        own = votes[i, 4 * space + 2 * w + steep]
        assert own == pytest.approx(expected / expected.sum(), abs=1e-4)


def test_the_mixture_finds_the_weights_that_made_the_labels():
    rng, mixture = np.random.default_rng(0), Mixture(np.full(3, 1 / 3), 4, 1e6)
    for _ in range(100):
        opinions = rng.standard_normal((64, 3, 4), np.float32)
        scores = np.array([1.5, 0.5, 0]) @ opinions
        mixture.learn(opinions, (scores + rng.gumbel(size=scores.shape)).argmax(1))
    assert mixture.weights == pytest.approx([1.5, 0.5, 0], abs=0.1)


@pytest.mark.parametrize(("share", "same"), [(1.0, True), (0.9, False)])
def test_mirrored_filters_ignore_left_and_right_and_the_rest_do_not(share, same):
    x = np.random.default_rng(0).random((4, 3, 12, 12), np.float32)
    features = Patches(Problem((3, 12, 12), 2), 207, mirrored=share)
    features.prepare(x)
    plain, mirrored = (features(p).reshape(4, 3, 3, -1)[..., :-3] for p in (x, x[..., ::-1]))
    assert np.allclose(plain, mirrored, atol=1e-3) == same


@pytest.mark.parametrize("change", [np.fliplr, lambda picture: picture + 0.4])
def test_pictures_that_differ_only_in_handedness_or_brightness(change):
    rng, letter = np.random.default_rng(0), np.zeros((12, 12))
    letter[2:10, 3], letter[6:10, 3:8] = 0.4, 0.4
    pictures, y = np.array([letter, change(letter)]), rng.integers(2, size=(200, 1))
    x = (pictures[y] + 0.1 * rng.random((200, 1, 12, 12))).astype(np.float32)
    assert online("slda", list(zip(x[:, None], y, strict=True))) > 0.95


@pytest.mark.parametrize(("size", "quiet"), [(1, 600), (10, 100)])
def test_a_regression_survives_a_column_that_wakes_late(size, quiet):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((quiet + 300 // size, size, 4), np.float32)
    x[..., 3] = (x[..., 3] > 0) * (np.arange(len(x)) >= quiet)[:, None]
    stream = [(rows, rows[:, 0] + 0.3 * rows[:, 3]) for rows in x]
    agent = load_agent("what-how").build(Problem((4,), 0, batch_size=size, unscaled=True))
    errors = np.array(live(agent, stream)[0]) - [y for _, y in stream]
    assert np.mean(errors[quiet:] ** 2) < 0.2


@pytest.mark.parametrize("name", ["what-how", "slda"])
def test_constant_pictures_give_finite_answers(name):
    stream = [(np.full((10, 1, 8, 8), 0.3, np.float32), np.arange(10) % 3)] * 6
    assert np.isfinite(live(load_agent(name).build(Problem((1, 8, 8), 3)), stream)[0]).all()


@pytest.mark.parametrize(
    ("columns", "classes", "budget"), [(4, 0, 200_000), (32, 0, 10**6), (20, 100, 10**6)]
)
def test_other_kinds_of_problem_keep_to_a_budget(columns, classes, budget):
    rng, peak = np.random.default_rng(0), 0
    agent = load_agent("what-how").build(Problem((columns,), classes, budget=budget))
    for step in range(200):
        x = rng.standard_normal((10, columns), np.float32)
        y = (
            step // 25 * 10 + x[:, :10].argmax(1)
            if classes
            else x[:, step // 25 % 4] * (-1) ** (step // 100)
        )
        live(agent, [(x, y)])
        peak = max(peak, measure(agent).bytes)
    assert peak <= budget


def test_many_classes_leave_the_short_memories_their_rows():
    assert load_agent("what-how").build(Problem((20,), 1000)).recent.kept == 4000


def test_a_cue_adds_to_the_short_memories():
    stream, agent = rotating(300, speed=0), load_agent("recent-neighbours").build(Problem((2,), 2))
    live(agent, stream)
    x, y = map(np.concatenate, zip(*stream, strict=True))
    assert (agent.recall(x[:1], y[:1]).predict(x).argmax(1) == y).mean() > 0.95
