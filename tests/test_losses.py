"""The losses against independent answers, and their domains, links, offsets and intervals."""

import pickle

import hedgerow
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor, LinearClassifier, LinearRegressor
from scipy import optimize, special, stats
from sklearn import ensemble, linear_model, metrics

SMALL = {"preset": "plain", "n_estimators": 15, "max_leaf_nodes": 6}


@pytest.fixture
def grid(rng):
    """Columns of few values, which every library bins alike, and a signal."""
    X = rng.integers(0, 30, (3000, 4)).astype(float)
    return X, np.sin(X[:, 0] / 5) + X[:, 1] * X[:, 2] / 500


@pytest.fixture
def lifetimes(grid, rng):
    X, signal = grid
    time, limit = np.exp(signal + 0.5 * rng.standard_normal(3000)), rng.exponential(8, 3000)
    return X, np.c_[np.minimum(time, limit).round(1) + 0.1, time <= limit]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"loss": "poisson"}, {"objective": "poisson", "poisson_max_delta_step": 1e-9}),
        ({"loss": "gamma"}, {"objective": "gamma"}),
        ({"power": 1.3}, {"objective": "tweedie", "tweedie_variance_power": 1.3}),
        ({"loss": "log_loss"}, {"objective": "cross_entropy"}),
    ],
    ids=str,
)
def test_lightgbm_fits_the_same_model(grid, rng, ours, theirs):
    X, signal = grid
    y = np.exp(signal / 2) * rng.gamma(4, 0.25, 3000)
    y = y / (1 + y) if "log_loss" in ours.values() else y
    ours = GradientBoostingRegressor(**SMALL, **ours, l2_regularization=2, min_samples_leaf=1).fit(X, y)
    theirs = lightgbm.LGBMRegressor(
        **theirs, n_estimators=15, num_leaves=6, min_child_samples=0, reg_lambda=2, verbose=-1, n_jobs=1
    )
    assert ours.predict(X) == pytest.approx(theirs.fit(X, y).predict(X), rel=1e-5)


@pytest.mark.parametrize("level", [0.5, 0.9])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_leaf_is_the_exact_quantile_of_its_residuals(grid, rng, level, weighted):
    X, signal = grid
    y, weights = signal + rng.standard_normal(3000), rng.random(3000) if weighted else np.ones(3000)
    params = {"loss": "absolute_error"} if level == 0.5 else {"quantile": level}
    model = GradientBoostingRegressor(preset="plain", n_estimators=1, learning_rate=1, **params).fit(X, y, weights)
    predicted = model.predict(X)
    leaves = np.unique(predicted)
    assert len(leaves) > 10
    for value, rows in ((value, predicted == value) for value in leaves):
        losses = [np.average(pinball(y[rows], each, level), weights=weights[rows]) for each in [value, *y[rows]]]
        assert losses[0] <= min(losses) + 1e-12


def pinball(y, predicted, level):
    return np.maximum(level * (y - predicted), (level - 1) * (y - predicted))


def test_robust_losses_shrug_off_outliers(abc, rng):
    X, y = abc
    spoilt = np.where(rng.random(400) < 0.05, y + 200, y)
    errors = {
        loss: np.abs(GradientBoostingRegressor(loss=loss, preset="plain").fit(X, spoilt).predict(X) - y).mean()
        for loss in ("squared_error", "absolute_error", "huber")
    }
    assert max(errors["absolute_error"], errors["huber"]) < 0.6 < 5 < errors["squared_error"]


@pytest.mark.parametrize("factor", [1e-6, 1e12, 1e60])
@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"])
def test_predictions_scale_with_the_target(grid, rng, loss, factor):
    X, signal = grid
    y = np.exp(signal) * rng.gamma(4, 0.25, 3000)
    plain, scaled = (GradientBoostingRegressor(loss=loss, **SMALL).fit(X, y * by).predict(X) for by in (1, factor))
    assert np.abs(scaled / factor / plain - 1).mean() < 0.01


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("loss", ["absolute_error", "huber", "poisson", "gamma"])
def test_a_linear_model_scales_with_the_target(mixed, loss, factor):
    X, y = mixed
    plain, scaled = (LinearRegressor(loss=loss).fit(X, (y + 9) * by).predict(X) for by in (1, factor))
    assert np.abs(scaled / factor / plain - 1).mean() < 0.002


