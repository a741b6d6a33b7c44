"""Looks for what is slow: each learner and job beside a rival, on awkward tables of several sizes.

pip install . --group bench
python benchmarks/sweep.py --rows 100 10000 1000000 --only "mostly missing" --jobs boosting command

The table "fashion" is Zalando's Fashion-MNIST, from Debian's dataset-fashion-mnist. It runs only if it is named.
"""

import argparse
import gzip
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import catboost
import hedgerow
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import tables
from numpy.random import Generator
from sklearn import ensemble, linear_model, pipeline, preprocessing
from tables import Case, Made

Job = Callable[[], Any]

FASHION = Path("/usr/share/datasets/fashion-mnist")


def pixels(rows: int, columns: int, rng: Generator) -> Made:
    """Smooth shades, half of them black."""
    shades = rng.standard_normal((rows, 16), np.float32) @ rng.standard_normal((16, columns), np.float32)
    return np.clip(30 * shades, 0, 255).astype(np.uint8), tables.interactions(shades / 4, rng)


def mostly(filler: float) -> Callable[[int, int, Generator], Made]:
    def make(rows: int, columns: int, rng: Generator) -> Made:
        X = np.where(
            rng.random((rows, columns), np.float32) < 0.95, 0, rng.standard_normal((rows, columns), np.float32)
        )
        return np.where(X == 0, np.float32(filler), X), tables.interactions(X, rng)

    return make


def long_strings(rows: int, columns: int, rng: Generator) -> Made:
    frame, signal = tables.business(rows, columns, rng)
    lengthen = {name: frame[name].cat.rename_categories(lambda level: level * 12) for name in frame.filter(like="k")}
    return frame.assign(**{name: texts.astype(str) for name, texts in lengthen.items()}), signal


# Each table's maker, columns and classes.
TABLES: dict[str, tuple[Any, int, int]] = {
    "numbers": (tables.continuous, 20, 2),
    "amounts": (tables.continuous, 20, 0),
    "pixels": (pixels, 784, 10),
    "many classes": (tables.continuous, 20, 50),
    "mostly missing": (mostly(np.nan), 100, 2),
    "mostly constant": (mostly(7), 100, 2),
    "long strings": (long_strings, 12, 2),
}


