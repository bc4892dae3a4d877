import runpy
from pathlib import Path

import numpy as np
import pytest
from context.streams import batch, changes, problem, visits

from clsim.context.alarm import RiseTest
from clsim.context.detector import Boundary, Lesson
from clsim.learning.detectors import DETECTORS


def follow(stream, kind="filter", loss=None):
    detector, events = DETECTORS.part(kind)(problem()), []
    for x, y in stream:
        detector.see(x, None)
        events += detector.hear(x, y, None, loss)
    return detector, events


def alarms(means, sign=1):
    rng, test = np.random.default_rng(0), RiseTest(threshold=12, slack=1, warm_up=10)
    readings = np.concatenate([rng.normal(mean, 1, 1000) for mean in means])
    return [step for step, reading in enumerate(sign * readings) if test.rings(reading)]


def test_one_change_rings_once():
    (rise,), (fall,) = alarms([0, 5, 0]), alarms([0, 5, 0], sign=-1)
    assert 1000 <= rise <= 1005
    assert 2000 <= fall <= 2005


def test_no_change_never_rings():
    assert alarms([0] * 10) == []


@pytest.mark.parametrize("kind", ["alarm", "river"])
def test_an_alarm_on_the_loss_calls_each_rise_a_new_context(kind):
    if kind == "river":
        pytest.importorskip("river")
        kind = runpy.run_path(Path(__file__).parents[2] / "examples/river_detector.py")[
            "RiverAlarm"
        ]
    losses = iter(np.tile(0.1 + 4 * 0.9 ** np.arange(60), 3))
    _, events = follow(visits("home", steps=180), kind, lambda *_: next(losses))
    assert changes([event.tags[0] for event in events if isinstance(event, Lesson)]) == [0, 1, 2]
    assert sum(isinstance(event, Boundary) for event in events) == 2


def test_every_sample_is_released_once_in_order_under_its_true_context():
    stream = visits("home", "mix-up", "zoo", "home", "mix-up")
    _, events = follow(stream)
    lessons = [event for event in events if isinstance(event, Lesson)]
    assert np.array_equal([lesson.x for lesson in lessons], [x for x, _ in stream])
    assert [lesson.tags[0] for lesson in lessons] == np.repeat([0, 1, 2, 0, 1], 40).tolist()
    assert [i for i, event in enumerate(events) if isinstance(event, Boundary)] == [
        40,
        81,
        122,
        163,
    ]


def test_a_stray_batch_is_released_and_gets_no_tag():
    stream = visits("home") + visits("mix-up", steps=1) + visits("home", seed=1)
    _, events = follow(stream)
    assert [event.tags[0] for event in events] == [0] * 81


def test_mixed_probes_are_located_row_by_row():
    detector, _ = follow(visits("home", "zoo", "night"))
    rng = np.random.default_rng(1)
    x = np.concatenate([batch(place, rng, 3)[0] for place in ("zoo", "home", "night")])
    assert detector.locate(x, None).tolist() == [1, 1, 1, 0, 0, 0, 2, 2, 2]
    assert detector.locate(x[4:5], None).tolist() == [0]


def test_a_cue_is_recognised_only_if_its_context_is_known():
    detector, _ = follow(visits("home", "mix-up", "zoo"))
    rng = np.random.default_rng(1)
    cues = [batch(place, rng) for place in ("home", "mix-up", "zoo", "muddle", "night")]
    assert [detector.recognise(x, y, None) for x, y in cues] == [0, 1, 2, None, None]
