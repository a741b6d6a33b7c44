"""A cluster of real worker processes gives the model that one process would."""

import os
import signal
import threading
import time
from itertools import pairwise
from types import SimpleNamespace

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, wait
from hedgerow import (
    AdaBoostClassifier,
    BaggingRegressor,
    LinearClassifier,
    RandomForestClassifier,
)
from hedgerow import GradientBoostingClassifier as Classifier
from hedgerow import GradientBoostingRanker as Ranker
from hedgerow import GradientBoostingRegressor as Regressor
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

PLAIN = {"preset": "plain", "n_estimators": 6}
ENDS = [0, 1, 400, 400, 700, 1499, 1500]


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=3, threads_per_worker=1, dashboard_address=None, silence_logs=100)
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def spread(client):
    """Cuts a frame into uneven partitions, one of them empty, and deals them out among some of the workers."""

    def spread(frame, workers=3):
        client.wait_for_workers(3)
        addresses = sorted(client.nthreads())[:workers]
        parts = [frame[start:end] for start, end in pairwise(ENDS)]
        held = [
            client.scatter([part], workers=[addresses[at % workers]], hash=False)[0] for at, part in enumerate(parts)
        ]
        wait(lazy := dd.from_delayed(held, meta=frame[:0], verify_meta=False).persist())
        return lazy

    with dask.config.set({"dataframe.convert-string": False}):
        yield spread


@pytest.fixture
def frame(mixed, rng):
    """Sorted by the target, so that no partition is like the whole."""
    X, y = mixed
    return X.assign(y=y, w=rng.integers(0, 4, len(y)) / 3).sort_values("y", ignore_index=True)


def assert_same(learner, frame, lazy, **roles):
    expected, found = (clone(learner).fit(X, "y", **roles) for X in [frame, lazy])
    assert found.model_.to_bytes() == expected.model_.to_bytes()
    return found


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_regression_on_any_number_of_workers(frame, spread, workers):
    learner = Regressor(**PLAIN, subsample=0.7, early_stopping=True)
    found = assert_same(learner, frame, spread(frame, workers), sample_weight="w")
    assert list(found.feature_names_in_) == list(frame.columns[:5])


@pytest.mark.parametrize(
    ("learner", "roles"),
    [
        (Regressor(**PLAIN, quantile=[0.1, 0.9]), {"offset": "w"}),
        (Regressor(**PLAIN, early_stopping=True, scoring="neg_max_error"), {"groups": "count", "time": "joined"}),
        (Regressor(n_estimators=10), {}),
    ],
)
def test_other_regressions(frame, spread, learner, roles):
    assert_same(learner, frame, spread(frame), **roles)


def test_a_loss_of_ones_own(frame, spread):
    loss = SimpleNamespace(
        value=lambda y, raw: (y - raw) ** 2 / 2, gradient=lambda y, raw: raw - y, start=lambda y, _: np.median(y)
    )
    assert_same(Regressor(**PLAIN, loss=loss), frame, spread(frame))


def test_classification_with_validation_data(frame, spread):
    frame["y"] = pd.cut(frame.y, 3, labels=["low", "mid", "top"]).astype(str)
    learner, held = Classifier(**PLAIN, early_stopping=True, class_weight="balanced", scoring="auc"), frame[::7]
    expected = clone(learner).fit(frame, "y", X_val=held)
    for validation in held, dd.from_pandas(held, npartitions=2):
        found = clone(learner).fit(spread(frame), "y", X_val=validation)
        assert found.model_.to_bytes() == expected.model_.to_bytes()
    assert list(found.classes_) == ["low", "mid", "top"]


