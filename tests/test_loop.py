"""The training loop: schedules, callbacks, going on from a model, hidden splits and cross-validation."""

import hedgerow
import numpy as np
import pandas as pd
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRanker, GradientBoostingRegressor, LinearRegressor
from sklearn import metrics, model_selection
from sklearn.base import clone


def test_a_list_a_function_and_a_name_give_the_same_schedule(abc):
    X, y = abc
    rates = 0.3 * (1 + np.cos(np.pi * np.arange(20) / 20)) / 2
    for params in [
        {"learning_rate": rates},
        {"learning_rate": lambda at: rates[at]},
        {"learning_rate": 0.3, "schedule": "cosine"},
    ]:
        model = GradientBoostingRegressor(preset="plain", n_estimators=20, l2_regularization=0, **params).fit(X, y)
        assert model.history_["learning_rate"] == pytest.approx(rates)
        stages = [np.full(400, y.mean()), *model.staged_predict(X)]
        # A step of leaf means is a projection of the residuals, so its rate can be read back.
        for before, after, rate in zip(stages, stages[1:], rates, strict=False):
            assert ((after - before) ** 2).sum() / ((after - before) @ (y - before)) == pytest.approx(rate, rel=1e-5)
    with pytest.raises(ValueError, match="but is -1 for round 2"):
        GradientBoostingRegressor(learning_rate=[0.1, 0.1, -1]).fit(X, y)


def test_an_adaptive_rate_halves_when_the_score_stalls(abc):
    model = GradientBoostingRegressor(learning_rate=0.8, schedule="adaptive", n_iter_no_change=20, tol=0).fit(*abc)
    rates, losses = model.history_["learning_rate"], model.history_["validation_loss"]
    cuts = np.flatnonzero(np.diff(rates)) + 1
    assert len(cuts) >= 3
    assert rates[cuts] == pytest.approx(0.8 / 2 ** np.arange(1, len(cuts) + 1))
    assert all(losses[cut - 5 : cut].min() >= losses[: cut - 5].min() for cut in cuts)


def test_stopping_on_the_training_loss(abc):
    params = {"preset": "plain", "n_estimators": 5000, "early_stopping": True, "tol": 0.05, "n_iter_no_change": 3}
    model = GradientBoostingRegressor(**params, validation_fraction=None).fit(*abc)
    losses = model.history_["training_loss"]
    assert model.model_.training()["rows"] == 400
    assert len(losses) == model.n_iter_ + 3 < 200
    assert losses[-1] > 0.95 * losses[-4]


@pytest.mark.parametrize("estimator", [GradientBoostingRegressor, hedgerow.AdaBoostRegressor])
def test_callbacks_see_each_round_and_can_stop(abc, estimator):
    seen = []
    callbacks = [lambda progress: progress.round == 7, seen.append]
    model = estimator(callbacks=callbacks, scoring="mae", early_stopping=True).fit(*abc)
    assert [progress.round for progress in seen] == list(range(1, 8))
    assert [progress.score for progress in seen] == list(model.history_["validation_score"])
    assert model.n_iter_ <= 7


def test_max_time_stops_at_the_first_round_past_it(abc):
    seconds = []
    params = {"preset": "plain", "n_estimators": 10**9, "max_time": 0.05}
    model = GradientBoostingRegressor(**params, callbacks=[lambda progress: seconds.append(progress.seconds)]).fit(*abc)
    assert max(seconds[:-1], default=0) < 0.05 <= seconds[-1]
    assert model.n_iter_ == len(seconds)


@pytest.mark.parametrize(("init", "expected"), [("zero", 0), (2.5, 2.5)])
def test_a_constant_start(abc, init, expected):
    assert GradientBoostingRegressor(init=init).fit(*abc).model_.baseline == [expected]


SAMPLED = {"subsample": 0.7, "max_features": 0.6}
RUNS = [
    {},
    {"sampling": "gradient"},
    {"quantile": [0.2, 0.8]},
    {"line_search": "round"},
    {"schedule": "adaptive", "learning_rate": 1},
]


