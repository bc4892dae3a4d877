import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import clsim
from clsim.study.executors import InProcess
from clsim.study.store import Store

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
OFTEN = {"checkpoint_seconds": 0}
ARGUMENTS = ("study", "study.yaml", "--out", "out", "--no-report", "--checkpoint-seconds", "0")


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def checkpoints():
    try:
        return {(path, path.stat().st_mtime_ns) for path in Path("out").glob("check*/*/*/*.ckpt")}
    except FileNotFoundError:  # a run has just ended
        return checkpoints()


def interrupt(lab, monkeypatch, after=1, **keys):
    """Stop a study, as Ctrl-C would, when it has saved so many checkpoints."""
    save, left = Store.save_checkpoint, [after]

    def save_then_stop(*arguments):
        save(*arguments)
        left[0] -= 1
        if not left[0]:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "save_checkpoint", save_then_stop)
        lab.run(options=OFTEN, **keys)


def test_results_are_identical_for_any_jobs_and_from_python(lab):
    alone = lab.run("one", seeds=4)
    assert lab.outcome(lab.run("two", {"jobs": 2}, seeds=4)) == lab.outcome(alone)
    direct = clsim.run("blobs.yaml", lab.agent(), seed=3)
    assert (
        direct.arrays["predictions"] == alone.runs["blobs", "perceptron", 3].arrays["predictions"]
    ).all()


def test_a_crashing_agent_costs_only_its_own_runs(lab):
    results = lab.run(agents=[lab.agent("Exits"), lab.agent("Raises"), lab.agent()])
    assert results.table.status.tolist() == ["failed", "failed", "ok"]
    assert results.table.online_accuracy.isna().tolist() == [True, True, False]
    assert "exit code 7" in results.failures["blobs", "exits", 0]
    assert 'raise ZeroDivisionError("on purpose")' in results.failures["blobs", "raises", 0]


@posix
def test_a_crash_in_a_constructor_is_named_and_costs_only_its_own_runs(lab):
    results = lab.run(agents=[lab.agent("Stillborn"), lab.agent()])
    assert results.table.status.tolist() == ["failed", "ok"]
    assert "ended by signal 15" in results.failures["blobs", "stillborn", 0]


@pytest.mark.parametrize("jobs", [(), ("--jobs", "1")])
def test_a_plugin_cannot_end_the_command_as_a_success(lab, jobs):
    process = lab.start("run", "blobs.yaml", "plugins.py:Quits", "--no-report", *jobs)
    assert "Quits on blobs, seed 0 failed" in process.communicate()[1] and process.returncode == 1


def test_nor_can_it_while_it_is_loaded_or_checked(command):
    Path("script.py").write_text("import os\nos._exit(0)")
    code, text = command("run", "blobs.yaml", "script.py:Agent")
    assert code == 2 and "line 2" in text and "os._exit(0)" in text
    code, text = command("check", "plugins.py:Quits")
    assert code == 1 and "os._exit(0)" in text


def test_a_plugin_that_changes_directory_moves_nothing(lab):
    Path("away").mkdir()
    Path("mover.py").write_text("import os\nfrom plugins import Wanders\nos.chdir('away')")
    results = lab.run(options=OFTEN, agents=["mover.py:Wanders"], seeds=2)
    assert Path.cwd() == lab.folder and results.table.status.tolist() == ["ok", "ok"]
    assert [*Path("away").iterdir(), *Path("elsewhere").iterdir()] == []


@posix
@pytest.mark.parametrize("how", [signal.SIGINT, 9])
def test_a_hung_worker_ends_with_the_command(lab, how):
    process = lab.start("run", "blobs.yaml", "plugins.py:Hangs", stderr=subprocess.DEVNULL)
    wait_for(lambda: any(Path().glob("hung-*")), process)
    worker = psutil.Process(int(next(Path().glob("hung-*")).name.removeprefix("hung-")))
    process.send_signal(how)
    process.wait(60)
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                worker.kill()
                pytest.fail("the worker lives on")
            time.sleep(0.01)


def test_a_run_whose_worker_dies_goes_on_from_its_checkpoint(lab, capsys):
    keys = {"agents": [lab.agent("DiesOnce", pause=0.005)], "seeds": 2}
    results = lab.run(options=OFTEN | {"jobs": 2}, **keys)
    assert "resuming from step" in capsys.readouterr().err
    assert lab.outcome(results) == lab.outcome(lab.run("calm", **keys))