def test_queries_may_span_partitions(frame, spread, rng):
    frame["y"] = rng.permutation(frame.y.rank() // 400)
    for queries in np.arange(len(frame)) // 23, rng.choice(list("abcdefghijklmnopqrstuvwxyz"), len(frame)):
        assert_same(Ranker(**PLAIN, early_stopping=True), frame.assign(qid=queries), spread(frame.assign(qid=queries)))


def test_forests_adaboost_and_linear_models(frame, spread):
    frame["y"] = frame.y > 2
    lazy = spread(frame)
    assert_same(AdaBoostClassifier(n_estimators=5), frame, lazy)
    for learner, gap in (RandomForestClassifier(n_estimators=7), 0), (LinearClassifier(tol=1e-9), 1e-6):
        expected, found = (clone(learner).fit(X, "y", "w") for X in [frame, lazy])
        assert np.abs(found.predict_proba(frame) - expected.predict_proba(frame)).max() <= gap
        assert getattr(found, "oob_score_", 0) == pytest.approx(getattr(expected, "oob_score_", 0), abs=0.003)


@pytest.mark.usefixtures("client")
def test_arrays_are_matched_by_position(abc):
    X, y = abc[0].to_numpy(), abc[1]
    expected = Regressor(**PLAIN).fit(X, y).model_.to_bytes()
    for targets in y, da.from_array(y, chunks=70), dd.from_array(y, chunksize=150):
        assert Regressor(**PLAIN).fit(da.from_array(X, chunks=(90, 2)), targets).model_.to_bytes() == expected
    with pytest.raises(ValueError, match="X has 400 rows, but y has 399"):
        Regressor().fit(da.from_array(X), y[1:])


def test_the_default_preset_on_a_table_too_tall_to_gather(client, rng):
    X = rng.standard_normal((500_001, 3), dtype=np.float32)
    y = X[:, 0] / (1 + X[:, 1] ** 2) - X[:, 2] * X[:, 0]
    learner = Regressor(n_estimators=4, learning_rate=0.5, max_leaf_nodes=8, memory_limit="100MB")
    found = clone(learner).fit(da.from_array(X, chunks=(100_000, 3)), y)
    assert found.model_.derived_features()
    assert np.array_equal(found.predict(X[:999]), learner.fit(X, y).predict(X[:999]))


def test_predictions_are_lazy(frame, spread):
    X, y = frame.drop(columns=["y", "w"]), np.where(frame.y > 2, "yes", "no")
    model, lazy = Classifier(**PLAIN).fit(X, y, offset=frame.w), spread(frame)
    labels, chances = model.predict(lazy, offset=lazy.w), model.predict_proba(lazy, offset="w")
    assert isinstance(labels, dd.Series)
    assert labels.compute().to_dict() == dict(enumerate(model.predict(X, offset=frame.w)))
    assert list(chances.columns) == ["no", "yes"]
    assert np.array_equal(chances.compute(), model.predict_proba(X, offset=frame.w))

    numbers = frame[["amount", "count"]].to_numpy()
    model = Regressor(**PLAIN).fit(numbers, frame.y)
    predicted = model.predict(da.from_array(numbers, chunks=(400, 1)))
    assert predicted.chunks == ((400, 400, 400, 300),)
    assert np.array_equal(predicted.compute(), model.predict(numbers))


def test_without_a_cluster_the_partitions_are_read_in_turn(frame, monkeypatch):
    monkeypatch.setattr("hedgerow._dask.get_client", lambda: int("there is no client"))
    with dask.config.set(scheduler="sync"):
        assert_same(Regressor(**PLAIN), frame, dd.from_pandas(frame, npartitions=4))


def test_callbacks_and_progress_reach_the_client(frame, spread, capsys):
    seen = []
    callbacks = [seen.append, lambda progress: progress.round == 3]
    assert Regressor(**PLAIN, callbacks=callbacks, verbose=2).fit(spread(frame), "y").n_iter_ == 3
    assert [progress.round for progress in seen] == [1, 2, 3]
    assert "round 2: training loss" in capsys.readouterr().err


def is_idle(client):
    for _ in range(100):
        if not any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values()):
            return True
        time.sleep(0.05)
    return False


def test_one_workers_fault_is_the_error(frame, spread, client):
    frame.loc[1000, "y"] = np.nan
    with pytest.raises(ValueError, match=r"row 1000 \(counting from 0\) has no target"):
        Regressor(**PLAIN).fit(spread(frame), "y")
    with pytest.raises(ValueError, match="cannot be your own on a cluster"):
        BaggingRegressor(estimator=DecisionTreeRegressor()).fit(spread(frame), "y")
    assert is_idle(client)


@pytest.mark.parametrize("learner", [Regressor(preset="plain"), RandomForestClassifier(max_depth=1, oob_score=False)])
def test_cancelling_leaves_nothing_running(frame, spread, client, learner):
    frame["y"] = frame.y > 2
    lazy = spread(frame)
    threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        learner.set_params(n_estimators=10**8).fit(lazy, "y")
    assert is_idle(client)


def test_two_fits_can_share_the_workers(frame, spread):
    lazy, models = spread(frame), []
    threads = [threading.Thread(target=lambda: models.append(Regressor(**PLAIN).fit(lazy, "y"))) for _ in range(2)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert models[0].model_.to_bytes() == models[1].model_.to_bytes()


@pytest.mark.parametrize("victim", [0, 2])
def test_a_lost_worker_ends_the_fit_and_it_resumes(frame, spread, client, tmp_path, victim):
    lazy, learner = spread(frame), Regressor(**PLAIN, checkpoint=tmp_path / "saved", checkpoint_every=1)
    address, process = sorted(client.run(os.getpid).items())[victim]
    killer = clone(learner).set_params(
        callbacks=lambda progress: progress.round == 3 and psutil.Process(process).kill()
    )
    with pytest.raises(ConnectionError, match=f"{address} was lost"):
        killer.fit(lazy, "y")
    assert is_idle(client)

    rounds = []
    learner.set_params(callbacks=lambda progress: rounds.append(progress.round)).fit(spread(frame, 2), "y")
    assert rounds[0] > 2
    assert learner.model_.to_bytes() == Regressor(**PLAIN).fit(frame, "y").model_.to_bytes()


def test_columns_of_a_shuffled_frame_stay_aligned(abc, monkeypatch):
    monkeypatch.setattr("hedgerow._dask.get_client", lambda: int("there is no client"))
    with dask.config.set({"scheduler": "threads", "dataframe.shuffle.method": "disk"}):
        lazy = dd.from_pandas(abc[0].assign(y=abc[1]), npartitions=5).shuffle("c")
        X, y, offset = lazy[["b"]], lazy.y, 3 * lazy.a
        model = Regressor(preset="plain").fit(X, y, offset=offset)
        assert model.score(abc[0], abc[1], offset=3 * abc[0].a) > 0.98
        assert min(model.score(X, y, offset=offset), model.model_.evaluate(X, y, offset=offset)["r2"]) > 0.98
