"""Task inference at test time, for detectors that know the context of the stream alone."""

from collections import Counter, defaultdict

import numpy as np

from clsim.agent import Array
from clsim.context.detector import Detector, Event, Lesson, Loss


class TaskInference(Detector):
    """`leader` tags the stream, and `follower` places each input that comes from elsewhere.

    The follower hears the leader's lessons and finds contexts of its own. Each of those stands for
    the leader's tag that it has met most.
    """

    def __init__(self, leader: Detector, follower: Detector):
        super().__init__(leader.problem)
        self.leader, self.follower = leader, follower
        self.events = leader.events = follower.events
        self.context, self.reserved = leader.context, follower.reserved
        self.votes: defaultdict[int | None, Counter[int]] = defaultdict(Counter)
        self.latest: Array = np.empty(0)

    def see(self, x: Array, told: Array | None) -> None:
        self.leader.see(x, told)
        self.latest, self.context = x, self.leader.context

    def hear(self, x: Array, y: Array, told: Array | None, loss: Loss) -> list[Event]:
        events = self.leader.hear(x, y, told, loss)
        for event in events:
            if isinstance(event, Lesson):
                self.follower.see(event.x, None)
                self.follower.hear(event.x, event.y, None, loss)
                self.votes[self.follower.context].update(event.tags.tolist())
            else:
                self.follower.boundary()
        self.context = self.leader.context
        return events

    def boundary(self) -> list[Event]:
        if events := self.leader.boundary():
            self.follower.boundary()
        self.context = self.leader.context
        return events

    def locate(self, x: Array, told: Array | None) -> Array:
        tags = self.leader.locate(x, told)
        if told is not None or np.array_equal(x, self.latest):
            return tags
        streamed = {row.tobytes() for row in self.latest}
        for i, found in enumerate(self.follower.locate(x, None).tolist()):
            if found in self.votes and x[i].tobytes() not in streamed:
                tags[i] = self.votes[found].most_common(1)[0][0]
        return tags

    def recognise(self, x: Array, y: Array, told: Array | None) -> int | None:
        return self.leader.recognise(x, y, told)
