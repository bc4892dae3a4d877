from itertools import pairwise, permutations

import numpy as np
import pytest

import clsim
from clsim.study.transfer import best_order


def test_the_best_order_is_exact():
    gain = np.random.default_rng(0).normal(size=(7, 7))
    best = max(permutations(range(7)), key=lambda order: sum(gain[p] for p in pairwise(order)))
    assert best_order(gain) == list(best)


def test_a_twin_helps_and_a_mirror_hinders(lab):
    pair = {"classes": ["0", "1"]}
    contexts = {"home": pair, "mirror": pair | {"relabel": {"0": "1", "1": "0"}}, "twin": pair}
    world = lab.write("trio", extends="blobs.yaml", contexts=contexts)
    results = clsim.measure_transfer(world, lab.agent(lr=0.1), "out", steps=7, jobs=1)
    found = results.transfer
    speed, zero_shot = (np.array(found[key], float) for key in ("speed", "zero_shot"))
    assert np.isnan(speed.diagonal()).all() and found["speed_margin"][0][1] > 0
    assert speed[0, 2] > 0 > -0.2 > speed[0, 1] and zero_shot[0, 2] > zero_shot[0, 1]

    best, worst = found["orders"]["best"], found["orders"]["worst"]
    assert worst["order"][1] == "mirror" != best["order"][1]
    assert best["online_accuracy"] > worst["online_accuracy"]
    assert set(results.table.seed).isdisjoint(clsim.load("out/pairs").table.seed)


def test_a_second_visit_of_nothing_but_repeats_is_refused(lab):
    world = lab.write("twins", extends="blobs.yaml", contexts={"a": ["0", "1"], "b": ["0", "1"]})
    with pytest.raises(clsim.InputError, match="Lower --steps"):
        clsim.measure_transfer(world, lab.agent(), steps=30, settings={"seeds": 1}, jobs=1)


def test_one_context_is_refused(lab):
    world = lab.write("one", extends="blobs.yaml", contexts={"all": {}})
    with pytest.raises(clsim.InputError, match="two or more contexts"):
        clsim.measure_transfer(world, lab.agent())
