"""Derived features: kept where they help, free of leaks, and served like any column."""

import itertools
import subprocess
import sys

import hedgerow
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor
from scipy import sparse
from test_export import as_inputs, in_onnx

KINDS = [" / ", "target_by(shop)", "hour(sold)", "weekday(sold)", "until(month"]


def sales(rows, seed):
    """A table whose target needs a ratio, a pair of categories and parts of a date."""
    rng, shops, items = np.random.default_rng(seed), 40, 36
    shop, item = rng.integers(0, shops, rows), rng.integers(0, items, rows)
    X = pd.DataFrame(
        {
            "price": np.exp(rng.standard_normal(rows)),
            "cost": np.exp(rng.standard_normal(rows)),
            "shop": np.char.add("s", shop.astype(str)).astype(object),
            "item": np.char.add("i", item.astype(str)).astype(object),
            "sold": np.datetime64("1968-01-01", "s") + rng.integers(0, 4 * 365 * 86_400, rows).astype("m8[s]"),
            "month": (np.arange(rows) + seed * rows) // (rows // 10 - 2),
        }
    )
    by_pair = np.random.default_rng(9).standard_normal((shops, items))[shop, item]
    y = np.sin(5 * np.log(X.price / X.cost)) + by_pair + (X.sold.dt.day_of_week > 4) + (X.sold.dt.hour > 12)
    X.loc[rng.random(rows) < 0.02, ["cost", "item", "sold"]] = None
    return X, y.to_numpy() + 0.1 * rng.standard_normal(rows)


@pytest.fixture(scope="module")
def model():
    return GradientBoostingRegressor(n_estimators=60, averaged_folds=3).fit(*sales(8000, 0)).model_


@pytest.fixture
def new():
    X = sales(300, 27)[0]
    X.loc[:9, "shop"], X.loc[10:19, "cost"], X.loc[15:24, "price"], X.loc[30:99, "month"] = "unseen", 0, 0, 7
    return X


def test_each_kind_is_found_where_it_helps(model):
    found = model.derived_features()
    assert all(any(kind in name for name in found) for kind in KINDS), found
    assert {"target_by(shop, item)", "target_by(item, shop)"} & set(found)
    assert set(model.nodes()["derived"]) == {None, *found}
    assert model.training()["params"]["derived_features"]
    plain = GradientBoostingRegressor(n_estimators=60, averaged_folds=3, derived_features=False).fit(*sales(8000, 0))
    assert not plain.model_.derived_features()
    rmse = model.evaluate(*sales(8000, 1))["rmse"]
    assert rmse < 0.6 * plain.model_.evaluate(*sales(8000, 1))["rmse"]
    # Each fold's statistics come from fewer rows than the model's.
    assert rmse < model.training()["validation"]["rmse"] < 1.3 * rmse


def test_none_is_kept_where_the_columns_serve(rng):
    X = rng.random((3000, 4)).round(1)
    estimator = GradientBoostingRegressor().fit(X, (X > 0.55).sum(axis=1) + 0.1 * rng.standard_normal(3000))
    assert (estimator.model_.derived_features(), estimator.params_["derived_features"]) == ([], False)
    assert estimator.params_["max_leaf_nodes"] < 31


def test_the_formulas_say_what_the_trees_split_on(model, new):
    nodes, leaves = model.nodes(), model.apply(new)
    names = {**new, "hour": lambda t: t.dt.hour + t.dt.minute / 60 + t.dt.second / 3600}
    names |= {"weekday": lambda t: t.dt.day_of_week + 1, "day_of_month": lambda t: t.dt.day}
    names |= {"day_of_year": lambda t: t.dt.day_of_year, "until": lambda x, limit: x.where(x <= limit)}
    starts, checked = np.flatnonzero(nodes["depth"] == 0), set()
    parents = np.zeros(len(nodes["tree"]), int)
    for side in "left", "right":
        parents[nodes[side][~nodes["is_leaf"]]] = np.flatnonzero(~nodes["is_leaf"])
    for leaf, row in zip((leaves + starts).ravel(), np.arange(300).repeat(len(starts)), strict=True):
        formula = nodes["derived"][parents[leaf]]
        if formula and not formula.startswith("target_by"):
            if formula not in checked:
                names[formula] = np.asarray(eval(formula, names))
                checked.add(formula)
            value, node = names[formula][row], parents[leaf]
            goes_left = nodes["missing_left"][node] if np.isnan(value) else value <= nodes["threshold"][node]
            assert (nodes["left"][node] == leaf) == goes_left, formula
    assert len(checked) > 5


