"""Times boosting on Dask workers of one thread each, beside xgboost.dask and lightgbm.dask, and counts what is sent.

pip install . --group bench
python benchmarks/cluster.py --rows 4000000 --workers 2
"""

import argparse
import time
from typing import Any

import dask.array
import hedgerow
import lightgbm.dask
import numpy as np
import tables
import xgboost.dask
from distributed import Client, LocalCluster, wait
from hedgerow import _link
from sklearn.metrics import log_loss

COLUMNS, ROUNDS, PARTITIONS_A_WORKER = 28, 100, 4


def entrants() -> dict[str, Any]:
    usual = {"n_estimators": ROUNDS, "learning_rate": 0.1}
    leaf_wise = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0}
    return {
        "hedgerow": hedgerow.GradientBoostingClassifier(preset="plain", **usual),
        "lightgbm.dask": lightgbm.dask.DaskLGBMClassifier(verbose=-1, **usual),
        "xgboost.dask": xgboost.dask.DaskXGBClassifier(max_bin=255, **leaf_wise, **usual),
        "xgboost.dask, depth 5": xgboost.dask.DaskXGBClassifier(max_bin=255, max_depth=5, **usual),
    }


def start_counting() -> None:
    send, _link.sizes = _link.Link.send, []
    _link.Link.send = lambda link, to, message: (_link.sizes.append(len(message)), send(link, to, message))[1]


def traffic(client: Client, X: Any, y: Any, **params: Any) -> str:
    """What one worker sends for each round, and besides."""
    totals = []
    for rounds in 1, ROUNDS + 1:
        hedgerow.GradientBoostingClassifier(preset="plain", n_estimators=rounds, **params).fit(X, y)
        sizes = next(iter(client.run(lambda: [_link.sizes.pop() for _ in range(len(_link.sizes))]).values()))
        totals.append(np.array([len(sizes), sum(sizes) / 1e6]))
    each = (totals[1] - totals[0]) / ROUNDS
    return "{:.1f} messages and {:.1f} MB a round; {:.0f} and {:.1f} MB besides".format(*each, *totals[0] - each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="leave the rivals out")
    options = parser.parse_args()
    X, y, X_test, y_test = tables.Case(tables.continuous, options.rows, COLUMNS).make(
        np.random.default_rng(options.seed)
    )

    cluster = LocalCluster(n_workers=options.workers, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        addresses = list(client.nthreads()) * PARTITIONS_A_WORKER

        def spread(values: Any) -> Any:
            parts = zip(np.array_split(values, len(addresses)), addresses, strict=True)
            held = [(client.scatter(part, workers=[address]), part.shape) for part, address in parts]
            return dask.array.concatenate([dask.array.from_delayed(*each, values.dtype) for each in held]).persist()

        wait(lazy := [spread(X), spread(y)])
        print("| Contender | Seconds | Held-out log loss |\n|---|--:|--:|")
        fits = [(name, model, lazy) for name, model in entrants().items() if name == "hedgerow" or not options.alone]
        for name, model, rows in [*fits, ("hedgerow, one process", entrants()["hedgerow"], (X, y))]:
            start = time.perf_counter()
            model.fit(*rows)
            seconds = time.perf_counter() - start
            loss = log_loss(y_test, np.asarray(model.predict_proba(dask.array.from_array(X_test))))
            print(f"| {name} | {seconds:.1f} | {loss:.4f} |", flush=True)

        client.run(start_counting)
        for leaves in 31, 255:
            print(f"With {leaves} leaves, a worker sends {traffic(client, *lazy, max_leaf_nodes=leaves)}.")


if __name__ == "__main__":
    main()
