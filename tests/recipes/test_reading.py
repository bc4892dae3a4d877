"""From a file to checked options."""

import json
import math
import pickle
from pathlib import Path

import pytest

from clsim import InputError, Problem, load_agent, load_world
from clsim.recipes.loading import load
from clsim.recipes.settings import parse_setting, with_settings
from clsim.recipes.text import parse

BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
AGENT = "class Mine:\n    def __init__(self, problem, size: int = 1): ...\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[1e-3, -.5, 10_000, 1.10, ~, true]", [0.001, -0.5, 10000, 1.1, None, True]),
        ("[no, on, 010, 2024_01, 2024-01-01, 1:30]", "no on 010 2024_01 2024-01-01 1:30".split()),  # noqa: SIM905
        ("{1.1: a, 1.10: b, 1: c, true: d}", {"1.1": "a", "1.10": "b", 1: "c", "true": "d"}),
        ("a:\t1\t# tabs", {"a": 1}),
        ("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
        ("a: é\r\n".encode("utf-8-sig"), {"a": "é"}),
        ("a: é\r\n".encode("utf-16"), {"a": "é"}),
    ],
)
def test_yaml_means_what_a_person_means(text, value):
    assert parse(text, "f") == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3 repeats the key 'a' of line 1"),
        ("network: {kind:cnn}", "line 1: write `kind: cnn`, not `kind:cnn`"),
        ("optimizer: {lr=0.1}", "write `lr: 0.1`"),
        ("a: 1\nb:2\nc: 3", "with a space after the colon"),
        ("a:\n\tb: 1", "spaces, not tabs.\n  line 2"),
        ("a: 1\nb:\xa02\nc: 3", "no-break spaces"),
        ("```yaml\na: 1\n```", "Markdown"),
        ("a: !!python/name:math.pi", "remove the tag !!python/name"),
        ("a: é".encode("latin-1"), "UTF-8"),
        pytest.param("- " * 100_000, "at most 32 levels", id="deep"),
        ("&a [*a]", "at most 32 levels"),
        pytest.param(BOMB, "at most 200,000 values", id="aliases"),
        pytest.param("#" * 1_000_001, "at most 1,000,000 bytes", id="long"),
    ],
)
def test_bad_yaml_is_explained(text, message):
    with pytest.raises(InputError, match=f"(?s)^f: .*{message}"):
        parse(text, "f")


def test_names_that_look_like_numbers_stay_as_written():
    text = (
        "source: a.csv\ncontexts: {1.10: {classes: [1.10, 1.1, 010, path], relabel: {path: 010}}}"
    )
    recipe = pickle.loads(pickle.dumps(parse(text, "f")))
    assert load_world(recipe).resolved()["contexts"] == {
        "1.10": {"classes": ["1.10", "1.1", "010", "path"], "relabel": {"path": "010"}}
    }


@pytest.mark.parametrize(
    ("parent", "child", "merged"),
    [
        ("{kind: adam, lr: 1}", "{reset: true}", {"kind": "adam", "lr": 1, "reset": True}),
        ("adam", "{lr: 1}", {"kind": "adam", "lr": 1}),
        ("{kind: adam, reset: true}", "{kind: sgd}", {"kind": "sgd"}),
    ],
)
def test_extends_merges_options_of_the_same_kind(tmp_path, parent, child, merged):
    (tmp_path / "a.yaml").write_text(f"optimizer: {parent}")
    (tmp_path / "b.yaml").write_text(f"extends: a.yaml\noptimizer: {child}")
    assert load(tmp_path / "b.yaml", "agent").data == {"optimizer": merged}


@pytest.mark.parametrize("data", ["plant.CSV", "photos"])
def test_data_named_in_place_of_a_world_gets_the_recipe_to_write(tmp_path, data):
    (tmp_path / "plant.CSV").write_bytes("°C,status\n".encode("cp1252"))
    (tmp_path / "photos").mkdir()
    with pytest.raises(InputError, match=f"`source: .*{data}`, and name that file. Add "):
        load(data, "world", folder=tmp_path)


def test_a_circle_of_extends_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: a.yaml")
    with pytest.raises(InputError, match="circle"):
        load(tmp_path / "a.yaml", "agent")


