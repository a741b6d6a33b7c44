"""Living in a real process: signals, forks, threads, instruction sets and files."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd
import pytest
from hedgerow import GradientBoostingRegressor

ROOT = Path(__file__).parent.parent
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")

TABLE = """
import hashlib, os, numpy as np, pandas as pd, hedgerow
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((30_000, 30))).where(rng.random((30_000, 30)) < np.geomspace(1, 0.02, 30), 0)
X = X.assign(k=rng.integers(0, 400, 30_000).astype(str), m=X[1].where(X[2] > 0))
y = X[0] + X[1] * X[2] + X.k.astype(int) % 3
"""


def run(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", TABLE + script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_every_instruction_set_gives_the_same_bits():
    script = """
digest = hashlib.sha256()
for role, target, preset, leaves in [
    ("Regressor", y, "plain", 300),
    ("Classifier", y > 1, "auto", 31),
    ("Classifier", np.digitize(y, [0, 2]), "plain", 31),
]:
    params = dict(preset=preset, n_estimators=4, sampling="gradient", l1_regularization=0.1, max_leaf_nodes=leaves)
    model = getattr(hedgerow, "GradientBoosting" + role)(**params).fit(X, target).model_
    digest.update(model.to_bytes() + model.predict_raw(X).tobytes())
print(hedgerow.instruction_set(), digest.hexdigest())
"""
    digests = dict(run(script, HEDGEROW_SIMD=name) for name in ("", "avx2", "portable"))
    assert "portable" in digests
    assert len(set(digests.values())) == 1


@posix
def test_a_forked_child_can_fit():
    script = """
fit = lambda: hedgerow.GradientBoostingRegressor(n_estimators=3, n_jobs=2).fit(X, y).predict(X).sum()
expected = fit()
if os.fork() == 0:
    os._exit(int(fit() != expected))
print(os.wait()[1])
"""
    assert run(script) == ["0"]


@posix
def test_other_threads_run_during_a_fit_and_ctrl_c_ends_it(abc):
    # The timer's thread can only send the signal if the fit has let go of the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        GradientBoostingRegressor(preset="plain", n_estimators=10**9).fit(*abc)


def test_fits_and_predictions_can_run_side_by_side(mixed):
    X, y = mixed
    model = GradientBoostingRegressor().fit(X, y)
    jobs = [lambda: model.predict(X), lambda: GradientBoostingRegressor().fit(X, y).predict(X)] * 3
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(result, model.predict(X)) for result in pool.map(lambda job: job(), jobs))


@posix
def test_a_failed_save_leaves_the_earlier_file_whole(abc, tmp_path):
    path = tmp_path / "model.hedgerow"
    GradientBoostingRegressor(n_estimators=1).fit(*abc).save(path)
    before = path.read_bytes()
    script = f"""
import resource
model = hedgerow.GradientBoostingRegressor(n_estimators=20).fit(X, y)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
try:
    model.save({str(path)!r})
except OSError as error:
    print(error.errno)
"""
    assert run(script) == ["27"]
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_loading_says_what_is_wrong(tmp_path):
    with pytest.raises(FileNotFoundError):
        hedgerow.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="not a hedgerow model"):
        hedgerow.load(__file__)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/fixtures/*.hedgerow")), ids=lambda path: path.stem)
def test_models_saved_by_earlier_releases_predict_as_they_did(path):
    penguins = pd.read_csv(ROOT / "examples/penguins.csv")[::20]
    assert np.array_equal(hedgerow.load(path).predict_raw(penguins), np.loadtxt(path.with_suffix(".txt")))