def test_every_way_of_predicting_agrees(model, new, tmp_path):
    expected, loaded = model.predict(new), hedgerow.Model.from_bytes(model.to_bytes())
    assert np.array_equal(loaded.predict(new[new.columns[::-1]]), expected)
    assert np.array_equal(loaded.predict(pl.from_pandas(new)), expected)
    assert np.array_equal([loaded.predict(row)[0] for row in pl.from_pandas(new).to_dicts()], expected)
    assert np.array_equal(list(loaded.staged_predict(new))[-1], expected)
    inputs = as_inputs(new) | {"sold": (new.sold - pd.Timestamp(0)).dt.total_seconds().to_numpy()[:, None]}
    assert in_onnx(model, tmp_path, inputs)["prediction"].ravel() == pytest.approx(expected, abs=1e-4)
    assert "s3" in model.levels("shop")
    with pytest.raises(ValueError, match="turn derived_features off"):
        model.export(tmp_path / "model.json", "xgboost")


def test_sparse_columns_are_derived_from_as_dense_ones_are(rng):
    X = rng.standard_normal((3000, 3)) * (rng.random((3000, 3)) < 0.8)
    y = np.sin(3 * (X[:, 0] - X[:, 1]))
    dense, thin = (GradientBoostingRegressor(n_estimators=20).fit(each, y) for each in (X, sparse.csr_array(X)))
    assert dense.model_.derived_features()
    assert np.array_equal(thin.predict(sparse.csr_array(X)), dense.predict(X))
    assert np.array_equal([thin.predict(sparse.csr_array(X[[row]]))[0] for row in range(30)], dense.predict(X[:30]))


def test_explanations_go_by_the_users_columns(model, new):
    values, pairs = model.shap_values(new), model.shap_interactions(new[:20])
    assert model.expected_value + values.sum(axis=1) == pytest.approx(model.predict(new))
    assert pairs.sum(axis=2) == pytest.approx(values[:20])
    assert np.array_equal(pairs, pairs.swapaxes(1, 2))
    for sizes in np.abs(values).mean(axis=0), model.importances():
        assert sizes[0] == pytest.approx(sizes[1], rel=0.2)
        assert sizes[2] == pytest.approx(sizes[3], rel=0.2)
        assert sizes[:5].min() > 10 * sizes[5]


def test_a_model_is_built_on_with_its_columns_in_another_order(model, new):
    X, y = sales(500, 2)
    on_top = GradientBoostingRegressor(init=model, n_estimators=1, learning_rate=1e-9, early_stopping=False)
    assert on_top.fit(X[X.columns[::-1]], y).predict(new[X.columns[::-1]]) == pytest.approx(model.predict(new))


@pytest.mark.parametrize("folds", [1, 3])
def test_training_goes_on_as_if_it_had_not_stopped(tmp_path, folds):
    X, y = sales(6000, 0)
    whole = GradientBoostingRegressor(n_estimators=12, averaged_folds=folds, n_jobs=3).fit(X, y)
    assert any("target_by" in name for name in whole.model_.derived_features())
    for how in {"checkpoint": tmp_path / "checkpoint"}, {"warm_start": True}:
        resumed = GradientBoostingRegressor(n_estimators=6, averaged_folds=folds, n_jobs=1, **how).fit(X, y)
        assert np.array_equal(resumed.set_params(n_estimators=12).fit(X, y).predict(X), whole.predict(X))
        assert np.array_equal(resumed.history_["validation_loss"], whole.history_["validation_loss"])


def test_validation_rows_reach_no_feature():
    (X, y), (X_val, y_val) = sales(6000, 0), sales(500, 1)
    estimator = GradientBoostingRegressor(n_estimators=9, early_stopping=False, derived_features=True)
    found = [estimator.fit(X, y, X_val=X_val, y_val=each).predict(X_val) for each in (y_val, -y_val)]
    assert any("target_by" in name for name in estimator.model_.derived_features())
    assert np.array_equal(*found)


@pytest.mark.parametrize("preset", ["auto", "best"])
def test_a_shuffled_target_scores_chance(rng, preset):
    X, y = sales(3000, 0)
    estimator = GradientBoostingClassifier(preset=preset).fit(X, rng.permutation(y > np.median(y)))
    assert estimator.model_.training()["validation"]["log_loss"] == pytest.approx(np.log(2), rel=0.005)


