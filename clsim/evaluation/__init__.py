"""The only part that sees both the truth and the agent: the run loop, probes and metrics."""

from clsim.evaluation.options import Evaluation
from clsim.evaluation.run import evaluate
from clsim.results.record import COLUMNS, RunResult, Scoring, scoring, summary_row

__all__ = ["COLUMNS", "Evaluation", "RunResult", "Scoring", "evaluate", "scoring", "summary_row"]
