"""Linear models against scikit-learn's, and learning batch by batch."""

import pickle

import hedgerow
import numpy as np
import pandas as pd
import pytest
from hedgerow import LinearClassifier, LinearRegressor
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

SOLVERS = {"auto": 1e-4, "gd": 2e-3, "sgd": 4e-2}
"""How close to the optimum each comes, in standardised coefficients."""


@pytest.fixture
def skewed(rng):
    """Correlated columns on very different scales, of which two are noise, and a score."""
    Z = rng.standard_normal((2000, 6)) + 0.7 * rng.standard_normal((2000, 1))
    return Z * [1, 1e3, 1e-3, 5, 1, 1] + [0, 500, 0, -2e4, 0, 1], Z @ [1, -1, 0.5, 0.25, 0, 0]


def assert_same_coefficients(ours, theirs, X, y, weights, tolerance):
    mean = np.average(X, axis=0, weights=weights)
    spread = np.sqrt(np.average((X - X.mean(axis=0)) ** 2, axis=0, weights=weights))
    theirs.fit((X - mean) / spread, y, weights)
    assert ours.fit(X, y, weights).coef_ * spread == pytest.approx(theirs.coef_, abs=tolerance)
    assert np.array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    raw = X @ ours.coef_.T + ours.intercept_
    assert ours.model_.predict_raw(X) == pytest.approx(raw.squeeze(), abs=1e-8)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0, 300), (200, 0), (150, 100)])
def test_regression_matches_scikit_learn(skewed, rng, solver, l1, l2):
    X, score = skewed
    weights = rng.random(2000)
    theirs = linear_model.LinearRegression()
    if l1 or l2:
        theirs = linear_model.ElasticNet((l1 + l2) / 2000, l1_ratio=l1 / (l1 + l2), tol=1e-10)
        theirs = theirs if l1 else linear_model.Ridge(l2)
    ours = LinearRegressor(solver=solver, l1_regularization=l1, l2_regularization=l2)
    y = score + rng.standard_normal(2000)
    assert_same_coefficients(ours, theirs, X, y, weights / weights.mean(), SOLVERS[solver])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("classes", [2, 4])
def test_classification_matches_scikit_learn(skewed, rng, solver, classes):
    X, score = skewed
    y = (score + rng.logistic(size=2000)).argsort().argsort() * classes // 2000
    theirs = linear_model.LogisticRegression(C=0.1, tol=1e-10)
    assert_same_coefficients(LinearClassifier(solver=solver, l2_regularization=10), theirs, X, y, None, SOLVERS[solver])


def test_the_default_regressor_is_least_squares_even_on_six_rows_or_repeated_columns():
    x = np.arange(6.0) + 1_700_000_000
    model = LinearRegressor().fit(np.c_[x, x, np.ones(6)], 2 * (x - x[0]) + 1)
    assert model.coef_ == pytest.approx([1, 1, 0], abs=1e-5)
    assert model.predict([[x[0] + 10, x[0] + 10, 7]]) == pytest.approx([21])


def test_categories_and_nulls_are_indicator_columns(mixed):
    X, y = mixed
    X = X[["amount", "plan"]]
    model = LinearRegressor(l2_regularization=1e-6).fit(X, y)
    by_hand = np.c_[X.amount.fillna(0), X.amount.isna(), pd.get_dummies(X.plan, dummy_na=True)].astype(float)
    assert model.predict(X) == pytest.approx(linear_model.LinearRegression().fit(by_hand, y).predict(by_hand), abs=1e-4)
    assert list(model.coef_names_) == ["amount", "plan=free", "plan=pro", "plan=team", "plan=None"]
    assert list(model.model_.coefficients()["kind"]) == ["number", "missing", *["level"] * 4]
    levels = [model.predict({"amount": 0, "plan": plan})[0] for plan in ["free", "pro", "team", None]]
    assert model.predict({"amount": 0, "plan": "unheard of"}) == pytest.approx(np.mean(levels), abs=1e-2)


