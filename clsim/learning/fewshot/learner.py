"""Learning one whole task at a time, in fast weights that start from slow ones."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import torch
from pydantic import NonNegativeInt, PositiveFloat

from clsim.learning.fewshot.gate import ActivityGate
from clsim.learning.learner import Learner, Outcome
from clsim.learning.method import Method
from clsim.learning.model import Model
from clsim.learning.optimizers import Adam
from clsim.learning.samples import Reservoir, Samples, joined
from clsim.learning.weights import Weights
from clsim.recipes.validation import Options


class OutputStep(Options):
    steps: NonNegativeInt = 100  # of Adam, on the task and all stored samples
    lr: PositiveFloat = 0.01


class TaskLearner(Learner):
    """Collects a task's samples, and learns them all when it is over.

    The model holds the fast weights θ_f, which predict. `slow` holds θ_s.
    """

    def __init__(
        self,
        model: Model,
        methods: Sequence[Method],
        steps: int,
        output: OutputStep,
        slow_rate: float,
        window: int,
    ):
        super().__init__(model, model.optimizer, methods)
        self.steps_per_task, self.output, self.slow_rate = steps, output, slow_rate
        self.window = Reservoir(model.problem, window, model.rng())
        self.slow = deepcopy(model.network)
        self.slow.memory_kind = "anchors"

    def learn(self, new: Samples) -> None:
        self._route(new.tags)
        self.window.add(new)

    def consolidate(self, tick: bool = False) -> None:
        task = self.window.everything()
        if not task.size:
            return
        self.model.meet(task)
        self.model.network.load_state_dict(self.slow.state_dict(), strict=False)
        self._train_fast_weights(task)
        if self.output.steps:
            stores = (method.store for method in self.methods if method.store is not None)
            self._train_output(joined([task, *(store.everything() for store in stores)]))
        self._move_slow_weights()
        if self._observe:
            self._show(task, self._outcome_on(task))
        self._end_visit(task)
        self.optimizer.boundary()
        self.model.tasks += 1

    def _outcome_on(self, task: Samples) -> Outcome:
        """The whole task is the one batch that methods observe, so that each is stored once."""
        model = self.model
        with model.evaluating():
            outputs = model.run(task)
        loss = model.criterion(outputs.scores, outputs.y)
        return Outcome(outputs, {}, loss, loss, model.weights.gradient(loss))

    def _train_fast_weights(self, task: Samples) -> None:
        for method in self.methods:
            if isinstance(method, ActivityGate):
                method.begin(task)
        for _ in range(self.steps_per_task):
            self._step(self.window.draw(self.model.problem.batch_size))

    def _train_output(self, samples: Samples) -> None:
        """The embedding is frozen, so its features are computed once."""
        model = self.model
        features, y = model.infer(samples.x, samples.tags)[1], model.tensor(samples.y)
        head = deepcopy(model.network.head)
        weights = Weights(head)
        optimizer = Adam(weights, self.output.lr)
        for _ in range(self.output.steps):
            loss = model.criterion(head(features) + model.absent, y)
            optimizer.step(partial(weights.gradient, loss), samples.size)
        model.network.head.load_state_dict(head.state_dict())

    @torch.no_grad()
    def _move_slow_weights(self) -> None:
        """θ_s ← θ_s + β (θ_f − θ_s), for BatchNorm's statistics too."""
        fast = self.model.network.state_dict(keep_vars=True)
        slow = self.slow.state_dict(keep_vars=True)
        for own, target in {slow[name]: fast[name] for name in slow.keys() & fast}.items():
            if own.is_floating_point():  # a dict, so that tied weights move once
                own.lerp_(target, self.slow_rate)
