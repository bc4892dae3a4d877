"""How many features, contexts and held-back samples fit into a budget of bytes."""

from math import prod

from clsim.agent import Problem
from clsim.analytic.class_means import ClassMeans
from clsim.analytic.looks import Looks
from clsim.analytic.regression import Regressions

MOST_HELD = 400  # samples that wait for their context to be settled
HELD_SHARE = 0.15  # of a budget
SMALL_CHANGE = 4096  # bytes of counters, beliefs and records
PLANNED_CONTEXTS = 5
PLANNED_CELLS = 200  # where classes are many, a context seldom has them all
FEWEST_FEATURES = 16


def most_held(problem: Problem, size: int) -> int:
    if problem.budget is None:
        return MOST_HELD
    return min(MOST_HELD, int(HELD_SHARE * problem.budget / _sample_bytes(problem, size)))


def passing_bytes(problem: Problem, size: int) -> int:
    """The most that samples take on their way through the filter."""
    batches = problem.label_delay + 4
    samples = most_held(problem, size) + batches * problem.batch_size
    return samples * _sample_bytes(problem, size) + SMALL_CHANGE


def context_bytes(problem: Problem, size: int, contexts: int) -> int:
    """The most that the models of so many contexts take."""
    if problem.regression:
        return Regressions.bytes_for(size, contexts) + Looks.bytes_for(size, contexts)
    return ClassMeans.bytes_for(size, contexts, problem.n_classes) + Looks.bytes_for(size, contexts)


def affordable_size(problem: Problem, size: int) -> int:
    """At most `size` features: fewer, if the budget would otherwise leave no room for contexts."""
    weights = 4 * (16 if problem.images else prod(problem.input_shape) + 1)  # bytes a feature
    contexts = max(min(PLANNED_CONTEXTS, PLANNED_CELLS // problem.n_outputs), 2)
    while problem.budget is not None and size > FEWEST_FEATURES:
        needed = context_bytes(problem, size, contexts) + passing_bytes(problem, size)
        if needed + weights * size <= problem.budget:
            break
        size = int(0.95 * size)
    return size


def _sample_bytes(problem: Problem, size: int) -> int:
    return 4 * (prod(problem.input_shape) + size) + 160