@pytest.mark.parametrize("solver", SOLVERS)
def test_scale_and_storage_do_not_matter(abc, rng, solver):
    X, y = abc
    X = np.c_[X, rng.poisson(0.1, (400, 4))]
    model = LinearRegressor(solver=solver).fit(X, y)
    assert LinearRegressor(solver=solver).fit(sparse.csr_array(X), y).model_.to_bytes() == model.model_.to_bytes()
    moved = X * 100 + np.r_[500, 500, 500, 0, 0, 0, 0]
    for factor, shift in [(1e-6, 0), (1e12, 0), (1, 1e9)]:
        predicted = LinearRegressor(solver=solver).fit(moved, y * factor + shift).predict(moved)
        assert (predicted - shift) / factor == pytest.approx(model.predict(X), abs=1e-3)


def test_a_fixed_rate_is_plain_descent_on_standardised_columns(abc):
    X, y = abc
    Z, weights = np.c_[np.ones(400), (X - X.mean()) / X.std(ddof=0)], np.r_[y.mean(), 0, 0, 0]
    for _ in range(7):
        weights = weights - 0.1 * Z.T @ (Z @ weights - y) / 400
    with pytest.warns(ConvergenceWarning):
        model = LinearRegressor(learning_rate=0.1, max_iter=7).fit(X * 50, y)
    assert (model.params_["solver"], model.n_iter_) == ("gd", 7)
    assert model.predict(X * 50) == pytest.approx(Z @ weights)


@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_a_rate_that_diverges_is_an_error(abc, solver):
    with pytest.raises(ValueError, match="learning_rate of 5 makes training diverge"):
        LinearRegressor(solver=solver, learning_rate=5).fit(*abc)


def test_infinity_is_refused_by_row_and_column(abc):
    X, y = abc
    model, broken = LinearRegressor().fit(X, y), X.assign(b=X.b.where(X.index != 7, np.inf))
    for call in [lambda: LinearRegressor().fit(broken, y), lambda: model.predict(broken)]:
        with pytest.raises(ValueError, match=r'row 7 .* has inf in column "b"'):
            call()


def in_batches(model, X, y, size, **options):
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], **options)
    return model


@pytest.mark.parametrize("size", [1, 50, 2000])
def test_one_pass_comes_near_the_optimum_whatever_the_scales(skewed, rng, size):
    X, score = skewed
    y, labels = 1e4 * (score + rng.standard_normal(2000)) + 1e7, score + rng.logistic(size=2000) > 0
    assert in_batches(LinearRegressor(), X, y, size).score(X, y) > LinearRegressor().fit(X, y).score(X, y) - 0.015
    streamed, best = (
        in_batches(LinearClassifier(), X, labels, size, classes=[False, True]),
        LinearClassifier().fit(X, labels),
    )
    assert log_loss(labels, streamed.predict_proba(X)) < 1.02 * log_loss(labels, best.predict_proba(X))


def test_later_batches_may_bring_new_levels_nulls_and_classes(rng):
    def batch(plans):
        X = pd.DataFrame({"plan": rng.choice(plans, 3000), "x": rng.standard_normal(3000)})
        return X.assign(x=X.x.where(X.plan != "c")), X.plan.map({"b": "yes", "c": "maybe", "d": "no"})

    model = LinearClassifier().partial_fit(*batch(["b", "d"]))
    for _ in range(3):
        model.partial_fit(*batch(["b", "c", "d"]))
    assert list(model.classes_) == ["maybe", "no", "yes"]
    assert model.score(*batch(["b", "c", "d"])) == 1


def test_weights_count_from_batch_to_batch():
    model, X = LinearRegressor(), np.zeros((2, 1))
    for _ in range(1000):
        model.partial_fit(X, np.zeros(2), np.full(2, 1e-6)).partial_fit(X, np.ones(2), np.full(2, 3e-6))
    assert model.intercept_ == pytest.approx(0.75, abs=0.03)


