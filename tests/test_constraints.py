"""Monotone and interaction constraints hold under every loss, step and preset."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRanker, GradientBoostingRegressor

OWN = SimpleNamespace(value=lambda y, raw: np.abs(raw - y), gradient=lambda y, raw: np.sign(raw - y))
STEPS = [{}, {"step": "gradient", "line_search": "leaf"}, {"line_search": "round", "l1_regularization": 1}]
CASES = {
    **{
        loss: (GradientBoostingRegressor, {"loss": loss}, lambda y: y + 20)
        for loss in ("squared_error", "absolute_error", "huber", "poisson", "gamma", "tweedie")
    },
    "own": (GradientBoostingRegressor, {"loss": OWN}, lambda y: y),
    "quantile": (GradientBoostingRegressor, {"quantile": 0.9}, lambda y: y),
    "quantiles": (GradientBoostingRegressor, {"quantile": [0.1, 0.5, 0.9]}, lambda y: y),
    "targets": (GradientBoostingRegressor, {}, lambda y: np.c_[y, np.cos(y)]),
    "cox": (GradientBoostingRegressor, {"loss": "cox"}, lambda y: np.c_[50 - y, np.arange(len(y)) % 3 > 0]),
    "aft": (GradientBoostingRegressor, {"loss": "aft"}, lambda y: np.c_[20 + y, np.arange(len(y)) % 3 > 0]),
    "labels": (GradientBoostingClassifier, {}, lambda y: np.c_[y > 3, y > 8]),
    **{
        loss: (GradientBoostingClassifier, {"loss": loss}, lambda y: y > 5)
        for loss in ("log_loss", "exponential", "focal")
    },
    **{
        loss: (GradientBoostingRanker, {"loss": loss}, lambda y: np.digitize(y, [2, 6, 10]))
        for loss in ("lambdamart", "pairwise", "softmax")
    },
}


@pytest.fixture
def waves(rng):
    X = pd.DataFrame({"x": rng.uniform(0, 10, 1500), "z": rng.uniform(0, 3, 1500), "k": rng.choice(list("pqr"), 1500)})
    y = X.x * np.sin(X.x) + X.x + np.sin(4 * X.z) - X.z + (X.k == "p") * np.cos(X.x) + rng.standard_normal(1500)
    return X.assign(x=X.x.mask(rng.random(1500) < 0.05)), y.to_numpy()


@pytest.mark.parametrize("preset", ["auto", "plain"])
@pytest.mark.parametrize(
    ("case", "step"),
    [
        (case, step)
        for case in CASES
        for step in STEPS
        if not (case in ("cox", "pairwise", "softmax") and step.get("line_search") == "leaf")
        and not (case == "lambdamart" and step)
    ],
    ids=str,
)
def test_predictions_go_only_one_way(waves, case, step, preset):
    (X, y), (estimator, params, target) = waves, CASES[case]
    model = estimator(
        **params, **step, preset=preset, n_estimators=12, learning_rate=0.5, monotonic_cst={"x": 1, 1: -1}
    )
    model.fit(X, target(y), **({"qid": np.arange(1500) % 50} if estimator is GradientBoostingRanker else {}))
    grid = pd.MultiIndex.from_product([np.linspace(-1, 11, 90), np.linspace(0, 3, 40), list("pqr")], names=list("xzk"))
    predict = getattr(model, "predict_proba", model.predict)
    predicted = predict(grid.to_frame()).reshape(90, 40, 3, -1)[
        ..., -1 if case in ("log_loss", "exponential", "focal") else slice(None)
    ]
    assert np.diff(predicted, axis=0).min() >= -1e-15 < 0 < np.diff(predicted, axis=0).max()
    assert np.diff(predicted, axis=1).max() <= 1e-15


def test_a_constraint_that_the_truth_obeys_costs_nothing(abc, rng):
    X, y = abc
    noisy = y + 2 * rng.standard_normal(400)
    free, bound = (
        GradientBoostingRegressor(preset="plain", monotonic_cst=each).fit(X, noisy) for each in (None, [1, 1, 0])
    )
    assert bound.score(X, y) > free.score(X, y)


def paths(model):
    """The set of columns on each way from a root to a leaf."""
    nodes = model.model_.nodes()
    above = {}
    for at, (feature, left, right) in enumerate(zip(nodes["feature"], nodes["left"], nodes["right"], strict=True)):
        above[left] = above[right] = above.get(at, frozenset()) | {int(feature)}
    return {above[at] for at in np.flatnonzero(nodes["is_leaf"] & (nodes["depth"] > 0))}


@pytest.mark.parametrize("preset", ["auto", "plain"])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(
    ("groups", "widest"),
    [
        ([["a", "b"], ["k"]], [{0, 1}, {2}, {3}]),
        ([{0, 1}], [{0, 1}, {2, 3}]),
        ([["a", "b"], ["b", "c"], ["k"]], [{0, 1}, {1, 2}, {3}]),
        ("no_interactions", [{0}, {1}, {2}, {3}]),
    ],
    ids=str,
)
def test_only_columns_of_one_group_meet(abc, rng, groups, widest, loss, preset):
    X = abc[0].assign(k=rng.choice(list("pq"), 400))
    y = (X.a + 1) * (X.b + 1) + (X.c + 1) * (X.b + 1) + (X.k == "p") * (4 + 2 * X.a + 2 * X.c)
    found = paths(GradientBoostingRegressor(preset=preset, loss=loss, interaction_cst=groups).fit(X, y))
    assert all(any(path <= group for group in widest) for path in found)
    assert all(group in found for group in widest)


def test_pairwise_interactions(abc):
    X, _ = abc
    found = paths(GradientBoostingRegressor(preset="plain", interaction_cst="pairwise").fit(X, X.prod(axis=1)))
    assert max(map(len, found)) == 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotonic_cst": {"k": 1}}, 'column "k", whose categories have no order'),
        ({"monotonic_cst": {"w": 1}}, 'lists column "w"'),
        ({"monotonic_cst": [1, 0]}, "has 2 entries, but the table has 3 columns"),
        ({"monotonic_cst": {"x": 2}}, "monotonic_cst must be"),
        ({"interaction_cst": [["x", 7]]}, "lists column 7"),
        ({"monotonic_cst": {"x": 1}, "estimator": "linear"}, "does not apply to gradient boosting with linear"),
    ],
    ids=str,
)
def test_a_constraint_that_cannot_hold_is_refused(waves, params, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(**params).fit(*waves)


def test_many_classes_and_a_free_init_are_refused(waves):
    X, y = waves
    with pytest.raises(ValueError, match="three or more classes"):
        GradientBoostingClassifier(monotonic_cst={"x": 1}).fit(X, np.digitize(y, [2, 6]))
    with pytest.raises(ValueError, match="not trained under the same constraints"):
        GradientBoostingRegressor(monotonic_cst={"x": 1}, init=GradientBoostingRegressor().fit(X, y).model_).fit(X, y)
