"""A new context must prove itself before it gets a tag: a needless one would cost a head."""

import numpy as np

from clsim.agent import Array

RECENT = 50  # samples over which a blend's majority is judged


class Trial:
    """The newcomer's record against its rivals.

    Rivals are 2 × contexts: each known context alone, and each in a blend with the current one.
    """

    def __init__(self, contexts: int, ways_of_being_new: int):
        self.lead = np.zeros((2, contexts))  # in nats, since each rival was last ahead
        self.recent = np.zeros((2, contexts))  # their evidence, with the past fading
        self.recent_labels = 0.0
        self.suspicion = np.zeros(ways_of_being_new)  # their evidence over the current context's

    def score(self, own: float, rivals: Array, suspicion: Array, labels: int) -> None:
        self.suspicion += suspicion
        self.lead = np.maximum(self.lead + own - rivals, 0)
        kept = RECENT / (RECENT + labels)
        self.recent = kept * self.recent + rivals
        self.recent_labels = kept * self.recent_labels + labels

    def proves(self, proof: float) -> bool:
        """A lead is not enough: a newcomer soon overtakes a young context that waits meanwhile."""
        return bool(self.lead.min() > proof and self.suspicion.max() > proof / 2)

    def majority(self, current: int, usual: float) -> int:
        """The other context of a blend that explains the samples well, if it now has most rows."""
        alone, blended = self.recent
        other = int(blended.argmax())
        explains = blended[other] > max(alone.max(), 0.5 * usual * self.recent_labels)
        if self.recent_labels < RECENT / 2 or not explains or alone[other] <= alone[current]:
            return current
        for table in (self.lead, self.recent):  # the same blend, now under the other name
            table[1, [current, other]] = table[1, [other, current]]
        return other

    def forget(self, context: int) -> None:
        self.lead, self.recent = (np.delete(a, context, axis=1) for a in (self.lead, self.recent))
