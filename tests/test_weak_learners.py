"""Ensembles of stumps, linear models and scikit-learn's estimators."""

import pickle

import hedgerow
import numpy as np
import polars as pl
import pytest
from hedgerow import AdaBoostClassifier, BaggingRegressor, GradientBoostingClassifier, GradientBoostingRegressor
from scipy import sparse
from sklearn import compose, ensemble, linear_model, neighbors, pipeline, preprocessing, svm, tree
from sklearn.base import is_classifier

ENSEMBLES = [
    getattr(hedgerow, method + role)
    for method in ("GradientBoosting", "AdaBoost", "Bagging")
    for role in ("Regressor", "Classifier")
]


def thirds(y):
    return np.array(["low", "mid", "top"])[y.argsort().argsort() * 3 // len(y)]


@pytest.mark.parametrize("cls", ENSEMBLES)
@pytest.mark.parametrize("estimator", ["tree", "stump", "linear"])
def test_built_in_members_learn_and_are_saved(mixed, cls, estimator):
    X, y = mixed
    y = thirds(y) if is_classifier(cls()) else y
    model = cls(estimator=estimator, n_estimators=40).fit(X, y)
    assert model.score(X, y) > {"tree": 0.75, "stump": 0.3, "linear": 0.8}[estimator]
    assert model.feature_importances_.argmax() == 0
    loaded = hedgerow.Model.from_bytes(model.model_.to_bytes())
    assert np.array_equal(loaded.predict_raw(X), model.model_.predict_raw(X))
    assert np.array_equal(list(loaded.staged_predict_raw(X))[-1], loaded.predict_raw(X))


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_an_estimator_that_takes_no_weights_works_pickles_and_refuses_to_be_saved(abc, cls, tmp_path):
    X, y = abc
    y = thirds(y) if is_classifier(cls()) else y
    classifies = is_classifier(cls()) and cls is not GradientBoostingClassifier
    member = (neighbors.KNeighborsClassifier if classifies else neighbors.KNeighborsRegressor)(9)
    model = cls(estimator=member, n_estimators=20).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.8
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X[["c", "a", "b"]]), model.predict(X))
    with pytest.raises(ValueError, match="pickle the model"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_loops_give_scikit_learns_results_with_its_trees(abc):
    X, y = abc
    ours = GradientBoostingRegressor(estimator=tree.DecisionTreeRegressor(max_depth=1), preset="plain")
    assert ours.fit(X, y).predict(X) == pytest.approx(
        ensemble.GradientBoostingRegressor(max_depth=1).fit(X, y).predict(X)
    )
    stump = tree.DecisionTreeClassifier(max_depth=1)
    ours, theirs = (
        cls(stump, n_estimators=20).fit(X, thirds(y)) for cls in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert ours.estimator_weights_ == pytest.approx(theirs.estimator_weights_)


def test_boosting_linear_members_is_newtons_method(abc, rng):
    X, y = abc
    y = y + 3 * rng.standard_normal(400) > 0
    model = GradientBoostingClassifier(estimator="linear", preset="plain", learning_rate=1, n_estimators=8).fit(X, y)
    best = linear_model.LogisticRegression(C=1e9, tol=1e-10).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(best.predict_proba(X), abs=1e-4)


def test_exponential_loss_predicts_log_odds(abc, rng):
    X, y = abc
    X, y = np.repeat([[0], [1]], 200, axis=0), rng.random(400) < np.repeat([0.2, 0.9], 200)
    model = GradientBoostingClassifier(loss="exponential", preset="plain", line_search=True).fit(X, y)
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([y[:200].mean(), y[200:].mean()], abs=1e-3)


def test_a_member_reads_the_users_own_container(mixed):
    X, y = mixed
    X = X[["count", "plan"]].fillna("none")
    encode = compose.make_column_transformer((preprocessing.OneHotEncoder(), ["plan"]), remainder="passthrough")
    model = BaggingRegressor(pipeline.make_pipeline(encode, linear_model.Ridge()), n_estimators=3)
    expected = model.fit(X, y).predict(X[:3])
    assert model.predict(X[:3].assign(extra=1).to_dict("records")) == pytest.approx(expected)
    assert model.model_.predict(X.iloc[0].to_dict()) == pytest.approx(expected[:1])
    assert model.fit(pl.from_pandas(X), y).predict(pl.from_pandas(X[:3])) == pytest.approx(expected)
    matrix = sparse.coo_array(X[["count"]].to_numpy(float))
    assert BaggingRegressor(linear_model.Ridge(), n_estimators=3).fit(matrix, y).score(matrix, y) > 0.1


def test_one_of_our_linear_models_is_fitted_by_the_core_and_can_be_saved(abc):
    models = [
        BaggingRegressor(hedgerow.LinearRegressor(l2_regularization=50)),
        BaggingRegressor("linear", l2_regularization=50),
    ]
    assert len({model.fit(*abc).model_.to_bytes() for model in models}) == 1


def test_a_members_exception_arrives_as_itself(abc):
    class Broken(linear_model.Ridge):
        def predict(self, X):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        BaggingRegressor(Broken()).fit(*abc)


class Lost(linear_model.Ridge):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GradientBoostingClassifier(estimator=Lost(), preset="plain"), "predicted NaN for row 0"),
        (GradientBoostingClassifier(estimator=svm.SVC()), "must be a regressor"),
        (AdaBoostClassifier(svm.SVR()), "must be a classifier"),
        (AdaBoostClassifier(svm.LinearSVC(), algorithm="real"), "needs predict_proba"),
        (AdaBoostClassifier(svm.SVC(), max_depth=2), "max_depth does not apply to AdaBoost with your own estimator"),
        (AdaBoostClassifier("linear", max_bins=9), "max_bins does not apply to AdaBoost with linear models"),
        (AdaBoostClassifier("stump", max_depth=2), "max_depth must be 1 for a stump"),
        (hedgerow.BaggingClassifier(bootstrap=False, oob_score=True), "needs rows that are out of bag"),
        (BaggingRegressor(voting="hard"), "voting applies only to classification"),
    ],
)
def test_a_setting_that_cannot_work_says_why(abc, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(abc[0], abc[1] > 0)
