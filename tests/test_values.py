"""Values that go wrong elsewhere."""

import numpy as np
import pandas as pd
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss


def plain(**params):
    return GradientBoostingRegressor(preset="plain", **params)


def stump(**params):
    exact = {"n_estimators": 1, "learning_rate": 1, "l2_regularization": 0, "min_samples_leaf": 1}
    return plain(max_leaf_nodes=2, **exact | params)


STEPS = np.arange(400) % 40


@pytest.mark.parametrize(
    "column",
    [
        1_700_000_000 + STEPS,
        1_700_000_000.0 + STEPS,
        (1_700_000_000 + STEPS).astype("M8[s]"),
        (1_700_000_000 * 10**6 + STEPS).astype("M8[us]"),
        STEPS.astype("m8[ns]"),
        20180112 + STEPS,
        STEPS * 1e-49,
    ],
    ids=lambda column: str(column[1]),
)
def test_nothing_is_rounded_to_float32(column):
    X, y = pd.DataFrame({"x": column}), 1.0 * (STEPS >= 20)
    assert stump().fit(X, y).predict(X) == pytest.approx(y)


def test_infinity_is_a_number_apart_from_missing():
    X = np.tile([0, 1, np.inf, np.nan, -np.inf], 10)[:, None]
    for y in np.isnan(X), np.inf == X, -np.inf == X:
        assert stump().fit(X, y.ravel()).predict(X) == pytest.approx(1.0 * y.ravel(), abs=1e-6)


@pytest.mark.parametrize(("step", "expected"), [(10, 1), (30, 0)])
def test_a_missing_value_unseen_in_training_follows_the_larger_child(step, expected):
    assert stump().fit(STEPS[:, None], step <= STEPS).predict([[np.nan]]) == pytest.approx(expected)


def test_one_huge_target_leaves_the_bulk_learnable(rng):
    X = rng.standard_normal((20_000, 3))
    y = 3 * X[:, 0] + X[:, 1]
    y[0] = 1e9
    shared = {"min_samples_leaf": 1, "l2_regularization": 0, "learning_rate": 0.3}
    rival = HistGradientBoostingRegressor(early_stopping=False, **shared)
    ours, theirs = (np.median(np.abs(model.fit(X, y).predict(X) - y)) for model in (plain(**shared), rival))
    assert ours < min(0.2, 1.5 * theirs)


def test_rare_positives(rng):
    X = rng.standard_normal((60_000, 3))
    y = rng.random(60_000) < 1 / (1 + np.exp(8.8 - 2 * X[:, 0]))
    models = (
        GradientBoostingClassifier(preset="plain"),
        HistGradientBoostingClassifier(l2_regularization=1, early_stopping=False),
    )
    ours, theirs = (
        log_loss(y[30_000:], model.fit(X[:30_000], y[:30_000]).predict_proba(X[30_000:])) for model in models
    )
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_stay_finite(classes):
    X, y = STEPS[:, None], STEPS * classes // 40
    model = GradientBoostingClassifier(preset="plain", n_estimators=2000, l2_regularization=0).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert log_loss(y, model.predict_proba(X)) < 1e-12


def test_a_value_that_a_sample_would_miss_gets_its_bin():
    X = np.zeros((1_000_000, 1), np.int8)
    X[17::33_334] = 1
    assert stump(min_samples_leaf=20).fit(X, X[:, 0]).predict([[0], [1]]) == pytest.approx([0, 1], abs=1e-6)


def test_rare_levels_of_a_column_with_few_get_their_bins():
    X, y = pd.DataFrame({"k": list("abcd")}), [1, 5, 9, 12]
    assert stump().set_params(max_leaf_nodes=4).fit(X, y).predict(X) == pytest.approx(y)
    tall = pd.DataFrame({"k": pd.Categorical.from_codes(np.repeat(range(4), [30, 30, 500_000, 500_000]), X.k)})
    model = stump(min_samples_leaf=20).fit(tall, tall.k == "a")
    assert model.predict({"k": ["a", "b", "unseen"]}) == pytest.approx([1, 0, 0], abs=1e-6)


def test_six_rows_give_the_numbers_worked_by_hand():
    X, y = np.arange(6)[:, None], np.array([1, 2, 3, 10, 11, 15])
    # The mean is 7. The best stump leaves residuals of -5 and +5 on average, of which a tenth is taken.
    assert stump(learning_rate=0.1).fit(X, y).predict(X) == pytest.approx([6.5] * 3 + [7.5] * 3)
    assert GradientBoostingRegressor().fit(X, y).score(X, y) > 0.99


