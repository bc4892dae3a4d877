"""The tables and figures in docs/reproductions.md, from the results of `clsim study two-step`.

Run `python examples/two_step_tables.py RESULTS [FIGURE_FOLDER]`.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import clsim
from clsim import Results, RunResult

SHORTENED = "-30"  # ends the names of world and agent where joint training stops after 30 tasks
COLUMNS = ["top-1, 30", "top-5, 30", "top-1, 50", "top-5, 50", "few-shot, 0", "few-shot, 50"]
CURVES = ("tsc", "penalty-only", "replay-output", "replay", "finetune")
CONFUSIONS = ("finetune", "replay", "tsc")


def measures(run: RunResult) -> dict[str, float]:
    """Each measure, named with the number of tasks after which it was taken. A step is a task."""
    arrays, summary, tasks = run.arrays, run.summary, run.summary["steps"]
    found = {
        f"top-1, {tasks}": summary["final_accuracy"],
        f"top-5, {tasks}": summary["top5_accuracy"],
    }
    if not summary["joint"] and tasks > 30:
        found |= {"top-1, 30": arrays["seen_score"][29], "top-5, 30": arrays["seen_top5"][29]}
    curve = zip(arrays["few_shot_steps"], arrays["few_shot"], strict=True)
    return found | {f"few-shot, {step}": accuracy for step, accuracy in curve}


def collect(results: Results) -> pd.DataFrame:
    """Percentages, with a row for each world, agent and seed."""
    rows: dict[tuple[str, str, int], dict[str, float]] = {}
    for (world, agent, seed), run in results.runs.items():
        key = world.removesuffix(SHORTENED), agent.removesuffix(SHORTENED), seed
        rows.setdefault(key, {}).update(measures(run))
    return 100 * pd.DataFrame(rows).T.rename_axis(["world", "agent", "seed"])


def print_table(world: str, table: pd.DataFrame) -> None:
    seeds = ", ".join(map(str, table.index.unique("seed")))
    print(f"\n{world}, seeds {seeds}: mean ± standard error, in %\n")
    print("| agent |", " | ".join(COLUMNS), "|\n|---|" + "--:|" * len(COLUMNS))
    for agent, rows in table.reindex(columns=COLUMNS).groupby("agent", sort=False):
        cells = (f"{rows[column].mean():.1f} ± {rows[column].sem():.1f}" for column in COLUMNS)
        line = f"| `{agent}` | {' | '.join(cells)} |"
        print(line.replace(" ± nan", "").replace("nan", ""))


def draw_few_shot(table: pd.DataFrame) -> Figure:
    curves = table.filter(like="few-shot").rename(columns=lambda name: int(name.split()[-1]))
    worlds = table.index.unique("world")
    figure = Figure((1.6 + 3 * len(worlds), 3), layout="constrained")
    curves = curves.query("agent in @CURVES")
    colours = {agent: f"C{i}" for i, agent in enumerate(CURVES)}
    lines = {}
    for ax, world in zip(figure.subplots(1, len(worlds), squeeze=False)[0], worlds, strict=True):
        for agent, rows in curves.loc[world].groupby("agent", sort=False):
            curve, width = rows.mean().dropna().sort_index(), 2.5 if agent == "tsc" else 1.2
            (lines[agent],) = ax.plot(curve, ".-", color=colours[agent], linewidth=width)
        ax.set(title=world, xlabel="Tasks learned")
        ax.spines[["top", "right"]].set_visible(False)
    figure.supylabel("Accuracy on unseen tasks, %", size="medium")
    figure.legend(lines.values(), lines, loc="outside right", frameon=False)
    return figure


def draw_confusion(results: Results) -> Figure:
    """Between the tasks of the first world, since 250 classes would be too fine to see."""
    world, _, seed = next(iter(results.runs))
    agents = [agent for agent in CONFUSIONS if (world, agent, seed) in results.runs]
    figure = Figure((1 + 2.7 * len(agents), 3), layout="constrained")
    axes = figure.subplots(1, len(agents), squeeze=False, sharey=True)[0]
    for ax, agent in zip(axes, agents, strict=True):
        run = results.runs[world, agent, seed]
        order = list(dict.fromkeys(run.arrays["targets"]))  # classes, as they arrived
        tasks = run.summary["steps"]
        counts = run.arrays["confusion"][order][:, order].reshape(tasks, 5, tasks, 5).sum((1, 3))
        shares = 100 * counts / counts.sum(1, keepdims=True)
        image = ax.imshow(shares, "Purples", vmin=0, vmax=100, extent=(0, tasks, tasks, 0))
        ax.set(title=agent, xlabel="Task of the predicted class")
    axes[0].set(ylabel="Task of the true class")
    figure.colorbar(image, ax=axes, label="% of held-out samples", shrink=0.8)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=clsim.load)
    parser.add_argument("figures", type=Path, nargs="?")
    arguments = parser.parse_args()
    table = collect(arguments.results)
    for world, rows in table.groupby("world", sort=False):
        print_table(world, rows)
    for failed in arguments.results.failures:
        print("Failed, and left out:", *failed)
    if folder := arguments.figures:
        folder.mkdir(parents=True, exist_ok=True)
        draw_few_shot(table).savefig(folder / "two-step-few-shot.png", dpi=90)
        draw_confusion(arguments.results).savefig(folder / "two-step-confusion.png", dpi=90)


if __name__ == "__main__":
    main()
