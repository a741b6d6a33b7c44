"""The GPU's models are the CPU's, bit for bit. Without a card, the kernels run on the emulator, on smaller tables."""

import ctypes
import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hedgerow import GradientBoostingClassifier as Classifier
from hedgerow import GradientBoostingRanker as Ranker
from hedgerow import GradientBoostingRegressor as Regressor

HAS_CARD = (
    bool(shutil.which("nvidia-smi")) and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
)
ROWS = int(os.environ.get("HEDGEROW_CUDA_TEST_ROWS", 60_001 if HAS_CARD else 1_301))
ROUNDS = 10 if HAS_CARD else 3
PLAIN = {"preset": "plain", "n_estimators": ROUNDS, "max_leaf_nodes": 40 if HAS_CARD else 7, "min_samples_leaf": 5}


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Loads the emulator if it is needed, and gives the environment in which another process would find it."""
    if HAS_CARD:
        return dict(os.environ)
    if sys.platform != "linux" or not shutil.which("c++"):
        pytest.skip("needs an NVIDIA card, or else Linux and a C++ compiler")
    folder = shutil.copytree(Path(__file__).parent / "emulator", tmp_path_factory.mktemp("cuda") / "emulator")
    build = ["c++", "-std=c++17", "-fPIC", "-shared", f'-DFOLDER="{folder}"', "-Wl,-soname,libcuda.so", "driver.cpp"]
    subprocess.run([*build, "-o", "libcuda.so"], cwd=folder, check=True)
    alias = ["c++", "-shared", "-Wl,-soname,libnvrtc.so,--no-as-needed", "-L.", "-lcuda", "-o", "libnvrtc.so"]
    subprocess.run(alias, cwd=folder, check=True)
    for name in ["libcuda.so", "libnvrtc.so"]:
        ctypes.CDLL(folder / name)
    return {**os.environ, "LD_LIBRARY_PATH": str(folder)}


@pytest.fixture
def table(rng):
    """Numbers with gaps, a few values, a constant and categories, and a signal that needs them all."""
    X = pd.DataFrame(rng.standard_normal((ROWS, 3)), columns=list("abc"))
    X["few"], X["constant"] = rng.integers(0, 4, ROWS), 1.0
    X["kind"] = pd.Categorical.from_codes(rng.integers(-1, 5, ROWS), list("vwxyz"))
    X["shop"] = pd.Categorical((400 * rng.random(ROWS) ** 2).astype(int))
    signal = np.sin(2 * X.a) + X.b * X.few / 2 + (X.kind == "w") + rng.standard_normal(400)[X.shop.astype(int)]
    X.loc[rng.random(ROWS) < 0.2, "a"] = np.nan
    X.loc[signal > 1.5, "c"] = np.nan
    X.loc[:2, "b"] = [np.inf, -np.inf, -0.0]
    return X, (signal + 0.3 * rng.standard_normal(ROWS)).to_numpy()


def assert_same(learner, params, X, y, **fit):
    on_cpu, on_card = (learner(**params, device=device).fit(X, y, **fit).model_ for device in ["cpu", "cuda"])
    pd.testing.assert_frame_equal(pd.DataFrame(on_card.nodes()), pd.DataFrame(on_cpu.nodes()), check_exact=True)
    assert on_card.to_bytes() == on_cpu.to_bytes()
    return on_card


def classes(y, count):
    return np.digitize(y, np.quantile(y, np.arange(1, count) / count))


TARGETS = {
    "squared_error": (Regressor, lambda y: y),
    "two targets": (Regressor, lambda y: np.c_[y, 100 * np.abs(y)]),
    "two classes": (Classifier, lambda y: classes(y, 2)),
    "four classes": (Classifier, lambda y: classes(y, 4)),
    "labels": (Classifier, lambda y: np.c_[y > 0, np.abs(y) > 1].astype(int)),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"subsample": 0.6, "max_features": 0.5, "vector_leaves": True},
        {"subsample": 0.4, "sampling": "gradient", "l1_regularization": 0.5, "step": "gradient"},
    ],
    ids=["all rows", "uniform", "by gradient"],
)
def test_the_losses_that_the_card_knows(table, rng, target, more):
    (X, y), (learner, make) = table, TARGETS[target]
    weights = rng.exponential(size=ROWS) * (rng.random(ROWS) < 0.9) if more else None
    validation = {"X_val": X[:300], "y_val": make(y)[:300]}
    model = assert_same(learner, PLAIN | more, X, make(y), sample_weight=weights, **validation)
    assert model.split_counts().sum() >= 6 * ROUNDS


@pytest.mark.parametrize(
    "more",
    [
        {"loss": "absolute_error", "subsample": 0.7},
        {"quantile": [0.1, 0.9]},
        {"loss": "huber", "line_search": "leaf"},
        {"loss": "poisson", "line_search": "round"},
        {"line_search": "leaf", "subsample": 0.5},
        {"monotonic_cst": {"a": 1, "b": -1, "c": -1}, "l1_regularization": 1.0},
        {"interaction_cst": [["a", "shop"], ["b", "few"]]},
        {"max_leaf_nodes": None, "max_depth": 10 if HAS_CARD else 4, "min_samples_leaf": 1, "l2_regularization": 0},
        {"max_bins": 3, "min_split_gain": 2.0},
        {"early_stopping": True, "scoring": "mae"},
        {"averaged_folds": 3, "early_stopping": True},
    ],
    ids=str,
)
def test_other_losses_and_settings(table, more):
    X, y = table
    assert_same(Regressor, PLAIN | more, X, np.abs(y) if more.get("loss") == "poisson" else y)


def test_ranking(table):
    X, y = table
    assert_same(Ranker, PLAIN, X, classes(y, 4), qid=np.arange(ROWS) // 20)


@pytest.mark.parametrize("count", [2, 3])
def test_the_default_preset(table, count):
    X, y = table
    params = {"n_estimators": ROUNDS, "derived_features": True} | ({} if HAS_CARD else {"averaged_folds": 2})
    assert_same(Classifier, params | {"max_leaf_nodes": PLAIN["max_leaf_nodes"]}, X, classes(y, count))


def test_offsets_and_going_on_from_a_model_of_the_cpu(table, rng):
    X, y = table
    offset = rng.standard_normal(ROWS)
    first = Regressor(**PLAIN).fit(X, y, offset=offset).model_
    assert_same(Regressor, PLAIN | {"init": first}, X, y, offset=offset)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_targets_of_any_size_with_an_outlier(table, scale):
    X, y = table
    assert_same(Regressor, PLAIN, X, np.r_[1e6, y[1:]] * scale)


@pytest.mark.parametrize("columns", [16, 17, 70])
def test_panels_of_each_width(rng, columns):
    X = rng.standard_normal((ROWS, columns), dtype=np.float32)
    # Equal columns make ties.
    X[:, -1] = X[:, 1]
    assert_same(Regressor, PLAIN, X, X[:, 1] * X[:, -2] + X[:, 1] + X[:, columns // 2])


def test_a_wide_sparse_table(rng):
    X = scipy.sparse.random(ROWS, 300, density=0.02, format="csr", random_state=1)
    assert_same(Regressor, PLAIN | {"max_features": 0.5, "n_estimators": 1}, X, X @ rng.standard_normal(300))


@pytest.mark.parametrize(("rows", "varies"), [(2, True), (256, True), (50, False)])
def test_tiny_and_constant_tables(rng, rows, varies):
    X = rng.standard_normal((rows, 2)) * varies
    assert_same(Regressor, PLAIN | {"min_samples_leaf": 1, "subsample": 0.3}, X, rng.standard_normal(rows))


def test_cross_validation(table):
    X, y = table
    on_cpu, on_card = (hedgerow.cv(Regressor(**PLAIN, device=device), X, y, folds=2) for device in ["cpu", "cuda"])
    assert np.array_equal(on_cpu.predictions, on_card.predictions)


def test_histograms_that_do_not_all_fit(rng, monkeypatch):
    monkeypatch.setenv("EMULATED_BYTES", "8000000")
    X = rng.standard_normal((20_000, 2000) if HAS_CARD else (ROWS, 8), dtype=np.float32)
    params = {"n_estimators": 1, "max_leaf_nodes": 1000 if HAS_CARD else 40}
    assert_same(Regressor, PLAIN | params, X, X[:, :8].sum(axis=1))


def test_a_table_too_large_for_the_card_is_refused_and_the_next_is_not(rng, monkeypatch):
    # A card keeps a byte for each cell, and so 200 GB of these.
    rows, columns = (2_000_000, 100_000) if HAS_CARD else (20_000, 100)
    X = scipy.sparse.csr_matrix((np.ones(rows), np.arange(rows) % columns, np.arange(rows + 1)))
    with monkeypatch.context() as patch:
        patch.setenv("EMULATED_BYTES", "1000000")
        with pytest.raises(MemoryError, match=r"GPU is out of memory: \d+ MB more were needed, and \d+ MB are free"):
            Regressor(**PLAIN, device="cuda").fit(X, rng.standard_normal(rows))
    assert_same(Regressor, PLAIN, rng.standard_normal((300, 2)), rng.standard_normal(300))


def train(folder, device, environment):
    flags = ["--target", "y", "--preset", "plain", "--n-estimators", "2", "--device", device, "-o", device]
    command = [sys.executable, "-m", "hedgerow", "train", "table.csv", *flags]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_command(abc, tmp_path, environment):
    abc[0].assign(y=abc[1]).to_csv(tmp_path / "table.csv", index=False)
    assert [train(tmp_path, device, environment).returncode for device in ["cpu", "cuda"]] == [0, 0]
    assert (tmp_path / "cpu").read_bytes() == (tmp_path / "cuda").read_bytes()

    refusal = train(tmp_path, "cuda", {**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    need = (
        "an NVIDIA card" if HAS_CARD or ctypes.util.find_library("cuda") else "an NVIDIA driver, and none is installed"
    )
    assert refusal.returncode != 0
    assert f'--device "cuda" needs {need}' in refusal.stderr


def test_only_boosted_trees_take_a_device(abc):
    with pytest.raises(ValueError, match="device does not apply to gradient boosting with linear models"):
        Regressor(estimator="linear", device="cuda").fit(*abc)
    with pytest.raises(ValueError, match='device must be "cpu" or "cuda"'):
        Regressor(device="gpu").fit(*abc)
