"""AdaBoost and bagging against scikit-learn, their definitions and published results."""

import hedgerow
import numpy as np
import pandas as pd
import pytest
from hedgerow import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier, BaggingRegressor
from sklearn import datasets, ensemble, metrics, tree


@pytest.fixture
def grid(rng):
    """Columns with few enough values that binning loses nothing, and a score."""
    X = rng.integers(0, 40, (1500, 5)).astype(float)
    return X, np.sin(X[:, 0] / 6) + X[:, 1] * X[:, 2] / 600 + 0.4 * rng.standard_normal(1500)


def cut(score, classes):
    return score.argsort().argsort() * classes // len(score) if classes else score


def single_tree(classes, **params):
    return (BaggingClassifier if classes else BaggingRegressor)(n_estimators=1, bootstrap=False, **params)


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("limit", [{"max_depth": 4}, {"max_leaf_nodes": 20}, {"min_samples_leaf": 30}])
def test_a_tree_is_scikit_learns(grid, rng, classes, limit):
    X, y, weights = grid[0], cut(grid[1], classes), rng.random(1500)
    ours = single_tree(classes, **limit).fit(X, y, weights)
    theirs = (tree.DecisionTreeClassifier if classes else tree.DecisionTreeRegressor)(**limit).fit(X, y, weights)
    method = "predict_proba" if classes else "predict"
    assert getattr(ours, method)(X) == pytest.approx(getattr(theirs, method)(X), abs=1e-8)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=1e-8)


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_a_full_tree_learns_every_row_with_categories_and_nulls(mixed, classes):
    X, y = mixed[0], cut(mixed[1], classes)
    assert np.array_equal(single_tree(classes).fit(X, y).predict(X), y)


def test_a_full_tree_splits_where_the_first_split_gains_nothing():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert list(single_tree(2).fit(X, y).predict(X)) == y


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_stump_finds_the_best_set_of_levels_or_side_for_nulls(classes):
    X = pd.DataFrame({"level": list("abcdefgh") * 50, "number": [1, 2, np.nan, 3, 4, 5, 6, np.nan] * 50})
    for column, y in [("level", X.level.isin(list("bcg"))), ("number", ~(X.number < 3))]:
        y = np.where(X.index == 0, classes - 1, y) if classes == 3 else y.astype(int)
        assert np.array_equal(single_tree(classes, max_depth=1).fit(X[[column]], y).predict(X)[1:], y[1:])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rate", [1, 0.3])
def test_samme_is_scikit_learns(grid, rng, classes, rate):
    X, y, weights = grid[0], cut(grid[1], classes), rng.random(1500)
    ours = AdaBoostClassifier(n_estimators=30, learning_rate=rate).fit(X, y, weights)
    theirs = ensemble.AdaBoostClassifier(n_estimators=30, learning_rate=rate).fit(X, y, weights)
    assert ours.estimator_errors_ == pytest.approx(theirs.estimator_errors_)
    assert ours.estimator_weights_ == pytest.approx(theirs.estimator_weights_)
    assert np.array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))
    assert 1 - ours.history_["training_loss"] == pytest.approx(list(theirs.staged_score(X, y, weights)))


