"""Prediction beside the library that trained the model, for models and batches of many shapes."""

import argparse
import os
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import hedgerow
import lightgbm
import numpy as np
import tables
import xgboost
from sklearn.ensemble import RandomForestRegressor

BATCHES = [1, 10, 1000, 100_000]
Pair = tuple[hedgerow.Model, Callable[[Any], Any]]


def by_lightgbm(X: Any, y: Any, threads: int, rounds: int = 200, **params: Any) -> Pair:
    booster = lightgbm.train({"verbose": -1, "num_threads": threads} | params, lightgbm.Dataset(X, y), rounds)
    model = hedgerow.Model.from_bytes(booster.model_to_string().encode(), threads)
    return model, lambda rows: booster.predict(rows, num_threads=threads if rows.shape[0] > 10 else 1)


def by_xgboost(X: Any, y: Any, threads: int, rounds: int = 200, **params: Any) -> Pair:
    booster = xgboost.train({"nthread": threads} | params, xgboost.DMatrix(X, y), rounds)
    return hedgerow.Model.from_bytes(booster.save_raw(), threads), booster.inplace_predict


def forests(X: Any, y: Any, threads: int) -> Pair:
    """Each library grows its own."""
    params = {"n_estimators": 100, "max_features": 5, "min_samples_leaf": 1, "n_jobs": threads}
    ours, theirs = hedgerow.RandomForestRegressor(**params).fit(X, y), RandomForestRegressor(**params).fit(X, y)
    return ours.model_, lambda rows: theirs.set_params(n_jobs=threads if len(rows) > 10 else 1).predict(rows)


NUMBERS = tables.Case(tables.continuous, 30_000, 28, classes=0)
CLASSES = tables.Case(tables.few_values, 30_000, 16, classes=10)
VECTORS = {"objective": "multi:softprob", "num_class": 10, "multi_strategy": "multi_output_tree"}
CASES: dict[str, tuple[tables.Case, str, Callable[..., Pair]]] = {
    "500 trees of 31 leaves": (NUMBERS, "LightGBM", partial(by_lightgbm, rounds=500)),
    "255 leaves": (NUMBERS, "LightGBM", partial(by_lightgbm, num_leaves=255)),
    "1,023 bins": (NUMBERS, "LightGBM", partial(by_lightgbm, num_leaves=127, max_bin=1023)),
    "depth 6": (NUMBERS, "XGBoost", by_xgboost),
    "depth 10": (NUMBERS, "XGBoost", partial(by_xgboost, max_depth=10, eta=0.1)),
    "categories and gaps": (tables.Case(tables.business, 30_000, 16, classes=0), "LightGBM", by_lightgbm),
    "ten classes": (CLASSES, "LightGBM", partial(by_lightgbm, rounds=50, objective="multiclass", num_class=10)),
    "vector leaves": (CLASSES, "XGBoost", partial(by_xgboost, rounds=100, **VECTORS)),
    "500 columns": (tables.Case(tables.continuous, 5000, 500, classes=0), "LightGBM", by_lightgbm),
    "sparse": (tables.Case(tables.words, 30_000, 10_000, classes=0), "LightGBM", by_lightgbm),
    "forest": (NUMBERS, "scikit-learn", forests),
}


def seconds(predict: Callable[[Any], Any], batches: list[Any]) -> float:
    return min(timeit.repeat(lambda: [predict(batch) for batch in batches], number=1, repeat=3)) / len(batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[""], help="those whose names start so")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    print(f"| Model | Rival | {' | '.join(f'{size:,}' for size in BATCHES)} |\n|---|---|{'--:|' * len(BATCHES)}")
    for name, (case, rival, train) in CASES.items():
        if not name.startswith(tuple(arguments.cases)):
            continue
        X, y, test, _ = case.make(np.random.default_rng(arguments.seed))
        (model, theirs), cells = train(X, y, arguments.threads), []
        ours = model.predict_proba if case.classes else model.predict
        for size in BATCHES:
            rows = np.arange(size * min(100, 10_000 // size or 1)).reshape(-1, size) % tables.TEST_ROWS
            batches = [getattr(test, "iloc", test)[each] for each in rows]
            time = seconds(ours, batches)
            cells.append(f"{time * 1e6:,.{int(time < 1e-5)}f} µs, {seconds(theirs, batches) / time:.0f}x")
        print(f"| {name} | {rival} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
