"""Each loss that LightGBM or XGBoost has, beside them, on real tables.

    pip install . --group bench
    python benchmarks/losses.py FOLDER                   every case
    python benchmarks/losses.py FOLDER quantile cox      some cases

FOLDER holds the public tables that `TABLES` names, as Parquet. A quarter of each is held out, and every library's
predictions for it are judged by the same formula.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hedgerow
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics
from threadpoolctl import threadpool_limits

Array = NDArray[Any]

# Each table's target, and its query id if it has one.
TABLES = {
    "diamonds": ("price", None),
    "california_housing": ("median_house_value", None),
    "house_16h": ("target", None),
    "bike_sharing": ("cnt", None),
    "motor_claims": ("nclaims", None),
    "movielens_rank": ("relevance", "userId"),
}


def pinball(*levels: float) -> Callable[[Array, Array], float]:
    def loss(y: Array, predicted: Array) -> float:
        misses = y[:, None] - predicted.reshape(len(y), -1)
        return float(np.maximum(misses * levels, misses * (np.array(levels) - 1)).mean())

    return loss


def huber(y: Array, predicted: Array) -> float:
    within = np.minimum(np.abs(y - predicted), 0.5)
    return float((within * (np.abs(y - predicted) - within / 2)).mean())


def cross_entropy(y: Array, predicted: Array) -> float:
    return float(-(y * np.log(predicted) + (1 - y) * np.log1p(-predicted)).mean())


def partial_likelihood(y: Array, hazards: Array) -> float:
    order = np.argsort(-y[:, 0], kind="stable")
    times, events, hazards = *y[order].T, hazards[order].astype(np.float64)
    at_risk = hazards.cumsum()[np.searchsorted(-times, -times, "right") - 1]
    return float((events * np.log(at_risk / hazards)).mean())


def log_normal(y: Array, predicted: Array) -> float:
    z = np.log(y[:, 0] / predicted)
    return float(np.where(y[:, 1], z**2 / 2, -stats.norm.logsf(z)).mean())


def censored(y: Array) -> Array:
    """Takes an amount as a time, and cuts about a third of the times short."""
    limit = np.random.default_rng(0).permutation(y) * 1.3
    return np.c_[np.minimum(y, limit), y <= limit]


def standardised(y: Array) -> Array:
    return (y - y.mean()) / y.std()


@dataclass
class Case:
    table: str
    ours: dict[str, Any]
    light: dict[str, Any] | None
    xgb: dict[str, Any] | None
    judge: Callable[[Array, Array], float] | None = None
    """None is 1 - NDCG@10."""
    target: Callable[[Array], Array] = np.asarray
    more_targets: list[str] = field(default_factory=list)


def objective(name: str, **more: Any) -> dict[str, Any]:
    return {"objective": name, **more}


LEVELS = [0.1, 0.5, 0.9]
CASES = {
    "squared_error": Case("house_16h", {}, objective("l2"), objective("reg:squarederror"), metrics.mean_squared_error),
    "absolute_error": Case(
        "house_16h",
        {"loss": "absolute_error"},
        objective("l1"),
        objective("reg:absoluteerror"),
        metrics.mean_absolute_error,
    ),
    "huber": Case(
        "california_housing",
        {"huber_delta": 0.5},
        objective("huber", alpha=0.5),
        objective("reg:pseudohubererror", huber_slope=0.5),
        huber,
        standardised,
    ),
    "quantile": Case(
        "california_housing",
        {"quantile": 0.9},
        objective("quantile", alpha=0.9),
        objective("reg:quantileerror", quantile_alpha=0.9),
        pinball(0.9),
    ),
    "quantiles": Case(
        "diamonds", {"quantile": LEVELS}, None, objective("reg:quantileerror", quantile_alpha=LEVELS), pinball(*LEVELS)
    ),
    "poisson": Case(
        "bike_sharing",
        {"loss": "poisson"},
        objective("poisson"),
        objective("count:poisson"),
        metrics.mean_poisson_deviance,
    ),
    "gamma": Case(
        "diamonds", {"loss": "gamma"}, objective("gamma"), objective("reg:gamma"), metrics.mean_gamma_deviance
    ),
    "tweedie": Case(
        "motor_claims",
        {"loss": "tweedie"},
        objective("tweedie"),
        objective("reg:tweedie"),
        lambda y, mean: metrics.mean_tweedie_deviance(y, mean, power=1.5),
    ),
    "soft labels": Case(
        "california_housing",
        {"loss": "log_loss"},
        objective("cross_entropy"),
        objective("reg:logistic"),
        cross_entropy,
        lambda y: y / y.max(),
    ),
    "cox": Case(
        "house_16h", {"loss": "cox"}, None, objective("survival:cox"), partial_likelihood, lambda y: censored(y + 1)
    ),
    "aft": Case("house_16h", {"loss": "aft"}, None, objective("survival:aft"), log_normal, lambda y: censored(y + 1)),
    "targets": Case(
        "diamonds",
        {},
        None,
        objective("reg:squarederror", multi_strategy="multi_output_tree"),
        metrics.mean_squared_error,
        lambda y: (y - y.mean(axis=0)) / y.std(axis=0),
        ["x", "y", "z"],
    ),
    "lambdamart": Case("movielens_rank", {}, objective("lambdarank"), objective("rank:ndcg")),
    "pairwise": Case("movielens_rank", {"loss": "pairwise"}, None, objective("rank:pairwise")),
    "softmax": Case("movielens_rank", {"loss": "softmax"}, objective("rank_xendcg"), None),
}


def contenders(case: Case, X: pd.DataFrame, y: Array, qid: Array | None, threads: int) -> dict[str, Callable[[], Any]]:
    """100 leaf-wise trees of 31 leaves at rate 0.1, with 255 bins. Each call returns a function that predicts."""
    sizes = None if qid is None else np.unique(qid, return_counts=True)[1]

    def ours() -> Any:
        estimator = hedgerow.GradientBoostingRegressor if qid is None else hedgerow.GradientBoostingRanker
        return (
            estimator(preset="plain", n_jobs=threads, **case.ours)
            .fit(X, y, **({} if qid is None else {"qid": qid}))
            .predict
        )

    def light() -> Any:
        params = {"reg_lambda": 1, "num_threads": threads, "verbose": -1, **(case.light or {})}
        return lightgbm.train(params, lightgbm.Dataset(X, y, group=sizes), 100).predict

    def xgb() -> Any:
        params = {
            "eta": 0.1,
            "max_leaves": 31,
            "max_depth": 0,
            "grow_policy": "lossguide",
            "nthread": threads,
            **(case.xgb or {}),
        }
        labels: dict[str, Any] = {"label": y, "group": sizes}
        if params["objective"] == "survival:cox":
            labels = {"label": np.where(y[:, 1], y[:, 0], -y[:, 0])}
        elif params["objective"] == "survival:aft":
            labels = {"label_lower_bound": y[:, 0], "label_upper_bound": np.where(y[:, 1], y[:, 0], np.inf)}
            params["base_score"] = np.median(y[:, 0])
        return xgboost.train(
            params, xgboost.QuantileDMatrix(X, **labels, enable_categorical=True, nthread=threads), 100
        ).inplace_predict

    return {"hedgerow": ours} | ({"LightGBM": light} if case.light else {}) | ({"XGBoost": xgb} if case.xgb else {})


def shortfall_in_ndcg(y: Array, scores: Array, qid: Array) -> float:
    queries = (qid == each for each in np.unique(qid))
    return 1 - float(np.mean([metrics.ndcg_score([2.0 ** y[rows] - 1], [scores[rows]], k=10) for rows in queries]))


def race(name: str, arguments: argparse.Namespace) -> None:
    case = CASES[name]
    table = arguments.table or case.table
    (target, query), frame = TABLES[table], pd.read_parquet(arguments.folder / f"{table}.parquet")
    qid = None if query is None else pd.factorize(frame.pop(query))[0]
    y = case.target(frame[[target, *case.more_targets] if case.more_targets else target].to_numpy(np.float64))
    X = frame.drop(columns=[target, *case.more_targets])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    units = np.arange(len(y)) if qid is None else qid
    held = np.random.default_rng(arguments.seed).permutation(units.max() + 1)[units] % 4 == 0

    seconds: dict[str, float] = {}
    losses: dict[str, float] = {}
    field = contenders(case, X[~held], y[~held], None if qid is None else qid[~held], arguments.threads)
    for _ in range(arguments.repeats):
        for who, fit in field.items():
            start = time.perf_counter()
            predict = fit()
            seconds[who] = min(seconds.get(who, np.inf), time.perf_counter() - start)
            predicted = predict(X[held]).astype(np.float64)
            losses[who] = (
                case.judge(y[held], predicted) if case.judge else shortfall_in_ndcg(y[held], predicted, units[held])
            )
    ours, our_loss = seconds.pop("hedgerow"), losses.pop("hedgerow")
    times = [f"{seconds[who]:.2f}" if who in seconds else "" for who in RIVALS]
    excesses = [f"{our_loss / losses[who] - 1:+.1%}" if who in losses else "" for who in RIVALS]
    print(
        f"| {' | '.join([name, table, f'{ours:.3f}', *times, f'{min(seconds.values()) / ours:.1f}x', *excesses])} |",
        flush=True,
    )


RIVALS = ["LightGBM", "XGBoost"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--table", choices=TABLES, help="another table for the cases")
    parser.add_argument("--seed", type=int, default=0, help="picks the held-out rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["Loss", "Table", "hedgerow", *RIVALS, "Speed-up", *(f"Loss against {who}" for who in RIVALS)]
    print(f"| {' | '.join(header)} |")
    print(f"|---|---|{'--:|' * 6}")
    with threadpool_limits(arguments.threads):
        for name in arguments.cases:
            race(name, arguments)


if __name__ == "__main__":
    main()
