"""What the figures and tables say, read from them before they are drawn."""

import numpy as np
import pytest
from report import made_up

from clsim.report import wording
from clsim.report.comparison import Comparison, mean_curve
from clsim.report.palette import agent_inks
from clsim.report.sections import cost, inside, ranking, record, retention, settings, timeline
from clsim.report.tables import Cell, Table, metric_table


def compare(runs, spread="ci"):
    runs = list(runs)
    rows = [run.summary for run in runs]
    by_key = {tuple(run.summary[key] for key in ("world", "agent", "seed")): run for run in runs}
    return Comparison(rows, by_key, agent_inks(rows), spread)


def texts(table):
    return [["".join(cell.plain()) for cell in row] for row in table.rows]


def named(blocks, name):
    return next(block for block in blocks if block.name == name)


def seeds(agent, scores, **summary):
    return [made_up.run(agent, score, seed, **summary) for seed, score in enumerate(scores)]


def test_the_ranking_has_intervals_and_paired_gaps_and_no_rank_for_the_bound():
    runs = seeds("worse", [0.59, 0.70, 0.81]) + seeds("better", [0.7, 0.8, 0.9])
    world = compare(runs + seeds("joint", [0.95] * 3, joint=True))
    # t(2) = 4.303. The gaps are 11, 10 and 9 points: clear, although the two intervals overlap.
    assert texts(ranking.table(world, ranking.paired(world))) == [
        ["1", "better", "80.0% ± 24.8", "", ""],
        ["2", "worse", "70.0% ± 27.3", "-10.0 ± 2.5", "0.003"],
        ["", "joint (mixed stream)", "95.0%", "", ""],
    ]


def test_one_option_gives_the_margin_of_tables_gaps_bands_and_latex():
    runs = seeds("worse", [0.59, 0.70, 0.81]) + seeds("better", [0.7, 0.8, 0.9])
    world = compare(map(made_up.measured, runs), "sd")
    table = ranking.table(world, ranking.paired(world))
    assert texts(table)[1][2:4] == ["70.0% ± 11.0", "-10.0 ± 1.0"]
    band = world.curves("few_shot", lambda arrays: ([0], arrays["recovery_curve"][:1]))["better"]
    assert band.margin == pytest.approx([0.4 * 0.1])
    assert all("standard deviation" in t for t in (table.reading, table.latex("sd"), world.bands))


@pytest.mark.parametrize(
    ("probe", "rival", "role"),
    [("cold", 0.5, "upper bound"), ("cold", 0.99, "mixed stream"), ("cued", 0.5, "mixed stream")],
)
def test_joint_training_is_called_an_upper_bound_only_where_it_is_one(probe, rival, role):
    joint = made_up.run("joint", 0.9, joint=True, final_accuracy=0.9, probe=probe)
    world = compare([joint, made_up.run("a", rival, final_accuracy=rival, probe=probe)])
    assert world.flags("joint") == [role]


def test_the_ranking_and_the_overview_show_the_baselines():
    baselines = {"majority_accuracy": 0.4, "no_change_accuracy": 0.8, "beats_majority": True}
    runs = [
        *seeds("ahead", [0.9], beats_no_change=True, **baselines),
        *seeds("level", [0.801], beats_no_change=False, **baselines),
        *seeds("behind", [0.7], beats_no_change=False, **baselines),
    ]
    world = compare(runs)
    table = ranking.table(world, ranking.paired(world))
    expected = [
        ["ahead", "90.0%"],
        ["level (not above baseline)", "80.1%"],
        ["behind (not above baseline)", "70.0%"],
        ["majority baseline", "40.0%"],
        ["no-change baseline", "80.0%"],
    ]
    assert [row[1:3] for row in texts(table)] == expected
    assert table.alert == (
        "level does not beat the no-change baseline (80.0%) by more than chance. "
        "behind does not beat the no-change baseline (80.0%)."
    )
    assert texts(ranking.overview([world], world.inks))[-2:] == expected[-2:]


def test_seeds_of_a_replayed_file_are_not_tested():
    runs = seeds("a", [0.8] * 10, row_order=True) + seeds("b", [0.7, 0.71] * 5, row_order=True)
    world = compare(runs)
    table = ranking.table(world, ranking.paired(world))
    assert texts(table) == [["1", "a", "80.0%", ""], ["2", "b", "70.5% ± 0.4", "-9.5 ± 0.4"]]
    assert "Every seed replays the same rows" in table.reading


def test_diagnostics_get_a_panel_each_without_their_gaps():
    curves = {"steps": [1, 2, 3], "loss": [3, 2, 1], "rank": [np.nan, 5, 6], "never": [np.nan] * 3}
    arrays = {f"diagnostics_{name}": np.array(curve) for name, curve in curves.items()}
    (chart,) = inside.blocks(compare([made_up.changed(made_up.run("a", 0.5), arrays)]))
    drawn = {ax.get_title(): ax.lines[0].get_xydata().tolist() for ax in chart.figure.axes}
    assert drawn == {"loss": [[1, 3], [2, 2], [3, 1]], "rank": [[2, 5], [3, 6]]}


