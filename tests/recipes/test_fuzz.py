"""Whatever is typed, the outcome is a run or a message. CLSIM_FUZZ=N tries N new cases of each."""

import json
import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import clsim
from clsim import AgentError, InputError
from clsim.recipes.catalogue import schema_file
from clsim.recipes.settings import parse_setting
from clsim.recipes.text import parse
from clsim.study.grid import expand
from clsim.study.recipe import load_study

CASES = int(os.environ.get("CLSIM_FUZZ", 0))
fuzz = settings(
    max_examples=CASES or 60,
    derandomize=not CASES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
DEFINITIONS = json.loads(schema_file("study").read_bytes())["definitions"]
WORLD = {"source": "digits", "contexts": {"split": 2}, "schedule": {"steps": 2}}
TINY = {"network": {"hidden": [8]}, "context": {"kind": "periodic", "every": 1}}
# No word here names a download, or code other than a module that does not exist.
WORDS = ["", " ", "é", "a.b", "../", "~nobody", "x.csv", "x.py:X", "x:y", "\0", "1", "no", "4 MB"]
WORDS += ["ewc", "adam", "cnn", "walk", "sine", "shuffle", "task", "context", "split-digits"]
KEYS = ["kind", "name", "path", "extends", "set", "sweep", "tune", "lr", "split", "steps", "0", 0]

numbers = st.sampled_from([0, 1, 2, 3, -1, 0.5, 1e-300, 1e300, 10**12, 10**30, np.inf, np.nan])
scalars = numbers | numbers | st.sampled_from([None, True, False, *WORDS])
values = scalars | st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=4,
)


def under(prefix, keys):
    return [f"{prefix}.{key}" for key in keys]


def options(definition):
    return [key for key in DEFINITIONS[definition]["properties"] if key != "kind"]


def changes(keys):
    return st.dictionaries(st.sampled_from(keys), values, min_size=1, max_size=2)


def parts(family):
    kinds = [name.split(".")[1] for name in DEFINITIONS if name.startswith(f"{family}.")]
    return st.one_of(
        changes([*options(f"{family}.{kind}"), "typo"]).map(lambda own, k=kind: {"kind": k} | own)
        for kind in kinds
        if kind not in ("timm", "torchvision", "resnet18")  # they may download weights
    )


WORLD_KEYS = [
    *options("world"),
    *under("source", ["kind", "path", "test_fraction", "size", "label"]),
    *under("contexts", ["split", "classes", "samples", "shots", "imbalance", "relabel", "place"]),
    *under("contexts.transform", options("Transform")),
    *under("schedule", ["kind", "steps", "epochs", "order", "repeats", "blend"]),
    *under("labels", options("Labels")),
    *under("base", options("Base")),
]
STUDY_KEYS = ["worlds", "agents", "seeds", "set", "sweep", "blocks", "budget", "extends", "name"]
agents = (
    changes([*options("agent.learner"), "kind", "joint", "extends", "set", "name"])
    | st.fixed_dictionaries({"methods": st.lists(parts("method"), min_size=1, max_size=1)})
    | st.fixed_dictionaries({"network": parts("network")})
    | st.fixed_dictionaries({"optimizer": parts("optimizer")})
    | st.fixed_dictionaries({"context": parts("detector")})
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """A source may be drawn as `.` or `..`."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def run(world, agent, changed=None, evaluation=None):
    """Only divergence may fail a run: any other AgentError wraps a traceback."""
    with suppress(InputError), np.errstate(all="ignore"):
        try:
            quick = evaluation or {"probes": False, "flops": False}
            clsim.run(world, agent, settings=changed, evaluation=quick)
        except AgentError as error:
            assert "learning rate" in str(error)


@fuzz
@given(st.binary(max_size=30) | st.text("ab1.:-,[]{}&*!|>?#%<'\"\\ \t\n\ud800", max_size=30))
def test_any_text(text):
    with suppress(InputError):
        parse(text, "f")


@fuzz
@given(agents)
def test_agents(agent):
    run(WORLD, TINY | agent)


@fuzz
@given(changes(WORLD_KEYS))
def test_worlds(changed):
    run(WORLD | {"set": changed}, "clsim_agents.nearest_mean:NearestMean")


@fuzz
@given(changes(STUDY_KEYS), changes(["sweep", "tune", "set", "extends", "name"]), st.booleans())
def test_studies(changed, entry, in_entry):
    study = {"worlds": [WORLD], "agents": [TINY]}
    with suppress(InputError):
        expand(load_study(study | ({"agents": [TINY | entry]} if in_entry else changed)))


@fuzz
@given(
    st.sampled_from(
        under("world", WORLD_KEYS)
        + under("agent", [*options("agent.learner"), "network.hidden.0", "optimizer.lr"])
        + under("evaluation", options("Evaluation"))
        + under("tuning", options("Tuning"))
        + STUDY_KEYS
    ),
    st.sampled_from(["", "", "", ".", ".0", ".kind"]),
    values,
)
def test_set(key, more, value):
    with suppress(InputError):
        run(WORLD, TINY, dict([parse_setting(f"{key}{more}={json.dumps(value)}")]))


@pytest.mark.parametrize(
    "agent",
    [
        {"methods": [{"kind": "replay", "capacity": 10**6}]},
        {"methods": ["ewc"], "window": 10**6},
        {"network": {"hidden": [1000] * 8}},
        {"methods": [{"kind": "dgr", "hidden": [16_384]}]},
    ],
    ids=["store", "window", "network", "generator"],
)
def test_what_cannot_fit_is_refused_with_its_size(agent, monkeypatch):
    monkeypatch.setattr("clsim.system.resources.available_memory", lambda: 10**7)
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB"):
        clsim.load_agent(agent).build(clsim.Problem((3, 16, 16), 2))
