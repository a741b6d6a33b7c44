"""SHAP values against the definition, and against LightGBM."""

import functools
import itertools
import math

import hedgerow
import lightgbm
import numpy as np
import pandas as pd
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor, RandomForestClassifier
from scipy import sparse


def coalition_values(model, row):
    """The sum of the trees when only some columns are known, and the others follow the training rows."""
    nodes = model.nodes()

    def goes_left(node, value):
        if pd.isna(value):
            return nodes["missing_left"][node]
        if isinstance(value, str):
            return (value in nodes["levels"][node]) == nodes["levels_left"][node]
        return value <= nodes["threshold"][node]

    def value(node, known):
        if nodes["is_leaf"][node]:
            return nodes["value"][node] * (np.arange(len(model.baseline)) == nodes["output"][node])
        column, children = nodes["feature"][node], (nodes["left"][node], nodes["right"][node])
        if column in known:
            return value(children[not goes_left(node, row[column])], known)
        return sum(value(child, known) * nodes["rows"][child] for child in children) / nodes["rows"][node]

    return functools.cache(lambda known: sum(value(root, known) for root in np.flatnonzero(nodes["depth"] == 0)))


def shapley_index(worth, columns, players):
    """The mean joint contribution of one or two players, over all orders in which they come together."""
    others, total = [column for column in range(columns) if column not in players], 0
    for size in range(len(others) + 1):
        for rest in itertools.combinations(others, size):
            for count in range(len(players) + 1):
                for some in itertools.combinations(players, count):
                    sign = (-1) ** (len(players) - count)
                    total += sign * worth(frozenset(rest + some)) / math.comb(len(others), size) / (len(others) + 1)
    return total


@pytest.fixture
def table(mixed):
    X, y = mixed
    X = X.assign(joined=X.joined.astype("int64"), plan=X.plan.astype(object))
    return X, y + X["count"] * X.active / 3


@pytest.mark.parametrize("kind", ["number", "classes", "targets", "forest"])
def test_values_and_interactions_follow_the_definition(table, kind):
    (X, y), size = table, {"n_estimators": 3, "max_leaf_nodes": 24}
    plain = size | {"derived_features": False}
    estimator, y, scale = {
        "number": (GradientBoostingRegressor(**plain), y, 1),
        "classes": (GradientBoostingClassifier(**plain), np.digitize(y, [2, 4]), 1),
        "targets": (GradientBoostingRegressor(**plain), np.c_[y, y**2], 1),
        "forest": (RandomForestClassifier(**size), np.digitize(y, [2, 4]), 1 / 3),
    }[kind]
    model, X = estimator.fit(X, y).model_, X[:75]
    values = model.shap_values(X).reshape(75, 5, -1)
    pairs = model.shap_interactions(X).reshape(75, 5, 5, -1)
    assert pairs.sum(axis=2) == pytest.approx(values, abs=1e-12)
    assert np.array_equal(pairs, pairs.swapaxes(1, 2))
    for row in [0, 13, 63, 74, X.amount.isna().argmax()]:
        worth = coalition_values(model, X.iloc[row].tolist())
        assert model.expected_value == pytest.approx((scale * (model.baseline + worth(frozenset()))).squeeze())
        for a in range(5):
            assert values[row, a] == pytest.approx(scale * shapley_index(worth, 5, [a]), abs=1e-12)
            for b in range(a):
                assert pairs[row, a, b] == pytest.approx(scale * shapley_index(worth, 5, [a, b]) / 2, abs=1e-12)


def test_the_same_trees_get_lightgbms_values(rng):
    X = rng.integers(0, 12, (3000, 14)).astype(float)
    y = np.sin(X[:, :7] * X[:, 7:] / 20).sum(axis=1) + 0.1 * rng.standard_normal(3000)
    ours = GradientBoostingRegressor(preset="plain", n_estimators=3).fit(X, y).model_
    theirs = lightgbm.LGBMRegressor(n_estimators=3, reg_lambda=1, verbose=-1).fit(X, y).predict(X, pred_contrib=True)
    assert ours.shap_values(X) == pytest.approx(theirs[:, :-1], abs=1e-5)
    assert ours.expected_value == pytest.approx(theirs[0, -1], abs=1e-5)