def test_one_seed_has_no_interval_and_no_test():
    world = compare(seeds("a", [0.5]) + seeds("b", [0.5]) + seeds("c", [0.25]))
    pairs = ranking.paired(world)
    rows = texts(ranking.table(world, pairs))
    assert rows == [
        ["1", "a", "50.0%", ""],
        ["1", "b", "50.0%", "0.0"],
        ["3", "c", "25.0%", "-25.0"],
    ]
    assert not list(ranking.details(world, pairs))


def test_a_measure_undefined_on_some_seeds_says_so():
    runs = [made_up.run("a", 0.5, 0, detection_delay=4), made_up.run("a", 0.5, 1)]
    (table,) = metric_table(compare(runs), "", "", {"detection_delay": "", "context_ari": ""})
    assert texts(table) == [["a", "4 (1 seed)"]]


def test_beliefs_take_the_colour_of_a_true_context_only_once():
    arrays = {
        "context": np.array([0, 0, 0, 1, 1, 0, 1]),
        "belief": np.array([9, 9, -1, 4, 4, 7, 9]),
    }
    run = made_up.changed(made_up.run("a", 0.5, contexts="xy"), arrays)
    assert timeline.matched(run).tolist() == [0, 0, -1, 1, 1, 2, 0]


def test_binning_keeps_the_last_short_window():
    assert timeline.binned(np.array([1, 0, 1, 1, 0]), 2).tolist() == [0.5, 1, 0]


def test_the_timeline_shows_the_most_complete_seed_and_no_upper_bound():
    runs = [
        *seeds("a", [0.5, 0.5]),
        made_up.run("b", 0.4, 1),
        made_up.run("joint", 1, 1, joint=True),
    ]
    (chart,) = timeline.blocks(compare(runs))
    labels = {text.get_text() for text in chart.figure.axes[0].texts}
    assert "seed 1" in chart.reading and {"a", "b"} <= labels and "joint" not in labels


def test_the_learning_curve_averages_only_the_contexts_seen():
    arrays = {
        "curve_steps": np.array([0, 10, 20]),
        "curve": np.array([[0.1, 0.1, 0.1], [0.2, 0.9, 0.0], [0.8, 0.4, 0.0]]),
        "first_visit": np.array([10, 0, np.inf]),
    }
    steps, scores = retention.seen_so_far(arrays)
    assert steps.tolist() == [10, 20] and scores == pytest.approx([0.9, 0.6])
    _, scores = retention.seen_so_far(arrays | {"held_out_sizes": np.array([3, 1, 5])})
    assert scores == pytest.approx([0.9, 0.7])


def test_seeds_are_averaged_only_where_all_were_measured():
    curve = mean_curve([([0, 10], [0.0, 1.0]), ([5, 20], [0.1, 0.4])], "se")
    assert curve.x.tolist() == [5, 10]
    assert curve.y == pytest.approx([0.3, 0.6]) and curve.margin == pytest.approx([0.2, 0.4])


def test_matrices_are_averaged_only_over_seeds_that_share_a_schedule():
    first, second = map(made_up.measured, seeds("a", [0.5, 0.9]))
    mean = (first.arrays["matrix"] + second.arrays["matrix"]) / 2
    assert compare([first, second]).aligned("matrix")["a"] == pytest.approx(mean)
    reordered = compare([first, made_up.changed(second, {"order": np.array([2, 0, 1])})])
    assert reordered.aligned("matrix")["a"] == pytest.approx(first.arrays["matrix"])
    assert reordered.alignment.startswith("Seed 0")


def test_a_matrix_has_its_columns_in_the_order_of_the_visits():
    run = made_up.changed(made_up.measured(made_up.run("a", 0.5)), {"order": np.array([2, 0, 1])})
    ax = named(retention.blocks(compare([run])), "matrices").figure.axes[0]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["farm", "home", "zoo"]
    assert np.array_equal(ax.images[0].get_array(), run.arrays["matrix"][:, [2, 0, 1]])


def test_the_pareto_front_drops_what_is_beaten_on_both_counts():
    points = {"dear": (9, 0.9), "beaten": (5, 0.5), "cheap": (1, 0.6), "tied": (1, 0.4)}
    assert cost.front(points) == ["cheap", "dear"]


