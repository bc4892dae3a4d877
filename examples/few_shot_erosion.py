"""Does few-shot ability erode? The answer depends on how the embedding is put to a new task.

Replay with the output step learns 50 Omniglot tasks. Its embedding is tried on unseen tasks by
meta-training's own inner loop, by the agent's `recall`, and by the nearest class mean, which has
no step size. Run `python examples/few_shot_erosion.py`.
"""

import numpy as np

from clsim.assembly import load_agent
from clsim.learning.fewshot.maml import untagged
from clsim.learning.fewshot.recall import FineTuned, Recall
from clsim.world import World, load_world

UNSEEN_TASKS = 30


def accuracies(agent, cue_x, cue_y, x, y) -> list[float]:
    inner_loop = Recall(steps=agent.meta.inner_steps, lr=agent.meta.inner_lr)
    views = (
        FineTuned(agent.learner.slow, untagged(cue_x, cue_y), inner_loop),
        agent.recall(cue_x, cue_y),
    )
    answers = [view.predict(x).argmax(1) for view in views]

    model = agent.learner.model  # at `slow_rate: 1` the fast weights are the slow ones
    cue, test = (model.infer(part, np.zeros(len(part), int))[1].numpy() for part in (cue_x, x))
    classes = np.unique(cue_y)
    means = np.array([cue[cue_y == label].mean(0) for label in classes])
    answers.append(classes[np.linalg.norm(test[:, None] - means, axis=2).argmin(1)])
    return [100 * np.mean(answer == y) for answer in answers]


def main() -> None:
    world = World(load_world("few-shot-omniglot"))
    agent = load_agent("tsc", {"slow_rate": 1, "strength": 0}).build(world.problem())
    agent.pretrain(*world.base())
    unseen = [world.unseen(k) for k in range(UNSEEN_TASKS)]

    print("| tasks learned | inner loop | `recall` | nearest mean |\n|--:|--:|--:|--:|")
    for learned in range(world.steps + 1):
        if learned:
            task = world.emit(learned - 1)
            agent.learn(task.x, task.y)
            agent.boundary()
        if learned in (0, 30, 50):
            means = np.mean([accuracies(agent, *task) for task in unseen], axis=0)
            print(f"| {learned} |", " | ".join(f"{value:.1f}" for value in means), "|")


if __name__ == "__main__":
    main()
