"""What must hold for every agent and study that ships."""

import pytest

import clsim
from clsim.evaluation.checks import check_agent
from clsim.recipes.catalogue import catalogue
from clsim.study.grid import expand
from clsim.study.recipe import load_study

PLAIN = ["l2", "ewc", "mas", "si", "rwalk", "scp", "lwf", "feature-distillation", "derpp", "er-ace"]
STACKS = [[kind] for kind in (*PLAIN, "online-ewc", "replay", "gem", "agem", "icarl")] + [
    [{"kind": "dgr", "hidden": [16], "latents": 2}],
    ["si", "derpp"],
    ["lwf", "ewc"],
]
SMALL = {
    "source": "digits",
    "contexts": {"split": 2},
    "schedule": {"kind": "sequence", "steps": 25},
}


@pytest.mark.parametrize("name", catalogue("agent"))
def test_every_agent_keeps_the_contract(name):
    findings = check_agent(clsim.load_agent(name))
    assert findings and not [finding for finding in findings if finding.passed is False]


@pytest.mark.parametrize("name", catalogue("study"))
def test_every_study_loads(name):
    assert expand(load_study(name))


@pytest.mark.parametrize("methods", STACKS, ids=str)
@pytest.mark.parametrize(
    ("reveal", "context"),
    [("boundaries", "told"), ("nothing", {"kind": "periodic", "every": 10}), ("nothing", "filter")],
)
def test_every_method_acts_under_every_source_of_boundaries(methods, reveal, context):
    world = clsim.World(clsim.load_world(SMALL | {"reveal": reveal}), 0)
    ends = []
    for own in (methods, []):
        recipe = {"methods": own, "context": context, "network": {"hidden": [16]}}
        recipe["criterion"] = "bce" if methods == ["icarl"] else "softmax"
        agent = clsim.load_agent(recipe).build(world.problem())
        for _, start, stop in world.visits:
            for x, y, *_ in map(world.emit, range(start, stop)):
                agent.see(x)
                agent.learn(x, y)
            if reveal == "boundaries":
                agent.boundary()
        ends.append(agent.learner.model.weights.values)
    assert ends[0].isfinite().all() and not ends[0].equal(ends[1])
