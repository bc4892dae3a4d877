import numpy as np
import pytest
from world.tagged import CLASS, ROW, delivered, emitted, world

from clsim.world import World, load_world


def characters(count=24, side=4):
    """Pictures whose top left pixel, the only lit one, gives the class. Four to an alphabet."""
    y = np.arange(count * 6) % count
    x = np.zeros((len(y), 1, side, side), "f")
    x[:, 0, 0, 0] = (y + 1) / 100
    names = np.array([f"script{i // 4}/letter{i:02}" for i in range(count)])
    return {"data": {"x_train": x, "y_train": y, "x_test": x, "y_test": y, "class_names": names}}


def letters(x):
    return set(np.rint(x.max((1, 2, 3)) * 100).astype(int).tolist())


def meanings(life, context):
    x, y = life.held_out(context)
    return dict(zip(x[:, CLASS].astype(int).tolist(), y.tolist(), strict=True))


@pytest.mark.parametrize(
    ("scenario", "second", "names", "reveal"),
    [
        ("class", {5: 2, 2: 3}, ("0", "1", "2", "5"), "nothing"),
        ("task", {5: 2, 2: 3}, ("0", "1", "2", "5"), "context"),
        ("domain", {5: 1, 2: 0}, ("0|5", "1|2"), "nothing"),
    ],
)
def test_relabel_comes_first_and_then_the_scenario(scenario, second, names, reveal):
    contexts = {"a": [0, 1], "b": {"classes": [5, 2], "relabel": {5: 2, 2: 5}}}
    life = world(contexts=contexts, scenario=scenario)
    assert (meanings(life, 0), meanings(life, 1)) == ({0: 0, 1: 1}, second)
    assert (life.class_names, life.problem().reveal, life.conflicting) == (names, reveal, False)


def test_shuffled_labels_differ_in_every_context_and_again_when_unseen():
    life = world(contexts={"relabel": 4, "classes": [1, 2, 3]})
    known = {tuple(meanings(life, context).values()) for context in range(4)}
    x, y = life.unseen(0)[2:]
    assert len(known) == 4 and life.conflicting
    assert tuple(y[np.unique(x[:, CLASS], return_index=True)[1]]) not in known
    assert world(contexts={"relabel": 2, "classes": [1, 2]}).unseen(0) is None


def test_labels_conflict_only_where_inputs_cannot_be_told_apart():
    assert world(scenario="domain", contexts={"a": [0, 1], "b": [1, 2]}).conflicting
    assert not world(contexts={"a": [0, 1], "b": [1, 2]}).conflicting
    assert not world(contexts={"permute": 2, "relabel": "shuffle"}).conflicting
    assert world(
        contexts={"a": {}, "b": {"relabel": "shuffle", "transform": {"scale": 1}}}
    ).conflicting


def test_a_split_takes_classes_in_order_or_as_the_seed_deals_them():
    def parts(seed=0, **options):
        life = world(seed, contexts={"split": 2} | options)
        return [sorted(meanings(life, context)) for context in range(2)]

    assert parts() == [[0, 1, 2], [3, 4, 5]]
    assert parts(classes=[5, 0, 3]) == [[0, 5], [3]]
    assert len({str(parts(seed, shuffle=True)) for seed in range(6)}) > 3


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"imbalance": 9}, [21, 7, 2]),
        ({"weights": {1: 3}}, [7, 21, 7]),
        ({"shots": 4}, [4, 4, 4]),
        ({"shots": 8, "imbalance": 4}, [8, 4, 2]),
    ],
)
def test_class_sizes(options, counts):
    life = world(contexts={"a": {"classes": [0, 1, 2]} | options})
    assert np.bincount(emitted(life).y).tolist() == counts
    assert np.bincount(life.held_out(0)[1]).tolist() == [8, 8, 8]


def test_a_generator_draws_classes_by_their_weights():
    life = world(source="creatures", contexts={"a": {"classes": ["cat", "dog"], "imbalance": 4}})
    assert emitted(life).y.mean() == pytest.approx(0.2, abs=0.04)


def test_contexts_that_look_different_get_their_own_samples():
    contexts = {name: {"samples": 20, "transform": {"shift": [0, 0, name]}} for name in (1, 2)}
    first, second = emitted(world(contexts=contexts)).x[:, ROW].reshape(2, 20)
    assert set(first) != set(second)


def test_cues_and_capped_held_out_sets_are_balanced():
    life = world(contexts={"split": 2})
    assert np.bincount(life.cue(0, 50)[1][:6]).tolist() == [2, 2, 2]
    assert np.bincount(life.held_out(0, limit=9)[1]).tolist() == [3, 3, 3]


def test_validation_data_exists_only_where_it_was_withheld():
    assert len(emitted(world(validation=True)).y) == 126 - 6 * 2
    with pytest.raises(ValueError, match="validation=True"):
        world().held_out(0, "validation")


def test_angles_are_chosen_or_drawn():
    life = world(source=characters(), contexts={"rotate": [0, 90]})
    np.testing.assert_allclose(
        life.held_out(1)[0], np.rot90(life.held_out(0)[0], 1, (2, 3)), atol=1e-6
    )
    drawn = world(source=characters(), contexts={"rotate": 3, "between": [90, 90]})
    assert np.array_equal(drawn.held_out(2)[0], life.held_out(1)[0])