@pytest.mark.parametrize("estimator", [GradientBoostingRegressor, LinearRegressor])
def test_quantiles_never_cross_and_cover_their_share(rng, estimator):
    X = rng.random((8000, 2))
    y = 4 * X[:, 0] + (0.1 + X[:, 1]) * rng.standard_normal(8000)
    model = estimator(loss="quantile", quantile=[0.1, 0.5, 0.9]).fit(X[:4000], y[:4000])
    assert (np.diff(model.predict(5 * rng.standard_normal((5000, 2))), axis=1) >= 0).all()
    predicted = model.predict(X[4000:])
    assert (y[4000:, None] <= predicted).mean(axis=0) == pytest.approx([0.1, 0.5, 0.9], abs=0.04)
    assert model.score(X[4000:], y[4000:]) == pytest.approx(
        -pinball(y[4000:, None], predicted, np.r_[0.1, 0.5, 0.9]).mean()
    )


def test_close_quantiles_never_cross(abc):
    model = GradientBoostingRegressor(preset="plain", quantile=[0.49, 0.5, 0.51]).fit(*abc).model_
    assert (np.diff(model.predict_raw(abc[0]), axis=1) < 0).any()
    assert all((np.diff(stage, axis=1) >= 0).all() for stage in model.staged_predict(abc[0]))


@pytest.mark.parametrize("params", [{}, {"quantile": [0.05, 0.95]}, {"loss": "gamma"}], ids=str)
def test_intervals_have_their_coverage(rng, params):
    X = rng.random((40_000, 3))
    y = np.exp(2 * X[:, 0]) * rng.gamma(3, 1, 40_000)
    model = GradientBoostingRegressor(**params).fit(X[:20_000], y[:20_000])
    for coverage in (0.5, 0.9):
        low, high = pickle.loads(pickle.dumps(model)).predict_interval(X[20_000:], coverage).T
        assert ((low <= y[20_000:]) & (y[20_000:] <= high)).mean() == pytest.approx(coverage, abs=0.03)
    widening = (high - low)[X[20_000:, 0] > 0.8].mean() / (high - low)[X[20_000:, 0] < 0.2].mean()
    assert widening > 3 if params else widening == pytest.approx(1)


def test_calibration_takes_the_conformal_rank(abc):
    X, y = abc
    model = GradientBoostingRegressor(preset="plain").fit(X[:300], y[:300])
    with pytest.raises(ValueError, match="need rows that the model has not learned from"):
        model.predict_interval(X)
    low, high = model.calibrate(X[300:], y[300:]).predict_interval(X, 0.9).T
    assert (high - low) / 2 == pytest.approx(np.sort(np.abs(y - model.predict(X))[300:])[90])
    with pytest.raises(ValueError, match="needs 199 held-out rows, and the model was calibrated on 100"):
        model.predict_interval(X, 0.995)


def test_soft_labels_are_two_weighted_rows(grid):
    X, signal = grid
    soft, free = special.expit(signal), SMALL | {"l2_regularization": 0, "min_samples_leaf": 1, "loss": "log_loss"}
    twice = GradientBoostingClassifier(**free).fit(np.r_[X, X], np.repeat([0, 1], 3000), np.r_[1 - soft, soft])
    expected = pytest.approx(twice.predict_proba(X)[:, 1], abs=1e-6)
    assert GradientBoostingClassifier(**free).fit(X, soft).predict_proba(X)[:, 1] == expected
    assert GradientBoostingRegressor(**free).fit(X, soft).predict(X) == expected
    with pytest.raises(ValueError, match='if it is a probability, loss "log_loss"'):
        GradientBoostingClassifier().fit(X, soft)


