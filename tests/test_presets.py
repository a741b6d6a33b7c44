"""What the presets choose, and the averages and blends that they make."""

import numpy as np
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRanker, GradientBoostingRegressor, Model
from sklearn.base import clone
from sklearn.metrics import log_loss


def wavy(rows, rng):
    X = rng.standard_normal((rows, 5))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.5 * rng.standard_normal(rows)


def test_an_average_of_folds_beats_one_model_and_scores_itself_fairly(rng):
    (X, y), new = wavy(1000, rng), wavy(20_000, rng)
    averaged, alone = (GradientBoostingRegressor(averaged_folds=folds).fit(X, y).model_ for folds in ("auto", 1))
    found, record = averaged.evaluate(*new)["rmse"], averaged.training()
    assert found < 0.98 * alone.evaluate(*new)["rmse"]
    assert record["validation"]["rmse"] == pytest.approx(found, rel=0.1)
    assert (record["params"]["averaged_folds"], record["rows"], record["validation_rows"]) == (8, 1000, 1000)
    best = record["history"]["validation_loss"][averaged.n_rounds - 1]
    assert record["validation"]["rmse"] ** 2 / 2 == pytest.approx(best)
    bounds = averaged.predict_interval(new[0], 0.8)
    assert np.mean((bounds[:, 0] <= new[1]) & (new[1] <= bounds[:, 1])) == pytest.approx(0.81, abs=0.04)


def test_each_fold_leaves_out_its_own_rows(abc):
    X, y = np.repeat([[0.0], [1.0]], 200, axis=0), abc[1]
    params = {"preset": "plain", "n_estimators": 1, "learning_rate": 1, "l2_regularization": 0, "averaged_folds": 4}
    model = GradientBoostingRegressor(**params).fit(X, y).model_
    nodes = model.nodes()
    assert list(nodes["rows"][nodes["depth"] == 0]) == [300] * 4
    assert model.predict([[0], [1]]) == pytest.approx([y[:200].mean(), y[200:].mean()], abs=0.01)
    assert len(set(nodes["value"][nodes["is_leaf"]])) == 8


@pytest.mark.parametrize("classes", [2, 4])
def test_on_a_shuffled_target_the_reported_score_is_chance(mixed, rng, classes):
    X = mixed[0].assign(id=rng.integers(0, 500, 1500).astype(str))
    scores = GradientBoostingClassifier().fit(X, rng.integers(0, classes, 1500)).model_.training()["validation"]
    assert scores["log_loss"] == pytest.approx(np.log(classes), rel=0.01)
    assert scores["auc"] == pytest.approx(0.5, abs=0.05)


def test_what_the_user_sets_wins(abc):
    X, y = abc
    fixed = GradientBoostingRegressor(n_estimators=100, early_stopping=False).fit(X, y)
    assert (fixed.n_iter_, fixed.model_.apply(X).shape[1]) == (100, 100)
    for params, given in [
        ({"validation_fraction": 0.3}, {}),
        ({}, {"X_val": X, "y_val": y}),
        ({}, {"time": np.arange(400)}),
        ({}, {"groups": np.arange(400) % 9}),
    ]:
        assert GradientBoostingRegressor(n_estimators=2, **params).fit(X, y, **given).params_["averaged_folds"] == 1
        with pytest.raises(ValueError, match="averaged_folds"):
            GradientBoostingRegressor(averaged_folds=5, **params).fit(X, y, **given)
    assert GradientBoostingRegressor(n_estimators=2, subsample=0.7).fit(X, y).params_["sampling"] == "uniform"


@pytest.mark.parametrize("folds", [3, "auto"])
def test_each_fold_goes_on_from_its_own_trees(mixed, tmp_path, folds):
    X, y = mixed[0], np.digitize(mixed[1], [2, 4])
    whole = GradientBoostingClassifier(n_estimators=20, averaged_folds=folds).fit(X, y)
    for how in {"checkpoint": tmp_path / "checkpoint"}, {"warm_start": True}:
        model = GradientBoostingClassifier(n_estimators=10, averaged_folds=folds, **how).fit(X, y)
        model.set_params(n_estimators=20).fit(X, y)
        assert np.array_equal(model.predict_proba(X), whole.predict_proba(X))
        assert np.array_equal(model.history_["validation_loss"], whole.history_["validation_loss"])
        assert model.model_.training()["validation"] == whole.model_.training()["validation"]


