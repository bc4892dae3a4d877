"""Two-Step Consolidation (Wang et al., 2021), its ablations, and baselines from the same start."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from clsim.agent import Array, Problem
from clsim.context.detector import Detector
from clsim.errors import InputError
from clsim.learning.agent import NeuralAgent
from clsim.learning.arithmetic import own_arithmetic
from clsim.learning.augmentation import AugmentationPart
from clsim.learning.detectors import DetectorPart
from clsim.learning.fewshot.cache import cached
from clsim.learning.fewshot.gate import ActivityGate
from clsim.learning.fewshot.learner import OutputStep, TaskLearner
from clsim.learning.fewshot.maml import MetaTraining, meta_train, untagged
from clsim.learning.fewshot.recall import FineTuned, Recall
from clsim.learning.method import Method, MethodPart
from clsim.learning.methods.replay import Replay
from clsim.learning.model import Model
from clsim.learning.networks.network import BodyPart
from clsim.learning.optimizers import Fraction
from clsim.learning.torch_optim import OptimizerPart, SchedulerPart
from clsim.recipes.code import Code
from clsim.recipes.parts import Part

SampleCount = Annotated[int, Field(ge=0, le=1_000_000)]
RANDOM_START = "It got no base set to meta-train on, and starts from random weights."


class FewShotAgent(NeuralAgent):
    """Two-Step Consolidation: fast weights learn each task, from meta-trained slow weights.

    MAML on the base set gives the slow weights θ_s. Then, when a task is over:

    1. Fast weights θ_f start at θ_s, and take `steps` steps on the task and on up to `capacity`
       stored samples, under a penalty of `strength` λ and `steepness` m (see ActivityGate).
    2. With the embedding frozen, the `output` layer trains on all those samples.
    3. θ_s ← θ_s + `slow_rate` (θ_f − θ_s). At a rate of 1 there is in effect one network.

    θ_f classifies the classes seen so far, and θ_s learns new ones from a cue. The structure is
    the paper's; the equations and defaults are a reading of it.
    """

    learner: TaskLearner

    def __init__(
        self,
        problem: Problem,
        network: BodyPart = Part("conv4"),
        meta: MetaTraining = MetaTraining(),  # noqa: B008 (frozen)
        optimizer: OptimizerPart = Part("sgd", {"lr": 0.03}),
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
        augment: tuple[AugmentationPart, ...] = (),
        scheduler: SchedulerPart | None = None,
        backbone_lr: NonNegativeFloat | None = None,
    ):
        _check(problem, steps + output.steps)
        self.problem, self.body, self.meta, self.recalling = problem, network, meta, recall
        self.steps, self.output, self.slow_rate = steps, output, slow_rate
        self.pretrained = False
        own: list[Part[Method]] = []
        if capacity:
            own.append(Part("replay", {"capacity": capacity}, Replay))
        if strength and steps:
            own.append(Part("gate", {"strength": strength, "steepness": steepness}, ActivityGate))
        super().__init__(
            problem,
            network,
            optimizer,
            (*own, *methods),
            context,
            heads="shared",
            augment=augment,
            window=window,
            scheduler=scheduler,
            backbone_lr=backbone_lr,
        )
        if type(self.detector) is Detector:
            raise InputError(
                "it learns when a task ends, which `context: none` never says: drop that."
            )
        if self.grows:
            raise InputError("methods: slow weights cannot follow a network that grows; drop it.")

    def make_learner(self, model: Model, methods: list[Method], **options: Any) -> TaskLearner:
        return TaskLearner(
            model, methods, self.steps, self.output, self.slow_rate, options["window"]
        )

    @own_arithmetic
    def pretrain(self, x: Array, y: Array) -> None:
        """Meta-train, unless an agent with the same data, settings and seed already has."""
        learner, slow = self.learner, self.learner.slow
        state = cached(
            self._identify(x, y), lambda: meta_train(self.problem, slow.body, x, y, self.meta)
        )
        for network in (slow, learner.model.network):
            network.body.load_state_dict(state)
        self.pretrained = True

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        super().learn(x, y, context)
        report = self.learner.model.network.reach_limit
        if self.meta.episodes and not self.pretrained:
            report(RANDOM_START)
        if (window := self.learner.window).offered > window.capacity:
            report(f"Only {window.capacity} samples of a task fit its `window`.")

    @own_arithmetic
    def recall(self, x: Array, y: Array, context: Array | None = None) -> FineTuned:
        return FineTuned(self.learner.slow, untagged(x, y), self.recalling)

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


def _check(problem: Problem, steps: int) -> None:
    if problem.regression:
        raise InputError("a few-shot agent needs classes, and this world has numeric targets.")
    if problem.scenario == "task":
        raise InputError(
            "a few-shot agent has one head for all tasks: give the world `scenario: class`."
        )
    if not steps:
        raise InputError("with `steps: 0` and `output.steps: 0` it learns nothing: raise one.")
