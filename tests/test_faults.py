"""Kills, lack of memory, damaged files and limits: a quick and clear end, with nothing lost."""

import gzip
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from command_line import COMMAND, folder, refuse, run, succeed  # noqa: F401 (folder is a fixture)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")


def is_being_written(path):
    """Whether a file is part of the way to taking another's place."""
    with suppress(FileNotFoundError):
        return any(file.stat().st_size for file in Path().glob(f".{path}.*"))


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        ("model", "--learner forest --n-estimators 3 --subsample 0.5"),
        ("run", "--preset plain --n-estimators 1000000 --checkpoint run --checkpoint-every 1"),
    ],
    ids=["save", "checkpoint"],
)
def test_a_file_loads_whenever_its_writer_is_killed(rng, path, flags):
    line, killed = f"train data.csv --target y --n-jobs 1 -o model {flags}", 0
    succeed(line.replace("1000000", "20"))
    while killed < 100:
        process = subprocess.Popen(COMMAND + line.split(), stdout=subprocess.DEVNULL)
        while process.poll() is None and not is_being_written(path):
            pass
        time.sleep(rng.random() * 0.002)
        process.kill()
        assert process.wait() in (0, -9)
        killed += process.returncode == -9
        assert hedgerow.load(path).split_counts().sum() > 100
        for file in Path().glob(f".{path}.*"):
            file.unlink()


def within(megabytes, arguments, **more):
    limited = ["bash", "-c", f'ulimit -v {megabytes * 1000}; exec "$@"', "-", *arguments]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(limited, capture_output=True, env=environment, timeout=60, **more)


@pytest.mark.parametrize("learner", ["GradientBoosting", "AdaBoost", "RandomForest", "Linear"])
def test_a_fit_that_cannot_fit_raises_memory_error(learner):
    script = f"""
import numpy as np, hedgerow
rows = 100_000_000
try:
    hedgerow.{learner}Regressor().fit(np.broadcast_to(np.int8(1), (rows, 50)), np.broadcast_to(1.0, rows))
except MemoryError as error:
    print(error)
"""
    assert within(2000, [sys.executable, "-c", script]).stdout.startswith(b"out of memory: about")


def test_a_file_that_cannot_fit_is_refused():
    text = b"x,z,y\n" + b"1,2,3\n" * 20_000_000
    Path("large.csv").write_bytes(text)
    Path("large.gz").write_bytes(gzip.compress(text, 1) * 10)
    for file in ["large.csv", "large.gz"]:
        done = within(400, [*COMMAND, "train", file, "--target", "y", "--n-jobs", "2"])
        assert (done.returncode, b"out of memory" in done.stderr) == (1, True), done.stderr


def test_past_a_limit(abc):
    wide = scipy.sparse.csr_array(([1.0], [5], [0, 1, 1]), (2, 2**31 - 1))
    with pytest.raises(ValueError, match="2147483647 columns, and the limit is 20000000"):
        hedgerow.LinearRegressor().fit(wide, [1, 2])
    with pytest.raises(ValueError, match="500000001 rows, and the limit is 500000000"):
        hedgerow.LinearRegressor().fit(np.broadcast_to(1.0, (500_000_001, 1)), np.broadcast_to(1.0, 500_000_001))
    with pytest.raises(ValueError, match="4096"):
        hedgerow.GradientBoostingClassifier().fit(np.zeros((20_000, 1)), np.arange(20_000) % 5000)
    Path("long.csv").write_text("x,y\n1,2\n" + "a" * 40_000_000 + ",3\n")
    refuse("train long.csv --target y", "line 3 is longer than the limit of 16 MB")


@pytest.mark.parametrize("form", ["parquet", "xlsx"])
def test_a_damaged_file_never_shows_a_panic(rng, form):
    getattr(pd.read_csv("data.csv")[:200], "to_parquet" if form == "parquet" else "to_excel")(f"sound.{form}")
    for _ in range(30):
        damaged = np.fromfile(f"sound.{form}", np.uint8)
        damaged[rng.integers(4, len(damaged), 3)] = rng.integers(0, 256, 3)
        damaged.tofile("damaged")
        done = run("train damaged --target y --preset plain --n-estimators 1")
        assert (done.returncode in (0, 1), "panicked" in done.stderr) == (True, False), done.stderr
