"""Training against independent answers, its parameters, and stopping."""

import importlib.util
import itertools
import json
from pathlib import Path

import hedgerow
import lightgbm
import numpy as np
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn import metrics
from sklearn.base import clone

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("role", ["Regressor", "Classifier"])
def test_lightgbm_grows_the_same_trees(rng, role):
    X = rng.integers(1, 60, (5000, 6)).astype(float)
    y = np.sin(X[:, 0] / 9) + X[:, 1] * X[:, 2] / 900 + rng.standard_normal(5000)
    X[rng.random(X.shape) < 0.1] = np.nan
    ours = {"Regressor": GradientBoostingRegressor, "Classifier": GradientBoostingClassifier}[role]
    y = y if role == "Regressor" else y > 1
    # LightGBM estimates row counts from hessians, so that limit is left out of it.
    ours = ours(
        preset="plain", n_estimators=20, max_leaf_nodes=8, min_samples_leaf=1, l2_regularization=5, l1_regularization=1
    )
    theirs = getattr(lightgbm, "LGBM" + role)(
        n_estimators=20, num_leaves=8, min_child_samples=0, reg_lambda=5, reg_alpha=1, verbose=-1, n_jobs=1
    )
    assert ours.fit(X, y).model_.predict_raw(X) == pytest.approx(theirs.fit(X, y).predict(X, raw_score=True), abs=1e-5)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_metrics_match_scikit_learn(abc, rng, classes):
    X, y = abc
    weights = rng.random(400)
    y = y if classes == 0 else (y + rng.standard_normal(400)).argsort().argsort() * classes // 400
    model = (GradientBoostingClassifier if classes else GradientBoostingRegressor)(n_estimators=3).fit(X, y)
    if classes:
        chances = model.predict_proba(X)
        expected = {
            "log_loss": metrics.log_loss(y, chances, sample_weight=weights),
            "accuracy": metrics.accuracy_score(y, model.predict(X), sample_weight=weights),
            "auc": metrics.roc_auc_score(
                y, chances if classes > 2 else chances[:, 1], sample_weight=weights, multi_class="ovr"
            ),
        }
    else:
        scorers = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
        expected = {name: scorer(y, model.predict(X), sample_weight=weights) for name, scorer in scorers.items()}
    assert model.model_.evaluate(X, y, weights) == pytest.approx(expected)


CHANGES = {
    "preset": "plain",
    "n_estimators": 3,
    "learning_rate": 0.3,
    "max_leaf_nodes": 3,
    "min_samples_leaf": 70,
    "l2_regularization": 30,
    "l1_regularization": 3,
    "subsample": 0.3,
    "sampling": "gradient",
    "max_features": 1,
    "early_stopping": False,
    "validation_fraction": 0.5,
    "n_iter_no_change": 1,
    "max_depth": 2,
    "min_split_gain": 5,
    "max_bins": 4,
    "categorical_features": ["count"],
    "class_weight": "balanced",
    "scoring": "accuracy",
    "tol": 0.3,
    "random_state": 1,
    "loss": "exponential",
    "estimator": "linear",
    "line_search": True,
    "algorithm": "real",
    "bootstrap": False,
    "voting": "hard",
    "estimator_weighting": "out_of_bag",
    "solver": "sgd",
    "max_iter": 1,
    "batch_size": 9,
    "step": "gradient",
    "schedule": "linear",
    "init": "zero",
    "monotonic_cst": {"count": -1},
    "interaction_cst": "no_interactions",
    "max_time": 1e-9,
    "callbacks": [lambda progress: True],
    "focal_gamma": 4,
    "averaged_folds": 3,
    "vector_leaves": False,
    "derived_features": False,
}

# The parameters of losses that a classifier lacks.
TUNINGS = {
    "quantile": ("quantile", 0.9),
    "power": ("tweedie", 1.1),
    "huber_delta": ("huber", 0.01),
    "aft_distribution": ("aft", "extreme"),
    "aft_scale": ("aft", 3),
    "top_k": ("lambdamart", 2),
}


ONLY_FOR_RUNNING = ["n_jobs", "verbose", "oob_score", "checkpoint", "checkpoint_every", "memory_limit", "warm_start"]