@pytest.mark.parametrize(
    "source", ["x.csv", "{path: x.csv}", "{kind: x.csv}", "x.py:Mine", "{kind: x.py:Mine}"]
)
def test_paths_start_from_the_file_that_names_them(tmp_path, source):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.yaml").write_text(f"source: {source}")
    found = load({"extends": "sub/a.yaml"}, "world", folder=tmp_path).data["source"]
    (path,) = found.values() if isinstance(found, dict) else [found]
    assert Path(path).parent == tmp_path / "sub"


def test_settings_reach_into_lists_and_short_forms_of_a_copy():
    data = {"optimizer": "adam", "methods": ["ewc", {"kind": "a.py:Mine"}]}
    typed = ["optimizer.lr=1e-3", "methods.ewc.strength=2", "methods.Mine.sizes=[1, 2]"]
    assert with_settings(data, dict(map(parse_setting, typed)), "f") == {
        "optimizer": {"kind": "adam", "lr": 0.001},
        "methods": [{"kind": "ewc", "strength": 2}, {"kind": "a.py:Mine", "sizes": [1, 2]}],
    }
    assert data == {"optimizer": "adam", "methods": ["ewc", {"kind": "a.py:Mine"}]}


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"methods": ["EWC"]}, "methods.0: unknown method 'EWC'. Did you mean 'ewc'"),
        ({"methods": "ewc"}, "methods: expected a list"),
        ({"methods": [{"ewc": {}}]}, "`kind` is missing"),
        ({"optimizer": {"lr": True}}, "optimizer: lr: expected a number, not true"),
        ({"optimizer": {"lr": -1}}, "optimizer: lr: .*greater than"),
        ({"optimizer": {"lr": 1e300}}, "lr: expected a number within"),
        ({"network": "kind:cnn"}, "a space after the colon"),
        ({"network": "timm"}, "network: name: this is required"),
        ({"methods": ["l2", "l2"], "set": {"methods.l2.strength": 1}}, "has 'l2' twice"),
        ("clsim.learning.methods.ewc:EWC", "this is a method.*`methods: "),
        (type("Built", (), {"learn": None})(), "Give its class"),
    ],
)
def test_an_agents_mistakes_name_the_key_and_the_mend(recipe, message):
    with pytest.raises(InputError, match=message):
        load_agent(recipe)


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        (AGENT, "mine.py:Mien", "Did you mean 'Mine'"),
        (AGENT, "mine.py", "mine.py:ClassName"),
        (AGENT, "yours.py:Mine", "there is no file"),
        ("\n\n1 / 0", "mine.py:Mine", "line 3, failed to load: ZeroDivisionError"),
        ("raise SystemExit", "mine.py:Mine", "__main__"),
    ],
)
def test_a_plugins_mistakes_are_explained(tmp_path, source, spec, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_agent(spec, folder=tmp_path)


def test_an_edited_plugin_is_read_again(tmp_path):
    for size in (1, 2):
        (tmp_path / "mine.py").write_text(AGENT.replace("1", str(size)))
        assert load_agent({"extends": "mine.py:Mine"}, folder=tmp_path).resolved()["size"] == size


def test_signatures_may_be_as_people_write_them():
    def agent(problem: "Unknown", n: "int" = None, copy=False, cap: float = math.inf, **more):  # noqa: F821, RUF013
        return n, copy, cap, more

    assert load_agent(agent).build(Problem((1,), 2)) == (None, False, math.inf, {})
    recipe = load_agent(agent, {"n": "3", "copy": "no", "cap": 1, "extra": Path})
    assert recipe.build(Problem((1,), 2)) == (3, False, 1.0, {"extra": Path})
    assert json.loads(json.dumps(recipe.resolved()))["n"] == 3


def test_a_study_extends_by_the_same_rule_as_a_recipe(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.yaml").write_text(
        "worlds: w.yaml\nagents: {extends: ewc}\nsweep: {agent.a: [1]}\nevaluation: {cue: 1}\n"
        "set: {world.labels: {delay: 1}, world.source.path: x.csv}"
    )
    child = {"agents": {"kind": "meta"}, "sweep": {}, "evaluation": {"every": 2}}
    child |= {"extends": "sub/a.yaml", "set": {"world.labels": {"noise": 0.1}}}
    assert load(child, "study", folder=tmp_path).data == {
        "worlds": str(tmp_path / "sub/w.yaml"),
        "agents": {"kind": "meta"},
        "sweep": {},
        "evaluation": {"cue": 1, "every": 2},
        "set": {"world.labels": {"noise": 0.1}, "world.source.path": str(tmp_path / "sub/x.csv")},
    }
