"""Repeats come late, earn no credit, and tell nothing of the context."""

import numpy as np
import pytest
from world.tagged import ROW, TAGGED, emitted, same, world

from clsim.world import Episode

WALK = {"kind": "walk", "steps": 60, "dwell": 3}


def first_sightings(x):
    return sorted(np.unique(x.reshape(len(x), -1), axis=0, return_index=True)[1])


@pytest.mark.parametrize("schedule", [{}, {"epochs": 1}, WALK])
def test_no_fresh_digit_is_in_a_lookup_table(schedule):
    x, _, _, fresh = emitted(world(source="digits", contexts={"relabel": 10}, schedule=schedule))
    assert np.flatnonzero(fresh).tolist() == first_sightings(x)


def test_twins_divide_one_pass_unless_epochs_or_samples_are_given():
    _, _, contexts, fresh = emitted(world(contexts={"relabel": 3}))
    assert fresh.all() and np.bincount(contexts).tolist() == [42] * 3
    assert len(emitted(world(contexts={"relabel": 3}, schedule={"epochs": 1})).y) == 3 * 126
    assert len(emitted(world(contexts={"relabel": 3, "samples": 30})).y) == 3 * 30


def test_twins_show_every_sample_before_any_again():
    x, _, _, fresh = emitted(world(contexts={"relabel": 4}, schedule=WALK))
    assert fresh.tolist() == [True] * 126 + [False] * 474
    assert (np.sort(x[:504, ROW].reshape(4, 126)) == np.arange(126)).all()


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (TAGGED, {"drift": {"shift": 9}}),
        ("creatures", {"shots": 2, "classes": ["cat", "dog", "cow"]}),
        ("creatures", {"drift": {"dim": 0.2}, "classes": ["cat", "dog", "cow"]}),
    ],
)
def test_the_inputs_are_the_same_whatever_the_route_among_twins(source, options):
    there, back = (
        emitted(world(source=source, contexts={"relabel": 3} | options, schedule=schedule))
        for schedule in ({"steps": 5, "order": order} for order in ([0, 1, 2], [2, 1, 2]))
    )
    if source == "creatures" and "drift" in options:  # drawn anew, so alike only in brightness
        light = [batch.x.reshape(3, -1).mean(1) for batch in (there, back)]
        assert light[0] == pytest.approx(light[1], rel=0.05) and light[0][2] < light[0][0] / 2
    else:
        assert np.array_equal(there.x, back.x)


def test_contexts_that_list_their_classes_in_another_order_are_twins_too():
    orders = {"a": ["cat", "dog"], "b": ["dog", "cat"]}
    contexts = {name: {"classes": classes, "shots": 3} for name, classes in orders.items()}
    life = world(source="creatures", scenario="domain", contexts=contexts)
    x, _, _, fresh = emitted(life)
    assert len(first_sightings(x)) == fresh.sum() == 6
    assert sorted(life.cue(1, 2)[1]) == [0, 1]


def test_overlapping_contexts_repeat_each_other_unless_they_look_different():
    x, _, _, fresh = emitted(world(contexts={"a": [0, 1], "b": [1, 2]}, schedule=WALK))
    assert np.flatnonzero(fresh).tolist() == first_sightings(x) and fresh.sum() == 63
    shifted = {"classes": [1, 2], "transform": {"shift": 0.5}}
    assert emitted(world(contexts={"a": [0, 1], "b": shifted})).fresh.all()


def test_a_duplicate_row_is_a_repeat_except_in_a_replayed_log():
    x = np.random.default_rng(0).random((50, 3), "f")[np.arange(150) % 50]
    source = {"data": {"x": x, "y": np.arange(150) % 2}, "test_fraction": 0}
    shuffled = emitted(world(source=source, contexts={"all": {}}))
    assert np.flatnonzero(shuffled.fresh).tolist() == first_sightings(shuffled.x)
    assert shuffled.fresh.sum() == 50
    assert emitted(world(source=source, contexts={"all": {}}, schedule="rows")).fresh.all()


def test_freshness_is_the_same_after_a_jump(monkeypatch):
    monkeypatch.setattr("clsim.world.dealing._STRETCH", 7)
    monkeypatch.setattr("clsim.world.stream.BLOCK_SAMPLES", 20)
    recipe = {"contexts": {"a": [0, 1, 2], "b": [1, 2, 3]}, "schedule": WALK}
    walked, jumped = world(**recipe), world(**recipe)
    batches = [walked.emit(step) for step in range(60)]
    assert all(same(jumped.emit(step), batches[step]) for step in reversed(range(60)))
    assert sum(batch.fresh.sum() for batch in batches) == 84


def test_an_episode_resumes_anywhere_and_tells_only_the_labels_that_arrive():
    life = world(labels={"delay": 2, "missing": 0.5}, reveal="boundaries")
    episode, boundaries = Episode(life, 1), []
    while not episode.over:
        step = episode.step
        assert same(episode.batch, life.emit(step)) and episode.context is None
        feedback, arrived = episode.advance(), life.arrivals(step)
        assert same(feedback.lesson and feedback.lesson[:2], arrived and arrived[:2])
        assert len(feedback.y) == feedback.labelled.sum() and feedback.context is None
        boundaries += [episode.step] * feedback.boundary
    assert boundaries == [5, 10, 15]
    with pytest.raises(ValueError, match="read-only"):
        episode.batch.x[:] = 0
