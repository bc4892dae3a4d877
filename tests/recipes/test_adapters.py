"""scikit-learn's and River's estimators as agents."""

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from toys import blobs

import clsim
from clsim import InputError, Problem, load_agent
from clsim.agent import TableColumn, teach
from clsim.evaluation.checks import check_agent

QUICK = {"flops": False}
DIGITS = {"source": "digits", "contexts": {"split": 2}, "schedule": {"steps": 15}}


def test_it_computes_what_the_estimator_does_alone():
    template, alone = SGDClassifier(alpha=0.01), SGDClassifier(alpha=0.01, random_state=3)
    agent = load_agent(template).build(Problem((2, 2, 2), 4, seed=3))
    for step in range(5):
        x, y = blobs([0, 1, 2], 10, step, (2, 2, 2))
        agent.learn(x, y)
        alone.partial_fit(x.reshape(10, 8), y, classes=range(4))
    np.testing.assert_array_equal(agent.estimator.coef_, alone.coef_)
    assert not hasattr(template, "coef_") and template.random_state is None


def test_parameters_are_options_that_a_study_sweeps(tmp_path):
    sweep = {"agent.var_smoothing": [0.1, 1000.0]}
    study = {"worlds": [DIGITS], "agents": [GaussianNB()], "sweep": sweep, "evaluation": QUICK}
    rows = clsim.run_study(study, tmp_path, jobs=1, quiet=True).rows
    assert rows[0]["agent"] == "GaussianNB (var_smoothing=0.1)"
    assert rows[0]["final_accuracy"] > 0.8 and rows[1]["final_accuracy"] < 0.6


@pytest.mark.parametrize(
    "kind", ["sklearn.linear_model:SGDRegressor", "river.linear_model:LinearRegression"]
)
def test_a_table_in_large_units_is_standardised(kind):
    x = np.random.default_rng(0).normal(5000, 1000, (1000, 2)).astype(np.float32)
    y = 3 * x[:, 0] - x[:, 1]
    agent = load_agent(kind).build(Problem((2,), 0, unscaled=True))
    for rows in np.split(np.arange(1000), 20):
        agent.see(x[rows])
        agent.learn(x[rows], y[rows])
    assert np.abs(agent.predict(x) - y).mean() < 0.1 * y.std()


def test_a_river_pipeline_learns_two_classes_and_refuses_three():
    from river import linear_model, preprocessing

    pipeline = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    agent = load_agent(pipeline).build(Problem((8,), 2))
    x, y = blobs([0, 1], 100)
    agent.learn(x, y)
    np.testing.assert_array_equal(agent.predict(x), y)
    assert not pipeline["LogisticRegression"].weights
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        load_agent(pipeline).build(Problem((8,), 3))


def test_an_adapted_estimator_keeps_the_contract():
    findings = check_agent("river.linear_model:LinearRegression")
    assert findings and [finding for finding in findings if finding.passed is False] == []


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SVC(), "SVC has no `partial_fit`"),
        (SGDRegressor, "this world needs a classifier"),
        ({"kind": "sklearn.linear_model:SGDClassifier", "alfa": 1}, "Did you mean 'alpha'"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(InputError, match=message):
        load_agent(spec).build(Problem((8,), 3))


COLUMNS = (TableColumn("time", offset=1.7e9), TableColumn("site", ("north", "south")))
SITES = Problem((3,), 2, unscaled=True, columns=COLUMNS)


def sites(count=200):
    """The label is the site. Every seventh time and every eleventh site is missing."""
    y = np.random.default_rng(0).integers(2, size=count)
    x = np.column_stack([np.arange(count), np.eye(2)[y]]).astype(np.float32)
    x[::7, 0] = x[::11, 1:] = np.nan
    return x, y


def test_river_gets_the_tables_own_names_text_and_gaps():
    from river.dummy import PriorClassifier

    class Listener(PriorClassifier):
        def learn_one(self, x, y):
            self.rows = [*getattr(self, "rows", []), x]

    agent = load_agent(Listener, {"standardise": False}).build(SITES)
    agent.learn(*sites(8))
    assert agent.estimator.rows[:2] == [{}, {"time": 1.7e9 + 1, "site": "south"}]
    assert agent.estimator.rows[7] == {"site": "north"}


def river_models():
    from river import compose, linear_model, preprocessing, tree

    encode = preprocessing.OneHotEncoder
    yield compose.Select("site") | encode() | linear_model.LogisticRegression()
    yield compose.SelectType(str) | encode() | linear_model.LogisticRegression()
    yield tree.HoeffdingTreeClassifier(grace_period=20)
    yield linear_model.LogisticRegression()  # it cannot take text
    yield SGDClassifier()  # nor gaps


def test_models_find_a_text_column_by_name_by_type_or_as_flags():
    x, y = sites()
    whole = ~np.isnan(x[:, 1])
    for model in river_models():
        agent = load_agent(model).build(SITES)
        teach(agent, x, y, 10)
        assert np.mean(agent.predict(x[whole]) == y[whole]) > 0.95, model
