"""The schemas and the reference page."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from clsim.cli.commands import app
from clsim.recipes.catalogue import catalogue, schema_file
from clsim.recipes.loading import read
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
