"""Looks for what is slow: each learner and job beside a rival, on awkward tables of several sizes.

pip install . --group bench
python benchmarks/sweep.py --rows 100 10000 1000000 --only "mostly missing"
"""

import argparse
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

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
    parser.add_argument("--seed", type=int, default=0)
    options, results = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for name, rows in ((name, rows) for rows in options.rows for name in options.only):
        maker, columns, classes = TABLES[name]
        rows, outputs = min(rows, 50_000_000 // columns), classes if classes > 2 else 1
        X, y, _, _ = Case(maker, rows, columns, min(classes, rows // 10)).make(np.random.default_rng(options.seed))
        rounds = int(np.clip(4e8 / (rows * columns * outputs), 2, 100))
        is_plain = isinstance(X, np.ndarray) and not np.isnan(X).any() and rows * columns * outputs < 1e8
        for jobs in [boosting, others][: 1 + is_plain]:
            for job, *pair in jobs(X, y, "Classifier" if classes else "Regressor", rounds):
                ours, theirs = map(seconds, pair)
                results.append(
                    (theirs / ours, f"| {name} | {rows:,} | {job} | {1e3 * ours:,.2f} | {1e3 * theirs:,.2f}")
                )
    print("| Table | Rows | Job | hedgerow, ms | Rival, ms | Speed-up |\n|---|--:|---|--:|--:|--:|")
    for ratio, line in sorted(results, reverse=True):
        print(f"{line} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