@posix
def test_killed_at_random_moments_it_resumes_to_identical_results(lab):
    lab.write("study", **lab.study(agents=[lab.agent(pause=0.015)], seeds=6))
    chance = random.Random(0)
    for jobs, how, kill in [
        ("1", signal.SIGKILL, os.kill),
        ("2", signal.SIGKILL, os.kill),  # its workers are left behind, and must end by themselves
        ("2", signal.SIGINT, os.killpg),  # Ctrl-C reaches the whole group
        ("2", signal.SIGKILL, os.killpg),
    ]:
        before = checkpoints()
        process = lab.start(*ARGUMENTS, "--jobs", jobs, start_new_session=True)
        wait_for(lambda before=before: checkpoints() - before, process)
        time.sleep(chance.uniform(0, 0.4))
        kill(process.pid, how)
        assert "Traceback" not in process.communicate(timeout=60)[1]  # waits for workers too
        assert process.returncode in (130, -signal.SIGKILL)
        clsim.load("out").rows  # noqa: B018 (it must open at any moment)
    finished = lab.stamps("out/runs")
    results = clsim.run_study("study.yaml", "out", jobs=1)
    assert {k: v for k, v in finished.items() if "draft" not in str(k)}.items() <= lab.stamps(
        "out"
    ).items()
    assert lab.outcome(results) == lab.outcome(lab.run("calm", seeds=6))
    assert not Path("out/checkpoints").exists()


def test_a_damaged_checkpoint_is_noticed(lab, monkeypatch, capsys):
    interrupt(lab, monkeypatch)
    ((path, _),) = checkpoints()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert lab.outcome(lab.run()) == lab.outcome(lab.run("calm"))
    assert "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda patch: patch.setenv("XDG_STATE_HOME", str(Path("other").resolve())),
            "another user",
        ),
        (lambda patch: patch.setattr("clsim.study.checkpoints.VERSION", "9"), "this release"),
    ],
)
def test_only_ones_own_checkpoints_are_unpickled(lab, monkeypatch, capsys, change, cause):
    interrupt(lab, monkeypatch)
    change(monkeypatch)
    thawed = []
    monkeypatch.setattr("clsim.study.pickling.thaw", thawed.append)
    assert lab.outcome(lab.run()) == lab.outcome(lab.run("calm")) and not thawed
    assert cause in capsys.readouterr().err


def test_a_study_runs_where_the_key_cannot_be_kept(lab, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(lab.folder / "blobs.npz"))
    assert lab.run(options=OFTEN).ok
    assert capsys.readouterr().err.count("Set XDG_STATE_HOME") == 1


@pytest.mark.parametrize("undone", [False, True])
def test_no_checkpoint_is_kept_of_data_that_was_being_edited(lab, monkeypatch, undone):
    original, perceptron = Path("blobs.npz").read_bytes(), clsim.load_agent(lab.agent())
    submit = InProcess.submit

    def edit_then_submit(executor, ticket, job):
        if not job.trial:
            lab.make_data(1)
        submit(executor, ticket, job)

    def agent(problem):  # built once the run has read its data
        if undone and Path("out").exists():
            Path("blobs.npz").write_bytes(original)
        return perceptron.build(problem)

    monkeypatch.setattr(InProcess, "submit", edit_then_submit)
    with pytest.raises(clsim.InputError, match="changed while the study ran"):
        lab.run(options=OFTEN, agents=[agent])
    assert not checkpoints() and not clsim.load("out").rows


def test_a_checkpoint_never_resumes_a_changed_recipe(lab, monkeypatch):
    interrupt(lab, monkeypatch)
    keys = {"set": {"agent.lr": 0.01}}
    with pytest.raises(clsim.InputError, match="different agent"):
        lab.run(**keys)
    redone = lab.run(options={"replace": True}, **keys)
    assert lab.outcome(redone) == lab.outcome(lab.run("calm", **keys))


def test_an_agent_that_cannot_be_saved_still_runs(lab, capsys):
    assert not lab.run(options=OFTEN, agents=[lab.agent("Unpicklable")]).failures
    assert capsys.readouterr().err.count("cannot be saved") == 1


