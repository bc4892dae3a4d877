"""What each `context` in a neural agent's recipe names."""

from typing import Annotated

from clsim.agent import Problem
from clsim.context.detector import Detector
from clsim.context.given import Told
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
    """`told` where the world reveals anything, and `otherwise` where it does not."""
    return otherwise(problem) if problem.reveal == "nothing" else Told(problem)
