"""SHAP values and interactions beside XGBoost's, for models of the same size on the same table."""

import argparse
import os
import timeit
from functools import partial

import hedgerow
import numpy as np
import tables
import xgboost

# Leaves, rows to explain, and whether by pair.
CASES = [(31, 5000, False), (255, 2000, False), (63, 1, False), (63, 1000, True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    rng, threads = np.random.default_rng(arguments.seed), arguments.threads
    X, signal = tables.continuous(100_000, 28, rng)
    y = signal + rng.standard_normal(len(X))

    print("| What | Leaves | Rows | hedgerow | XGBoost | Speed-up |\n|---|--:|--:|--:|--:|--:|")
    for leaves, rows, by_pair in CASES:
        model = (
            hedgerow.GradientBoostingRegressor(preset="plain", max_leaf_nodes=leaves, n_jobs=threads).fit(X, y).model_
        )
        params = {"eta": 0.1, "max_leaves": leaves, "max_depth": 0, "grow_policy": "lossguide", "nthread": threads}
        booster = xgboost.train(params, xgboost.DMatrix(X, y), 100)
        calls = [
            partial(model.shap_interactions if by_pair else model.shap_values, X[:rows]),
            partial(booster.predict, xgboost.DMatrix(X[:rows]), pred_contribs=not by_pair, pred_interactions=by_pair),
        ]
        ours, theirs = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
        what = "Interactions" if by_pair else "Values"
        print(f"| {what} | {leaves} | {rows:,} | {ours:.4f} | {theirs:.4f} | {theirs / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