def test_groups_and_times_keep_statistics_from_what_they_would_give_away(rng):
    X = sales(4000, 0)[0][["shop", "item"]].dropna()
    pair = X.groupby(["shop", "item"]).ngroup().to_numpy()
    y = rng.standard_normal(pair.max() + 1)[pair]
    scores = [GradientBoostingRegressor().fit(X, y, groups=by).model_.training()["validation"] for by in (None, pair)]
    assert scores[0]["r2"] > 0.5
    assert scores[1]["r2"] < 0.02
    assert not GradientBoostingRegressor().fit(X, y, time=np.arange(len(y))).model_.derived_features()


def test_constraints_hold():
    X, y = sales(4000, 0)
    rising = GradientBoostingRegressor(n_estimators=30, monotonic_cst={"price": 1}).fit(
        X, y + X.price / X.cost.fillna(1)
    )
    assert rising.model_.derived_features()
    curves = [rising.predict(X[:200].assign(price=price)) for price in np.geomspace(0.01, 50, 30)]
    assert np.diff(curves, axis=0).min() >= 0
    apart = GradientBoostingRegressor(n_estimators=30, interaction_cst="no_interactions").fit(X, y).model_
    pairs = apart.shap_interactions(X[:20])
    assert "weekday(sold)" in apart.derived_features()
    assert all(np.abs(pairs[:, a, b]).max() < 1e-12 for a, b in itertools.combinations(range(6), 2))


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_period_that_has_only_begun_does_not_speak_for_the_future(rng, is_shuffled):
    def forecast(by_month, last_rows=40, gaps=0):
        month = np.r_[np.repeat(np.arange(10.0), 400), [10] * last_rows]
        X, y = np.c_[month, rng.random(len(month))], by_month[month.astype(int)] + 0.3 * rng.standard_normal(len(month))
        X[5 : 5 + gaps, 0], y[5 : 5 + gaps] = np.nan, 50
        order, time = (rng.permutation(len(y)), month) if is_shuffled else (slice(None), None)
        estimator = GradientBoostingRegressor(derived_features=True, early_stopping=False)
        return estimator.fit(X[order], y[order], time=time if time is None else time[order]).predict([[12, 0.5]])[0]

    months = np.arange(11.0)
    assert forecast(3 * (months == 10) + (months == 7)) == pytest.approx(0, abs=0.3)
    assert forecast(months) == pytest.approx(10, abs=0.3)
    assert forecast(3.0 * (months >= 9)) == pytest.approx(3, abs=0.3)
    assert forecast(3.0 * (months == 10), last_rows=400) == pytest.approx(3, abs=0.3)
    assert forecast(3.0 * (months == 10), gaps=2) < 4


def test_an_earlier_models_statistics_do_not_leak_once_the_weights_change(rng):
    X = pd.DataFrame({name: rng.integers(0, 40, 6000).astype(str) for name in "ab"})
    y = rng.standard_normal((40, 40))[X.a.astype(int), X.b.astype(int)] + rng.standard_normal(6000)
    estimator = GradientBoostingRegressor(warm_start=True).fit(X, y)
    before = estimator.model_.training()["validation"]["rmse"]
    assert estimator.model_.derived_features()
    estimator.fit(X, y, sample_weight=1 + 1e-3 * (np.arange(6000) % 2))
    assert estimator.model_.training()["validation"]["rmse"] == pytest.approx(before, rel=0.01)


def test_a_fit_from_what_was_chosen_predicts_the_same():
    X, y = sales(3000, 0)
    first = GradientBoostingRegressor().fit(X, y)
    assert np.array_equal(GradientBoostingRegressor(**first.params_).fit(X, y).predict(X), first.predict(X))


def test_the_command_says_what_was_chosen(tmp_path):
    X, y = sales(3000, 0)
    X.assign(y=y).to_csv(tmp_path / "sales.csv", index=False)
    command = [sys.executable, "-m", "hedgerow", "train", "sales.csv", "--target", "y", "--n-estimators", "9"]
    summary = subprocess.check_output([*command, "--preset", "best"], cwd=tmp_path, text=True)
    model = hedgerow.load(tmp_path / "model.hedgerow")
    assert f"and {len(model.derived_features())} derived features:\n  {model.derived_features()[0]}\n" in summary
