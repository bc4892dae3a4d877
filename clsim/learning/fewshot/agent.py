"""Two-Step Consolidation (Wang et al., 2021), its ablations, and baselines from the same start."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from clsim.agent import Array, Problem
from clsim.context.detector import Boundary, Detector, Event
from clsim.errors import InputError
from clsim.learning.agent import OptimizerPart, prepare_device
from clsim.learning.budget import fit_to_budget
from clsim.learning.criteria import Criterion
from clsim.learning.detectors import DetectorPart
from clsim.learning.fewshot.cache import cached
from clsim.learning.fewshot.gate import ActivityGate
from clsim.learning.fewshot.learner import OutputStep, TaskLearner, TaskReplay
from clsim.learning.fewshot.maml import MetaTraining, meta_train, untagged
from clsim.learning.fewshot.recall import FineTuned, Recall
from clsim.learning.method import MethodPart
from clsim.learning.model import Model, seeded
from clsim.learning.networks.network import BodyPart, Network
from clsim.learning.optimizers import Fraction
from clsim.recipes.code import Code
from clsim.recipes.parts import Part
from clsim.system.footprint import measure

SampleCount = Annotated[int, Field(ge=0, le=1_000_000)]
RANDOM_START = ("limit", "It got no base set to meta-train on, and starts from random weights.")


class FewShotAgent:
    """Two-Step Consolidation: fast weights learn each task, from meta-trained slow weights.

    MAML on the base set gives the slow weights θ_s. Then, when a task is over:

    1. Fast weights θ_f start at θ_s, and take `steps` steps on the task and on up to `capacity`
       stored samples, under a penalty of `strength` λ and `steepness` m (see ActivityGate).
    2. With the embedding frozen, the `output` layer trains on all those samples.
    3. θ_s ← θ_s + `slow_rate` (θ_f − θ_s). At a rate of 1 there is in effect one network.

    θ_f classifies the classes seen so far, and θ_s learns new ones from a cue. The structure is
    the paper's; the equations and defaults are a reading of it.
    """

    def __init__(
        self,
        problem: Problem,
        network: BodyPart = Part("conv4"),
        meta: MetaTraining = MetaTraining(),  # noqa: B008 (frozen)
        optimizer: OptimizerPart = Part("sgd"),
        steps: NonNegativeInt = 100,
        strength: NonNegativeFloat = 1.0,
        steepness: NonNegativeFloat = 1.0,
        capacity: SampleCount = 1250,
        output: OutputStep = OutputStep(),  # noqa: B008 (frozen)
        slow_rate: Fraction = 0.01,
        recall: Recall = Recall(),  # noqa: B008 (frozen)
        methods: tuple[MethodPart, ...] = (),
        context: DetectorPart = Part("auto"),
        window: Annotated[SampleCount, Field(ge=1)] = 250,
    ):
        prepare_device(problem.device)
        self.problem, self.body, self.meta, self.recalling = problem, network, meta, recall
        self.detector = context(problem)
        _check(problem, self.detector, steps + output.steps)
        with seeded(problem.seed):
            model = Model(problem, Network(problem, network(problem)), Criterion())
            stepper = optimizer(model.weights)
            model.max_stiffness = stepper.max_stiffness
            parts = [TaskReplay(model, capacity)] if capacity else []
            gates = [ActivityGate(model, strength, steepness)] if strength and steps else []
            others = [method(model) for method in methods]
        if any(method.grows for method in others):
            raise InputError("methods: slow weights cannot follow a network that grows; drop it.")
        self.learner = TaskLearner(
            model, stepper, [*parts, *gates, *others], steps, output, slow_rate, window
        )
        self.events: list[tuple[str, str]] = []
        self.pretrained = False
        if problem.budget is not None:
            reserved = self.detector.reserved or measure(self.detector).bytes
            fit_to_budget(self.learner, reserved, problem.budget)

    def pretrain(self, x: Array, y: Array) -> None:
        """Meta-train, unless an agent with the same data, settings and seed already has."""
        learner, slow = self.learner, self.learner.slow
        state = cached(
            self._identify(x, y), lambda: meta_train(self.problem, slow.body, x, y, self.meta)
        )
        for network in (slow, learner.model.network):
            network.body.load_state_dict(state)
        self.pretrained = True

    def see(self, x: Array, context: Array | None = None) -> None:
        self.detector.see(x, context)

    def predict(self, x: Array, context: Array | None = None) -> Array:
        return self.learner.predict(x, np.zeros(len(x), np.int64))

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        self._handle(self.detector.hear(x, y, context, self.learner.loss))
        if self.meta.episodes and not self.pretrained:
            self._report(RANDOM_START)
        if (window := self.learner.window).offered > window.capacity:
            self._report(("limit", f"Only {window.capacity} samples of a task fit its `window`."))

    def boundary(self) -> None:
        self._handle(self.detector.boundary())

    def recall(self, x: Array, y: Array, context: Array | None = None) -> FineTuned:
        return FineTuned(self.learner.slow, untagged(x, y), self.recalling)

    def activations(self, x: Array, context: Array | None = None) -> dict[str, Array]:
        return self.learner.model.activations(x, np.zeros(len(x), np.int64))

    def _handle(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Boundary):
                self.learner.consolidate()
            else:
                self.learner.learn(untagged(event.x, event.y))

    def _report(self, event: tuple[str, str]) -> None:
        if event not in self.events:
            self.events.append(event)

    def _identify(self, x: Array, y: Array) -> str:
        """A digest of all that decides the outcome of meta-training."""
        own = [file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
        code = Code(self.body).digest, own, torch.__version__
        machine = self.problem.device, torch.get_num_threads()
        settings = self.meta, self.problem.seed, x.shape
        digest = hashlib.sha256(repr((code, machine, settings)).encode())
        start = [value.numpy(force=True) for value in self.learner.slow.body.state_dict().values()]
        for array in (x, y, *start):
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]


def _check(problem: Problem, detector: Detector, steps: int) -> None:
    if problem.regression:
        raise InputError("a few-shot agent needs classes, and this world has numeric targets.")
    if problem.scenario == "task":
        raise InputError(
            "a few-shot agent has one head for all tasks: give the world `scenario: class`."
        )
    if type(detector) is Detector:
        raise InputError("it learns when a task ends, which `context: none` never says: drop that.")
    if not steps:
        raise InputError("with `steps: 0` and `output.steps: 0` it learns nothing: raise one.")
