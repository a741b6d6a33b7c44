"""What the answer must not depend on, for every learner and loss, each on a random table of its own."""

import pickle
import zlib
from dataclasses import dataclass

import hedgerow
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.base import clone

# How a signal becomes each kind of target.
TARGETS = {
    "number": lambda signal, rng: signal,
    "amount": lambda signal, rng: np.exp(signal / 3),
    "count": lambda signal, rng: rng.poisson(np.exp(signal / 3)),
    "two numbers": lambda signal, rng: np.c_[signal, np.abs(signal)],
    "survival": lambda signal, rng: np.c_[np.exp(signal / 3), rng.random(len(signal)) < 0.7],
    "two classes": lambda signal, rng: signal > np.median(signal),
    "classes": lambda signal, rng: np.array(["low", "mid", "high"])[
        np.digitize(signal, np.quantile(signal, [0.3, 0.7]))
    ],
    "relevance": lambda signal, rng: np.digitize(signal, np.quantile(signal, [0.5, 0.8, 0.95])),
}
LOSSES = {
    "number": [{}, {"loss": "absolute_error"}, {"loss": "huber"}, {"quantile": [0.2, 0.8]}],
    "amount": [{"loss": "gamma"}, {"loss": "tweedie"}],
    "count": [{"loss": "poisson"}],
    "two numbers": [{}],
    "survival": [{"loss": "cox"}, {"loss": "aft"}],
    "two classes": [{}, {"loss": "exponential"}, {"loss": "focal"}],
    "classes": [{}, {"loss": "focal"}],
    "relevance": [{}, {"loss": "pairwise"}, {"loss": "softmax"}],
}


def learners():
    few, sampled = {"n_estimators": 10}, {"n_estimators": 10, "preset": "plain", "subsample": 0.7, "max_features": 0.6}
    for target, losses in LOSSES.items():
        role = {"two classes": "Classifier", "classes": "Classifier", "relevance": "Ranker"}.get(target, "Regressor")
        for loss in losses:
            yield target, "GradientBoosting" + role, sampled | loss
            yield target, "GradientBoosting" + role, few | loss
            if role != "Ranker":
                yield target, "Linear" + role, loss
        if target in ["number", "two classes", "classes"]:
            yield target, "GradientBoosting" + role, few | {"preset": "best"}
            yield target, "GradientBoosting" + role, few | {"estimator": "linear"}
            yield target, "Linear" + role, {"solver": "sgd", "max_iter": 3}
            yield from ((target, family + role, few) for family in ["AdaBoost", "RandomForest", "Bagging"])


def random_table(rng):
    """A table with some columns of each kind, and a signal that they all bear on."""
    rows, columns = rng.integers(300, 700), {}
    for at in range(rng.integers(1, 4)):
        values = rng.standard_normal(rows).round(rng.integers(0, 7))
        columns[f"x{at}"] = np.where(rng.random(rows) < rng.choice([0, 0.3]), rng.choice([0, np.nan]), values)
    columns["whole"], columns["flag"] = rng.integers(-3, 4, rows), rng.random(rows) < 0.3
    signal = sum(np.nan_to_num(np.sin(values * 1.0), nan=1) for values in columns.values())
    for at in range(rng.integers(1, 3)):
        codes = rng.integers(0, rng.choice([3, 12, 60]), rows)
        columns[f"k{at}"] = np.where(codes == 2, None, np.char.mod("%d", 10 * codes))
        signal += rng.standard_normal(60)[codes]
    days = rng.integers(0, 999, rows)
    columns["day"] = np.datetime64("2020-01-01", "us") + days.astype("m8[D]")
    return pd.DataFrame(columns), signal + days / 999 + 0.3 * rng.standard_normal(rows)


