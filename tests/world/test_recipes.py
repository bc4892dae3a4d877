import json
import re

import cloudpickle
import pytest
from world.tagged import emitted, same, world

from clsim import InputError
from clsim.recipes.catalogue import catalogue
from clsim.world import World, load_world

PLUG_IN = """
import numpy as np

class Blobs:
    class_names = ("left", "right")
    input_shape = (2,)

    def __init__(self, seed, gap: float = 1.0):
        self.gap = gap

    def draw(self, classes, places, rng):
        return np.stack([self.gap * classes, places], axis=1)
"""


@pytest.fixture
def blobs(tmp_path):
    (tmp_path / "blobs.py").write_text(PLUG_IN)
    path = tmp_path / "mine.yaml"
    path.write_text("source: {kind: blobs.py:Blobs, gap: 7}\ncontexts: {places: 2}\n")
    return path


@pytest.mark.parametrize("name", catalogue("world"))
def test_a_resolved_recipe_loads_as_itself(name):
    recipe = load_world(name)
    assert recipe.description
    assert load_world(json.loads(json.dumps(recipe.resolved()))).options == recipe.options


def test_a_plug_in_source_streams_and_survives_pickling(blobs):
    life = World(load_world(blobs), seed=3)
    x, y, owners, _ = emitted(life)
    assert (x[:, 0] == 7 * y).all() and (x[:, 1] == owners).all()
    assert same(cloudpickle.loads(cloudpickle.dumps(life)).emit(150), life.emit(150))


def test_the_fingerprint_follows_the_recipe_and_the_plug_ins_code(blobs):
    before = load_world(blobs).fingerprint()
    assert before == load_world(blobs).fingerprint()
    assert before != load_world(blobs, {"source.gap": 8}).fingerprint()
    blobs.with_name("blobs.py").write_text(PLUG_IN.replace("self.gap *", "2 * self.gap *"))
    assert before != load_world(blobs).fingerprint()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("input_shape = (2,)", "input_shape = (3,)", r"shape \(3,\), draw gave inputs"),
        ("input_shape = (2,)", "", "has no `input_shape`"),
        ('("left", "right")', "()", r"\(inputs, targets\) if there are none"),
        ("self.gap *", "np.nan *", "not finite"),
    ],
)
def test_a_faulty_plug_in_is_told_its_fault(blobs, old, new, message):
    blobs.with_name("blobs.py").write_text(PLUG_IN.replace(old, new))
    with pytest.raises(InputError, match=message):
        World(load_world(blobs)).emit(0)


def test_settings_on_a_loaded_recipe_keep_its_arrays():
    life = world()
    assert World(load_world(life.recipe, {"schedule.epochs": 5})).steps == 63


def test_yaml_keeps_its_meaning(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("source: sine\nlabels: {noise: 1e-3}\ncontexts:\n  no: {classes: [no, on]}\n")
    resolved = load_world(path).resolved()
    assert resolved["labels"]["noise"] == 0.001
    assert resolved["contexts"] == {"no": {"classes": ["no", "on"]}}
    path.write_text(path.read_text() + "  no: {}\n")
    with pytest.raises(InputError, match="line 5 repeats the key 'no'"):
        load_world(path)


def walk(**options):
    return {"schedule": {"kind": "walk"} | options}


def context(**options):
    return {"contexts": {"a": options}}


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"source": "creature"}, "no folder of that name. Did you mean 'creatures'?"),
        ({"shedule": {}}, "Did you mean 'schedule'?"),
        ({"contexts": {}}, "contexts: expected 1 to 1000 named contexts"),
        ({"contexts": {"splt": 5}}, "'splt' is neither a context"),
        ({"contexts": {"split": 7}}, "contexts.split: this needs 7 classes; the source has 6"),
        ({"contexts": {"split": 1, "classes": [9]}}, "contexts.classes: there is no '9'"),
        ({"contexts": {"places": 2}}, "needs a generated source"),
        ({"source": "sine", "contexts": {"column": "site"}}, "has no columns"),
        ({"contexts": {"split": [4, 3]}}, "contexts.split: this needs 7 classes"),
        ({"contexts": {"split": [2, 0]}}, "a list of their numbers of classes"),
        ({"contexts": {"split": 6}, "scenario": "domain"}, "nothing to learn"),
        ({"contexts": {"blurry": 7}}, "contexts.blurry: this needs 7 classes"),
        ({"source": "creatures", "contexts": {"blurry": 2}}, "deals out a data set"),
        ({"schedule": {"epochs": [4, 3, 2, 1]}}, "4 lengths are listed for 3 visits"),
        ({"schedule": {"epochs": [1, 0]}}, "schedule.epochs: expected a number above 0"),
        (context(classes=[3]), "every sample has the label '3'"),
        (context(classes=[0, 1], relabel={0: 1}), "every sample has the label '1'"),
        ({"contexts": {"split": 4}, "scenario": "domain"}, "contexts.task-2: in the domain"),
        ({"contexts": {1: {}, "1": {}}}, "two contexts have the same name"),
        (context(classes=[]), "contexts.a.classes"),
        (context(classes=[1, "cat"]), "contexts.a: classes: there is no 'cat'"),
        (context(classes=[1, 1]), "contexts.a: classes: '1' is repeated"),
        (context(classes=[0, 1], relabel={0: 2}), "contexts.a: relabel: there is no '2'"),
        (context(transform={"rotat": 1}), "contexts.a.transform: unknown key 'rotat'"),
        (context(transform={"rotate": 1}), "contexts.a: transform: rotate is for images"),
        (context(drift={"shift": [1, 2]}), "give one number, or 3: one per feature"),
        (context(shots=22), "shots: class '0' has only 21"),
        (context(samples=127), "samples: it has only 126"),
        (context(place=1), "only a generated source"),
        (context(group="north"), "group: there is no 'north'"),
        (context(samples=10**8) | {"source": "creatures"}, "takes 1228.8 GB"),
        (context(relabel="shuffle") | {"source": "sine"}, "need classes"),
        (context() | {"base": {}}, "classes that no context uses"),
        ({"schedule": "wlak"}, "schedule: unknown kind 'wlak'. Did you mean 'walk'?"),
        ({"schedule": {"epochs": 1, "steps": 1}}, "not both"),
        ({"schedule": {"order": [3]}}, "schedule.order: there is no context 3"),
        ({"schedule": {"repeats": 10**12}}, "the limit is 10,000,000"),
        ({"schedule": "rows", "contexts": {"relabel": 2}}, "share rows"),
        ({"schedule": {"order": "random"}}, "schedule.order: expected `shuffle` or a list"),
        (walk(edges=[[0, 1, 0]]), "schedule.edges.0: expected [place, place] or"),
        (walk(dwell=0), "schedule.dwell"),
        (walk(steps=10**7, dwell=1), "10,000,000 visits"),
        (walk(edges=[[0, 1]]), "'task-2' is unreachable from 'task-0'"),
        (walk(edges=[[0, 1], [1, 0]]), "a loop or a repeat"),
        (walk(opens={"task-1": 3000}), "'task-1' is unreachable"),
        (walk(opens={"task-0": 5}), "still closed"),
        ({"labels": {"noise": 5}}, "labels.noise: expected a share"),
        ({"labels": {"delay": 15}}, "no label would arrive"),
    ],
)
def test_a_mistake_is_named_with_its_recipe_and_key(recipe, message):
    with pytest.raises(InputError, match=f"^world mine: .*{re.escape(message)}"):
        world(name="mine", **recipe)