# What a parameter needs in order to matter.
PENALTIES = {name: {"estimator": "linear"} for name in ("l1_regularization", "l2_regularization")}
STOPPING = {
    name: {"early_stopping": True} for name in ("validation_fraction", "n_iter_no_change", "tol", "early_stopping")
}
FOR_BAGGING = {"voting": {"max_depth": 3}, "bootstrap": {"subsample": 0.5}}
CONTEXTS = {
    "GradientBoosting": {"sampling": {"subsample": 0.5}, "n_iter_no_change": {"averaged_folds": 1}},
    "AdaBoost": PENALTIES | STOPPING | {name: {"early_stopping": True} for name in ("scoring", "random_state")},
    "RandomForest": FOR_BAGGING,
    "Bagging": PENALTIES | FOR_BAGGING,
    "Linear": {"random_state": {"solver": "sgd"}},
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("method", "name"),
    [
        (method, name)
        for method in CONTEXTS
        for name in getattr(hedgerow, method + "Classifier")().get_params()
        if name not in (*ONLY_FOR_RUNNING, *TUNINGS) and (method, name) != ("AdaBoost", "loss")
    ],
)
def test_every_parameter_changes_the_predictions(mixed, rng, method, name):
    X, y = mixed
    y = y + 3 * (X.joined.dt.day % 10 > 6) * (name == "derived_features")
    y = np.digitize(y + rng.standard_normal(len(y)), [2, 3] if name == "vector_leaves" else [3])
    default = getattr(hedgerow, method + "Classifier")(**CONTEXTS[method].get(name, {}))
    value = {"scoring": "f1", "min_samples_leaf": 300} if method == "AdaBoost" else {}
    changed = clone(default).set_params(**{name: value.get(name, CHANGES[name])})
    assert not np.allclose(changed.fit(X, y).predict_proba(X), default.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("name", TUNINGS)
def test_every_parameter_of_a_loss_changes_the_predictions(mixed, name):
    (X, y), (loss, value) = mixed, TUNINGS[name]
    y, more = np.exp(y / 3), {"qid": np.arange(1500) % 20} if name == "top_k" else {}
    y = np.c_[y, np.arange(1500) % 2] if loss == "aft" else y
    for estimator in (
        [hedgerow.GradientBoostingRanker] if more else [GradientBoostingRegressor, hedgerow.LinearRegressor]
    ):
        default, changed = (estimator(loss=loss, **params).fit(X, y, **more) for params in ({}, {name: value}))
        assert not np.allclose(changed.predict(X), default.predict(X))


def test_verbose_prints_every_so_many_rounds(abc, capsys):
    GradientBoostingRegressor(preset="plain", n_estimators=10, verbose=5).fit(*abc)
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == ["round 5", "round 10"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"learning_rate": 0}, "learning_rate must be a number above 0"),
        ({"learning_rate": float("nan")}, "learning_rate must be"),
        ({"learning_rate": 2.5, "preset": "plain"}, "learning_rate of 2.5 makes training diverge"),
        ({"max_leaf_nodes": 2.5}, "max_leaf_nodes must be a whole number"),
        ({"max_features": "half"}, "max_features must be"),
        ({"loss": "focal"}, "does not apply to regression"),
        ({"scoring": "auc"}, "does not apply to regression"),
        ({"class_weight": "balanced"}, "only to classification"),
        ({"categorical_features": ["z"]}, 'lists column "z"'),
        ({"categorical_features": [True, False, True]}, "a list of column names or positions"),
        ({"validation_fraction": 1e-5, "early_stopping": True}, "holds out none"),
    ],
    ids=str,
)
def test_a_bad_value_is_named(abc, params, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(**params).fit(*abc)


def test_the_record_of_training_can_be_logged_as_json(abc):
    record = GradientBoostingRegressor(n_estimators=3).fit(*abc).model_.training()
    assert json.loads(json.dumps(record)) == record


def test_other_libraries_arguments_to_fit_are_translated(abc):
    with pytest.raises(TypeError, match="fit takes no 'eval_set'; pass X_val and y_val"):
        GradientBoostingRegressor().fit(*abc, eval_set=[abc])
    with pytest.raises(TypeError, match="to a ranker as qid"):
        hedgerow.GradientBoostingRanker().fit(*abc, group=[400])
    with pytest.raises(TypeError, match="unexpected keyword argument 'other'"):
        GradientBoostingRegressor().fit(*abc, other=1)


@pytest.mark.parametrize(
    ("theirs", "ours"), [("max_dept", "max_depth"), ("num_leaves", "max_leaf_nodes"), ("reg_lambda", "l2_reg")]
)
def test_an_unknown_name_gets_ours(theirs, ours):
    with pytest.raises(TypeError, match=f"'{theirs}'; did you mean '{ours}"):
        GradientBoostingRegressor(**{theirs: 3})
    with pytest.raises(ValueError, match=f"did you mean '{ours}"):
        GradientBoostingRegressor().set_params(**{theirs: 3})


def test_generated_files_are_current():
    spec = importlib.util.spec_from_file_location("generate", ROOT / "scripts/generate.py")
    spec.loader.exec_module(generate := importlib.util.module_from_spec(spec))
    for path, text in generate.generated().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/generate.py"


@pytest.mark.parametrize("sampling", ["uniform", "gradient"])
def test_sampling_keeps_its_share_of_rows_and_most_of_the_accuracy(rng, sampling):
    X = rng.standard_normal((20_000, 3))
    y = 3 * X[:, 0] + np.abs(X[:, 1])
    model = GradientBoostingRegressor(preset="plain", subsample=0.3, sampling=sampling).fit(
        X, y + rng.standard_normal(20_000)
    )
    nodes = model.model_.nodes()
    assert nodes["rows"][nodes["depth"] == 0] == pytest.approx(6000, rel=0.05)
    assert model.score(X, y) > 0.99


def test_class_weights_are_row_weights(abc):
    X, y = abc
    y = np.where(y > 3, "rare", "common")
    by_class = GradientBoostingClassifier(preset="plain", class_weight={"rare": 4}).fit(X, y)
    by_row = GradientBoostingClassifier(preset="plain").fit(X, y, np.where(y == "rare", 4, 1))
    assert np.array_equal(by_class.predict_proba(X), by_row.predict_proba(X))
    assert GradientBoostingClassifier(preset="plain", class_weight="balanced").fit(
        X, y
    ).model_.baseline == pytest.approx(0)
    with pytest.raises(ValueError, match='names "rear", which is not a class'):
        GradientBoostingClassifier(class_weight={"rear": 4}).fit(X, y)


def test_early_stopping_keeps_the_best_round_and_never_learns_from_validation(abc, rng):
    X, y = abc
    y = y + 2 * rng.standard_normal(400)
    model = GradientBoostingRegressor(preset="plain", early_stopping=True, n_iter_no_change=7, tol=0, scoring="mae")
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    history, errors = model.history_, model.predict(X) - y
    assert model.n_iter_ == history["validation_score"].argmin() + 1 == len(history["training_loss"]) - 7
    assert history["validation_score"].min() == pytest.approx(np.abs(errors[300:]).mean())
    assert history["validation_loss"][model.n_iter_ - 1] == pytest.approx((errors[300:] ** 2).mean() / 2)
    assert history["training_loss"][model.n_iter_ - 1] == pytest.approx((errors[:300] ** 2).mean() / 2)
    fixed = GradientBoostingRegressor(preset="plain", n_estimators=model.n_iter_).fit(X[:300], y[:300])
    assert np.array_equal(fixed.predict(X), model.predict(X))


def test_every_leaf_has_its_rows_counted_whatever_their_hessians(abc):
    X, y = abc
    model = GradientBoostingClassifier(preset="plain", n_estimators=60, learning_rate=0.5, min_samples_leaf=20).fit(
        X, y > 0
    )
    stages = [model.model_.baseline, *model.staged_decision_function(X)]
    for before, after in itertools.pairwise(stages):
        assert np.unique((after - before).round(9), return_counts=True)[1].min() >= 20


def test_rows_are_held_out_class_by_class(abc):
    X, _ = abc
    model = GradientBoostingClassifier(validation_fraction=0.25).fit(X, np.arange(400) < 20).model_
    assert model.training()["validation_rows"] == 100
    assert model.baseline == pytest.approx(np.log(15 / 285))


def test_the_loss_breaks_ties_in_the_score(rng):
    X = rng.standard_normal((3000, 3))
    y = rng.random(3000) < 0.1 * (X[:, 0] > 1)
    assert GradientBoostingClassifier(scoring="accuracy").fit(X, y).n_iter_ > 5
