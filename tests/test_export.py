"""Exported models predict in ONNX Runtime and XGBoost what they predict here."""

import json

import hedgerow
import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import xgboost
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor

FEW = {"n_estimators": 12, "early_stopping": False}


def trees():
    yield GradientBoostingRegressor(**FEW), "number"
    yield GradientBoostingRegressor(categorical_features=["count"], **FEW), "number"
    yield GradientBoostingRegressor(**FEW), "targets"
    yield GradientBoostingRegressor(loss="poisson", **FEW), "positive"
    yield GradientBoostingRegressor(loss="gamma", **FEW), "positive"
    yield GradientBoostingRegressor(quantile=0.8, **FEW), "number"
    yield GradientBoostingRegressor(min_samples_leaf=5000, **FEW), "number"
    yield GradientBoostingRegressor(init=hedgerow.RandomForestRegressor(n_estimators=2), **FEW), "number"
    yield hedgerow.RandomForestRegressor(n_estimators=3), "number"
    for target in "binary", "classes":
        yield GradientBoostingClassifier(**FEW), target
        yield hedgerow.RandomForestClassifier(n_estimators=3), target
        yield hedgerow.AdaBoostClassifier(n_estimators=5, max_depth=3), target
    yield GradientBoostingClassifier(**FEW), "labels"


def others():
    yield GradientBoostingRegressor(quantile=[0.45, 0.5, 0.55], **FEW), "number"
    yield GradientBoostingRegressor(init=hedgerow.LinearRegressor(), **FEW), "number"
    yield GradientBoostingRegressor(estimator="linear", n_estimators=3), "number"
    yield hedgerow.LinearRegressor(categorical_features=["count"]), "targets"
    yield hedgerow.LinearClassifier(), "classes"
    yield hedgerow.BaggingRegressor(estimator="linear", n_estimators=3), "number"


def fitted(estimator, X, y, target):
    y = {
        "number": y,
        "positive": np.exp(y / 3),
        "targets": np.c_[y, y * y],
        "binary": y > 3,
        "classes": np.array(["low", "middle", "high"])[np.digitize(y, [2, 3.5])],
        "labels": np.c_[y > 2, y < 4].astype(int),
    }[target]
    if "init" in estimator.get_params() and hasattr(estimator.init, "fit"):
        estimator.init.fit(X, y)
    return estimator.fit(X, y).model_


def ours(model, X, **offset):
    return (model.predict_proba if model.goal in ("class", "labels") else model.predict)(X, **offset)