@pytest.mark.parametrize("classes", [2, 4])
def test_real_adaboost_follows_its_paper(grid, classes):
    X, y = grid[0], cut(grid[1], classes)
    scores = np.zeros((1500, classes))
    for _ in range(10):
        stump = tree.DecisionTreeClassifier(max_depth=1).fit(X, y, np.exp(-scores[np.arange(1500), y]))
        logarithms = np.log(stump.predict_proba(X).clip(0.5 / 1500))
        scores += logarithms - logarithms.mean(axis=1, keepdims=True)
    expected = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    assert AdaBoostClassifier(n_estimators=10, algorithm="real").fit(X, y).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_follows_its_paper(grid, loss):
    X, y = grid
    model = AdaBoostRegressor(tree.DecisionTreeRegressor(max_depth=3), n_estimators=15, loss=loss).fit(X, y)
    answers, weights = np.array([member.predict(X) for member in model.estimators_]), np.ones(1500)
    for answer, error, say in zip(answers, model.estimator_errors_, model.estimator_weights_, strict=True):
        share = np.abs(answer - y) / np.abs(answer - y).max()
        losses = {"linear": share, "square": share**2, "exponential": 1 - np.exp(-share)}[loss]
        assert (error, say) == pytest.approx((np.average(losses, weights=weights), np.log((1 - error) / error)))
        weights *= (error / (1 - error)) ** (1 - losses)
    says = np.broadcast_to(model.estimator_weights_[:, None], answers.shape)
    assert model.predict(X) == pytest.approx(np.quantile(answers, 0.5, axis=0, weights=says, method="inverted_cdf"))
    theirs = ensemble.AdaBoostRegressor(n_estimators=50, loss=loss, random_state=0).fit(X, y)
    assert AdaBoostRegressor(n_estimators=50, loss=loss).fit(X, y).score(X, y) > theirs.score(X, y) - 0.02


