"""Results folders of any shape, written without running an agent."""

import json
from dataclasses import replace

import numpy as np

from clsim import load
from clsim.results import layout
from clsim.results.record import RunRecord, summary_row

HOSTILE = ["<b>bold</b>", "$x_1$ $\\bad{$", "a&b_%#|c", "[red]", "=1+1", "../x", "_\x1b[2J猫"]


def run(agent, score, seed=0, world="world", contexts=("home", "zoo", "farm"), **summary):
    """Two visits of 20 steps to each context, with nothing measured but the stream."""
    truth = np.tile(np.repeat(np.arange(len(contexts)), 20), 2)
    regression = summary.pop("regression", False)
    row = {"world": world, "agent": agent, "seed": seed, "status": "ok", "steps": len(truth)}
    row["scored_samples"] = 10 * len(truth)
    row["online_error" if regression else "online_accuracy"] = score
    hits = np.random.default_rng(seed).binomial(10, min(score, 1), len(truth)) / 10
    arrays = {
        "score": hits * max(score, 1),
        "fresh": np.full(len(truth), 10),
        "batch_sizes": np.full(len(truth), 10),
        "context": truth,
    }
    meta = {
        **{"versions": {"clsim": "0"}, "world": {"reveal": "nothing"}, "agent": {"name": agent}},
        **{"evaluation": {}, "device": "cpu", "budget": None, "regression": regression},
        **{"scenario": "class", "label_delay": 0, "events": [], "notes": []},
        **{"context_names": list(contexts), "class_names": list(contexts), "cka_layers": []},
        "memory_kinds": ["weights", "samples"],
    }
    return RunRecord(summary_row(**row | summary), arrays, meta)


def measured(plain, size=1000):
    """The same run with every optional measure."""
    rng = np.random.default_rng(plain.summary["seed"])
    regression = plain.meta["regression"]
    name = "error" if regression else "accuracy"
    score, count = plain.summary[f"online_{name}"], len(plain.meta["context_names"])
    steps = np.r_[20 * np.arange(1, count + 1), 40 * count]
    age = np.arange(count + 1)[:, None] - np.arange(count)
    matrix = np.where(age < 0, 0.1, min(score, 1) ** (age / count)) * rng.uniform(0.9, 1, age.shape)
    rising = score * (1 - 0.6 ** np.arange(1, 8))
    sizes = size * np.arange(1.0, count + 2)
    arrays = {
        "belief": np.roll(plain.arrays["context"] + 7, 2),
        **{"order": np.arange(count), "matrix": matrix, "matrix_steps": steps},
        **{"curve": np.vstack([matrix[0] * 0.1, matrix]), "curve_steps": np.r_[0, steps]},
        **{"recovery_curve": rising, "remembering_cues": np.array([0, 1, 2, 5, 10, 20, 50])},
        **{"remembering_old": rising, "remembering_unseen": rising / 2},
        **{"few_shot": matrix[:, 0], "few_shot_steps": steps},
        "cka": 1 - np.outer(np.linspace(0, 0.7, count + 1), [0.1, 0.4, 1]),
        **{"footprint_steps": steps, "parameters": sizes, "memory": np.c_[4 * sizes, sizes]},
    }
    if not regression:
        arrays["confusion"] = 50 * np.eye(count, dtype=int) + rng.integers(0, 3, (count, count))
    summary = {
        **{"probe": "cued", f"final_{name}": matrix[-1].mean(), "forgetting": 0.3 * (1 - score)},
        **{"forward_transfer": 0.01, "backward_transfer": -0.1, "context_ari": 0.9},
        **{"parameters": sizes[-1], "memory_bytes": 5 * sizes[-1], "recovery_steps": 3.0},
        **{"predict_flops": 2 * sizes[-1], "update_flops": 60 * sizes[-1]},
    }
    events = [{"step": int(step), "kind": "growth", "text": "Grew."} for step in steps[1:4]]
    meta = {"events": events, "cka_layers": ["first", "second", "output"]}
    return RunRecord(plain.summary | summary, plain.arrays | arrays, plain.meta | meta)


def changed(result, arrays=None, meta=None, **summary):
    return replace(
        result,
        summary=result.summary | summary,
        arrays=result.arrays | (arrays or {}),
        meta=result.meta | (meta or {}),
    )


def failed(agent, traceback, seed=0, world="world"):
    row = summary_row(world=world, agent=agent, seed=seed, status="failed")
    return RunRecord(row, meta={"traceback": traceback})


def results(folder, runs, name="study", cells=None, transfer=None):
    """`cells` adds to the index's entry of an agent: its sweep, base or tuning."""
    entries = {}
    for result in runs:
        world, agent, seed = (result.summary[key] for key in ("world", "agent", "seed"))
        entry = {"world": world, "agent": agent, "base_world": world, "base_agent": agent}
        entry |= {"sweep": {}, "tuning": None, "folder": f"runs/{len(entries)}"}
        entry = entries.setdefault((world, agent), entry | (cells or {}).get(agent, {}))
        path = folder / entry["folder"] / f"seed-{seed}"
        result.save(path)
        if "traceback" in result.meta:
            (path / layout.ERROR).write_text(result.meta["traceback"], "utf-8")
    index = {"format": layout.FORMAT, "name": name, "description": "", "cells": [*entries.values()]}
    (folder / layout.INDEX).write_text(json.dumps(index))
    if transfer:
        (folder / layout.TRANSFER).write_text(json.dumps(transfer))
    return load(folder)


def transfer(contexts):
    gains = np.random.default_rng(0).normal(0.02, 0.05, (len(contexts), len(contexts)))
    gains = np.where(np.eye(len(contexts)), None, gains).tolist()
    order = {"predicted": 0.05, "world": "world", "online_accuracy": 0.8, "final_accuracy": 0.5}
    return {
        **{"world": "world", "agent": "replay", "seeds": 3, "contexts": contexts},
        **{
            "zero_shot": gains,
            "zero_shot_margin": np.full(np.shape(gains), 0.03).tolist(),
            "probe": "cold",
            "speed": gains,
            "speed_margin": np.full(np.shape(gains), 0.03).tolist(),
        },
        "orders": {"best": order | {"order": contexts}, "worst": order | {"order": contexts[::-1]}},
    }
