"""What holds for every recipe, tried on generated ones."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from world.tagged import CLASS, IS_TEST, ROW, TAGGED, delivered, emitted, same, world

from clsim.world import WorldEnv

quick = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
seeds = st.integers(0, 2**40)


def optional(**strategies):
    return st.fixed_dictionaries({}, optional=strategies)


def kind(name, **strategies):
    return st.fixed_dictionaries({"kind": st.just(name)}, optional=strategies)


# These leave a row's tags readable.
scales = st.fixed_dictionaries({"scale": st.sampled_from([[1, 1, 2], [1, 1, 0.5]])})
a_context = st.fixed_dictionaries(
    {"classes": st.lists(st.integers(0, 5), min_size=2, max_size=2, unique=True)},
    optional={
        "relabel": st.just("shuffle"),
        "transform": scales,
        "drift": scales,
        "imbalance": st.sampled_from([2, 3]),
        "shots": st.integers(3, 12),
    },
)
contexts = st.lists(a_context, min_size=2, max_size=4).map(lambda c: dict(enumerate(c))) | (
    st.sampled_from([{"split": 3, "shuffle": True}, {"relabel": 3}, {"tasks": 2, "ways": 2}])
)
blends = st.integers(0, 12)
sequence = {"order": st.just("shuffle"), "repeats": st.integers(1, 3), "blend": blends}
schedules = st.one_of(
    kind("sequence", epochs=st.sampled_from([2, 2.5, 9]), **sequence),
    kind("sequence", steps=st.integers(3, 40), **sequence),
    kind("walk", dwell=st.integers(1, 30), fixed=st.booleans(), blend=blends).map(
        lambda walk: walk | {"steps": 120}
    ),
)
shares = st.sampled_from([0, 0.3, 1])
recipes = st.fixed_dictionaries(
    {
        "contexts": contexts,
        "schedule": schedules,
        "scenario": st.sampled_from(["class", "domain", "task"]),
        "batch_size": st.sampled_from([3, 10, 37]),
        "labels": optional(delay=st.integers(0, 1), noise=shares, missing=shares),
    }
)


@quick
@given(recipes, seeds)
def test_any_step_can_be_reached_directly_and_the_seed_alone_decides_it(recipe, seed):
    walked, jumped = world(seed, **recipe), world(seed, **recipe)
    in_order = [(walked.emit(t), walked.arrivals(t)) for t in range(walked.steps)]
    for t in np.random.default_rng(0).permutation(walked.steps)[:20].tolist():
        jumped.cue(0, 3)
        assert same(jumped.arrivals(t), in_order[t][1])
        assert same(jumped.emit(t), in_order[t][0])
    assert not same(emitted(world(seed + 1, **recipe)), emitted(walked))


@quick
@given(recipes, seeds, st.booleans())
def test_no_held_out_sample_is_ever_emitted_or_used_as_a_cue(recipe, seed, mixed):
    tuning = world(seed, mixed, validation=True, **recipe)
    everywhere = range(len(tuning.context_names))
    shown = np.concatenate([emitted(tuning).x, *(tuning.cue(c, 500)[0] for c in everywhere)])
    assert not shown[:, IS_TEST].any()
    for context in everywhere:
        assert tuning.held_out(context)[0][:, IS_TEST].all()
        withheld = tuning.held_out(context, "validation")[0]
        assert len(withheld) and not withheld[:, IS_TEST].any()
        assert not np.isin(withheld[:, ROW], shown[:, ROW]).any()


@quick
@given(recipes, seeds)
def test_fresh_marks_first_presentations_and_labels_agree_with_the_held_out_ones(recipe, seed):
    life = world(seed, **recipe)
    x, y, owners, fresh = emitted(life)
    written = life.recipe.options.contexts
    looks = [0] * len(life.context_names)
    if isinstance(written, dict):
        ends = [(c.transform.scale, c.drift.scale or c.transform.scale) for c in written.values()]
        looks = [ends.index(own) for own in ends]
    firsts = np.unique(np.array(looks)[owners] * 1000 + x[:, ROW], return_index=True)[1]
    assert np.flatnonzero(fresh).tolist() == sorted(firsts)
    for context in np.unique(owners):
        test_x, test_y = life.held_out(context)
        label_of = dict(zip(test_x[:, CLASS], test_y, strict=True))
        assert [label_of[c] for c in x[owners == context, CLASS]] == y[owners == context].tolist()
        assert life.classes(context).tolist() == sorted(label_of.values())


@quick
@given(recipes, seeds, st.integers(1, 60))
def test_a_cut_world_is_a_prefix_and_a_mixed_one_a_shuffle(recipe, seed, limit):
    whole, cut = world(seed, **recipe), world(seed, max_steps=limit, **recipe)
    assert cut.steps == min(limit, whole.steps) == cut.visits[-1].stop
    assert all(same(cut.emit(t), whole.emit(t)) for t in range(cut.steps))
    mixed = world(seed, mixed=True, max_steps=limit, **recipe)

    def samples(batch):
        # Twins take turns at one pool, so which of them shows a sample depends on the order.
        return sorted(map(tuple, batch.x)), sorted(batch.contexts), batch.fresh.sum()

    assert len(mixed.visits) == 1
    assert samples(emitted(mixed)) == samples(emitted(cut))


@quick
@given(recipes, seeds)
def test_relabel_changes_no_input(recipe, seed):
    plain = {"classes": [1, 4], "imbalance": 2, "transform": {"noise": 0.1}}
    twins = recipe | {"contexts": {"a": plain, "b": plain}}
    swapped = recipe | {"contexts": {"a": plain, "b": plain | {"relabel": {1: 4, 4: 1}}}}
    before, after = world(seed, **twins), world(seed, **swapped)
    first, second = emitted(before), emitted(after)
    assert np.array_equal(first.x, second.x)
    assert np.array_equal(first.y != second.y, first.contexts == 1)
    assert np.array_equal(after.held_out(0)[0], after.held_out(1)[0])
    assert {*after.cue(0, 99)[0][:, ROW].round()} == {*after.cue(1, 99)[0][:, ROW].round()}
    assert after.conflicting and not before.conflicting


@quick
@given(recipes, seeds, st.sampled_from(["nothing", "boundaries", "context"]))
def test_info_tells_only_what_the_world_reveals(recipe, seed, reveal):
    env = WorldEnv(recipe | {"source": TAGGED, "reveal": reveal, "max_steps": 25})
    keys = {"inputs", "labels", "labelled"}
    if reveal != "nothing" or recipe["scenario"] == "task":
        keys |= {"boundary"}
    if reveal == "context" or recipe["scenario"] == "task":
        keys |= {"context", "label_context"}
    assert set(env.reset(seed=seed)[1]) == keys
    for t in range(env.world.steps):
        observation, *_, info = env.step(env.action_space.sample())
        assert set(info) == keys and observation in env.observation_space
        arrived, due = info["labelled"], env.world.arrivals(t)
        told = (info["inputs"][arrived], info["labels"][arrived]) if arrived.any() else None
        assert same(told, due and due[:2])
        assert (info["labels"][~arrived] == -1).all()


@quick
@given(seeds, st.integers(2, 20), st.integers(1, 8), st.booleans())
def test_realised_dwell_matches_the_recipe(seed, dwell, shortest, fixed):
    walk = {"kind": "walk", "steps": 400 * dwell, "dwell": dwell, "min_dwell": shortest}
    visits = world(seed, schedule=walk | {"fixed": fixed}).visits[:-1]
    lengths = np.array([visit.stop - visit.start for visit in visits])
    assert lengths.mean() == pytest.approx(dwell, rel=0.2)  # four standard errors
    assert lengths.min() == (dwell if fixed else min(shortest, dwell))


@quick
@given(seeds, st.integers(4, 40))
def test_realised_blend_matches_the_recipe(seed, blend):
    life = world(
        seed, batch_size=400, contexts={"split": 2}, schedule={"steps": 25, "blend": blend}
    )
    ramp = np.clip((np.arange(50) + 0.5 - 25) / min(blend, 25) + 0.5, 0, 1)
    assert life.shares(50)[1] == pytest.approx(ramp, abs=0.11)
    assert life.shares(1).ravel().tolist() == [0.5, 0.5]


@quick
@given(seeds, st.integers(0, 12), st.floats(0, 1), st.floats(0, 0.7))
def test_realised_delay_noise_and_missing_match_the_recipe(seed, delay, noise, missing):
    recipe = {"batch_size": 100, "contexts": {"split": 2}, "schedule": {"steps": 40}}
    late = world(seed, labels={"delay": delay}, **recipe)
    for t in range(0, late.steps, 3):
        assert same(late.arrivals(t), late.emit(t - delay) if t >= delay else None)
    faulty = world(seed, labels={"noise": noise, "missing": missing}, **recipe)
    x, y, owners, _ = delivered(faulty)
    assert len(y) / 8000 == pytest.approx(1 - missing, abs=0.025)
    assert np.mean(y != x[:, CLASS]) == pytest.approx(noise, abs=0.045)
    assert (y // 3 == owners).all()
    assert same(emitted(faulty), emitted(late))