@dataclass
class Case:
    estimator: object
    X: pd.DataFrame
    y: np.ndarray
    rng: np.random.Generator

    def fit(self, X=None, y=None, weights=None, rows=slice(None), **params):
        X, y = self.X if X is None else X, self.y if y is None else y
        more = {"qid": (np.arange(len(self.y)) // 15)[rows]} if self.is_ranker else {}
        return clone(self.estimator).set_params(**params).fit(X, y, sample_weight=weights, **more)

    @property
    def is_ranker(self):
        return isinstance(self.estimator, hedgerow.GradientBoostingRanker)


def cases(wanted=lambda target, name, params: True):
    chosen = [learner for learner in learners() if wanted(*learner)]
    return pytest.mark.parametrize("case", chosen, ids=str, indirect=True)


@pytest.fixture
def case(request):
    (target, name, params), rng = request.param, np.random.default_rng(zlib.crc32(request.node.name.encode()))
    X, signal = random_table(rng)
    return Case(getattr(hedgerow, name)(**params), X, TARGETS[target](signal, rng), rng)


def raw(fitted, X):
    return fitted.model_.predict_raw(X)


@cases()
def test_column_order_category_codes_and_saving(case, tmp_path):
    X, fitted = case.X, case.fit()
    expected = raw(fitted, X)
    assert np.array_equal(raw(fitted, X.sample(frac=1, axis=1, random_state=0).assign(extra="?")), expected)
    with pytest.raises(ValueError, match="whole"):
        raw(fitted, X.drop(columns="whole"))

    some = (X.k0 == "10").to_numpy()
    for level in [pd.Categorical(X.k0[some]), 10, 10.0]:
        assert np.array_equal(raw(fitted, X[some].assign(k0=level)), expected[some])
    assert np.isfinite(raw(fitted, X.assign(k0="never seen"))).all()

    fitted.save(tmp_path / "model")
    assert np.array_equal(hedgerow.load(tmp_path / "model").predict_raw(X), expected)
    assert np.array_equal(raw(pickle.loads(pickle.dumps(fitted)), X), expected)


@cases()
def test_container_and_threads(case):
    X, texts = case.X, [name for name in case.X if name.startswith("k")]
    expected = raw(case.fit(), X)
    frames = [X.convert_dtypes(), pl.from_pandas(X), pa.Table.from_pandas(X.astype(dict.fromkeys(texts, "category")))]
    for frame, threads in zip(frames, [1, 2, 7], strict=True):
        assert np.array_equal(raw(case.fit(frame, n_jobs=threads), frame), expected)

    numbers = X.select_dtypes("number").to_numpy(float)
    expected = raw(case.fit(numbers), numbers)
    for matrix in [np.asfortranarray(numbers), numbers.tolist(), scipy.sparse.csr_array(numbers)]:
        assert np.array_equal(raw(case.fit(matrix), matrix), expected)


@cases(lambda target, name, params: name.startswith("Gradient") and "estimator" not in params)
def test_stopping_half_way(case, tmp_path):
    case.fit(checkpoint=tmp_path / "run", n_estimators=5)
    assert np.array_equal(raw(case.fit(checkpoint=tmp_path / "run"), case.X), raw(case.fit(), case.X))


@cases()
def test_rows_of_weight_zero(case):
    X, y = case.X, case.y
    by_query = np.repeat(case.rng.random(len(y)) * (case.rng.random(len(y)) < 0.7), 15)[: len(y)]
    kept = by_query > 0
    changed = X.assign(x0=X.x0.where(kept, 1e6), k0=X.k0.where(kept, "other"))
    with_them = case.fit(changed, np.where(kept.reshape(-1, *[1] * (y.ndim - 1)), y, y[::-1]), by_query)
    assert np.array_equal(raw(with_them, X), raw(case.fit(X[kept], y[kept], by_query[kept], kept), X))


@cases()
def test_the_scale_of_weights(case):
    weights = np.repeat(0.5 + case.rng.random(len(case.y)), 15)[: len(case.y)]
    expected = raw(case.fit(weights=weights), case.X)
    for scale in [2.0**-20, 2.0**20]:
        assert np.array_equal(raw(case.fit(weights=weights * scale), case.X), expected)
    even, expected = raw(case.fit(weights=np.full(len(case.y), 1e-6)), case.X), raw(case.fit(), case.X)
    assert even == pytest.approx(expected, abs=1e-6)


@cases(lambda target, name, params: target in ["number", "two numbers"])
@pytest.mark.parametrize(("shift", "scale"), [(2.0**30, 1), (0, 2.0**-20), (0, 2.0**40)])
def test_the_scale_of_the_target(case, shift, scale):
    y = case.y + shift - shift
    moved, expected = raw(case.fit(y=y * scale + shift), case.X), raw(case.fit(y=y), case.X)
    assert np.mean(np.abs((moved - shift) / scale - expected)) < 0.05 * np.std(y)


@cases(lambda target, name, params: target == "relevance")
def test_interleaved_queries(case):
    qid = np.arange(len(case.y)) // 15
    order = np.argsort(np.arange(len(qid)) % 15, kind="stable")
    plain = clone(case.estimator).set_params(preset="plain", subsample=1.0)
    interleaved = clone(plain).fit(case.X.iloc[order], case.y[order], qid=qid[order])
    assert raw(interleaved, case.X) == pytest.approx(raw(plain.fit(case.X, case.y, qid=qid), case.X), abs=1e-6)


EVERY_FAMILY = pytest.mark.parametrize("family", ["GradientBoosting", "AdaBoost", "RandomForest", "Bagging", "Linear"])


@EVERY_FAMILY
def test_no_learner_rounds_to_float32(family):
    steps = np.arange(400) % 40
    for column in [1_700_000_000 + steps, 1e-49 * (1 + steps), (1_700_000_000 + steps).astype("M8[s]")]:
        X = pd.DataFrame({"x": column})
        assert getattr(hedgerow, family + "Classifier")().fit(X, steps >= 20).score(X, steps >= 20) == 1


@EVERY_FAMILY
def test_every_learner_predicts_the_obvious(family, abc):
    (X, y), regressor = abc, getattr(hedgerow, family + "Regressor")()
    assert regressor.fit(X, np.full(400, 7.0)).predict(X) == pytest.approx(7)
    assert regressor.fit(X[:1], y[:1]).predict(X) == pytest.approx(y[0])
    for useless in [X.assign(a=1.0, b=np.nan, c="same"), pd.DataFrame({"id": [f"row {row}" for row in range(400)]})]:
        assert regressor.fit(useless, y).predict(useless) == pytest.approx(np.mean(y), abs=0.2 * np.std(y))
    labels = np.r_[3, y[1:] > 0]
    classifier = getattr(hedgerow, family + "Classifier")().fit(X, labels)
    assert list(classifier.classes_) == [0, 1, 3]
    assert classifier.score(X, labels) > 0.85


@EVERY_FAMILY
@pytest.mark.parametrize(("argument", "value"), [("y", np.nan), ("y", np.inf), ("sample_weight", -1)])
def test_every_learner_names_the_first_bad_row(family, abc, argument, value):
    given = {"y": abc[1].copy(), "sample_weight": np.ones(400)}
    given[argument][[17, 300]] = value
    with pytest.raises(ValueError, match="row 17"):
        getattr(hedgerow, family + "Regressor")().fit(abc[0], **given)
