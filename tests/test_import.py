"""LightGBM's and XGBoost's models predict here what they predict at home."""

import json
import pickle
import re

import hedgerow
import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost

ROWS = 1500


def from_lightgbm(booster):
    return hedgerow.Model.from_bytes(booster.model_to_string().encode())


def from_xgboost(booster, form="json"):
    return hedgerow.Model.from_bytes(booster.save_raw(form))


def train_lightgbm(X, y, rounds=12, dataset=None, **params):
    data = lightgbm.Dataset(X, y, **(dataset or {}))
    return lightgbm.train({"verbose": -1, "num_threads": 1, "min_data_in_leaf": 5} | params, data, rounds)


def matrix(X, *labels, **others):
    return xgboost.DMatrix(X, *labels, enable_categorical=True, **others)


def train_xgboost(X, y, rounds=12, dataset=None, **params):
    return xgboost.train({"nthread": 1} | params, matrix(X, y, **(dataset or {})), rounds)


def outputs(model, X):
    """What the rivals call a prediction."""
    if model.goal not in ("class", "labels"):
        return model.predict(X)
    chances = model.predict_proba(X)
    return chances[:, 1] if model.goal == "class" and chances.shape[1] == 2 else chances


def assert_same(model, X, expected, tolerance=1e-12):
    """In a batch, and a row at a time."""
    np.testing.assert_allclose(outputs(model, X), expected, rtol=tolerance, atol=tolerance)
    alone = [outputs(model, X[row : row + 1])[0] for row in range(0, X.shape[0], 37)]
    np.testing.assert_array_equal(alone, outputs(model, X)[::37])


@pytest.fixture
def numbers(rng):
    """Column 0 has NaN, 1 has zeros, 2 has both, and 3 has neither."""
    X = rng.standard_normal((ROWS, 4))
    X[:, [1, 2]] *= rng.random((ROWS, 2)) < 0.6
    X[:, [0, 2]] = np.where(rng.random((ROWS, 2)) < 0.15, np.nan, X[:, [0, 2]])
    y = np.nan_to_num(X, nan=2) @ [1, 2, -1, 1] + 3 * (X[:, 1] == 0) + rng.standard_normal(ROWS)
    return X, y