@pytest.mark.parametrize("classes", [2, 3])
def test_focal_loss(grid, rng, classes):
    X, signal = grid
    y = (signal + rng.standard_normal(3000)).argsort().argsort() * classes // 3000
    flat, usual = (GradientBoostingClassifier(**SMALL, **each).fit(X, y) for each in ({"focal_gamma": 0}, {}))
    assert flat.predict_proba(X) == pytest.approx(usual.predict_proba(X), abs=1e-6)
    model = GradientBoostingClassifier(**SMALL, loss="focal").fit(X, y)
    right = model.predict_proba(X)[np.arange(3000), y]
    assert model.history_["training_loss"][-1] == pytest.approx(-((1 - right) ** 2 * np.log(right)).mean())


def cox_loss(scores, y):
    at_risk = y[:, 0] >= y[:, 0, None]
    return (y[:, 1] * (np.log(at_risk @ np.exp(scores)) - scores)).mean()


def aft_loss(scores, y, distribution):
    z = (np.log(y[:, 0]) - scores) / 0.7
    return np.where(y[:, 1], distribution.logpdf(0) - distribution.logpdf(z), -distribution.logsf(z)).mean()


SURVIVAL = [({"loss": "cox"}, cox_loss)] + [
    ({"loss": "aft", "aft_scale": 0.7, "aft_distribution": name}, lambda s, y, noise=noise: aft_loss(s, y, noise))
    for name, noise in [("normal", stats.norm), ("logistic", stats.logistic), ("extreme", stats.gumbel_l)]
]


@pytest.mark.parametrize(("params", "reference"), SURVIVAL, ids=["cox", "normal", "logistic", "extreme"])
def test_survival_losses_match_their_formulas(lifetimes, params, reference):
    X, y = lifetimes
    model = GradientBoostingRegressor(**params, preset="plain", max_leaf_nodes=6).fit(X, y)
    assert model.history_["training_loss"][-1] == pytest.approx(reference(model.model_.predict_raw(X), y))
    risk = model.predict(X) * (1 if params["loss"] == "cox" else -1)
    time, event = y.T
    known = (event[:, None] == 1) & ((time[:, None] < time) | ((time[:, None] == time) & (event == 0)))
    assert 0.78 < model.score(X, y) == pytest.approx((np.sign(risk[:, None] - risk)[known].mean() + 1) / 2)

    X, y = X[:300] / 30, y[:300]
    linear = LinearRegressor(**params, l2_regularization=0, tol=1e-8).fit(X, y)
    best = optimize.minimize(lambda weights: reference(weights[0] + X @ weights[1:], y), np.zeros(5))
    assert linear.coef_ == pytest.approx(best.x[1:], abs=1e-3)


@pytest.mark.parametrize("distribution", ["normal", "logistic", "extreme"])
def test_aft_with_little_noise(rng, distribution):
    X = rng.standard_normal((3000, 3))
    y = np.c_[np.exp(X[:, 0] + X[:, 1] / 2 + 0.05 * np.log(rng.exponential(size=3000))), rng.random(3000) < 0.7]
    model = GradientBoostingRegressor(aft_distribution=distribution, aft_scale=0.05, n_estimators=400)
    model.set_params(early_stopping=False).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.95
    with pytest.raises(ValueError, match="no row has an event"):
        model.fit(X, y * [1, 0])


@pytest.mark.parametrize("factor", [1e-3, 1e4])
@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_gradient_steps_do_not_depend_on_the_targets_units(abc, loss, factor):
    X, y = abc[0], np.exp(abc[1] / 6) * factor
    assert GradientBoostingRegressor(preset="plain", loss=loss, step="gradient").fit(X, y).score(X, y) > 0.93


def test_survival_targets_in_any_container(lifetimes):
    X, y = lifetimes
    records = np.rec.fromarrays([y[:, 1] == 1, y[:, 0]], names=["event", "time"])
    fits = [
        GradientBoostingRegressor(loss="cox", **SMALL).fit(X, each)
        for each in (y, records, pd.DataFrame(records), pl.DataFrame(records))
    ]
    assert all(np.array_equal(fit.predict(X), fits[0].predict(X)) for fit in fits)


