import pytest

import clsim
from clsim import InputError


def test_the_best_candidate_on_validation_data_is_reported_on_fresh_seeds(lab):
    agent = lab.agent(tune={"lr": [0, 1e18, 0.05]})
    results = lab.run(agents=[agent], seeds=2, tuning={"seeds": 2, "contexts": 2})
    (choice,) = results.tuning
    assert choice["chosen"] == {"lr": 0.05} and choice["metric"] == "final_accuracy"
    assert choice["candidates"][1]["score"] is None  # it diverged
    assert not results.failures

    trials = clsim.load("out/tuning")
    assert set(trials.table.seed) == {1000, 1001}
    assert choice["candidates"][2]["score"] == pytest.approx(
        trials.table.final_accuracy[-2:].mean()
    )
    for run in trials.runs.values():
        assert run.meta["evaluation"]["split"] == "validation"
        assert run.arrays["context"].tolist() == [0] * 20 + [1] * 20

    plain = lab.run("plain", agents=[lab.agent(lr=0.05)], seeds=2)
    assert lab.outcome(results) == lab.outcome(plain)


def test_a_replayed_file_is_tuned_on_its_start_and_every_agent_is_reported_on_the_rest(lab):
    log = lab.write("log", source="blobs.npz", contexts={"all": {}}, schedule="rows")
    keys = {"worlds": [log], "agents": [lab.agent(tune={"lr": [0, 0.05]}), lab.agent(name="plain")]}
    lab.run(options={"only_agents": ["plain"]}, **keys)  # a part is scored as the whole is
    results = lab.run(**keys)
    assert results.tuning[0]["chosen"] == {"lr": 0.05} and len(results.runs) == 2
    for run in results.runs.values():
        assert run.summary["online_accuracy"] == pytest.approx(run.arrays["score"][18:].mean())
    trials = list(clsim.load("out/tuning").runs.values())
    assert len(trials) == 2 and len(run.arrays["score"]) == 90
    for trial in trials:
        assert trial.arrays["targets"].tolist() == run.arrays["targets"][:180].tolist()
        assert trial.summary["final_accuracy"] is None

    with pytest.raises(InputError, match="different warm_up"):
        lab.run(worlds=[log], agents=[lab.agent(name="later")])


def test_more_seeds_do_not_tune_again(lab):
    agents = [lab.agent(tune={"lr": [1e18, 0.05]})]
    lab.run(agents=agents)
    before = lab.stamps("out/tuning")
    assert (
        lab.run(agents=agents, seeds=2).runs["blobs", "perceptron", 1].meta["agent"]["lr"] == 0.05
    )
    assert lab.stamps("out/tuning") == before


def test_other_candidates_are_another_experiment(lab):
    lab.run(agents=[lab.agent(tune={"lr": [0, 0.05]})])
    with pytest.raises(InputError, match="different agent"):
        lab.run(agents=[lab.agent(tune={"lr": [0, 0.01]})])


def test_lower_is_better_where_the_metric_says_so(lab):
    agent = lab.agent("Hoards", tune={"excess": [50, 0, 100]})
    results = lab.run(agents=[agent], budget=1000, tuning={"metric": "memory_bytes"})
    assert results.tuning[0]["chosen"] == {"excess": 0}


def test_reported_seeds_cannot_tune(lab):
    with pytest.raises(InputError, match="seed 0 is also reported"):
        lab.run(agents=[lab.agent(tune={"lr": [0, 1]})], tuning={"seeds": [0]})


def test_an_agent_whose_candidates_all_fail_fails(lab):
    results = lab.run(agents=[lab.agent("Raises", tune={"lr": [1]})])
    assert "Every tuning candidate failed" in results.failures["blobs", "raises", 0]