def awkward(X, model, rng):
    """The rows, with cells replaced by odd values, thresholds, and those thresholds' neighbours."""
    nodes, X = model.nodes(), X.copy()
    for column in range(X.shape[1]):
        cuts = nodes["threshold"][nodes["feature"] == column]
        cuts = cuts[np.abs(cuts) < 1e30]
        narrow = cuts.astype(np.float32)
        near = [np.nextafter(each, way) for each in (cuts, narrow) for way in (-np.inf, np.inf)]
        odd = np.repeat([np.nan, 0.0, -0.0, 1e-36, -1e-36, 1e-35, 1e30, -1e30], 1 + len(cuts) // 8)
        chosen = rng.random(len(X)) < 0.5
        X[chosen, column] = rng.choice(np.concatenate([cuts, narrow, *near, odd]), chosen.sum())
    return X


@pytest.fixture
def levels(rng):
    shop = rng.integers(0, 700, 4 * ROWS)
    X = pd.DataFrame(
        {
            "amount paid": rng.standard_normal(len(shop)),
            "shop": pd.Categorical([f"s{each}" for each in shop]),
            "plan": pd.Categorical(rng.choice(np.array(["free", "pro", "team", None]), len(shop))),
            "floor": pd.Categorical(rng.choice([30, 10, 20, 5], len(shop))),
        }
    )
    y = X["amount paid"] + rng.standard_normal(700)[shop] + (X.plan == "pro") - X.plan.isna() + (X.floor == 20)
    return X, y.to_numpy()


def target_for(objective, y):
    rank = y.argsort().argsort() / len(y)
    if re.search("multi|rank", objective):
        return (3 * rank).astype(int)
    if re.search("binary", objective):
        return (rank > 0.3).astype(int)
    return rank if re.search("entropy|logistic", objective) else np.exp(y / 4)


@pytest.mark.parametrize(
    "params",
    [
        *(
            {"objective": name}
            for name in ["regression", "l1", "huber", "fair", "mape", "quantile", "poisson", "gamma", "tweedie"]
        ),
        {"objective": "binary"},
        {"objective": "binary", "sigmoid": 0.4},
        {"objective": "cross_entropy"},
        {"objective": "multiclass", "num_class": 3},
        {"objective": "multiclassova", "num_class": 3, "sigmoid": 2},
        {"objective": "lambdarank"},
        {"objective": "l2", "zero_as_missing": True},
        {"objective": "l2", "use_missing": False},
        {"objective": "l2", "boosting": "dart", "skip_drop": 0},
        {"objective": "binary", "boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1},
        {"objective": "l2", "max_bin": 1400, "min_data_in_bin": 1, "num_leaves": 400, "min_data_in_leaf": 1},
        {"objective": "l2", "min_gain_to_split": 1e9},
    ],
    ids=str,
)
def test_lightgbm_on_numbers(numbers, rng, params):
    X, y = numbers
    dataset = {"group": [30] * 50} if "rank" in params["objective"] else {}
    booster = train_lightgbm(X, target_for(params["objective"], y), dataset=dataset, **params)
    model = from_lightgbm(booster)
    for rows in X, awkward(X, model, rng), X.astype(np.float32), scipy.sparse.csr_matrix(X):
        assert_same(model, rows, booster.predict(rows))
    assert_same(hedgerow.Model.from_bytes(model.to_bytes()), X, booster.predict(X))


@pytest.mark.parametrize("form", ["json", "ubj"])
@pytest.mark.parametrize(
    "params",
    [
        *(
            {"objective": f"reg:{name}"}
            for name in ["squarederror", "squaredlogerror", "absoluteerror", "gamma", "tweedie", "logistic"]
        ),
        {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.5, 0.8]},
        {"objective": "count:poisson"},
        {"objective": "binary:logistic"},
        {"objective": "binary:logitraw"},
        {"objective": "multi:softprob", "num_class": 3},
        {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
        {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2, "subsample": 0.7},
        {"objective": "rank:ndcg"},
        {"objective": "survival:cox"},
        {"objective": "reg:squarederror", "booster": "dart", "rate_drop": 0.4},
        {"objective": "reg:squarederror", "tree_method": "exact", "max_depth": 14, "gamma": 0.001},
    ],
    ids=str,
)
def test_xgboost_on_numbers(numbers, rng, params, form):
    X, y = numbers
    dataset = {"group": [30] * 50} if "rank" in params["objective"] else {}
    booster = train_xgboost(X, target_for(params["objective"], y), dataset=dataset, **params)
    model = from_xgboost(booster, form)
    for rows in X, awkward(X, model, rng), scipy.sparse.csr_matrix(X):
        assert_same(model, rows, booster.predict(matrix(rows)), 1e-5)
    assert_same(hedgerow.Model.from_bytes(model.to_bytes()), rows, booster.predict(matrix(rows)), 1e-5)


def test_two_classes_by_softmax_and_several_targets(numbers):
    X, y = numbers
    booster = train_lightgbm(X, y > 1, objective="multiclass", num_class=2)
    np.testing.assert_allclose(from_lightgbm(booster).predict_proba(X), booster.predict(X), atol=1e-12)
    for strategy in "one_output_per_tree", "multi_output_tree":
        booster = train_xgboost(X, y > 1, objective="multi:softprob", num_class=2, multi_strategy=strategy)
        np.testing.assert_allclose(from_xgboost(booster).predict_proba(X), booster.predict(matrix(X)), atol=1e-5)
        for objective, targets in ("reg:squarederror", np.c_[y, -y * y]), ("binary:logistic", np.c_[y > 0, y > 2]):
            booster = train_xgboost(X, targets, objective=objective, multi_strategy=strategy)
            assert_same(from_xgboost(booster), X, booster.predict(matrix(X)), 1e-5)


def as_text(X):
    return X.astype(dict.fromkeys(X.select_dtypes("category"), object))


def as_codes(X):
    return X.apply(lambda each: each.cat.codes.replace(-1, np.nan) if each.dtype == "category" else each).to_numpy()


def test_lightgbm_categories_go_by_name_in_a_frame_and_by_code_in_an_array(levels):
    X, y = levels
    booster = train_lightgbm(X, y, 30, min_data_per_group=1, cat_smooth=1, max_cat_threshold=300)
    model, expected = from_lightgbm(booster), booster.predict(X)
    reordered = X.assign(plan=X.plan.cat.reorder_categories(["team", "free", "pro"]))[X.columns[::-1]]
    for rows in X, reordered, as_text(X), as_codes(X):
        assert_same(model, rows, expected)
    assert model.predict(as_text(X).iloc[3].to_dict()) == pytest.approx(expected[3:4], abs=1e-12)
    unseen = X.assign(plan=X.plan.cat.rename_categories({"pro": "new"}))
    assert_same(model, unseen, booster.predict(unseen))


def test_lightgbm_ordered_categories_and_bare_codes(levels, rng):
    X, y = levels
    ordered = X.assign(floor=X.floor.cat.reorder_categories([5, 30, 20, 10], ordered=True))
    booster = train_lightgbm(ordered, y)
    assert_same(from_lightgbm(booster), ordered, booster.predict(ordered))

    codes = as_codes(X)
    booster = train_lightgbm(codes, y, dataset={"categorical_feature": [1, 2, 3]})
    codes[:, 2] = rng.choice([np.nan, -1, -0.5, 0, 1, 1.9, 2, 77, 1e9], len(codes))
    assert_same(from_lightgbm(booster), codes, booster.predict(codes))
    with pytest.raises(ValueError, match="must hold the codes"):
        from_lightgbm(booster).predict(as_text(X))


@pytest.mark.parametrize("one_hot", [1, 1000])
def test_xgboost_categories(levels, one_hot):
    X, y = levels
    booster = train_xgboost(X, y, 30, max_cat_to_onehot=one_hot, max_cat_threshold=300)
    for form in "json", "ubj":
        for rows in X, as_text(X)[X.columns[::-1]], as_codes(X):
            assert_same(from_xgboost(booster, form), rows, booster.predict(matrix(X)), 1e-5)
    kinds = {"feature_types": ["q", "c", "c", "c"]}
    booster = train_xgboost(as_codes(X), y, dataset=kinds, max_cat_to_onehot=one_hot)
    assert_same(from_xgboost(booster), as_codes(X), booster.predict(matrix(as_codes(X), **kinds)), 1e-5)


def test_an_estimator_that_stopped_early_predicts_as_it_did(numbers, tmp_path):
    X, y = numbers
    rival = xgboost.XGBRegressor(learning_rate=0.9, early_stopping_rounds=5, n_jobs=1)
    rival.fit(X[:700], y[:700], eval_set=[(X[700:], y[700:])], verbose=False).save_model(tmp_path / "model.ubj")
    model = hedgerow.load(tmp_path / "model.ubj")
    assert model.n_rounds == rival.best_iteration + 1 < rival.get_booster().num_boosted_rounds()
    assert_same(model, X, rival.predict(X), 1e-5)


def test_shap_values_are_the_rivals_own(levels):
    X, y = levels
    X, y = X[:ROWS], y[:ROWS]
    booster, rival = train_lightgbm(X, y), train_xgboost(X, y)
    for model, expected in [
        (from_lightgbm(booster), booster.predict(X, pred_contrib=True)),
        (from_xgboost(rival), rival.predict(matrix(X), pred_contribs=True)),
    ]:
        np.testing.assert_allclose(model.shap_values(X), expected[:, :-1], atol=2e-5)
        assert model.expected_value == pytest.approx(expected[0, -1], abs=1e-5)


def test_a_file_that_went_through_windows_reads_the_same(numbers):
    X, y = numbers
    booster = train_lightgbm(X, y)
    text = "\ufeff" + booster.model_to_string().replace("\n", "\r\n")
    assert_same(hedgerow.Model.from_bytes(text.encode()), X, booster.predict(X))


def test_what_cannot_be_reproduced_is_refused_by_name(numbers):
    X, y = numbers
    chances, tree = target_for("entropy", y), train_xgboost(X, y)
    for contents, name in [
        (train_lightgbm(X, y, linear_tree=True).model_to_string().encode(), "linear_tree"),
        (train_lightgbm(X, y, reg_sqrt=True).model_to_string().encode(), "reg_sqrt"),
        (train_lightgbm(X, chances, objective="xentlambda").model_to_string().encode(), "cross_entropy_lambda"),
        (train_xgboost(X, y, booster="gblinear").save_raw("json"), "gblinear"),
        (train_xgboost(X, y > 0, objective="binary:hinge").save_raw("ubj"), "binary:hinge"),
        (pickle.dumps(tree), "pickle"),
        (json.dumps(train_lightgbm(X, y).dump_model()).encode(), "save_model"),
        (b"a,b\n1,2\n", "not a hedgerow model"),
    ]:
        with pytest.raises(ValueError, match=name):
            hedgerow.Model.from_bytes(contents)


def test_a_damaged_file_is_refused_or_predicts(levels, rng):
    X, y = levels
    X, y = X[:300].drop(columns="shop"), y[:300]
    rival = train_xgboost(X, y, 2, max_depth=3)
    text = train_lightgbm(X, y, 2, num_leaves=6, min_data_per_group=5).model_to_string().encode()
    for contents in text, bytes(rival.save_raw("json")), bytes(rival.save_raw("ubj")):
        for end in range(0, len(contents) - 1, 7):
            # LightGBM's text may stop after its trees, and the columns are then codes.
            with pytest.raises(ValueError, match=r"model|codes"):
                hedgerow.Model.from_bytes(contents[:end]).predict(X)
        digits, refused = [found.start() for found in re.finditer(rb"[\d\x00-\x05]", contents)], 0
        for at in rng.choice(digits, 1000):
            try:
                model = hedgerow.Model.from_bytes(
                    contents[:at] + rng.choice([b"9", b"-", b"1", b"\x7f"]) + contents[at + 1 :]
                )
                model.predict_raw(X), model.predict_raw(X[:1]), model.shap_values(X[:1]), model.nodes()
            except ValueError:
                refused += 1
        assert 0 < refused < 1000


def test_levels_whose_column_is_in_doubt_are_refused(rng):
    codes, other = rng.integers(0, 4, (2, 600))
    X = pd.DataFrame({"stars": pd.Categorical(codes + 1, [1, 2, 3, 4, 5], ordered=True), "day": np.arange(600) % 5})
    with pytest.raises(ValueError, match="which columns its pandas categories belong to"):
        from_lightgbm(train_lightgbm(X, codes))
    X = pd.DataFrame({"code": other, "grade": pd.Categorical(codes + 1, ordered=True)})
    with pytest.raises(ValueError, match="If it was an ordered category"):
        from_lightgbm(train_lightgbm(X, codes + other, dataset={"categorical_feature": ["code"]})).predict(X)
    with pytest.raises(ValueError, match="cannot be told apart"):
        from_lightgbm(train_lightgbm(pd.DataFrame({"c": pd.Categorical.from_codes(codes, [1, "1", "a", 2])}), codes))


def test_levels_at_the_ends_of_their_types(rng):
    codes = rng.integers(0, 4, 600)
    X = pd.DataFrame({"c": pd.Categorical.from_codes(codes, [1e-7, 2, 3.5, 1e20])})
    booster = train_lightgbm(X, codes, min_data_per_group=5)
    assert_same(from_lightgbm(booster), X, booster.predict(X))
    # Earlier versions cannot train on these.
    for dtype in (np.uint16, np.uint32) if xgboost.__version__ >= "3.4" else (np.int16,):
        X = pd.DataFrame({"c": pd.Categorical(np.array([np.iinfo(dtype).max - 9, 3, 7, 255], dtype)[codes])})
        booster = train_xgboost(X, codes)
        assert_same(from_xgboost(booster, "ubj"), X, booster.predict(matrix(X)), 1e-5)