def test_limits_are_stated_and_an_agent_over_budget_is_off_the_front():
    limit = {"step": 1200, "kind": "limit", "text": "No free weights are left."}
    small, big = (
        made_up.measured(made_up.run(*own[:2]), own[2]) for own in [("s", 0.5, 10), ("b", 0.9, 100)]
    )
    small = made_up.changed(small, meta={"budget": 1000, "events": [limit, limit | {"step": 1300}]})
    world = compare([small, made_up.changed(big, meta={"budget": 1000}, over_budget=True)])
    assert texts(named(cost.blocks(world), "limits")) == [
        ["b (over budget)", "1/1", "Seed 0. It held 2 kB, over the budget of 1 kB."],
        ["s", "1/1", "Seed 0. Step 1,200: No free weights are left."],
    ]
    front, over, within, budget = named(cost.blocks(world), "pareto").figure.axes[0].lines
    assert set(front.get_ydata()) == {0.5} and budget.get_xdata()[0] == 1000
    assert over.get_markerfacecolor() == "white" != within.get_markerfacecolor()


def test_growth_is_marked_where_it_was_first_measured():
    events = [{"step": 39, "kind": "growth", "text": "A column."}]
    run = made_up.changed(made_up.measured(made_up.run("a", 0.5)), meta={"events": events})
    _, marks = named(cost.blocks(compare([run])), "growth-parameters").figure.axes[0].lines
    assert marks.get_xydata().tolist() == [[40, 2000]]


def test_dreams_run_from_left_to_right():
    dreams = np.arange(3, dtype=np.uint8).reshape(3, 1, 1, 1, 1) * np.ones((2, 1, 4, 4), np.uint8)
    run = made_up.changed(made_up.run("a", 0.5), {"dreams": dreams, "dream_steps": np.arange(3)})
    (chart,) = inside.blocks(compare([run]))
    assert chart.figure.axes[0].images[0].get_array()[2::6, 2::6].tolist() == [[0, 1, 2]] * 2


def test_a_sweep_draws_each_agent_against_the_value_and_the_unswept_as_a_level():
    rows = [
        run.summary | {"base_world": "world", "base_agent": base, "agent.size": size}
        for base, size, scores in [("r", 30, [0.8, 0.9]), ("r", 10, [0.5, 0.7]), ("f", None, [0.2])]
        for run in seeds(f"{base} {size}", scores)
    ]
    (chart,) = settings.sweeps(rows, ["agent.size"], agent_inks(rows))
    swept, level = chart.figure.axes[0].lines
    assert swept.get_xydata() == pytest.approx(np.array([[10, 0.6], [30, 0.85]]))
    assert level.get_ydata()[0] == 0.2


def test_tuning_warns_of_a_choice_at_the_end_of_its_range():
    candidates = [{"settings": {"optimizer.lr": lr}, "score": s} for lr, s in [(1, None), (2, 0.5)]]
    choice = {"world": "w", "agent": "a", "metric": "final_accuracy", "candidates": candidates}
    chosen, tried = settings.tuning([choice | {"chosen": {"optimizer.lr": 2}}], {})
    assert texts(chosen) == [
        ["w", "a", "lr=2 (lr is the highest tried)", "2", "50.0% final accuracy"]
    ]
    assert texts(tried)[0][3].startswith("failed")


def test_runs_that_failed_alike_share_an_entry_with_the_whole_message():
    trace = 'Traceback:\n  File "a.py", line 1, in f\n    f()\nValueError: no good.\nTry less.\n'
    (entry,) = record.failures({("w", "a", 0): trace, ("w", "a", 2): trace})
    assert (entry.title, entry.remark) == (
        "a on w, seeds 0 and 2",
        "ValueError: no good. Try less.",
    )


def test_thirty_agents_have_thirty_colours():
    inks = agent_inks([{"agent": f"agent {index}"} for index in range(30)])
    assert len({ink.colour for ink in inks.values()}) == 30


def test_cells_stay_text_in_markdown_and_latex():
    rows = [[Cell("[a]|<b>_&%$#\\\n"), Cell("-1.0%", "± 2", strong=True)]]
    table = Table("", "", "", ["Agent", "x^2"], rows)
    assert table.markdown().splitlines()[2] == r"| \[a\]\|\<b\>\_\&%\$#\\\\n | **-1.0%** ± 2 |"
    assert table.latex().splitlines()[3:6] == [
        r"Agent & x\textasciicircum{}2 \\",
        r"\midrule",
        r"{[}a{]}\textbar{}\textless{}b\textgreater{}\_\&\%\$\#\textbackslash{}\textbackslash{}n"
        r" & \textbf{$-$1.0\%} $\pm$ 2 \\",
    ]


def test_numbers_round_without_surprises():
    assert [wording.count(x) for x in (999_960, 1234, 12)] == ["1M", "1.23k", "12"]
    assert (wording.points(-0.0001), wording.number(1234.5678)) == ("0.0", "1,235")


def test_agents_may_be_probed_at_different_steps():
    often, seldom = (made_up.measured(made_up.run(agent, 0.5)) for agent in "ab")
    fewer = {name: seldom.arrays[name][::2] for name in ("curve", "curve_steps")}
    chart = named(retention.blocks(compare([often, made_up.changed(seldom, fewer)])), "contexts")
    assert [len(line.get_xdata()) for line in chart.figure.axes[0].lines] == [5, 3]
