import ctypes
import os

import numpy as np
import pytest
from clsim_agents.nearest_mean import NearestMean

from clsim.errors import InputError
from clsim.evaluation.checks import check_agent


class Unready(NearestMean):
    def predict(self, x):
        return super().predict(x) / int(1 // int(self.counts.sum()))


class Deaf(NearestMean):
    def learn(self, x, y):
        self.counts[y] += 1


class NeedsPairs(NearestMean):
    def learn(self, x, y):
        assert len(x) > 1
        super().learn(x, y)


class Hoarder(NearestMean):
    kept = ()

    def learn(self, x, y):
        self.kept = (*self.kept, y)
        super().learn(x, y)


class DeclaredHoarder(Hoarder):
    grows = True


class LargeBuffer(Hoarder):
    def learn(self, x, y):
        super().learn(x, y)
        self.kept = self.kept[-(5000 // len(y)) :]


class Voter(NearestMean):
    def predict(self, x):
        return super().predict(x) + x.reshape(len(x), -1)[:, 0].mean() * 10


class Unseeded(NearestMean):
    def __init__(self, problem):
        super().__init__(problem)
        self.jitter = int.from_bytes(os.urandom(4)) / 2**32

    def predict(self, x):
        return super().predict(x) + self.jitter


class Restless(NearestMean):
    def predict(self, x):
        self.counts[self.counts > 0] += 0.01
        return super().predict(x)


class Impressionable(NearestMean):
    def recall(self, x, y):
        self.counts[self.counts > 0] += 1
        return self


class Aliased(NearestMean):
    def __init__(self, problem):
        super().__init__(problem)
        self.view = self.counts[:]

    def predict(self, x):
        return super().predict(x) + self.view / 1000


class Native(NearestMean):
    def __init__(self, problem):
        super().__init__(problem)
        self.handle = ctypes.pointer(ctypes.c_int())


class Chatty(NearestMean):
    def diagnostics(self):
        self.counts[self.counts > 0] += 1
        return {}


@pytest.mark.parametrize(
    ("agent", "failures", "advice"),
    [
        (Unready, ["predicts untrained"], "ZeroDivisionError"),
        (Deaf, ["learns"], "50% right"),
        (NeedsPairs, ["copes without labels"], "learn raised AssertionError"),
        (Hoarder, ["memory is bounded"], "grows = True"),
        (DeclaredHoarder, [], ""),
        (LargeBuffer, [], ""),
        (Voter, ["rows are independent"], "other rows"),
        (Unseeded, ["is seeded"], "problem.seed"),
        (Restless, ["predict changes nothing"], "see(x)"),
        (Impressionable, ["probes leave no trace"], "recall"),
        (Chatty, ["probes leave no trace"], "diagnostics"),
        (Aliased, ["resumes exactly"], "__setstate__"),
    ],
)
def test_each_fault_fails_its_own_check_and_no_other(agent, failures, advice):
    failed = [finding for finding in check_agent(agent) if finding.passed is False]
    assert [finding.name for finding in failed] == failures
    assert all(advice in finding.explanation for finding in failed)


@pytest.mark.parametrize(
    ("agent", "skipped"),
    [
        (Native, ["memory is bounded", "probes leave no trace", "resumes exactly"]),
        (DeclaredHoarder, ["memory is bounded"]),
        (Unseeded, ["predict changes nothing", "probes leave no trace", "resumes exactly"]),
    ],
)
def test_what_could_not_be_tried_is_skipped_and_not_passed(agent, skipped):
    assert [finding.name for finding in check_agent(agent) if finding.passed is None] == skipped


def test_an_agent_is_checked_on_the_first_problem_that_it_accepts():
    class LeastSquares:
        def __init__(self, problem):
            if not problem.regression:
                raise InputError("it fits numbers.")
            self.weights = np.zeros(problem.input_shape)

        def predict(self, x):
            return x @ self.weights

        def learn(self, x, y):
            self.weights = np.linalg.lstsq(x, y)[0]

    findings = check_agent(LeastSquares)
    assert "regression" in findings[0].explanation
    assert all(finding.passed for finding in findings)


def test_an_agent_that_accepts_nothing_is_told_why():
    (finding,) = check_agent(lambda problem: object())
    assert not finding.passed
    assert "needs a method predict" in finding.explanation