def test_degenerate_tables_predict_the_obvious(abc):
    X, y = abc
    assert (GradientBoostingRegressor().fit(X, np.full(400, 0.1)).predict(X) == 0.1).all()
    useless = pd.DataFrame({"constant": np.ones(400), "null": np.nan, "text": "same", "none": None})
    assert plain().fit(useless, y).predict(useless) == pytest.approx(y.mean())
    assert GradientBoostingRegressor().fit(X[:1], y[:1]).predict(X) == pytest.approx(y[0])
    assert GradientBoostingClassifier().fit(X, np.r_[2, y[1:] > 0]).classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="only one class"):
        GradientBoostingClassifier().fit(X, ["yes"] * 400)


@pytest.mark.parametrize("rows", [200, 30_000])
def test_an_id_column_is_not_learned(rng, rows):
    X = pd.DataFrame({"id": [f"customer {row}" for row in range(rows)], "a": rng.standard_normal(rows)})
    y = X.a + rng.standard_normal(rows)
    model = plain().fit(X, y)
    assert np.array_equal(model.predict(X), plain().fit(X[["a"]], y).predict(X))
    assert model.feature_importances_[0] == 0


def test_thousands_of_levels_are_all_learned(rng):
    codes, effects = rng.integers(0, 2000, 100_000), rng.choice([-1, 1], 2000)
    X = pd.DataFrame({"shop": codes.astype(str)})
    assert plain().fit(X, effects[codes] + rng.standard_normal(100_000)).score(X, effects[codes]) > 0.95


@pytest.mark.parametrize("preset", ["plain", "auto"])
def test_rows_of_weight_zero_are_as_if_absent(mixed, preset):
    X, y = mixed
    weights = np.r_[np.zeros(150), np.linspace(1, 2, 1350)]
    changed = X.assign(amount=X.amount.where(weights > 0, 1e6), plan=X.plan.where(weights > 0, "other"))
    with_them = GradientBoostingRegressor(preset=preset).fit(changed, np.where(weights > 0, y, np.nan), weights)
    without = GradientBoostingRegressor(preset=preset).fit(X[150:], y[150:], weights[150:])
    assert with_them.model_.to_bytes() == without.model_.to_bytes()


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_weights_does_not_matter(abc, rng, scale):
    X, y = abc
    for weights in np.ones(400), rng.random(400):
        assert plain().fit(X, y, weights * scale).predict(X) == pytest.approx(
            plain().fit(X, y, weights).predict(X), abs=1e-5
        )


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-6), (0, 1e12), (0, 1e-80), (0, 1e80)])
@pytest.mark.parametrize("params", [{"preset": "plain"}, {}], ids=str)
def test_predictions_shift_and_scale_with_the_target(abc, shift, scale, params):
    X, y = abc
    moved, unmoved = (
        GradientBoostingRegressor(**params).fit(X, target).predict(X) for target in (y * scale + shift, y)
    )
    assert (moved - shift) / scale == pytest.approx(unmoved, abs=1e-3)


@pytest.mark.parametrize(
    ("argument", "value", "message"),
    [
        ("y", np.nan, "has no target"),
        ("y", np.inf, "has target inf"),
        ("sample_weight", -1, "has weight -1"),
        ("sample_weight", np.nan, "has no weight"),
        ("y_val", np.nan, "has no target"),
    ],
)
def test_a_bad_target_or_weight_names_the_first_row(abc, argument, value, message):
    X, y = abc
    arguments = {"y": y.copy(), "sample_weight": np.ones(400), "y_val": y.copy()}
    arguments[argument][[17, 300]] = value
    with pytest.raises(
        ValueError, match=rf"^{'in the validation data, ' * (argument == 'y_val')}row 17 \(.*\) {message}"
    ):
        plain().fit(X, X_val=X, **arguments)


def test_odd_column_names_are_kept(rng):
    names = ["a[0]", "b,km", "a b", "a_b", "价格", "<b>", "=1+1"]
    model = plain().fit(pd.DataFrame(rng.random((50, 7)), columns=names), rng.random(50))
    assert [field.name for field in model.model_.schema] == names


def test_levels_too_large_to_tell_apart_are_refused_as_numbers():
    X, y = pd.DataFrame({"id": 2**60 + STEPS % 2}), STEPS % 2
    with pytest.raises(ValueError, match="pass them as text"):
        plain(categorical_features=["id"]).fit(X, y)
    model = stump().fit(X.astype("category"), y)
    assert model.predict(X.astype(str)) == pytest.approx(y)
    with pytest.raises(ValueError, match="pass them as text"):
        model.predict(X)
