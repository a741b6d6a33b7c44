"""A few rows skip the making of a table, and must not show it."""

from concurrent.futures import ThreadPoolExecutor

import hedgerow
import numpy as np
import pytest
import scipy.sparse

ESTIMATORS = [
    hedgerow.GradientBoostingRegressor(n_estimators=20),
    hedgerow.RandomForestRegressor(n_estimators=3),
    hedgerow.LinearRegressor(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_dicts_predict_as_their_frame_does(mixed, estimator):
    X, y = mixed
    model, expected = estimator.fit(X, y).model_, estimator.predict(X)
    for records in X.to_dict("records"), X.assign(joined=X.joined.astype(str), extra=[[]] * len(X)).to_dict("records"):
        assert np.array_equal([model.predict(record)[0] for record in records[:50]], expected[:50])
        for count in 1, 200, 300:
            assert np.array_equal(estimator.predict(records[:count]), expected[:count])
    with pytest.raises(ValueError, match='column "count" must hold numbers, but has the text "many"'):
        model.predict(records[0] | {"count": "many"})
    with pytest.raises(ValueError, match='column "amount" is missing'):
        model.predict({"count": 1})


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_few_rows_of_any_matrix_predict_as_many_do(rng, estimator):
    X = (rng.integers(1, 9, (600, 5)) * (rng.random((600, 5)) < [1, 1, 0.5, 0.1, 0.1])).astype(float)
    expected = estimator.fit(X, X @ [1, 2, 3, 4, 5]).predict(X)
    unaligned = np.frombuffer(b" " + X.tobytes(), offset=1).reshape(X.shape)
    forms = [X, X.astype(np.float32), X.astype(">f8"), X.astype(int), np.asfortranarray(X), unaligned, X.tolist()]
    for rows in [*forms, scipy.sparse.csr_array(X), scipy.sparse.csc_array(X)]:
        for count in 1, 10, 32, 33:
            assert np.array_equal(estimator.predict(rows[:count]), expected[:count])
    masked = np.ma.masked_array(X[:1], [[1, 0, 0, 0, 0]])
    assert estimator.predict(masked) == estimator.predict(masked.filled(np.nan))
    for rows in X[:1, :4], scipy.sparse.csr_array(X[:1, :4]):
        with pytest.raises(ValueError, match="has 4 columns"):
            estimator.model_.predict(rows)


def test_a_base_keeps_its_columns_when_they_come_in_another_order(abc):
    X, y = abc
    for base in hedgerow.LinearRegressor(), hedgerow.RandomForestRegressor(n_estimators=2):
        model = hedgerow.GradientBoostingRegressor(n_estimators=2, init=base.fit(X[["b", "a"]], y)).fit(X, y)
        assert model.score(X, y) > 0.9
        assert np.array_equal(model.predict(X.to_numpy()), model.predict(X))
        assert np.array_equal(model.predict(X.to_numpy()[:1]), model.predict(X)[:1])


def test_threads_share_a_model_from_its_first_prediction(abc):
    X, y = abc[0].to_numpy(), abc[1]
    fitted = hedgerow.GradientBoostingRegressor(n_estimators=50).fit(X, y).model_
    model = hedgerow.Model.from_bytes(fitted.to_bytes())
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda count: model.predict(X[:count]), range(1, 400)))
    assert all(np.array_equal(each, fitted.predict(X)[: len(each)]) for each in results)


def test_the_first_rounds_are_a_model(mixed):
    X, y = mixed
    model = hedgerow.GradientBoostingClassifier(n_estimators=70, early_stopping=False).fit(X, y > 2).model_
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == 70
    for count in 1, 65, 70:
        assert np.array_equal(model.first_rounds(count).predict_proba(X), stages[count - 1])
    assert model.first_rounds(1).predict(X).dtype == bool
    with pytest.raises(ValueError, match="from 1 to the model's 70, not 71"):
        model.first_rounds(71)


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("learner", ["GradientBoosting", "RandomForest", "AdaBoost", "Linear"])
def test_the_predicted_class_is_the_first_of_the_likeliest(rng, learner, classes):
    y = np.arange(700) % classes
    # Without a signal, the scores tie or differ by rounding.
    for X in rng.random((700, 3)) + y[:, None] / 4, np.arange(700)[:, None] // 70:
        if learner != "AdaBoost" or X.shape[1] > 1:
            model = getattr(hedgerow, f"{learner}Classifier")().fit(X, y + 5)
            assert np.array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1) + 5)
