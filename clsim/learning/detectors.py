"""What each `context` in a neural agent's recipe names."""

from dataclasses import replace
from typing import Annotated

from clsim.agent import Problem
from clsim.context.detector import Detector
from clsim.context.given import Told
from clsim.context.inference import TaskInference
from clsim.recipes.parts import Family, Part

DETECTORS = Family(
    "detector",
    {
        "none": "clsim.context.detector:Detector",
        "periodic": "clsim.context.given:Periodic",
        "told": "clsim.context.given:Told",
        "auto": "clsim.learning.detectors:told_if_revealed",
        "filter": "clsim.analytic.filter:BayesFilter",
        "alarm": "clsim.context.alarm:LossAlarm",
    },
)
DetectorPart = Annotated[Part[Detector], DETECTORS]


def told_if_revealed(problem: Problem, otherwise: DetectorPart = Part("periodic")) -> Detector:
    """`told` where the world reveals anything, and `otherwise` where it does not.

    An agent with a head for each context takes `filter` unless the world names the context.
    """
    return otherwise(problem) if problem.reveal == "nothing" else Told(problem)


def detector_for(part: Part[Detector], problem: Problem, per_context: bool) -> Detector:
    """The agent's detector. A head for each context, `per_context`, asks more of it: to know a
    context when it returns, and to pick the head for a held-out input."""
    if not per_context:
        return part(problem)
    bayes_filter = DETECTORS.part("filter")
    if part.kind == "auto" and problem.reveal != "context":  # a bare boundary is only a hint
        detector = part.options["otherwise"](problem)
        detector = detector if detector.finds_contexts else bayes_filter(problem)
    else:
        detector = part(problem)
    if detector.places_inputs or not detector.finds_contexts:
        return detector
    return TaskInference(detector, bayes_filter(replace(problem, label_delay=0)))
