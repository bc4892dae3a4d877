"""scikit-learn's `partial_fit` estimators and River's classifiers and regressors as agents."""

from abc import ABC, abstractmethod
from copy import deepcopy
from inspect import Parameter, Signature, signature
from typing import Any, Self

import numpy as np

from clsim.agent import Agent, Array, Problem
from clsim.errors import InputError
from clsim.wrappers.scaling import standardised


def is_estimator(value: object) -> bool:
    """Is this an estimator, or a class of them, and not an agent already?"""
    marks = ("partial_fit", "learn_one", "get_params")
    return not hasattr(value, "learn") and any(hasattr(value, mark) for mark in marks)


class Adapter:
    """An agent's constructor, whose options are the estimator's parameters and `standardise`."""

    def __init__(self, estimator: Any):
        self.estimator = estimator
        self.__qualname__ = self._class.__name__
        if not (hasattr(estimator, "partial_fit") or hasattr(estimator, "learn_one")):
            raise InputError(
                f"{self._class.__name__} has no `partial_fit`, so it cannot learn from a stream. "
                "Try SGDClassifier, GaussianNB, MLPClassifier or SGDRegressor."
            )

    @property
    def _class(self) -> type:
        return self.estimator if isinstance(self.estimator, type) else type(self.estimator)

    @property
    def __signature__(self) -> Signature:
        own = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=value)
            for name, value in ({"standardise": True} | self._parameters()).items()
        ]
        return Signature([Parameter("problem", Parameter.POSITIONAL_ONLY), *own])

    def __call__(self, problem: Problem, /, standardise: bool = True, **parameters: Any) -> Agent:
        for name in parameters.keys() & {"random_state", "seed"}:
            if parameters[name] is None:
                parameters[name] = problem.seed
        kind = _River if hasattr(self.estimator, "learn_one") else _ScikitLearn
        agent = kind(problem, self.estimator, deepcopy(parameters))
        return standardised(agent, problem) if standardise else agent

    def _parameters(self) -> dict[str, Any]:
        """Each with its value in the estimator, or its default in the class."""
        return {
            name: parameter.default
            if self.estimator is self._class
            else getattr(self.estimator, name, parameter.default)
            for name, parameter in signature(self._class).parameters.items()
            if parameter.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        }


class _Estimator(ABC):
    """Gives an estimator flat rows, and answers 0 for it until it has had a lesson."""

    def __init__(self, problem: Problem, estimator: Any, classifies: bool, regresses: bool):
        if not (regresses if problem.regression else classifies):
            needed = "regressor" if problem.regression else "classifier"
            raise InputError(f"this world needs a {needed}, and this estimator is none.")
        self.problem, self.estimator, self.taught = problem, estimator, False

    def see(self, x: Array, context: Array | None = None) -> None:
        return None

    def predict(self, x: Array, context: Array | None = None) -> Array:
        return self._predict(x.reshape(len(x), -1)) if self.taught else np.zeros(len(x))

    def learn(self, x: Array, y: Array, context: Array | None = None) -> None:
        self._learn(x.reshape(len(x), -1), y)
        self.taught = True

    def recall(self, x: Array, y: Array, context: Array | None = None) -> Self:
        cued, size = deepcopy(self), self.problem.batch_size
        for start in range(0, len(x), size):
            cued.learn(x[start : start + size], y[start : start + size])
        return cued

    @abstractmethod
    def _predict(self, rows: Array) -> Array: ...

    @abstractmethod
    def _learn(self, rows: Array, y: Array) -> None: ...


class _ScikitLearn(_Estimator):
    def __init__(self, problem: Problem, template: Any, parameters: dict[str, Any]):
        from sklearn.base import clone, is_classifier, is_regressor

        is_class = isinstance(template, type)
        fresh = clone(
            template(**parameters) if is_class else clone(template).set_params(**parameters)
        )
        super().__init__(problem, fresh, is_classifier(fresh), is_regressor(fresh))

    def _predict(self, rows: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):  # naive Bayes, of classes not yet met
            return self.estimator.predict(rows)

    def _learn(self, rows: Array, y: Array) -> None:
        first = not (self.taught or self.problem.regression)
        classes = {"classes": np.arange(self.problem.n_classes)} if first else {}
        self.estimator.partial_fit(rows, y, **classes)


class _River(_Estimator):
    """Features are named by their position. A classifier of two classes gets False and True."""

    def __init__(self, problem: Problem, template: Any, parameters: dict[str, Any]):
        from river.base import Classifier, Regressor
        from river.compose import Pipeline

        fresh = template(**parameters) if isinstance(template, type) else template.clone(parameters)
        last = [*fresh.steps.values()][-1] if isinstance(fresh, Pipeline) else fresh
        super().__init__(problem, fresh, isinstance(last, Classifier), isinstance(last, Regressor))
        self.binary = isinstance(last, Classifier) and not last._multiclass
        if self.binary and problem.n_classes > 2:
            raise InputError(
                f"this estimator tells two classes apart, and the world has {problem.n_classes}. "
                "Wrap it in river.multiclass.OneVsRestClassifier."
            )

    def _predict(self, rows: Array) -> Array:
        answers = (self.estimator.predict_one(dict(enumerate(row))) for row in rows.tolist())
        return np.array([answer or 0 for answer in answers], float)  # None: it has no opinion yet

    def _learn(self, rows: Array, y: Array) -> None:
        targets = y.astype(bool) if self.binary else y
        for row, target in zip(rows.tolist(), targets.tolist(), strict=True):
            self.estimator.learn_one(dict(enumerate(row)), target)