def test_alphabets_left_over_are_unseen_and_have_labels_of_their_own():
    life = world(source=characters(), contexts={"alphabets": 5, "ways": 3})
    assert life.context_names == tuple(f"script{i}" for i in range(5))
    cue_x, cue_y, test_x, _ = life.unseen(0)
    assert letters(cue_x) == letters(test_x) == {21, 22, 23}
    assert set(cue_y) == {15, 16, 17} and life.problem().n_classes == 18
    assert life.unseen(1) is None


@pytest.mark.parametrize("seed", range(3))
def test_tasks_unseen_tasks_and_base_share_no_character_even_when_turned(seed):
    contexts = {"tasks": 6, "ways": 3, "shots": 2, "unseen": 4, "rotations": True}
    life = world(seed, source=characters(), contexts=contexts, base={})
    x, y, *_ = emitted(life)
    assert np.bincount(y).tolist() == [2] * 18
    assert len({picture.tobytes() for picture in x}) == 18
    unseen = np.concatenate([life.unseen(k)[0] for k in range(12)])
    base_x, base_y = life.base()
    parts = [letters(x), letters(unseen), letters(base_x)]
    assert [len(part) for part in parts] == [5, 4, 15] and len(set.union(*parts)) == 24
    assert np.bincount(base_y).tolist() == [6] * 60


def test_a_base_from_another_source_takes_the_shape_of_the_tasks():
    base = {"source": "creatures", "classes": 2, "shots": 3}
    x, y = world(source=characters(side=12), base=base).base()
    assert (x.shape, x.dtype, y.tolist()) == ((6, 1, 12, 12), np.float32, [0, 0, 0, 1, 1, 1])
    assert 0 <= x.min() < x.max() <= 1


def test_creatures_never_repeat_unless_a_context_has_only_so_many():
    contexts = {"home": ["cat", "dog"], "few": {"classes": ["cow", "pig"], "shots": 3}}
    life = world(source="creatures", contexts=contexts, schedule={"steps": 30, "repeats": 2})
    x, _, owners, fresh = emitted(life)
    home, few = ({picture.tobytes() for picture in x[owners == c]} for c in range(2))
    assert (len(home), len(few), fresh.sum()) == (600, 6, 606)
    assert {picture.tobytes() for picture in life.cue(1, 10)[0]} == few
    assert (home | few).isdisjoint(p.tobytes() for c in range(2) for p in life.held_out(c)[0])


def test_the_mix_up_looks_just_like_home():
    life = World(load_world("home-zoo"))
    (home_x, home_y), (mixed_x, mixed_y) = life.held_out(0, limit=20), life.held_out(4, limit=20)
    assert np.array_equal(home_x, mixed_x) and np.array_equal(home_y, 1 - mixed_y)
    assert life.conflicting


def test_a_context_gets_the_backdrop_of_its_name_or_of_its_place():
    def picture(contexts):
        return world(source="creatures", contexts=contexts).held_out(0, limit=1)[0].tobytes()

    at_the_zoo = picture({"zoo": ["cat", "dog"]})
    assert at_the_zoo == picture({"a": {"classes": ["cat", "dog"], "place": "zoo"}})
    assert at_the_zoo == picture({"split": 1, "classes": ["cat", "dog"], "place": "zoo"})
    assert at_the_zoo != picture({"a": ["cat", "dog"]})


def test_each_sine_context_is_its_own_curve():
    def curve(x, y):
        basis = np.hstack([np.sin(x), np.cos(x)])
        (a, b), residual, *_ = np.linalg.lstsq(basis, y)
        assert residual < 1e-6 and 1 <= np.hypot(a, b) <= 5 and b >= 0
        return round(float(a), 2), round(float(b), 2)

    life = world(source="sine", contexts={"places": 3}, labels={"noise": 2})
    x, y, owners, _ = emitted(life)
    curves = [curve(x[owners == c], y[owners == c]) for c in range(3)]
    assert curves == [curve(*life.held_out(c)) for c in range(3)]
    assert curve(*life.unseen(0)[:2]) == curve(*life.unseen(0)[2:])
    assert len({*curves, curve(*life.unseen(0)[:2]), curve(*life.unseen(1)[:2])}) == 5
    assert np.std(delivered(life).y - y) == pytest.approx(2, rel=0.05)
    assert life.problem().regression and life.conflicting and y.dtype == np.float32
    assert world(source="sine", contexts={"a": None, "b": None}).conflicting


def test_any_integers_decode_to_their_own_names():
    y = np.tile([-1, 10, 500], 10)
    life = world(source=(y[:, None].astype("f"), y), contexts={"a": [500], "b": [10, -1]})
    x, labels, *_ = emitted(life)
    assert [life.class_names[label] for label in labels] == [str(int(v)) for v in x[:, 0]]


def test_a_tables_column_gives_the_contexts(tmp_path):
    sites = ["south"] * 30 + ["north"] * 30
    lines = [f"{row + row % 3 / 4},{site},{'ab'[row % 2]}" for row, site in enumerate(sites)]
    (tmp_path / "shop.csv").write_text("\n".join(["level,site,kind", *lines]))
    source = {"path": str(tmp_path / "shop.csv"), "label": "kind"}
    life = world(source=source, contexts={"column": "site"}, schedule="rows")
    x, _, owners, _ = emitted(life)
    assert (np.diff(x[:, 0]) > 0).all() and life.problem().unscaled
    assert [life.context_names[c] for c in owners] == [sites[int(row)] for row in x[:, 0]]
    assert (life.held_out(life.context_names.index("north"))[0] >= 30).all()
