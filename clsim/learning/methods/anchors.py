from clsim.learning.methods.ewc import EWC
from clsim.learning.methods.l2 import L2
from clsim.learning.methods.penalty import QuadraticPenalty as Anchor

__all__ = ["EWC", "L2", "Anchor"]