def test_threads_do_not_change_an_average(rng):
    X, y = wavy(5000, rng)
    models = [GradientBoostingRegressor(n_estimators=15, n_jobs=threads).fit(X, y).model_ for threads in (1, 3, 20)]
    assert len({model.to_bytes() for model in models}) == 1


def test_the_expected_value_is_the_mean_although_rows_are_drawn_by_gradient(rng):
    X, y = wavy(4000, rng)
    estimator = GradientBoostingClassifier().fit(X, y > 2)
    assert estimator.params_["sampling"] == "gradient"
    assert estimator.model_.expected_value == pytest.approx(estimator.decision_function(X).mean(), abs=0.05)


def test_vector_leaves_serve_many_classes_better(rng):
    centres, y = rng.standard_normal((12, 6)), rng.integers(0, 12, 6000)
    X = centres[y] + 0.6 * rng.standard_normal((6000, 6))
    losses = {}
    for vector_leaves in "auto", False:
        estimator = GradientBoostingClassifier(vector_leaves=vector_leaves, averaged_folds=2).fit(X[:1000], y[:1000])
        assert estimator.model_.apply(X).shape[1] == 2 * estimator.n_iter_ * (1 if vector_leaves else 12)
        losses[vector_leaves] = log_loss(y[1000:], estimator.predict_proba(X[1000:]))
    assert losses["auto"] < losses[False]


@pytest.mark.parametrize("vector_leaves", [True, False])
def test_targets_and_quantiles_can_have_either_kind_of_leaf(rng, vector_leaves):
    X, y = wavy(3000, rng)
    model = GradientBoostingRegressor(vector_leaves=vector_leaves, averaged_folds=2)
    assert model.fit(X, np.c_[y, X[:, 4]]).score(X, np.c_[y, X[:, 4]]) > 0.9
    bounds = model.set_params(quantile=[0.2, 0.8]).fit(X, y).predict(X)
    assert np.mean(y[:, None] <= bounds, axis=0) == pytest.approx([0.2, 0.8], abs=0.06)


def test_folds_give_way_where_one_would_have_a_class_to_itself(rng):
    X, new = rng.standard_normal((2, 1000, 4))
    confined = GradientBoostingClassifier().fit(X, X[:, 0] > 1, groups=np.where(X[:, 0] > 1, -1, np.arange(1000) % 40))
    assert confined.predict(new)[new[:, 0] > 1].mean() > 0.9
    y = np.r_[2, X[1:, 0] > 0]
    assert GradientBoostingClassifier(class_weight="balanced").fit(X, y).predict_proba(new)[:, 2].mean() < 0.02
    assert GradientBoostingClassifier(n_estimators=2).fit(X, y).params_["averaged_folds"] == 8
    y = np.digitize(np.arange(1000), [3, 6])
    assert GradientBoostingClassifier(class_weight={2: 0}, n_estimators=2).fit(X, y).params_["averaged_folds"] == 1