def in_onnx(model, folder, inputs):
    model.export(folder / "model.onnx", "onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, inputs), strict=True))


def as_inputs(X):
    def column(values):
        if values.dtype.kind == "M":
            values = values.astype("M8[s]").astype(int)
        return values.to_numpy(float) if values.dtype.kind in "biuf" else values.fillna("").to_numpy(object)

    return {name: column(values)[:, None] for name, values in X.items()}


def in_xgboost(model, folder, X):
    model.export(folder / "model.json", "xgboost")
    return xgboost.Booster(model_file=folder / "model.json").predict(xgboost.DMatrix(X, enable_categorical=True))


@pytest.mark.parametrize(("estimator", "target"), [*trees(), *others()], ids=str)
def test_onnx(mixed, tmp_path, estimator, target):
    X, y = mixed
    model = fitted(estimator, X, y, target)
    X = X.assign(plan=X.plan.where(X.index % 9 > 0, "unseen"), count=X["count"].where(X.index % 7 > 0) + X.index % 2)
    found = in_onnx(model, tmp_path, as_inputs(X))
    predictions = found.get("prediction", found.get("probabilities"))
    assert predictions.squeeze() == pytest.approx(ours(model, X), rel=1e-5, abs=1e-6)
    if "label" in found:
        is_clear = (np.abs(predictions - 0.5) > 1e-4).all(axis=1) & (np.ptp(predictions, axis=1) > 0.1)
        assert np.array_equal(found["label"][is_clear], model.predict(X)[is_clear])


@pytest.mark.parametrize(("estimator", "target"), list(trees()), ids=str)
def test_xgboost(mixed, tmp_path, estimator, target):
    X, y = mixed
    X = X.assign(joined=X.joined.astype(int), plan=X.plan.astype("category"), idle=pd.Categorical(X.index % 2))
    model = fitted(estimator, X, y, target)
    X = X.assign(plan=X.plan.cat.reorder_categories(["team", "free", "pro"]), amount=X.amount.astype(np.float32))
    expected = ours(model, X)[:, 1] if target == "binary" else ours(model, X)
    given = X.astype({"count": "category"}) if model.schema[1].categorical else X
    assert in_xgboost(model, tmp_path, given) == pytest.approx(expected, rel=1e-5, abs=1e-5)
    again = ours(hedgerow.load(tmp_path / "model.json"), X)
    assert again.reshape(len(X), -1)[:, -1] == pytest.approx(expected.reshape(len(X), -1)[:, -1], rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rows_on_a_threshold_and_beside_it_take_the_same_side(rng, tmp_path, dtype):
    X = np.c_[rng.integers(0, 90, 3000) / 10, rng.standard_normal(3000) * 1e3].astype(dtype)
    X[::10] = np.nan
    model = GradientBoostingRegressor(**FEW, max_leaf_nodes=100).fit(X, rng.standard_normal(3000)).model_
    nodes = model.nodes()
    on = np.stack([rng.choice(nodes["threshold"][nodes["feature"] == column], 3000) for column in (0, 1)], axis=1)
    for rows in on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf):
        assert in_onnx(model, tmp_path, {"X": rows})["prediction"][:, 0] == pytest.approx(model.predict(rows), abs=1e-6)
    narrow = on.astype(np.float32)
    for rows in on, narrow, np.nextafter(narrow, np.inf), np.nextafter(narrow, -np.inf):
        assert in_xgboost(model, tmp_path, rows) == pytest.approx(model.predict(rows), abs=1e-6)


def test_hundreds_of_levels_outside_ascii(rng, tmp_path):
    codes = rng.integers(0, 600, 20_000)
    X = pd.DataFrame({"label": [f"{'éa'[code % 2]}{code}" for code in codes]})
    model = GradientBoostingRegressor(**FEW).fit(X, rng.standard_normal(600)[codes]).model_
    assert in_onnx(model, tmp_path, as_inputs(X))["prediction"][:, 0] == pytest.approx(model.predict(X), abs=1e-6)
    # An array holds each level's place in sorted order.
    places = X.label.astype("category").cat.codes.to_numpy()[:, None]
    model.export(tmp_path / "model.json", "xgboost")
    booster = xgboost.Booster(model_file=tmp_path / "model.json")
    assert booster.inplace_predict(places) == pytest.approx(model.predict(X), abs=1e-6)


def test_a_rankers_leaves_alone_add_up_to_its_score(abc, tmp_path):
    X, y = abc[0].astype(np.float32), abc[1]
    model = hedgerow.GradientBoostingRanker(**FEW).fit(X, np.digitize(y, [0, 3]), qid=np.arange(400) // 20).model_
    assert in_xgboost(model, tmp_path, X) == pytest.approx(model.predict(X), abs=1e-5)

    def leaf(node, row):
        if "leaf" in node:
            return node["leaf"]
        return leaf(node["children"][int(row[node["split"]] >= node["split_condition"])], row)

    dump = xgboost.Booster(model_file=tmp_path / "model.json").get_dump(dump_format="json")
    assert sum(leaf(json.loads(tree), X.iloc[0]) for tree in dump) == pytest.approx(model.predict(X)[0], abs=1e-5)


def test_an_onnx_file_names_its_columns_and_classes(abc, tmp_path):
    X, y = abc
    hedgerow.GradientBoostingClassifier(**FEW).fit(X, np.where(y > 0, "yes", "no")).model_.export(
        tmp_path / "m", "onnx"
    )
    found = onnxruntime.InferenceSession(tmp_path / "m").get_modelmeta().custom_metadata_map
    assert found == {"columns": '["a","b","c"]', "predictions": '["no","yes"]'}


def test_offsets_and_lightgbms_zeros_go_to_onnx(abc, tmp_path):
    X, y = abc[0].round(0).to_numpy(), abc[1]
    model = GradientBoostingRegressor(**FEW).fit(X, y, offset=y / 2).model_
    found = in_onnx(model, tmp_path, {"X": X, "offset": y[:, None]})["prediction"][:, 0]
    assert found == pytest.approx(model.predict(X, offset=y), abs=1e-5)
    booster = lightgbm.train({"zero_as_missing": True, "verbose": -1}, lightgbm.Dataset(X, y + 9 * (X[:, 1] == 0)), 5)
    model = hedgerow.Model.from_bytes(booster.model_to_string().encode())
    assert in_onnx(model, tmp_path, {"X": X})["prediction"][:, 0] == pytest.approx(booster.predict(X), abs=1e-5)


def test_what_a_format_cannot_hold_is_refused_with_a_remedy(abc, tmp_path):
    X, y = abc
    for model, format, remedy in [
        (hedgerow.AdaBoostRegressor(n_estimators=2).fit(X, y), "onnx", "use gradient boosting"),
        (hedgerow.BaggingClassifier(estimator="linear", n_estimators=2).fit(X, y > 0), "onnx", 'estimator "tree"'),
        (GradientBoostingRegressor(**FEW).fit(X, y * 1e50), "onnx", "scale the target"),
        (hedgerow.LinearRegressor().fit(X, y), "xgboost", "export to ONNX"),
        (GradientBoostingRegressor(quantile=[0.1, 0.9], **FEW).fit(X, y), "xgboost", "set one quantile"),
        (GradientBoostingRegressor(**FEW).fit(X, y, offset=y / 2), "xgboost", "train without one"),
        (GradientBoostingRegressor(**FEW).fit(X + 1e9, y), "xgboost", 'column "a" apart; centre or scale it'),
        (GradientBoostingRegressor(categorical_features=[0], **FEW).fit(X.round(), y), "xgboost", "pass them as text"),
        (hedgerow.LinearRegressor().fit(X, y), "pmml", 'must be "onnx" or "xgboost"'),
    ]:
        with pytest.raises(ValueError, match=remedy):
            model.model_.export(tmp_path / "model", format)
    assert not list(tmp_path.iterdir())


def test_leaves_that_agree_on_the_first_class_stay_apart(tmp_path):
    X = pd.DataFrame({"letter": list("abcd") * 10})
    for seed in range(12):
        model = hedgerow.RandomForestClassifier(n_estimators=1, random_state=seed).fit(X, list("yxwz") * 10).model_
        assert np.array_equal(in_onnx(model, tmp_path, as_inputs(X))["label"], model.predict(X))


def test_imported_models_keep_their_codes(rng, tmp_path):
    codes = rng.integers(0, 4, (400, 1))
    y, X = codes[:, 0] ** 2 % 5, pd.DataFrame({"letter": pd.Categorical.from_codes(codes[:, 0], list("dbca"))})
    booster = xgboost.train({}, xgboost.DMatrix(X, y, enable_categorical=True), 3)
    model = hedgerow.Model.from_bytes(booster.save_raw())
    assert sorted(model.levels("letter")) == list("abcd")
    model.export(tmp_path / "model.json", "xgboost")
    again = xgboost.Booster(model_file=tmp_path / "model.json")
    assert again.inplace_predict(codes) == pytest.approx(booster.inplace_predict(codes), abs=1e-5)

    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(codes + 0.5, y, categorical_feature=[0]), 3)
    found = in_onnx(hedgerow.Model.from_bytes(booster.model_to_string().encode()), tmp_path, {"X": codes - 0.5})
    assert found["prediction"][:, 0] == pytest.approx(booster.predict(codes - 0.5), abs=1e-5)