@pytest.mark.parametrize(
    ("params", "theirs"),
    [
        ({"loss": "poisson"}, linear_model.PoissonRegressor(alpha=0, tol=1e-9)),
        ({"loss": "gamma"}, linear_model.GammaRegressor(alpha=0, tol=1e-9)),
        ({"power": 1.4}, linear_model.TweedieRegressor(power=1.4, alpha=0, tol=1e-9)),
        ({"quantile": 0.8}, linear_model.QuantileRegressor(quantile=0.8, alpha=0)),
        ({"loss": "absolute_error"}, linear_model.QuantileRegressor(alpha=0)),
    ],
    ids=lambda each: str(each)[:20],
)
@pytest.mark.parametrize("solver", ["auto", "sgd"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_linear_models_match_scikit_learn(abc, rng, params, theirs, solver):
    X, y = abc
    y = np.exp(y / 8) * rng.gamma(5, 0.2, 400)
    ours, theirs = LinearRegressor(**params, solver=solver).fit(X, y), theirs.fit(X, y)
    tolerance = 0.05 if solver == "sgd" else 1e-4 if "Quantile" not in str(theirs) else 0.01
    assert np.r_[ours.intercept_, ours.coef_] == pytest.approx(np.r_[theirs.intercept_, theirs.coef_], abs=tolerance)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_several_targets_share_trees_of_vector_leaves(grid, rng, loss):
    X, signal = grid
    clean = np.c_[signal, 1000 * np.cos(X[:, 3] / 4), -signal]
    Y = pd.DataFrame(clean + 0.2 * clean.std(axis=0) * rng.standard_normal((3000, 3)), columns=list("pqr"))
    model = GradientBoostingRegressor(preset="plain", loss=loss, max_leaf_nodes=12).fit(X, Y)
    assert model.model_.nodes()["tree"].max() == 99
    assert metrics.r2_score(clean, model.predict(X), multioutput="raw_values").min() > 0.98
    assert model.model_.evaluate(X, Y[list("rpq")])["r2"] == pytest.approx(model.score(X, Y))
    assert model.calibrate(X, Y).predict_interval(X).shape == (3000, 3, 2)


def test_a_vector_leaf_holds_each_targets_mean(grid, rng):
    X, signal = grid
    Y = np.c_[signal, rng.standard_normal(3000)]
    model = GradientBoostingRegressor(preset="plain", n_estimators=1, learning_rate=1, l2_regularization=0).fit(X, Y)
    predicted = model.predict(X)
    assert predicted == pytest.approx(pd.DataFrame(Y).groupby(predicted[:, 0]).transform("mean").to_numpy())


@pytest.mark.parametrize("estimator", [GradientBoostingClassifier, LinearClassifier])
def test_several_labels(abc, estimator):
    X, _ = abc
    Y = np.c_[X.a > 0, X.b + X.c > 1]
    model = pickle.loads(pickle.dumps(estimator().fit(X, Y)))
    assert model.predict(X).dtype == bool
    assert model.score(X, Y) > 0.95
    chances = model.predict_proba(X)
    assert model.model_.evaluate(X, Y)["log_loss"] == pytest.approx(metrics.log_loss(Y.ravel(), chances.ravel()))


def test_a_linear_model_of_two_targets_is_two_models(abc):
    X, y = abc
    Y = np.c_[y, X.c - X.a]
    assert LinearRegressor().fit(X, Y).predict(X) == pytest.approx(
        linear_model.LinearRegression().fit(X, Y).predict(X), abs=1e-3
    )
    assert LinearRegressor().partial_fit(X, Y).partial_fit(X, Y).score(X, Y) > 0.9


@pytest.mark.parametrize(
    ("params", "target", "message"),
    [
        ({"loss": "poisson"}, -1, "row 7 .* has target -1, but the loss needs targets of 0 or more"),
        ({"loss": "tweedie"}, -1, "row 7 .* 0 or more"),
        ({"loss": "gamma"}, 0, "row 7 .* above 0"),
        ({"loss": "log_loss"}, 1.5, "row 7 .* from 0 to 1"),
        ({"loss": "aft"}, [0, 1], "row 7 .* times above 0"),
        ({"loss": "cox"}, [1, 2], "row 7 .* 1 for an event"),
        ({"loss": "cox"}, 1, "needs two targets"),
        ({"loss": "lambdamart"}, 1, "does not apply to regression"),
        ({"loss": "huber", "quantile": 0.2}, 1, 'quantile applies only to loss "quantile"'),
        ({"quantile": [0.9, 0.1]}, 1, "ascending order"),
    ],
    ids=str,
)
@pytest.mark.parametrize("estimator", [GradientBoostingRegressor, LinearRegressor])
def test_a_target_outside_the_domain_is_named(abc, estimator, params, target, message):
    y = np.ones((400, *np.shape(target)))
    y[[7, 90]] = target
    with pytest.raises(ValueError, match=message):
        estimator(**params).fit(abc[0], y)


@pytest.mark.parametrize("estimator", [GradientBoostingRegressor, LinearRegressor])
def test_doubling_the_exposure_doubles_the_prediction(rng, estimator, tmp_path):
    X, exposure = rng.random((20_000, 2)), rng.uniform(0.1, 3, 20_000)
    rate = np.exp(X[:, 0] - 1)
    estimator(loss="poisson").fit(X, rng.poisson(rate * exposure), offset=np.log(exposure)).save(tmp_path / "model")
    model = hedgerow.load(tmp_path / "model")
    once = model.predict(X, offset=np.log(exposure))
    assert model.predict(X, offset=np.log(2 * exposure)) == pytest.approx(2 * once)
    assert np.abs(once / exposure / rate - 1).mean() < 0.1
    assert np.array_equal(list(model.staged_predict(X[:9], offset=np.log(exposure[:9])))[-1], once[:9])
    with pytest.raises(ValueError, match="trained with an offset, so it needs one"):
        model.predict(X)
    with pytest.raises(ValueError, match=r"row 1 .* has offset -inf"):
        model.predict(X[:2], offset=[0, -np.inf])


def test_an_offset_is_taken_off_the_target(abc):
    X, y = abc
    with_offset = GradientBoostingRegressor(**SMALL).fit(X, y, offset=X.c)
    without = GradientBoostingRegressor(**SMALL).fit(X, y - X.c)
    assert with_offset.predict(X, offset=X.c) == pytest.approx(without.predict(X) + X.c)
    with pytest.raises(ValueError, match="trained without one"):
        without.predict(X, offset=X.c)
    with pytest.raises(ValueError, match="validation data, there is no offset"):
        with_offset.fit(X, y, offset=X.c, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="offset does not apply to a random forest"):
        hedgerow.RandomForestRegressor().fit(X, y, offset=X.c)
    with pytest.raises(ValueError, match="an offset for each of 3 raw scores"):
        GradientBoostingClassifier().fit(X, np.arange(400) % 3, offset=X.c)


def test_gradient_steps_with_a_leaf_search_are_friedmans(grid, rng):
    X, signal = grid
    y = signal + rng.standard_normal(3000) > 0.5
    free = {"preset": "plain", "n_estimators": 1, "learning_rate": 1, "l2_regularization": 0, "max_leaf_nodes": 6}
    plain = GradientBoostingClassifier(**free, step="gradient", init="zero").fit(X, y).decision_function(X)
    stump = ensemble.GradientBoostingRegressor(n_estimators=1, learning_rate=1, max_leaf_nodes=6, max_depth=None)
    assert plain == pytest.approx(stump.fit(X, y - 0.5).predict(X), abs=1e-6)
    searched = GradientBoostingClassifier(**free, step="gradient", line_search="leaf").fit(X, y).predict_proba(X)[:, 1]
    assert searched == pytest.approx(pd.Series(y).groupby(plain).transform("mean"), abs=1e-7)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8, 1e20])
def test_a_round_search_finds_the_best_length(abc, scale):
    X, y = abc
    params = {"preset": "plain", "n_estimators": 1, "learning_rate": 1, "loss": "absolute_error", "init": "zero"}
    step = GradientBoostingRegressor(**params, line_search="round").fit(X, y * scale).predict(X) / scale
    assert np.abs(y - step).mean() <= min(np.abs(y - length * step).mean() for length in y / step) + 1e-7