def same_trees(first, second):
    first, second = (pd.DataFrame(model.model_.nodes()).astype({"levels": str}) for model in (first, second))
    return first.equals(second)


@pytest.mark.parametrize("params", RUNS, ids=str)
def test_ten_rounds_and_ten_more_are_twenty(mixed, params):
    whole = GradientBoostingRegressor(preset="plain", n_estimators=20, **SAMPLED, **params)
    halves = (
        clone(whole).set_params(warm_start=True, n_estimators=10).fit(*mixed).set_params(n_estimators=20).fit(*mixed)
    )
    assert same_trees(halves, whole.fit(*mixed))
    assert np.array_equal(halves.history_["training_loss"], whole.history_["training_loss"])
    with pytest.raises(ValueError, match="it has 20 rounds, which is more than n_estimators"):
        halves.set_params(n_estimators=5).fit(*mixed)


@pytest.mark.parametrize("preset", ["auto", "plain"])
@pytest.mark.parametrize("params", [*RUNS, {"time": True}, {"init": True}], ids=str)
def test_a_run_that_is_cut_short_resumes_to_the_same_model(mixed, tmp_path, preset, params):
    class Killed(Exception):
        pass

    def kill(progress):
        if progress.round == cut:
            raise Killed

    params, arguments = dict(params), {"time": mixed[0].joined} if "time" in params else {}
    params.pop("time", None)
    params |= {"init": LinearRegressor().fit(*mixed).model_} if "init" in params else {}
    whole = GradientBoostingRegressor(preset=preset, **{"learning_rate": 0.3} | SAMPLED | params).fit(
        *mixed, **arguments
    )
    parts = clone(whole).set_params(checkpoint=tmp_path / "checkpoint", checkpoint_every=4, callbacks=[kill])
    for cut in (10, len(whole.history_["training_loss"]) - 2):  # noqa: B007
        with pytest.raises(Killed):
            parts.fit(*mixed, **arguments)
    seen = []
    for _ in range(2):
        assert (
            parts.set_params(callbacks=[seen.append]).fit(*mixed, **arguments).model_.to_bytes()
            == whole.model_.to_bytes()
        )
    assert 0 < len(seen) <= 6


def test_a_checkpoint_takes_more_rounds_but_no_other_run(abc, tmp_path):
    X, y = abc
    model = GradientBoostingRegressor(n_estimators=10, checkpoint=tmp_path / "checkpoint").fit(X, y)
    assert same_trees(model.set_params(n_estimators=20).fit(X, y), GradientBoostingRegressor(n_estimators=20).fit(X, y))
    saved = (tmp_path / "checkpoint").read_bytes()
    with pytest.raises(ValueError, match="checkpoint is from another run: it was trained on other rows"):
        model.fit(X, y + X.c)
    with pytest.raises(ValueError, match=r"its learning_rate is 0\.\d+, and not 0\.5"):
        model.set_params(learning_rate=0.5).fit(X, y)
    assert (tmp_path / "checkpoint").read_bytes() == saved
    with pytest.raises(FileNotFoundError):
        model.set_params(checkpoint=tmp_path / "absent" / "checkpoint").fit(X, y)


def test_a_loaded_model_goes_on_with_new_rows(rng, tmp_path):
    def shop(rows, levels, shift):
        X = pd.DataFrame({"x": rng.standard_normal(rows), "k": rng.choice(list(levels), rows)})
        return X, rng.poisson(np.exp(2 + np.sin(3 * X.x) + shift * (X.k > "c") + (X.k == "a")))

    GradientBoostingRegressor(loss="poisson", preset="plain").fit(*shop(5000, "abcd", 0)).save(tmp_path / "model")
    earlier, (X, y) = hedgerow.load(tmp_path / "model"), shop(5000, "cdeaf", 1)
    later = GradientBoostingRegressor(init=earlier, preset="plain", n_estimators=50).fit(X, y)
    later.save(tmp_path / "model")
    stages = list(hedgerow.load(tmp_path / "model").staged_predict(X))
    assert (len(stages), later.params_["loss"]) == (150, "poisson")
    assert np.array_equal(stages[99], earlier.predict(X))
    assert later.history_["training_loss"][-1] == pytest.approx(metrics.mean_poisson_deviance(y, stages[-1]) / 2)
    assert later.score(*shop(5000, "cdeaf", 1)) > 0.9


