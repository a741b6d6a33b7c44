"""Whole fits beside the rivals: the same trees on the same table, in one run.

    pip install . --group bench
    python benchmarks/fit.py                  every case
    python benchmarks/fit.py tall --seed 3    some cases, on other data

Contenders take turns, so that a slow spell of the machine falls on all of them. Each one's best time counts.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from typing import Any

import hedgerow
import hessboost.sklearn
import lightgbm
import numpy as np
import scipy.sparse
import tables
import xgboost
from sklearn import ensemble, metrics
from threadpoolctl import threadpool_limits


def contenders(case: tables.Case, X: Any, threads: int) -> dict[str, Callable[[], Any]]:
    """100 leaf-wise trees at rate 0.1, with 255 bins and an L2 penalty of 1."""
    role = "Classifier" if case.classes else "Regressor"
    run = {"n_estimators": 100, "learning_rate": 0.1, "n_jobs": threads}
    tree = {"max_leaf_nodes": case.leaves, "min_samples_leaf": 20, "l2_regularization": 1.0}
    ours, light = run | tree | {"preset": "plain"}, run | {"num_leaves": case.leaves, "reg_lambda": 1, "verbose": -1}
    xgb = run | {"max_leaves": case.leaves, "max_depth": 0, "grow_policy": "lossguide"}
    if case.sampled:
        ours |= {"subsample": 0.3, "sampling": "gradient"}
    field = {
        "hedgerow": lambda: getattr(hedgerow, "GradientBoosting" + role)(**ours),
        "LightGBM": lambda: getattr(lightgbm, "LGBM" + role)(**light),
        "XGBoost": lambda: getattr(xgboost, "XGB" + role)(enable_categorical=True, **xgb),
        "hessboost": lambda: getattr(hessboost.sklearn, "Hessboost" + role)(**xgb),
    }
    if case.sampled:
        field["LightGBM"] = lambda: getattr(lightgbm, "LGBM" + role)(data_sample_strategy="goss", **light)
    if not scipy.sparse.issparse(X):
        field["scikit-learn"] = lambda: getattr(ensemble, "HistGradientBoosting" + role)(early_stopping=False, **tree)
    return field


def race(name: str, arguments: argparse.Namespace) -> float:
    """Prints a row of the table, and returns how many times faster than the fastest rival hedgerow is."""
    case = tables.CASES[name]
    X, y, X_test, y_test = case.make(np.random.default_rng(arguments.seed), arguments.scale)
    seconds: dict[str, float] = {}
    losses: dict[str, float] = {}
    for _ in range(arguments.repeats):
        for who, make in contenders(case, X, arguments.threads).items():
            model, start = make(), time.perf_counter()
            model.fit(X, y)
            seconds[who] = min(seconds.get(who, np.inf), time.perf_counter() - start)
            if case.classes:
                losses[who] = metrics.log_loss(y_test, model.predict_proba(X_test))
            else:
                losses[who] = metrics.root_mean_squared_error(y_test, model.predict(X_test))
    ours, our_loss = seconds.pop("hedgerow"), losses.pop("hedgerow")
    rivals = [f"{seconds[who]:.2f}" if who in seconds else "" for who in RIVALS]
    ratio, excess = min(seconds.values()) / ours, our_loss / np.median(list(losses.values())) - 1
    cells = [name, f"{X.shape[0]:,} x {X.shape[1]:,}", f"{ours:.3f}", *rivals, f"{ratio:.1f}x", f"{excess:+.1%}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return ratio


RIVALS = ["LightGBM", "XGBoost", "scikit-learn", "hessboost"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(tables.CASES), help=", ".join(tables.CASES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the number of rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{hedgerow.instruction_set()}, {arguments.threads} threads; seconds\n")
    print(f"| Case | Table | hedgerow | {' | '.join(RIVALS)} | Speed-up | Loss |\n|---|---|{'--:|' * 7}")
    with threadpool_limits(arguments.threads):
        ratios = [race(name, arguments) for name in arguments.cases]
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.1f}x")


if __name__ == "__main__":
    main()
