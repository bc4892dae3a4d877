"""The only part that sees both the truth and the agent: the run loop, probes and metrics."""

from clsim.evaluation.options import Evaluation
from clsim.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]