@pytest.mark.parametrize("folds", [1, "auto"])
def test_other_groups_are_not_taken_for_an_earlier_models_split(abc, folds):
    rows, model = np.arange(400), GradientBoostingRegressor(n_estimators=9, averaged_folds=folds, warm_start=True)
    assert model.fit(*abc, groups=rows // 5).fit(*abc, groups=rows // 5).params_["early_stopping"]
    assert not model.fit(*abc, groups=rows % 80).params_["early_stopping"]


@pytest.mark.parametrize("given", [{}, {"time": np.arange(1000)}, {"offset": np.arange(1000) / 1000}])
def test_the_best_preset_is_one_model_that_is_chosen_on_held_rows(rng, given):
    (X, y), (X_new, y_new) = wavy(1000, rng), wavy(5000, rng)
    y, offset = y + given.get("offset", 0), {"offset": np.zeros(5000)} if "offset" in given else {}
    auto, best = (GradientBoostingRegressor(preset=name).fit(X, y, **given).model_ for name in ("auto", "best"))
    found, record = best.predict(X_new, **offset), best.training()
    assert np.std(y_new - found) < 1.02 * np.std(y_new - auto.predict(X_new, **offset))
    assert record["validation"]["rmse"] < auto.training()["validation"]["rmse"]
    assert record["validation"]["rmse"] == pytest.approx(np.std(y_new - found), rel=0.2)
    assert len(record["blend"]) > 1
    assert sum(each["weight"] for each in record["blend"]) == pytest.approx(1)
    assert np.array_equal(Model.from_bytes(best.to_bytes()).predict(X_new, **offset), found)
    assert best.expected_value + best.shap_values(X_new[:9]).sum(axis=1) == pytest.approx(found[:9])


def test_a_long_run_takes_longer_steps_unless_the_user_sets_the_pace(rng):
    X = rng.standard_normal((4000, 8))
    y = np.sin(2 * X).sum(axis=1)

    def rate(y, **params):
        return GradientBoostingRegressor(**params).fit(X, y).params_["learning_rate"]

    assert rate(y, averaged_folds=1) == 0.14
    assert rate(y, n_estimators=5, learning_rate=0.03) == 0.03
    assert rate(X[:, 0] + 5 * rng.standard_normal(4000), max_leaf_nodes=31) == 0.07


def test_a_ranker_predicts_dense_relevances_where_that_ranks_better(rng, tmp_path):
    X, qid = rng.standard_normal((8000, 20)), np.arange(8000) // 100
    y = np.clip(np.round(10 + X @ np.full(20, 0.5) + 3 * rng.standard_normal(8000)), 0, 20)
    ranker = GradientBoostingRanker().fit(X, y, qid=qid)
    assert ranker.params_["loss"] == "squared_error"
    assert GradientBoostingRanker(top_k=30).fit(X, y, qid=qid).params_["loss"] == "lambdamart"
    ranker.model_.export(tmp_path / "ranker.json", "xgboost")
    assert Model.from_bytes((tmp_path / "ranker.json").read_bytes()).predict(X) == pytest.approx(
        ranker.predict(X), abs=1e-4
    )


def test_a_blend_beats_the_default_on_new_rows(rng):
    X = rng.standard_normal((20_000, 8))
    y = np.sin(X @ rng.standard_normal((8, 3)) / 2).sum(axis=1)
    auto, best = (
        GradientBoostingRegressor(preset=name, averaged_folds=3).fit(X[:600], y[:600]) for name in ("auto", "best")
    )
    assert best.score(X[600:], y[600:]) > auto.score(X[600:], y[600:])


def test_a_checkpoint_made_with_the_presets_rounds_takes_the_users(rng, tmp_path):
    X, y = wavy(500, rng)
    estimator = GradientBoostingRegressor(checkpoint=tmp_path / "checkpoint")
    assert np.array_equal(estimator.fit(X, y).predict(X), estimator.set_params(n_estimators=3000).fit(X, y).predict(X))


def test_a_blend_keeps_to_what_the_user_sets(rng, tmp_path):
    X, y = wavy(600, rng)
    params = {"preset": "best", "max_leaf_nodes": 5, "max_features": 1.0, "averaged_folds": 2}
    whole = GradientBoostingRegressor(n_estimators=20, monotonic_cst=[1, 0, 0, 0, 0], **params).fit(X, y)
    nodes = whole.model_.nodes()
    assert np.bincount(nodes["tree"], nodes["is_leaf"]).max() == 5
    assert np.all(whole.predict(X + np.eye(5)[0]) >= whole.predict(X))
    resumed = clone(whole).set_params(n_estimators=10, checkpoint=tmp_path / "checkpoint").fit(X, y)
    assert np.array_equal(resumed.set_params(n_estimators=20).fit(X, y).predict(X), whole.predict(X))
    assert GradientBoostingRegressor(n_estimators=100, early_stopping=False, preset="best").fit(X, y).n_iter_ == 100
    hurried = GradientBoostingRegressor(max_time=1e-9, **params).fit(X, y)
    assert (hurried.n_iter_, hurried.model_.training()["blend"]) == (1, [])


def test_a_blend_holds_the_model_that_it_goes_on_from_once(rng):
    first = GradientBoostingRegressor(n_estimators=10, averaged_folds=1).fit(*wavy(500, rng)).model_
    X, y = wavy(1000, rng)
    blend = GradientBoostingRegressor(preset="best", init=first).fit(X, y).model_
    assert blend.training()["blend"]
    assert list(blend.staged_predict(X))[first.n_rounds - 1] == pytest.approx(first.predict(X))
    assert np.std(y - blend.predict(X)) < 0.7 * np.std(y - first.predict(X))
