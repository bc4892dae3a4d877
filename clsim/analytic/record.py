"""How far a context's model can be trusted, judged by labels that it had yet to learn."""

from dataclasses import dataclass, field

import numpy as np

from clsim.agent import Array

MEMORY = 300  # labels; a young context's record fades sooner, since its model improves fast
EARNED = 3  # trust is at most this many times the share of perfect evidence that a model earns
# None is 1, so that no single label, however odd, can move the belief far.
TRUSTS = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


@dataclass(eq=False)
class Record:
    """With chance `trust` a label is as the model says, and otherwise as chance has it.

    That covers label noise, a hard task and a young model alike.
    """

    tag: int | None  # None while the context is on trial
    last_visit: int
    trust: float = 0.4
    usual: float = 0.0  # its mean evidence for a label of its own, in nats
    labels: int = 0
    examined: int = 0  # its labels when it was last suspected of being two contexts
    evidence: Array = field(default_factory=lambda: np.zeros(len(TRUSTS)))  # for each of TRUSTS
    remembered: float = 0.0  # the labels behind that evidence

    def score(self, fit: Array, perfect: float) -> None:
        """Take how many times likelier than chance the model found each of some labels.

        `perfect` is about the evidence that a flawless model would earn for each.
        """
        self.labels += len(fit)
        kept = 1 / (1 + len(fit) / min(10 + self.labels / 3, MEMORY))
        self.evidence = kept * self.evidence + label_evidence(fit[:, None], TRUSTS)
        self.remembered = kept * self.remembered + len(fit)
        best = float(self.evidence.max())
        odds = np.exp(self.evidence - best)
        self.usual = best / self.remembered
        # Timid predictions cost nothing to trust, but may turn bold as the model learns.
        earned = max(EARNED * self.usual / perfect, TRUSTS[0])
        self.trust = min(float(odds @ TRUSTS / odds.sum()), earned)


def label_evidence(fit: Array, trusts: Array) -> Array:
    """Σ log(trust · fit + 1 − trust): a batch's log likelihood over chance, for each column."""
    return np.log(trusts * fit + (1 - trusts)).sum(0)