def test_a_saved_model_goes_on_learning_as_if_it_had_not_stopped(mixed, tmp_path):
    X, y = mixed
    model = LinearRegressor(l1_regularization=2).partial_fit(X[:700], y[:700])
    model.save(tmp_path / "model")
    copies = [hedgerow.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    expected = model.partial_fit(X[700:], y[700:]).predict(X)
    assert all(np.array_equal(copy.partial_fit(X[700:], y[700:]).predict(X), expected) for copy in copies)


def test_a_batch_builds_on_a_full_fit_and_a_bad_one_changes_nothing(abc):
    X, y = abc
    model = LinearRegressor().fit(X[:390], y[:390])
    before = model.predict(X)
    with pytest.raises(ValueError, match="diverge"):
        pickle.loads(pickle.dumps(model)).set_params(learning_rate=50).partial_fit(X, y)
    with pytest.raises(ValueError, match="has no target"):
        model.partial_fit(X[:2], [1, np.nan])
    assert np.array_equal(model.predict(X), before)
    assert 0 < np.abs(model.partial_fit(X[390:], y[390:]).predict(X) - before).max() < 0.1


def test_what_cannot_be_learned_in_batches_says_why(abc):
    X, y = abc
    with pytest.raises(ValueError, match="first batch has only one class"):
        LinearClassifier().partial_fit(X, np.ones(400, int))
    with pytest.raises(ValueError, match='cannot be "balanced"'):
        LinearClassifier(class_weight="balanced").partial_fit(X, y > 0)
    with pytest.raises(ValueError, match="only a linear model"):
        hedgerow.RandomForestRegressor(2).fit(X, y).model_.partial_fit(X, y)


@pytest.mark.parametrize(("rows", "least"), [(600, 0), (10_000, 0.5)])
def test_a_sparse_column_whose_first_values_are_tiny_gets_no_huge_weight(rng, rows, least):
    X = sparse.random_array((20_000, 5000), density=0.004, format="csr", rng=rng)
    y = X @ rng.standard_normal(5000) * 2 + rng.standard_normal(20_000)
    for model in (LinearRegressor().fit(X[:rows], y[:rows]), in_batches(LinearRegressor(), X[:rows], y[:rows], 500)):
        assert model.score(X[10_000:], y[10_000:]) > least


def test_a_column_that_starts_as_zeros_is_centred_once_it_turns_out_dense(rng):
    X = pd.DataFrame({"rare": rng.poisson(0.1, 20_000), "plan": rng.choice(["a", "b"], 20_000)})
    X["x"] = np.r_[0, 100 + rng.standard_normal(19_999)]
    y = 3 * X.x + 2 * X.rare + (X.plan == "b")
    model = in_batches(LinearRegressor().partial_fit(X[:1], y[:1]), X[1:], y[1:], 100)
    assert model.predict(X[1:]) == pytest.approx(y[1:], abs=0.2)


def test_a_batch_without_weight_is_passed_over(abc):
    model = LinearRegressor().partial_fit(*abc)
    assert model.model_.to_bytes() == model.partial_fit(*abc, np.zeros(400)).model_.to_bytes()


def test_the_default_penalty_leaves_the_difference_of_two_columns_alone(rng):
    start, minutes = 1.7e9 + rng.uniform(0, 3e7, 2000), rng.uniform(1, 60, 2000)
    X = pd.DataFrame({"start": start, "end": start + 60 * minutes, "shop": rng.choice(["a", "b"], 2000)})
    assert LinearRegressor().fit(X, minutes).score(X, minutes) > 0.9999


def test_a_column_that_varies_only_by_rounding_is_constant(abc, rng):
    X, y = abc
    assert LinearRegressor().fit(X.assign(c=rng.choice([0.3, 0.1 + 0.2], 400)), y).coef_[2] == 0


def test_the_solver_goes_on_until_the_error_is_the_noise(rng):
    X = np.exp(4 * rng.standard_normal((50_000, 50)))
    y = X.sum(axis=1) + rng.standard_normal(50_000)
    assert np.std(LinearRegressor().fit(X, y).predict(X) - y) < 1.01


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_large_table_of_narrow_numbers_gives_what_wide_ones_do(rng, solver):
    X = (5 + rng.standard_normal((60_001, 20))).astype(np.float32).astype(float)
    y = X @ rng.standard_normal(20) + rng.standard_normal(60_001)
    nudged = X.copy()
    nudged[-1, -1] += 1e-12
    narrow, wide = (LinearRegressor(solver=solver).fit(table, y).coef_ for table in (X, nudged))
    assert narrow == pytest.approx(wide, abs=1e-10)