def make(name: str, rows: int, seed: int) -> tuple[Any, Any, int]:
    """A table, its target and its classes."""
    if name == "fashion":
        images, labels = (
            np.frombuffer(gzip.decompress((FASHION / f"train-{part}-ubyte.gz").read_bytes()), np.uint8, offset=start)
            for part, start in [("images-idx3", 16), ("labels-idx1", 8)]
        )
        return images.reshape(-1, 784)[:rows], labels[:rows], 10
    maker, columns, classes = TABLES[name]
    case = Case(maker, min(rows, 50_000_000 // columns), columns, min(classes, rows // 10))
    return *case.make(np.random.default_rng(seed))[:2], case.classes


def encoded(X: Any) -> Any:
    """As LightGBM needs it."""
    return X.astype(dict.fromkeys(X.select_dtypes(str), "category")) if isinstance(X, pd.DataFrame) else X


def boosting(X: Any, y: Any, role: str, rounds: int) -> Iterator[tuple[str, Job, Job]]:
    def both(**params: Any) -> tuple[Any, Any]:
        shared = {"n_estimators": rounds, "n_jobs": params.pop("n_jobs", None)}
        ours = getattr(hedgerow, f"GradientBoosting{role}")(preset="plain", min_samples_leaf=20, **shared, **params)
        return ours, getattr(lightgbm, f"LGBM{role}")(
            verbose=-1, objective=LOSSES.get(params.get("loss", "")), **shared
        )

    def fit(ours: Any, theirs: Any, table: Any = X) -> tuple[Job, Job]:
        return lambda: ours.fit(table, y), lambda: theirs.fit(encoded(X if isinstance(X, pd.DataFrame) else table), y)

    ours, theirs = both()
    yield "fit", *fit(ours, theirs)
    yield "predict", lambda: ours.predict(X), lambda: theirs.predict(encoded(X))
    yield (
        "SHAP",
        lambda: ours.model_.shap_values(X[:1000]),
        lambda: theirs.predict(encoded(X[:1000]), pred_contrib=True),
    )
    yield "save", ours.model_.to_bytes, theirs.booster_.model_to_string
    saved, text = ours.model_.to_bytes(), theirs.booster_.model_to_string()
    yield "load", lambda: hedgerow.Model.from_bytes(saved), lambda: lightgbm.Booster(model_str=text)
    yield "pickle", lambda: pickle.loads(pickle.dumps(ours)), lambda: pickle.loads(pickle.dumps(theirs))
    yield "fit on 64 threads", *fit(both(n_jobs=64)[0], both()[1])
    if role == "Regressor":
        yield from ((f"fit {loss}", *fit(*both(loss=loss))) for loss in ["absolute_error", "huber", "quantile"])
        for name, frame in [("pandas", pd.DataFrame(X).add_prefix("x")), ("polars", pl.DataFrame(X))]:
            yield f"fit {name}", *fit(ours, theirs, frame)
            yield f"predict {name}", lambda own=frame: ours.predict(own), lambda own=frame: theirs.predict(own)


LOSSES = {"absolute_error": "l1", "huber": "huber", "quantile": "quantile"}


def others(X: Any, y: Any, role: str, rounds: int) -> Iterator[tuple[str, Job, Job]]:
    if not isinstance(X, np.ndarray) or np.isnan(X).any() or rounds < 4:
        return
    linear = linear_model.LogisticRegression() if role == "Classifier" else linear_model.Ridge()
    members = {"n_estimators": max(rounds // 5, 2)}
    forest = {**members, "max_features": "sqrt", "n_jobs": -1}
    for name, params, theirs in [
        ("RandomForest", forest, getattr(ensemble, f"RandomForest{role}")(**forest)),
        ("AdaBoost", members, getattr(ensemble, f"AdaBoost{role}")(**members)),
        ("Linear", {}, pipeline.make_pipeline(preprocessing.StandardScaler(), linear)),
    ]:
        pair = getattr(hedgerow, name + role)(**params), theirs
        yield f"fit {name}", *(lambda own=own: own.fit(X, y) for own in pair)
        yield f"predict {name}", *(lambda own=own: own.predict(X) for own in pair)


def presets(X: Any, y: Any, role: str, rounds: int) -> Iterator[tuple[str, Job, Job]]:
    """Beside CatBoost's defaults, on tables that those finish in a minute or so."""
    texts = list(X.select_dtypes(str)) if isinstance(X, pd.DataFrame) else None
    theirs = getattr(catboost, f"CatBoost{role}")(verbose=0, allow_writing_files=False, cat_features=texts)
    for preset in ["auto", "best"] if rounds == 100 and len(y) <= 10_000 else []:
        ours = getattr(hedgerow, f"GradientBoosting{role}")(preset=preset)
        yield f"fit {preset}", *(lambda own=own: own.fit(X, y) for own in (ours, theirs))


# What a user of LightGBM would write in place of each subcommand.
SCRIPT = """
import sys, lightgbm, polars as pl
job, role, rounds = sys.argv[1:]
frame = pl.read_csv("few.csv" if job == "explain" else "table.csv", infer_schema_length=10_000)
X = frame.drop("y").with_columns(pl.col(pl.String).rank("dense")).to_numpy()
if job == "train":
    texts = [at for at, kind in enumerate(frame.dtypes) if kind == pl.String]
    model = getattr(lightgbm, "LGBM" + role)(n_estimators=int(rounds), verbose=-1)
    model.fit(X, frame["y"].to_numpy(), categorical_feature=texts).booster_.save_model("model.txt")
else:
    results = lightgbm.Booster(model_file="model.txt").predict(X, pred_contrib=job == "explain")
    pl.DataFrame(results).write_csv("out.csv")
"""


def command(X: Any, y: Any, role: str, rounds: int) -> Iterator[tuple[str, Job, Job]]:
    """Whole processes, from a CSV file to a file."""
    frame = pl.DataFrame(X if isinstance(X, np.ndarray) else {name: X[name].tolist() for name in X})
    frame, task = frame.fill_nan(None).with_columns(y=y), "regression" if role == "Regressor" else "classification"
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(Path(folder, "table.csv"))
        frame[:1000].write_csv(Path(folder, "few.csv"))

        def python(*arguments: str) -> Job:
            return lambda: subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)

        for job, words in {
            "train": f"table.csv --target y --task {task} --preset plain --n-estimators {rounds}",
            "predict": "model.hedgerow table.csv --output out.csv",
            "explain": "model.hedgerow few.csv --output out.csv",
        }.items():
            ours, theirs = python("-m", "hedgerow", job, *words.split()), python("-c", SCRIPT, job, role, str(rounds))
            yield f"hedgerow {job}", ours, theirs


JOBS = {jobs.__name__: jobs for jobs in [boosting, others, presets, command]}


def seconds(job: Job) -> float:
    """The best of as many tries as fit in a fifth of a second."""
    times: list[float] = []
    while sum(times) < 0.2:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--only", nargs="+", default=TABLES)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--seed", type=int, default=0)
    options, results = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for name, rows in ((name, rows) for rows in options.rows for name in options.only):
        X, y, classes = make(name, rows, options.seed)
        rounds = int(np.clip(4e8 / (np.prod(X.shape) * (classes if classes > 2 else 1)), 2, 100))
        for jobs in options.jobs:
            for job, *pair in JOBS[jobs](X, y, "Classifier" if classes else "Regressor", rounds):
                ours, theirs = map(seconds, pair)
                line = f"| {name} | {len(y):,} | {job} | {1e3 * ours:,.2f} | {1e3 * theirs:,.2f}"
                results.append((theirs / ours, line))
    print("| Table | Rows | Job | hedgerow, ms | Rival, ms | Speed-up |\n|---|--:|---|--:|--:|--:|")
    for ratio, line in sorted(results, reverse=True):
        print(f"{line} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