@pytest.mark.parametrize(
    "estimator",
    [
        GradientBoostingRegressor(quantile=[0.2, 0.8], n_estimators=20),
        GradientBoostingRegressor(categorical_features=["amount"], min_samples_leaf=1, n_estimators=20),
        GradientBoostingRegressor(min_samples_leaf=2000, n_estimators=2),
        GradientBoostingClassifier(n_estimators=20),
        hedgerow.AdaBoostClassifier(n_estimators=20),
        hedgerow.RandomForestRegressor(n_estimators=3),
    ],
    ids=repr,
)
def test_values_add_up_to_the_raw_score(mixed, estimator):
    X, y = mixed
    model = estimator.fit(X, y > 3 if hasattr(estimator, "predict_proba") else y).model_
    assert model.shap_values(X).sum(axis=1) + model.expected_value == pytest.approx(model.predict_raw(X), abs=1e-11)
    assert np.array_equal(model.shap_values(X[70:71]), model.shap_values(X[X.columns[::-1]])[70:71])
    assert model.shap_values(X[:0]).shape[:2] == (0, 5)


def test_paths_of_a_hundred_sparse_columns(rng):
    X, y = sparse.random(600, 500, 0.004, "csr", random_state=0), rng.standard_normal(600)
    model = hedgerow.RandomForestRegressor(n_estimators=2, min_samples_leaf=1).fit(X, y).model_
    assert model.nodes()["depth"].max() > 100
    assert model.shap_values(X).sum(axis=1) + model.expected_value == pytest.approx(model.predict_raw(X), abs=1e-11)


def test_a_base_on_other_columns_is_explained_too_and_an_offset_is_not(abc):
    (X, y), offset = abc, np.arange(400) / 400
    base = hedgerow.RandomForestRegressor(n_estimators=3).fit(X[["c", "a"]], y).model_
    model = GradientBoostingRegressor(init=base, n_estimators=5).fit(X, y, offset=offset).model_
    total = model.shap_values(X).sum(axis=1) + model.expected_value + offset
    assert total == pytest.approx(model.predict_raw(X, offset=offset))
    assert model.shap_values(X)[:, 0] == pytest.approx(base.shap_values(X)[:, 1], abs=0.5)


@pytest.mark.parametrize(
    "estimator",
    [
        hedgerow.LinearRegressor(),
        hedgerow.LinearRegressor(solver="sgd"),
        hedgerow.LinearClassifier(),
        hedgerow.BaggingRegressor(estimator="linear", n_estimators=3),
        GradientBoostingClassifier(estimator="linear", n_estimators=3, early_stopping=False),
    ],
    ids=repr,
)
def test_linear_values_are_shapley_values_against_the_training_rows(table, rng, estimator):
    X, y = table
    X = X.assign(count=X["count"] * (rng.random(len(X)) < 0.1))
    model = estimator.fit(X, np.digitize(y, [2, 4]) if hasattr(estimator, "predict_proba") else y).model_
    values, row = model.shap_values(X), X["count"].argmax()

    @functools.cache
    def worth(known):
        return model.predict_raw(X.assign(**{X.columns[at]: X.iloc[row, at] for at in known})).mean(axis=0)

    assert model.expected_value == pytest.approx(worth(frozenset()))
    assert values[row] == pytest.approx(np.array([shapley_index(worth, 5, [at]) for at in range(5)]), abs=1e-9)
    assert values.sum(axis=1) + model.expected_value == pytest.approx(model.predict_raw(X))
    pairs = model.shap_interactions(X[:9])
    assert np.array_equal(np.einsum("rcc...->rc...", pairs), values[:9])
    assert np.array_equal(pairs.sum(axis=2), values[:9])


def test_a_linear_models_expected_value_follows_its_batches(table):
    X, y = table
    model = hedgerow.LinearRegressor().fit(X[:500], y[:500]).model_
    first = model.expected_value
    model.partial_fit(X[500:], y[500:] + 3)
    assert first + 1 < model.expected_value == pytest.approx(model.predict(X).mean())


def test_what_is_not_a_sum_is_refused(abc):
    X, y = abc
    with pytest.raises(ValueError, match="takes the median"):
        hedgerow.AdaBoostRegressor(n_estimators=3).fit(X, y).model_.shap_values(X)
    with pytest.raises(ValueError, match="vote by class"):
        hedgerow.AdaBoostClassifier(estimator="linear", n_estimators=2).fit(X, y > 0).model_.shap_values(X)