@pytest.mark.parametrize("agent", ["what-how-replay", "what-how-progressive"])
def test_a_neural_agent_resumes_in_a_new_process_bit_identically(lab, monkeypatch, agent):
    contexts = {"contexts": {"relabel": 3}, "schedule": {"steps": 60, "repeats": 2}}
    keys = {"worlds": [lab.write("moods", extends="blobs.yaml", **contexts)], "agents": [agent]}
    keys["evaluation"] = {"flops": False}
    with monkeypatch.context() as patch:
        patch.setattr("clsim.study.job._Timer.when_due", lambda timer, chore: chore())
        patch.setattr("clsim.evaluation.run.TICK_SECONDS", 0)
        patch.setattr("clsim.study.job._Watch._save", save_at_step(150))
        interrupt(lab, monkeypatch, **keys)
    lab.write("study", **lab.study(**keys))
    assert "resuming from step 150" in lab.start(*ARGUMENTS).communicate()[1]
    calm = lab.run("calm", **keys)
    assert len(set(calm.runs["moods", agent, 0].arrays["belief"][:150])) > 1
    assert lab.outcome(clsim.load("out")) == lab.outcome(calm)


def save_at_step(step):
    from clsim.study.job import _Watch

    save = _Watch._save
    return lambda watch, state: state.step == step and save(watch, state)


def test_two_commands_on_one_folder_take_turns(lab):
    agents = [lab.agent(pause=0.01)]
    lab.write("study", **lab.study(agents=agents, seeds=2))
    first = lab.start(*ARGUMENTS, "--jobs", "1")
    wait_for(checkpoints, first)
    results = lab.run(agents=agents, seeds=3)
    assert "[2/2]" in first.communicate()[1] and first.returncode == 0
    assert lab.outcome(results) == lab.outcome(lab.run("calm", seeds=3))


def test_a_class_from_a_notebook_or_an_unguarded_script_runs_on_several_jobs(lab):
    script = """
import numpy as np, clsim
ANSWER = 2
class Mine:
    def __init__(self, problem): pass
    def predict(self, x): return np.full(len(x), ANSWER)
    def learn(self, x, y): pass
for _ in range(2):
    results = clsim.run_study({"worlds": "blobs.yaml", "agents": Mine, "seeds": 2}, jobs=2)
"""
    Path("script.py").write_text(script)
    log = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True).stderr
    assert "2 finished run(s) kept, 0 to do" in log
    assert set(clsim.load("results/blobs-Mine").runs["blobs", "Mine", 1].arrays["predictions"]) == {
        2
    }


def test_runs_have_one_thread_and_the_caller_keeps_its_own(lab):
    from threadpoolctl import threadpool_info, threadpool_limits

    def counts():
        return {pool["num_threads"] for pool in threadpool_info()}

    met, perceptron = [], clsim.load_agent(lab.agent())
    with threadpool_limits(2):
        clsim.run("blobs.yaml", lambda problem: met.append(counts()) or perceptron.build(problem))
        assert (met, counts()) == ([{1}], {2})


def test_a_tables_scaler_comes_out_of_the_budget(lab):
    options = {"evaluation": {"flops": False}, "budget": "300 kB"}
    Path("t.csv").write_text(
        "a,b,label\n" + "".join(f"{i * 7 % 101},{i},{i % 2}\n" for i in range(100))
    )
    world = {"source": "t.csv", "contexts": {"all": {}}}
    summary = clsim.run(world, "replay", **options).summary
    assert 250_000 < summary["memory_bytes"] <= 300_000


def test_tensorboard_gets_the_whole_curve_and_the_diagnostics(lab):
    accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    results = lab.run(options={"tensorboard": True}, agents=[lab.agent("Diagnosed", pause=0.025)])
    events = accumulator.EventAccumulator("out/tensorboard/blobs/diagnosed/seed-0").Reload()
    points, arrays = events.Scalars("stream/score"), results.runs["blobs", "diagnosed", 0].arrays
    assert [point.step for point in points] == list(range(1, 61))
    assert [point.value for point in points] == pytest.approx(arrays["score"])
    assert points[-1].wall_time - points[0].wall_time > 0.1  # the first came while it ran
    found = [(point.step, point.value) for point in events.Scalars("diagnostics/lessons")]
    assert found == [(step, step) for step in arrays["diagnostics_steps"]] and len(found) > 2


@pytest.mark.parametrize("flushing", [False, True])
def test_a_run_leaves_the_hosts_arithmetic_as_it_was(lab, flushing):
    import torch

    flushing = torch.set_flush_denormal(flushing) and flushing
    clsim.run("blobs.yaml", "finetune", evaluation={"flops": False})
    flushed = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(False)
    assert flushed == flushing