@pytest.mark.parametrize("algorithm", ["discrete", "real"])
def test_adaboost_stops_cleanly_and_never_overflows(abc, algorithm):
    X, y = abc
    steep = AdaBoostClassifier(algorithm=algorithm, learning_rate=23).fit(X, y > 0)
    assert np.isfinite(steep.decision_function(X)).all()
    assert hedgerow.Model.from_bytes(steep.model_.to_bytes()).n_rounds == steep.n_iter_
    perfect = AdaBoostClassifier(algorithm=algorithm).fit(X.round(), X.a.round() > 0)
    assert (perfect.n_iter_, perfect.score(X.round(), X.a.round() > 0)) == (1, 1)
    hopeless = AdaBoostClassifier(algorithm=algorithm).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert hopeless.n_iter_ == 0
    assert hopeless.predict_proba([[0, 0]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("cls", [AdaBoostClassifier, AdaBoostRegressor])
def test_adaboost_keeps_the_round_that_validates_best(grid, cls):
    X, y = grid[0], cut(grid[1], 2 if cls is AdaBoostClassifier else 0)
    model = cls(n_iter_no_change=5).fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
    losses = model.history_["validation_loss"]
    assert (losses.argmin() + 1, len(losses), len(model.estimator_weights_)) == (
        model.n_iter_,
        model.n_iter_ + 5,
        model.n_iter_,
    )
    misses = (model.predict(X[1000:]) - y[1000:]) ** 2
    assert losses.min() == pytest.approx(misses.mean() / (1 if cls is AdaBoostClassifier else 2))


class Recorder(tree.DecisionTreeClassifier):
    """Remembers its rows, which the first column numbers."""

    def fit(self, X, y, sample_weight=None):
        self.counts_ = np.bincount(X[:, 0].astype(int), sample_weight, 1500)
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("weighting", ["uniform", "out_of_bag"])
@pytest.mark.parametrize("classes", [2, 3])
def test_votes_in_and_out_of_bag_are_what_they_should_be(grid, voting, weighting, classes):
    X, y = np.c_[np.arange(1500), grid[0]], cut(grid[1], classes)
    model = BaggingClassifier(Recorder(max_depth=3), n_estimators=9, voting=voting, estimator_weighting=weighting).fit(
        X, y
    )
    counts, truth = np.array([member.counts_ for member in model.estimators_]), np.eye(classes)[y]
    assert (counts.mean(), (counts == 0).mean()) == pytest.approx((1, np.exp(-1)), abs=0.03)
    votes = np.array([member.predict_proba(X) for member in model.estimators_])
    votes = votes if voting == "soft" else np.eye(classes)[votes.argmax(axis=2)]
    errors = np.average(((votes - truth) ** 2).sum(axis=2), axis=1, weights=counts == 0)
    weights = 1 / errors if weighting == "out_of_bag" else np.ones(9)
    assert model.estimator_weights_ == pytest.approx(weights / weights.sum(), rel=1e-3)
    assert model.predict_proba(X) == pytest.approx(np.average(votes, axis=0, weights=model.estimator_weights_))

    says = model.estimator_weights_[:, None] * (counts == 0)
    known = says.sum(axis=0) > 0
    expected = (votes * says[:, :, None]).sum(axis=0)[known] / says.sum(axis=0)[known, None]
    assert model.oob_decision_function_[known] == pytest.approx(expected)
    assert np.isnan(model.oob_decision_function_[~known]).all()
    assert model.oob_score_ == pytest.approx(np.mean(model.oob_decision_function_[known].argmax(axis=1) == y[known]))


@pytest.mark.parametrize("role", ["Regressor", "Classifier"])
def test_a_forest_is_as_good_as_scikit_learns_and_knows_it(role):
    X, y = datasets.make_friedman1(6000, noise=1, random_state=0)
    y = y if role == "Regressor" else cut(y, 3)
    ours = getattr(hedgerow, "RandomForest" + role)().fit(X[:2000], y[:2000])
    theirs = getattr(ensemble, "RandomForest" + role)(random_state=0).fit(X[:2000], y[:2000])
    assert ours.score(X[2000:], y[2000:]) > theirs.score(X[2000:], y[2000:]) - 0.015
    assert ours.oob_score_ == pytest.approx(ours.score(X[2000:], y[2000:]), abs=0.03)
    assert ours.feature_importances_[:5].min() > ours.feature_importances_[5:].max()
    assert np.array_equal(list(ours.staged_predict(X))[-1], ours.predict(X))


def test_a_forest_is_not_led_astray_by_a_column_of_many_levels(abc, rng):
    X, y = abc
    noisy = X.assign(code=rng.integers(0, 100, 400).astype(str))
    scores = [hedgerow.RandomForestRegressor(max_features=None).fit(table, y).oob_score_ for table in (X, noisy)]
    assert scores[1] > scores[0] - 0.01


def test_adaboost_reproduces_figure_10_2_of_hastie_tibshirani_and_friedman():
    errors = {"real": [], "discrete": []}
    for seed in range(5):
        X, y = datasets.make_hastie_10_2(12_000, random_state=seed)
        for algorithm, found in errors.items():
            model = AdaBoostClassifier(n_estimators=400, algorithm=algorithm).fit(X[:2000], y[:2000])
            found.append(1 - model.score(X[2000:], y[2000:]))
    assert np.mean(errors["real"]) == pytest.approx(0.058, abs=0.005)
    assert 0.11 <= np.mean(errors["discrete"]) <= 0.12


def test_boosted_stumps_reproduce_scikit_learns_figure_for_friedmans_first_problem():
    X, y = datasets.make_friedman1(1200, noise=1, random_state=0)
    textbook = {"preset": "plain", "min_samples_leaf": 1, "l2_regularization": 0}
    model = hedgerow.GradientBoostingRegressor(estimator="stump", n_estimators=100, learning_rate=0.1, **textbook)
    assert metrics.mean_squared_error(y[200:], model.fit(X[:200], y[:200]).predict(X[200:])) == pytest.approx(
        5.01, abs=0.005
    )


def test_bagging_cuts_a_trees_error_on_friedmans_first_problem_as_breiman_found():
    X, y = datasets.make_friedman1(1200, noise=1, random_state=0)
    models = [model.fit(X[:200], y[:200]) for model in (single_tree(0), BaggingRegressor())]
    alone, bagged = (metrics.mean_squared_error(y[200:], model.predict(X[200:])) for model in models)
    assert bagged < 0.6 * alone


def test_the_heavy_rows_of_a_rare_class_are_predicted_out_of_bag_too(grid):
    X, y = grid[0], cut(grid[1], 50) == 0
    assert not np.isnan(hedgerow.RandomForestClassifier(class_weight="balanced").fit(X, y).oob_decision_function_).any()
