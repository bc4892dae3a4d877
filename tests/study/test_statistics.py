import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clsim import InputError
from clsim.results import statistics
from clsim.results.spread import margin


def table(world="w", **agents):
    rows = [(world, a, seed, v) for a, values in agents.items() for seed, v in enumerate(values)]
    return pd.DataFrame(rows, columns=["world", "agent", "seed", "score"])


def test_an_interval_is_students():
    assert statistics.interval(np.array([1.0, 2, 3])) == pytest.approx((2, -0.484138, 4.484138))


def test_one_seed_has_no_interval_and_no_verdict():
    runs = table(a=[0.5], b=[0.9])
    assert statistics.means(runs, "score")[["low", "high"]].isna().all(axis=None)
    row = statistics.differences(runs, "score").iloc[0]
    assert np.isnan(row.p_holm) and not row.significant


def test_pairing_finds_a_gap_that_the_luck_of_the_stream_would_hide():
    a, b = [0.21, 0.52, 0.815, 0.41], [0.2, 0.5, 0.8, 0.4]
    row = statistics.differences(table(a=a, b=b).sample(frac=1, random_state=0), "score", "b").iloc[
        0
    ]
    reference = stats.ttest_rel(a, b)
    assert (row.p, row.low, row.high) == pytest.approx(
        (reference.pvalue, *reference.confidence_interval())
    )
    assert row.significant and stats.ttest_ind(a, b).pvalue > 0.9


def test_only_shared_seeds_are_paired():
    row = statistics.differences(table(a=[1, np.nan, 4, 9], b=[0, 5, 1]), "score").iloc[0]
    assert (row.seeds, row.difference) == (2, 2)


def test_holm():
    corrected = statistics.holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(corrected, [0.03, np.nan, 0.06, 0.06, 0.02])


def test_each_world_is_corrected_for_its_own_comparisons():
    a, b, c = [1, 2.2, 3.1], [0, 1, 2], [5, 0, 4]
    found = statistics.differences(pd.concat([table(a=a, b=b, c=c), table("v", a=a, b=b)]), "score")
    assert (found.p_holm / found.p).iloc[[0, 3]].tolist() == pytest.approx([3, 1])


def test_seeds_that_all_agree_are_one_measurement():
    runs = table(a=[0.9001] * 10, b=[0.9] * 10)
    row = statistics.differences(runs, "score").iloc[0]
    assert np.isnan([row.p, row.low, row.high]).all() and not row.significant
    assert statistics.means(runs, "score")[["low", "high"]].isna().all(axis=None)


def test_seeds_that_replay_one_file_are_no_test():
    runs = table(a=[0.9002, 0.9003] * 5, b=[0.9] * 10)
    assert statistics.differences(runs.assign(row_order=False), "score").significant[0]
    assert statistics.differences(runs.assign(row_order=True), "score").p.isna().all()


@pytest.mark.parametrize(("spread", "expected"), [("ci", 2.484138), ("sd", 1), ("se", 3**-0.5)])
def test_each_meaning_of_a_margin(spread, expected):
    assert margin([1, 2, 3], spread) == pytest.approx(expected)


def test_an_unknown_metric_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'score'"):
        statistics.means(table(a=[1]), "scor")
