"""scikit-learn's `partial_fit` estimators and River's classifiers and regressors as agents."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import deepcopy
from inspect import Parameter, Signature, signature
from math import isnan
from typing import Any, Self

import numpy as np

from clsim.agent import Agent, Array, Problem, TableColumn, teach
from clsim.errors import InputError
from clsim.wrappers.scaling import Standardised, needs_scaling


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
        scaled, parameters = standardise and needs_scaling(problem), deepcopy(parameters)
        if not hasattr(self.estimator, "learn_one"):
            agent = _ScikitLearn(problem, self.estimator, parameters)
            return Standardised(agent, problem) if scaled else agent
        river = _River(problem, self.estimator, parameters, scaled)
        return Standardised(river, problem, river.table.text, gaps=True) if scaled else river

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
        cued = deepcopy(self)
        teach(cued, x, y, self.problem.batch_size)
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
    """A classifier of two classes gets False and True."""

    def __init__(self, problem: Problem, template: Any, parameters: dict[str, Any], scaled: bool):
        from river.base import Classifier, Regressor
        from river.compose import Pipeline

        text = [column.name for column in problem.columns if column.categories]
        if text and parameters.get("nominal_attributes", text) is None:  # trees must be told
            parameters["nominal_attributes"] = text
        fresh = template(**parameters) if isinstance(template, type) else template.clone(parameters)
        last = [*fresh.steps.values()][-1] if isinstance(fresh, Pipeline) else fresh
        super().__init__(problem, fresh, isinstance(last, Classifier), isinstance(last, Regressor))
        self.binary = isinstance(last, Classifier) and not last._multiclass
        if self.binary and problem.n_classes > 2:
            raise InputError(
                f"this estimator tells two classes apart, and the world has {problem.n_classes}. "
                "Wrap it in river.multiclass.OneVsRestClassifier."
            )
        self.table = _RiverRows(problem, scaled)
        if self.table.text is not None:
            self.table.one_hot = self._refuses(self.table.examples(), (TypeError, ValueError))
        if problem.columns:
            self.table.none = self._refuses(self.table.examples(gaps=True), (KeyError,))

    def _refuses(self, rows: Array, errors: tuple[type[Exception], ...]) -> bool:
        """Trees take text, and linear models raise; most models take a missing key, and `Select`
        raises. None of them says so, and so a clone is tried."""
        trial = self.estimator.clone()
        try:
            for target, row in enumerate(self.table.rows(rows)):
                trial.learn_one(dict(row), bool(target))
                trial.predict_one(row)
        except Exception as error:  # any other comes of the made-up rows, or shows in the stream
            return isinstance(error, errors)
        return False

    def _predict(self, rows: Array) -> Array:
        answers = (self.estimator.predict_one(row) for row in self.table.rows(rows))
        return np.array([answer or 0 for answer in answers], float)  # None: it has no opinion yet

    def _learn(self, rows: Array, y: Array) -> None:
        targets = y.astype(bool) if self.binary else y
        for row, target in zip(self.table.rows(rows), targets.tolist(), strict=True):
            self.estimator.learn_one(row, target)


class _RiverRows:
    """Rows as River takes them: by the columns' names or else positions. A gap is left out."""

    def __init__(self, problem: Problem, scaled: bool):
        self.columns: list[tuple[TableColumn, int]] = []  # each with the place of its first input
        text: list[bool] = []
        for column in problem.columns:
            self.columns.append((column._replace(offset=0) if scaled else column, len(text)))
            text += [True] * len(column.categories) or [False]
        self.text = np.array(text) if any(text) else None
        self.width = len(text)
        self.one_hot = False  # text as `OneHotEncoder` would give it
        self.none = False  # a gap as None, which is what `StatImputer` fills

    def rows(self, inputs: Array) -> Iterator[dict[Any, Any]]:
        for row in inputs.tolist():
            yield dict(self._cells(row) if self.columns else _without_gaps(row))

    def examples(self, gaps: bool = False) -> Array:
        """Two rows, with each text column's first category and then its last."""
        rows = np.array([np.arange(self.width, 0, -1), np.arange(self.width) + 2], float)
        return rows * [[1], [np.nan if gaps else 1]]

    def _cells(self, row: list[float]) -> Iterator[tuple[str, Any]]:
        for (name, categories, offset), start in self.columns:
            flags = row[start : start + len(categories)]
            if isnan(row[start]):
                yield from [(name, None)] if self.none else []
            elif not categories:
                yield name, row[start] + offset
            elif self.one_hot:
                yield from zip((f"{name}_{text}" for text in categories), flags, strict=True)
            else:
                yield name, categories[flags.index(max(flags))]


def _without_gaps(row: list[float]) -> Iterator[tuple[int, float]]:
    return ((position, value) for position, value in enumerate(row) if not isnan(value))
