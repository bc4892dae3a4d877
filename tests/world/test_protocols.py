"""The field's standard protocols, and a log replayed whole."""

import numpy as np
import pytest
from PIL import Image
from world.tagged import CLASS, ROW, emitted, world

from clsim.world import World, load_world
from clsim.world.data import STREAMS


def hundred(each=10):
    y = np.arange(100 * each) % 100
    x = np.stack([np.arange(len(y)), y], 1).astype("f")
    names = np.array([f"thing-{i}" for i in range(100)])
    return {"data": {"x_train": x, "y_train": y, "x_test": -x, "y_test": y, "class_names": names}}


def tasks(life):
    return [
        {int(life.class_names[label][6:]) for label in life.held_out(context)[1]}
        for context in range(len(life.context_names))
    ]


def test_tasks_may_differ_in_size_and_leave_classes_over():
    plain = tasks(world(source=hundred(), contexts={"split": [50, 10, 10]}))
    assert plain == [{*range(50)}, {*range(50, 60)}, {*range(60, 70)}]
    shuffled = {"split": [50, 10, 10], "shuffle": True}
    one, other = (tasks(world(seed, source=hundred(), contexts=shuffled)) for seed in range(2))
    assert [*map(len, one)] == [50, 10, 10] and len(set.union(*one)) == 70
    assert plain != one != other


def test_icarls_class_order_by_its_seed_or_by_its_numbers():
    order = [68, 56, 78, 8, 23, 84, 90, 65, 74, 76]
    for contexts in ({"shuffle": 1993}, {"classes": order}):
        life = world(7, source=hundred(), contexts={"split": [6, 4]} | contexts)
        assert tasks(life) == [{*order[:6]}, {*order[6:]}]


def test_numbers_serve_wherever_a_class_is_named_unless_names_are_numbers():
    context = {"classes": [3, "thing-5"], "relabel": {3: 5, 5: 3}, "weights": {3: 2}}
    life = world(source=hundred(), contexts={"a": context})
    x, y, *_ = emitted(life)
    assert life.class_names == ("thing-3", "thing-5") and (y == (x[:, CLASS] == 3)).all()
    assert np.bincount(y).tolist() == [5, 10]
    y = np.arange(30) % 3 + 1
    numeric = world(source=(np.arange(30.0)[:, None], y), contexts={"a": [1, 2]})
    assert numeric.class_names == ("1", "2")


@pytest.mark.parametrize(
    ("schedule", "steps"),
    [({"epochs": [5, 2]}, [30, 12, 12]), ({"steps": [9, 1, 4], "repeats": 2}, [9, 1, 4, 4, 4, 4])],
)
def test_visits_may_differ_in_length(schedule, steps):
    life = world(batch_size=7, schedule=schedule)
    assert [visit.stop - visit.start for visit in life.visits] == steps


@pytest.mark.parametrize("seed", range(3))
def test_si_blurry_scatters_a_tenth_of_half_the_classes_and_shows_each_sample_once(seed):
    life = world(seed, source=hundred(100), contexts={"blurry": 5})
    x, y, contexts, fresh = emitted(life)
    assert sorted(x[:, ROW]) == [*range(10_000)] and fresh.all() and (y == x[:, CLASS]).all()
    homes = tasks(life)
    assert sorted(label for home in homes for label in home) == [*range(100)]
    assert len({*map(len, homes)}) > 2 and life.held_out_sizes.sum() == 10_000
    home_of = {label: task for task, home in enumerate(homes) for label in home}
    away = contexts != [home_of[label] for label in y]
    assert away.sum() == 500 and len(set(y[away])) == 50
    assert not life.conflicting


def test_si_blurry_leaves_no_task_empty_and_tunes_on_rows_that_it_does_not_stream():
    for seed in range(5):
        life = world(seed, validation=True, contexts={"blurry": 6})
        withheld = [life.held_out(task, "validation")[0][:, ROW] for task in range(6)]
        assert sorted(np.concatenate([emitted(life).x[:, ROW], *withheld])) == [*range(126)]


@pytest.fixture
def log(tmp_path):
    rows = [f"{row + 0.5},{'day' if row < 30 else 'night'},{'ab'[row % 2]}" for row in range(60)]
    (tmp_path / "log.csv").write_text("\n".join(["level,shift,label", *rows]))
    return {"path": str(tmp_path / "log.csv")}


@pytest.mark.parametrize("validation", [False, True])
def test_a_file_replayed_as_one_context_streams_every_row(log, validation):
    life = World(load_world({"source": log, "schedule": "rows"}), validation=validation)
    assert emitted(life).x[:, 0].tolist() == [row + 0.5 for row in range(60)]
    assert life.unmarked and not life.has_held_out and "60 rows" in life.reading


def test_rows_are_held_out_on_request_or_where_there_are_contexts_to_forget(log):
    asked = World(load_world({"source": log | {"test_fraction": 0.2}, "schedule": "rows"}))
    marked = World(load_world({"source": log | {"context": "shift"}, "schedule": "rows"}))
    assert len(emitted(asked).y) == len(emitted(marked).y) == 48
    assert asked.has_held_out and marked.held_out_sizes.tolist() == [6, 6]
    assert "12 held out" in marked.reading and "`test_fraction: 0`" in marked.reading
    whole = World(load_world(marked.recipe, {"source.test_fraction": 0}))
    assert whole.context_names == ("day", "night") and len(emitted(whole).y) == 60
    assert World(load_world({"source": log})).has_held_out


def test_a_folders_context_level_gives_the_domains(tmp_path):
    for shade, domain in enumerate(("photo", "sketch")):
        for label, name in enumerate(("cat", "dog")):
            (folder := tmp_path / domain / name).mkdir(parents=True)
            for i in range(5):
                Image.new("L", (4, 4), 100 * shade + 10 * label + i).save(folder / f"{i}.png")
    recipe = load_world({"source": {"path": str(tmp_path), "levels": ["context", "class"]}})
    life = World(load_world(recipe, {"scenario": "domain"}))
    assert (life.context_names, life.class_names) == (("photo", "sketch"), ("cat", "dog"))
    x, y, contexts, _ = emitted(life)
    assert (np.rint(x[:, 0, 0, 0] * 255) // 10 == 10 * contexts + y).all() and len(y) == 16
    assert life.held_out(1)[0].min() > 0.39 and not life.conflicting


@pytest.mark.parametrize("name", STREAMS)
def test_a_real_stream_shows_every_row_and_one_a_step(name):
    life = World(load_world(name))  # on the 40 rows that stand in for it
    assert life.steps == 40 and life.row_order and not life.has_held_out
    if name == "arabic-digits":
        assert [visit.start for visit in life.visits] == [0, 10, 20, 30]
        assert life.problem().input_shape == (1,) and life.reveal == "nothing"
    assert life.unmarked == (name != "arabic-digits")