@pytest.mark.parametrize(
    "first", [LinearRegressor(), hedgerow.RandomForestRegressor(5), hedgerow.AdaBoostRegressor()], ids=str
)
def test_any_model_can_be_built_on(abc, first):
    X, y = abc
    first = first.fit(X[["b", "a"]], y)
    built = GradientBoostingRegressor(preset="plain", init=first).fit(X, y + X.c)
    offset = {"offset": first.predict(X)}
    by_offset = GradientBoostingRegressor(preset="plain", init="zero").fit(X, y + X.c, **offset)
    served = hedgerow.Model.from_bytes(built.model_.to_bytes())
    assert np.array_equal(served.predict(X[["c", "b", "a"]]), by_offset.predict(X, **offset))
    with pytest.raises(ValueError, match='init cannot be built on: it has 1 raw scores with link "identity"'):
        GradientBoostingRegressor(loss="poisson", init=first).fit(X, np.abs(y))


def test_constraints_and_categories_follow_their_columns_by_name(abc):
    X, y = abc
    X = X.assign(k=np.arange(400) % 3)
    params = {"monotonic_cst": [0, -1, 0, 0], "interaction_cst": [[0, 1]], "categorical_features": [3]}
    first = GradientBoostingRegressor(**params).fit(X[:200], y[:200]).model_
    later = GradientBoostingRegressor(init=first).fit(X[200:][list("kbca")], y[200:])
    assert [later.params_[name] for name in params] == [{"b": -1}, [["a", "b"]], ["k"]]
    assert (later.predict(X.assign(b=X.b + 1)) <= later.predict(X)).all()
    with pytest.raises(ValueError, match="monotonic_cst does not apply"):
        GradientBoostingRegressor(init=first, estimator="linear").fit(X[200:], y[200:])


def test_targets_are_matched_by_name(abc):
    X, y = abc
    Y = pd.DataFrame({"p": y, "q": X.c + 50})
    model = GradientBoostingRegressor().fit(X, Y)
    assert model.score(X, Y[["q", "p"]]) == model.score(X, Y)
    with pytest.raises(ValueError, match="its targets are in another order"):
        GradientBoostingRegressor(init=model).fit(X, Y[["q", "p"]])


def test_rows_that_an_earlier_model_learned_from_are_not_validated_on(abc):
    X, y = abc
    plain, stopped = (
        GradientBoostingRegressor(preset=preset).fit(X[:300], y[:300]).model_ for preset in ("plain", "auto")
    )
    for earlier, rows in [(plain, 300), (stopped, 400)]:
        assert GradientBoostingRegressor(init=earlier).fit(X[:rows], y[:rows]).model_.training()["validation_rows"] == 0
        with pytest.raises(ValueError, match="rows that the earlier model has learned from"):
            GradientBoostingRegressor(init=earlier, early_stopping=True).fit(X[:rows], y[:rows])
    assert GradientBoostingRegressor(init=stopped).fit(X[:300], y[:300]).predict_interval(X).shape == (400, 2)
    with pytest.raises(ValueError, match="intervals need rows"):
        GradientBoostingRegressor(init=stopped).fit(X[::-1], y[::-1]).predict_interval(X)
    with pytest.raises(ValueError, match="may have learned the folds' rows"):
        hedgerow.cv(GradientBoostingRegressor(init=stopped), X, y)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({"learning_rate": [0.1, 0.2]}, {"learning_rate": [0.1, 0.3]}, "rate in round 1 was 0.2"),
        ({"schedule": "linear"}, {"n_estimators": 9}, "rate in round 1"),
        ({"scoring": metrics.max_error}, {"scoring": metrics.r2_score}, "another metric"),
        ({}, {"init": "zero"}, "its init is"),
    ],
)
def test_a_checkpoint_knows_its_schedule_and_metric(abc, tmp_path, before, after, message):
    model = GradientBoostingRegressor(n_estimators=5, checkpoint=tmp_path / "checkpoint", **before).fit(*abc)
    with pytest.raises(ValueError, match=message):
        model.set_params(**after).fit(*abc)


