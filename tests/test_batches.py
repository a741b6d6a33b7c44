"""A table that comes in batches gives the model that it would give whole."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
import scipy.sparse
from command_line import COMMAND, folder, refuse, succeed  # noqa: F401
from hedgerow import GradientBoostingClassifier, GradientBoostingRanker, GradientBoostingRegressor, LinearRegressor

PLAIN = {"preset": "plain", "n_estimators": 5}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def pieces(frame, rows=400):
    return [frame[start : start + rows] for start in range(0, len(frame), rows)]


def stream(frame):
    return pa.Table.from_pandas(frame, preserve_index=False).to_reader(300)


SOURCES = {
    "list": pieces,
    "generator": lambda frame: (piece for piece in pieces(frame)),
    "arrow stream": stream,
    "arrow dataset": lambda frame: pyarrow.dataset.dataset(pa.Table.from_pandas(frame, preserve_index=False)),
    "lazy frame": lambda frame: pl.from_pandas(frame).lazy(),
    "reordered": lambda frame: [frame[:0], frame[:7], frame[7:][frame.columns[::-1]]],
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_model(mixed, source):
    X, y = mixed
    frame = X.assign(y=y, w=1.0 * (X["count"] % 3))
    expected = GradientBoostingRegressor(**PLAIN).fit(X, frame.y, frame.w)
    found = GradientBoostingRegressor(**PLAIN, memory_limit="1MB").fit(SOURCES[source](frame), "y", "w")
    assert found.model_.to_bytes() == expected.model_.to_bytes()


def test_the_default_preset_and_validation_in_batches(mixed):
    X, y = mixed
    frame = X.assign(y=np.where(y > 2, "high", "low"))
    for validation in [{}, {"X_val": frame[:500]}]:
        expected = GradientBoostingClassifier(n_estimators=20).fit(frame[500:], "y", **validation)
        batched = {name: stream(rows) for name, rows in validation.items()}
        found = GradientBoostingClassifier(n_estimators=20, memory_limit=10**7).fit(pieces(frame[500:]), "y", **batched)
        assert found.model_.to_bytes() == expected.model_.to_bytes()


def test_targets_may_come_with_each_batch_or_whole(abc):
    X, y = abc[0].to_numpy(), abc[1]
    for learner in GradientBoostingRegressor(**PLAIN), LinearRegressor():
        expected = learner.fit(X, y).model_.to_bytes()
        assert learner.fit(zip(pieces(X, 90), pieces(y, 90), strict=True)).model_.to_bytes() == expected
        assert learner.fit(iter(pieces(X, 90)), y).model_.to_bytes() == expected


def test_a_named_target_is_never_learned_from(abc):
    batch = pa.RecordBatch.from_pandas(abc[0].assign(y=abc[1]))
    assert GradientBoostingRegressor(**PLAIN).fit(batch, "y").n_features_in_ == 3

    class Foreign:
        columns, __getitem__ = batch.column_names, batch.__getitem__
        __array__, __arrow_c_stream__ = batch.__array__, batch.__arrow_c_stream__

    with pytest.raises(TypeError, match="not in Foreign"):
        GradientBoostingRegressor().fit(Foreign(), "y")


def test_hashed_queries_may_span_batches(abc, rng):
    frame = abc[0].assign(y=rng.integers(0, 4, 400), qid=rng.integers(2**60, 2**62, 9)[rng.integers(0, 9, 400)])
    expected, found = (GradientBoostingRanker(**PLAIN).fit(X, "y").model_ for X in [frame, pieces(frame, 7)])
    assert found.to_bytes() == expected.to_bytes()


def test_a_column_that_starts_blank_takes_its_later_kind(abc):
    frame = abc[0].assign(y=abc[1], late=[None] * 200 + ["up", "down"] * 100)
    batches = [frame[:200].assign(late=np.nan), frame[200:]]
    expected, found = (GradientBoostingRegressor(**PLAIN).fit(X, "y").model_ for X in [frame, batches])
    assert found.to_bytes() == expected.to_bytes()


def test_sparse_matrices_and_a_limit(rng):
    X = scipy.sparse.random(3000, 60, density=np.float64(0.02), random_state=0, format="csr")
    X = scipy.sparse.hstack([X, rng.standard_normal((3000, 2))]).tocsr()
    y = X @ rng.standard_normal(62)
    first, second = (GradientBoostingRegressor(**PLAIN, memory_limit=limit).fit(X, y) for limit in [None, "2 MB"])
    assert first.model_.to_bytes() == second.model_.to_bytes()


def test_batches_that_make_no_table_are_refused(abc):
    frame = abc[0].assign(y=abc[1])
    ids = [frame.assign(a=[f"{part} {row}" for row in range(400)]) for part in range(30)]
    for batches, y, message in [
        ([frame, frame.assign(a="text")], "y", 'column "a" holds numbers in some rows, and text in others'),
        ([frame, frame.drop(columns="b")], "y", 'column "b" is in only some parts'),
        ([frame, frame.assign(d=1)], "y", 'column "d" is in only some parts'),
        ([frame, frame.assign(y=np.nan)], "y", r"row 400 \(counting from 0\) has no target"),
        ([frame], "z", "y is 'z', but X has no column"),
        ([frame], None, "y must be the name of a column"),
        ([frame], np.zeros(401), "X has 400 rows, but y has 401"),
        ([], "y", "no rows"),
        (ids, "y", 'column "a" has too many different texts'),
        ([frame] * 100, "y", "memory_limit of 1.0 MB is too low"),
    ]:
        with pytest.raises(ValueError, match=message):
            GradientBoostingRegressor(**PLAIN, memory_limit="1MB").fit(iter(batches), y)


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz", "data.parquet"])
def test_the_command_gives_the_same_model_under_a_limit(name, mixed):
    X, y = mixed
    frame = pd.concat([X.assign(y=y)] * 40, ignore_index=True)
    frame["late"] = np.where((frame.index > 50_000) & (frame.index < 50_004), "here", None)
    frame.to_parquet(name, row_group_size=25_000) if name.endswith("parquet") else frame.to_csv(name, index=False)
    for flags in [f"--preset plain --valid {name}", "--time joined"]:
        line = f"train {name} --target y --n-estimators 3 {flags}"
        succeed(f"{line} -o whole.hedgerow")
        succeed(f"{line} -o limited.hedgerow --memory-limit 20MB")
        assert Path("limited.hedgerow").read_bytes() == Path("whole.hedgerow").read_bytes()


def test_the_command_says_what_is_wrong_under_a_limit(mixed, monkeypatch):
    X, y = mixed
    X.assign(y=np.where(np.arange(len(y)) == 1200, np.nan, y)).to_csv("gap.csv", index=False)
    refuse("train gap.csv --target y --memory-limit 1GB", "gap.csv: line 1202 has no target")
    refuse("train data.csv --target y --memory-limit 9kB", "limit")
    refuse("train data.csv --target y --memory-limit lots", "--memory-limit must be a size")
    refuse("cv data.csv --target y --memory-limit 1GB", "memory limit")
    monkeypatch.setenv("TMPDIR", "absent")
    refuse("train data.csv --target y --memory-limit 1GB", "scratch data in absent")


@on_linux
def test_memory_stays_within_the_limit_and_a_kill_leaves_no_files(rng):
    values = rng.integers(0, 250, (60, 200_000)).astype(np.float64)
    table = pa.table({f"x{at}": column for at, column in enumerate(values)})
    pa.parquet.write_table(pa.concat_tables([table] * 8), "wide.parquet", row_group_size=100_000)
    Path("scratch").mkdir()
    flags = ["--target", "x0", "--preset", "plain", "--memory-limit", "250MB", "--checkpoint", "c"]
    environment = {**os.environ, "TMPDIR": str(Path("scratch").resolve())}
    with subprocess.Popen([*COMMAND, "train", "wide.parquet", *flags], env=environment) as child:
        while not Path("c").exists() and child.poll() is None:
            time.sleep(0.01)
        status = dict(line.split(":", 1) for line in Path(f"/proc/{child.pid}/status").read_text().splitlines())
        opened = [os.path.realpath(path) for path in Path(f"/proc/{child.pid}/fd").iterdir()]
        child.kill()
    assert int(status["VmHWM"].split()[0]) * 1024 < 250e6
    assert sum("/scratch/" in path for path in opened) == 3
    assert not any(Path("scratch").iterdir())
