"""A user's own losses and metrics."""

from types import SimpleNamespace

import hedgerow
import numpy as np
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor, LinearRegressor
from scipy import special
from sklearn import metrics


def squared(**more):
    return SimpleNamespace(**{"value": lambda y, raw: (raw - y) ** 2 / 2, "gradient": lambda y, raw: raw - y} | more)


@pytest.mark.parametrize("more", [{}, {"hessian": lambda y, raw: 1}, {"start": np.average}], ids=list)
@pytest.mark.parametrize("estimator", [GradientBoostingRegressor, LinearRegressor])
def test_squared_error_written_by_the_user_is_the_built_in(abc, estimator, more):
    X, y = abc
    more = {"start": lambda y, weights: np.average(y, weights=weights)} if "start" in more else more
    params = {"preset": "plain"} if estimator is GradientBoostingRegressor else {}
    own, built_in = (estimator(**params, loss=loss).fit(X, y + 100) for loss in (squared(**more), "squared_error"))
    assert own.predict(X) == pytest.approx(built_in.predict(X), abs=1e-5)
    assert own.params_["loss"] == "custom"


def test_it_is_the_built_in_under_the_default_preset_too(abc):
    X, y = abc
    losses = squared(hessian=lambda y, raw: 1), "squared_error"
    own, built_in = (GradientBoostingRegressor(loss=loss).fit(X, y + 100) for loss in losses)
    assert own.predict(X) == pytest.approx(built_in.predict(X), abs=1e-5)


def test_a_link_is_saved_with_the_model(abc, rng, tmp_path):
    X, y = abc
    counts = rng.poisson(1000 * np.exp(y / 9))
    poisson = SimpleNamespace(
        value=lambda y, raw: np.exp(raw) - y * raw,
        gradient=lambda y, raw: np.exp(raw) - y,
        hessian=lambda y, raw: np.exp(raw),
        link="log",
    )
    own, built_in = (
        GradientBoostingRegressor(preset="plain", l2_regularization=1, loss=loss).fit(X, counts)
        for loss in (poisson, "poisson")
    )
    own.save(tmp_path / "model")
    assert hedgerow.load(tmp_path / "model").predict(X) == pytest.approx(built_in.predict(X), rel=1e-6)

    del poisson.link, poisson.hessian
    assert metrics.r2_score(counts, np.exp(GradientBoostingRegressor(loss=poisson).fit(X, counts).predict(X))) > 0.9


def test_softmax_written_by_the_user_is_the_built_in(abc):
    X, y = abc
    labels = np.array(list("xyz"))[np.digitize(y, [-1, 2])]
    softmax = SimpleNamespace(
        value=lambda y, raw: special.logsumexp(raw, axis=1) - raw[np.arange(len(y)), y],
        gradient=lambda y, raw: special.softmax(raw, axis=1) - np.eye(3)[y],
        hessian=lambda y, raw: (chances := special.softmax(raw, axis=1)) * (1 - chances),
    )
    own, built_in = (
        GradientBoostingClassifier(preset="plain", n_estimators=10, loss=loss).fit(X, labels)
        for loss in (softmax, "log_loss")
    )
    assert own.predict_proba(X) == pytest.approx(built_in.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_loss_without_curvature_is_searched_at_any_scale(abc, scale):
    X, y = abc
    absolute = SimpleNamespace(value=lambda y, raw: np.abs(raw - y), gradient=lambda y, raw: np.sign(raw - y))
    model = GradientBoostingRegressor(preset="plain", loss=absolute).fit(X, y * scale)
    assert np.abs(model.predict(X) / scale - y).mean() < 0.35


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (
            {"gradient": lambda y, raw: np.where(y > 7, np.nan, raw - y)},
            r"its gradient returned NaN for a row with target \[[7-9]",
        ),
        ({"value": lambda y, raw: ((raw - y) ** 2).mean()}, r"value returned shape \(\), and not \(\d+,\)"),
        ({"gradient": lambda y, raw: (raw - y)[:, None]}, r"gradient returned shape \(\d+, 1\)"),
        ({"hessian": lambda y, raw: np.full_like(y, np.inf)}, "its hessian returned inf"),
        ({"hessian": lambda y, raw: 0}, "its hessian is zero for every row"),
        ({"start": lambda y, weights: [1, 2]}, "its start returned"),
        ({"gradient": lambda y, raw: y - raw}, "check the gradient's sign"),
        ({"link": np.exp}, 'link must be "identity"'),
        ({"link": "softmax"}, "does not apply to regression"),
    ],
)
def test_a_faulty_loss_is_named(abc, more, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(loss=squared(**more)).fit(*abc)


def test_an_exception_in_a_users_function_arrives_as_itself(abc):
    def fail(*_):
        raise ZeroDivisionError("mine")

    for params in [{"loss": squared(gradient=fail)}, {"scoring": fail}, {"learning_rate": fail}, {"callbacks": [fail]}]:
        with pytest.raises(ZeroDivisionError, match="mine"):
            GradientBoostingRegressor(**params).fit(*abc)
    with pytest.raises(TypeError, match=r"an object with value\(y, raw\)"):
        GradientBoostingRegressor(loss=fail).fit(*abc)


@pytest.mark.parametrize(
    ("ours", "others"),
    [
        ("mae", [metrics.mean_absolute_error, "neg_mean_absolute_error", lambda y, p: -np.abs(y - p).mean()]),
        ("mape", [metrics.mean_absolute_percentage_error]),
        ("r2", [metrics.r2_score, metrics.make_scorer(metrics.r2_score), lambda model, X, y: model.score(X, y)]),
        ("auc", [metrics.roc_auc_score, "roc_auc"]),
        ("f1", [metrics.make_scorer(metrics.f1_score, pos_label="b")]),
        ("average_precision", [metrics.average_precision_score]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_any_metric_stops_where_the_built_in_does(abc, rng, ours, others):
    X, y = abc
    y, weights = y + 2 * rng.standard_normal(400), None if ours == "r2" else np.ones(400)
    estimator, y = (
        (GradientBoostingRegressor, y)
        if ours in ("mae", "mape", "r2")
        else (GradientBoostingClassifier, np.where(y > 0, "b", "a"))
    )
    expected = estimator(scoring=ours).fit(X, y, weights)
    for scoring in others:
        found = estimator(scoring=scoring).fit(X, y, weights)
        assert found.n_iter_ == expected.n_iter_
        assert np.abs(found.history_["validation_score"]) == pytest.approx(
            np.abs(expected.history_["validation_score"])
        )


def test_a_scorer_sees_the_users_labels(abc):
    X, y = abc
    y, scorer = np.where(y > 3, 2, 1), metrics.make_scorer(metrics.recall_score, pos_label=1)
    model = GradientBoostingClassifier(preset="plain", n_estimators=6, scoring=scorer).fit(X, y, X_val=X, y_val=y)
    assert model.history_["validation_score"][-1] == scorer(model, X, y)


def test_a_metric_is_given_the_weights_and_must_be_finite(abc, rng):
    X, y = abc
    weights = rng.random(400)
    ours, theirs = (
        GradientBoostingRegressor(scoring=each).fit(X, y, weights) for each in ("mae", metrics.mean_absolute_error)
    )
    assert theirs.history_["validation_score"] == pytest.approx(ours.history_["validation_score"])
    with pytest.raises(ValueError, match="scoring returned NaN"):
        GradientBoostingRegressor(scoring=lambda y, p: np.nan).fit(X, y)
    with pytest.raises(ValueError, match="set the function's greater_is_better"):
        GradientBoostingRegressor(scoring=lambda y, p: 1).fit(X, y)