@pytest.mark.parametrize("seed", range(6))
def test_groups_are_held_out_by_their_rows_and_no_class_is_lost(rng, seed):
    X, rows = rng.random((2000, 2)), np.arange(2000)

    def held(y, groups):
        estimator = GradientBoostingClassifier(n_estimators=1, averaged_folds=1, random_state=seed)
        model = estimator.fit(X, y, groups=groups).model_
        assert model.baseline.min() > -9
        return model.training()["validation_rows"]

    assert 0 < held(rows % 2, np.maximum(rows // 10, 189)) <= 100
    assert held(rows // 200, rows // 100) == 400
    assert held(rows // 200, rows // 200) == 0
    assert held(np.digitize(rows, [5, 60]), rows // 100) == 400


def test_new_rows_may_lack_a_class(abc):
    X, y = abc
    labels = np.array(list("xyz"))[np.digitize(y, [-1, 2])]
    model = GradientBoostingClassifier(preset="plain", n_estimators=5, warm_start=True).fit(X, labels)
    model.set_params(n_estimators=10).fit(X[labels != "y"], labels[labels != "y"])
    assert (list(model.classes_), model.n_iter_) == (list("xyz"), 10)


@pytest.fixture
def customers(rng):
    """Each has ten rows, a telling column and an effect of their own that nothing predicts."""

    def make():
        who = np.repeat(np.arange(400), 10)
        X = np.c_[rng.random((400, 2))[who], rng.standard_normal(4000)]
        return X, X[:, 2] + rng.standard_normal(400)[who] + 0.2 * rng.standard_normal(4000), who

    return make


def test_groups_make_the_reported_score_honest(customers):
    (X, y, who), (X_new, y_new, _) = customers(), customers()
    naive, honest = (GradientBoostingRegressor().fit(X, y, groups=groups).model_ for groups in (None, who))
    assert naive.training()["validation"]["rmse"] < 0.5 * naive.evaluate(X_new, y_new)["rmse"]
    assert honest.training()["validation"]["rmse"] == pytest.approx(honest.evaluate(X_new, y_new)["rmse"], rel=0.2)
    assert hedgerow.cv(GradientBoostingRegressor(), X, y, groups=who).mean["rmse"] == pytest.approx(1.02, rel=0.1)


def test_time_makes_the_reported_score_honest_and_loses_no_rows(rng):
    day = rng.permutation(3600) // 3
    X, y = pd.DataFrame({"day": day, "weekday": day % 7}), day / 50 + day % 7 + rng.standard_normal(3600)
    past, dates = day < 1000, np.datetime64("2020-01-01") + day
    model = GradientBoostingRegressor().fit(X[past], y[past], time=dates[past]).model_
    record = model.training()
    assert record["validation"]["rmse"] == pytest.approx(model.evaluate(X[~past], y[~past])["rmse"], rel=0.25)
    assert (record["rows"], record["validation_rows"], record["split_by"]) == (3000, 600, ["time"])


def test_no_hidden_split_looks_into_the_future_or_the_same_group(rng):
    """A loss of our own is shown which rows are on each side."""
    time, groups, sides = rng.integers(0, 50, 2000), rng.integers(0, 200, 2000), []

    class Spy:
        def value(self, y, raw):
            sides.append(y.astype(int))
            return (raw - y) ** 2 / 2

        def gradient(self, y, raw):
            return raw - y

    for given in [{"time": time}, {"groups": groups}, {"time": time, "groups": groups}]:
        sides.clear()
        GradientBoostingRegressor(loss=Spy(), n_estimators=1).fit(rng.random((2000, 1)), np.arange(2000), **given)
        training, validation = sides[:2]
        assert len(validation) > 50
        assert "time" not in given or time[training].max() < time[validation].min()
        assert "groups" not in given or not set(groups[training]) & set(groups[validation])


@pytest.mark.parametrize(
    "estimator",
    [
        GradientBoostingClassifier(n_estimators=30),
        GradientBoostingClassifier(preset="plain", n_jobs=3, n_estimators=30),
        hedgerow.RandomForestClassifier(10),
        hedgerow.LinearClassifier(),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_cv_is_a_fit_for_each_fold(rng, estimator, is_sparse):
    from scipy import sparse

    X = rng.integers(0, 6, (4000, 5)) * (rng.random((4000, 5)) < [1, 1, 1, 0.5, 0.03])
    y = np.digitize(X[:, 0] + X[:, 4] + rng.standard_normal(4000), [2, 6])
    X, splitter = sparse.csr_matrix(X) if is_sparse else X, model_selection.KFold(4, shuffle=True, random_state=0)
    estimator = clone(estimator).set_params(
        **{"min_samples_leaf": 20, "validation_fraction": 0.2} if "Gradient" in str(estimator) else {}
    )
    found = hedgerow.cv(estimator, X, y, folds=splitter)
    assert found.predictions == pytest.approx(
        model_selection.cross_val_predict(estimator, X, y, cv=splitter, method="predict_proba")
    )
    assert found.scores["accuracy"] == pytest.approx(model_selection.cross_val_score(estimator, X, y, cv=splitter))
    assert (found.mean["auc"], found.std["auc"]) == pytest.approx(
        (found.scores["auc"].mean(), found.scores["auc"].std(ddof=1))
    )


def test_folds_keep_classes_groups_queries_and_time(rng):
    X, y, ids = rng.random((1000, 2)), np.arange(1000) < 50, rng.integers(0, 40, 1000)
    quick = {"n_estimators": 2}
    assert list(np.bincount(hedgerow.cv(GradientBoostingClassifier(**quick), X, y).fold[y])) == [10] * 5
    for estimator, given in [(GradientBoostingClassifier, {"groups": ids}), (GradientBoostingRanker, {"qid": ids})]:
        assert (pd.Series(hedgerow.cv(estimator(**quick), X, y, **given).fold).groupby(ids).nunique() == 1).all()
    found = hedgerow.cv(GradientBoostingRegressor(preset="plain"), ids[:, None], ids, time=ids, folds=3)
    assert list(np.unique(found.fold)) == [-1, 0, 1, 2]
    assert (np.diff(found.fold[ids.argsort()]) >= 0).all()
    assert np.array_equal(found.predictions < ids, found.fold >= 0)
    with pytest.raises(ValueError, match="folds must be from 2 to 40, so that each has a group, not 41"):
        hedgerow.cv(GradientBoostingClassifier(), X, y, groups=ids, folds=41)
    with pytest.raises(ValueError, match="for an order in time, pass time"):
        hedgerow.cv(GradientBoostingClassifier(), X, y, folds=model_selection.TimeSeriesSplit())


def test_given_folds_keep_their_numbers_and_must_respect_groups_and_time(abc):
    (X, y), folds, model = abc, np.arange(400) % 13 - 1, GradientBoostingRegressor(n_estimators=2)
    assert np.array_equal(hedgerow.cv(model, X, y, folds=folds).fold, folds)
    with pytest.raises(ValueError, match=r"row 1 .* is in another fold than the rest of its group"):
        hedgerow.cv(model, X, y, folds=folds, groups=np.arange(400) // 10)
    with pytest.raises(ValueError, match="must be a number when rows have times"):
        hedgerow.cv(model, X, y, folds=folds, time=np.arange(400))


def test_each_fold_has_its_own_clock_and_its_own_say_in_stopping(abc):
    found = hedgerow.cv(GradientBoostingRegressor(), *abc, time=np.arange(400) * 6 // 400)
    assert [model.training()["held_out"] for model in found.models] == [False] * 4 + [True]
    found = hedgerow.cv(
        GradientBoostingRegressor(preset="plain", n_estimators=10**9, max_time=0.3, n_jobs=1), *abc, folds=2
    )
    assert found.models[1].n_rounds > 1
