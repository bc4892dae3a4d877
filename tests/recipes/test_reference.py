"""The schemas and the reference page."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

import clsim
from clsim.assembly import AGENTS
from clsim.cli.commands import app
from clsim.recipes.catalogue import catalogue, schema_file
from clsim.recipes.loading import read
from clsim.recipes.precheck import precheck
from clsim.reference.__main__ import generated

ROOT = Path(__file__).parents[2]


def validator(shelf):
    return Draft7Validator(json.loads(schema_file(shelf).read_bytes()))


def test_generated_files_are_current():
    stale = [p.name for p, text in generated().items() if (ROOT / p).read_text("utf-8") != text]
    assert not stale, "run `python -m clsim.reference`"


@pytest.mark.parametrize("shelf", ["world", "agent", "study"])
def test_the_catalogue_fits_its_schema(shelf):
    schema = validator(shelf)
    schema.check_schema(schema.schema)
    assert [
        name for name, path in catalogue(shelf).items() if not schema.is_valid(read(path))
    ] == []


@pytest.mark.parametrize(
    ("shelf", "recipe", "valid"),
    [
        ("agent", {"methods": [{"kind": "ewc", "strenght": 1}]}, False),
        ("agent", {"methods": ["ecw"]}, False),
        ("agent", {"optimizer": {"lr": -1}}, False),
        ("agent", {"methods": [{"kind": "my.py:Mine", "anything": 1}]}, True),
        ("agent", {"kind": "sklearn.linear_model:SGDClassifier", "alpha": 1}, True),
        ("world", {"schedule": {"kind": "walk", "dwel": 1}}, False),
        ("world", {"contexts": {"splt": 5}}, False),
        ("world", {"source": {"path": "a.csv", "ignore": "id"}, "contexts": {"a": [0, 1]}}, True),
        ("study", {"agents": [{"extends": "ewc", "tunes": {}}]}, False),
        ("study", {"worlds": "home-zoo", "agents": ["ewc"], "seeds": 3, "budget": "4 MB"}, True),
    ],
)
def test_the_schema_tells_right_from_wrong(shelf, recipe, valid):
    assert validator(shelf).is_valid(recipe) == valid


def test_the_command_prints_a_schema_or_its_path():
    path = CliRunner().invoke(app, ["schema", "world", "--path"]).output.strip()
    assert CliRunner().invoke(app, ["schema", "world"]).stdout_bytes == Path(path).read_bytes()


def test_slips_are_found_without_torch():
    script = """
import sys, clsim
for world, agent, settings in [
    ("split-digit", "ewc", {}),
    ("split-digits", "ewc", {"world.schedule.stepz": 1}),
    ("split-digits", "ewc", {"agent.methods.ewc.strenght": 1}),
    ("split-digits", {"network": {"kind": "xdg", "body": "CNN"}}, {}),
    ("split-digits", "replay", {"agent.methods.replay.capacity": "many"}),
]:
    try:
        clsim.run(world, agent, settings=settings)
    except clsim.InputError as error:
        print(str(error).split()[-1])
print("torch" in sys.modules)
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    ends = ["'split-digits'?", "'steps'?", "'strength'?", "'cnn'?", "'many'.", "False"]
    assert said.split() == ends


@pytest.mark.parametrize(
    "recipe",
    [
        {"methods": [{"kind": "replay", "capacity": "many"}]},
        {"methods": ["ewc", {"kind": "replay", "batch": 0}]},
        {"methods": "ewc"},
        {"optimizer": {"lr": True}},
        {"optimizer": {"kind": "adam", "lr": 1e30}},
        {"network": {"kind": "xdg", "body": {"hidden": [10, -1]}}},
        {"augment": ["flop"]},
        {"kind": "few-shot", "meta": {"ways": 1}},
    ],
)
def test_the_schema_refuses_a_value_in_the_words_of_the_code(recipe):
    messages = []
    for check in (precheck, AGENTS.part):
        with pytest.raises(clsim.InputError) as refusal:
            check(recipe)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]
