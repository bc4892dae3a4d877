"""The prequential rule, by which both the runner and the Gymnasium environment take a step."""

from typing import NamedTuple

from clsim.agent import Array
from clsim.world.world import World


class Feedback(NamedTuple):
    """All that an agent may be told as a step ends."""

    x: Array  # the batch whose labels fall due; empty until the first do
    context: Array | None  # of its samples, if the world reveals that
    labelled: Array  # which of them get their label
    y: Array  # those labels alone, noise and all
    boundary: bool  # a visit has just ended, and the world reveals that

    @property
    def lesson(self) -> tuple[Array, Array, Array | None] | None:
        """The labelled samples' inputs, labels and contexts, or None if there are none."""
        x, context, labelled, y, _ = self
        if not len(y):
            return None
        if len(y) == len(x):
            return x, y, context
        return x[labelled], y, None if context is None else context[labelled]


class Episode:
    """A way through a world's stream: show `batch.x` and `context`, take the answers, `advance`.

    The rest of `batch` is the truth, for scoring. Every array is a read-only view of the stream,
    through which its future could be reached, so an agent is handed copies.
    """

    def __init__(self, world: World, step: int = 0) -> None:
        self.world, self.step = world, step
        self._stream, self._tells_context = world.stream, world.reveal == "context"
        self._boundaries = world.visit_ends if world.reveal != "nothing" else frozenset()
        self.batch = self._stream.batch(min(step, self._stream.steps - 1))

    @property
    def context(self) -> Array | None:
        """Each sample's context, if the world reveals that."""
        return self.batch.contexts if self._tells_context else None

    @property
    def over(self) -> bool:
        return self.step >= self.world.steps

    def advance(self) -> Feedback:
        """End the step. `batch` becomes the next one, unless the schedule has no more."""
        x, y, contexts, _, labelled = self._stream.due(self.step)
        self.step += 1
        if self.step < self._stream.steps:
            self.batch = self._stream.batch(self.step)
        told = contexts if self._tells_context else None
        return Feedback(x, told, labelled, y, self.step in self._boundaries)
