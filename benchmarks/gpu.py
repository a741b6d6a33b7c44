"""Times training on an NVIDIA GPU, from an array in the host's memory to a model, beside the CPU and XGBoost.

It needs a build of XGBoost with CUDA (`pip install xgboost`), or else leaves XGBoost out.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import hedgerow
import numpy as np
from sklearn.metrics import log_loss
from tables import TEST_ROWS, continuous

# The most leaves and the most depth.
SHAPES = {"255 leaves": (255, None), "depth 10": (None, 10)}


def ours(device: str, leaves: int | None, depth: int | None) -> Any:
    shape = {"max_leaf_nodes": leaves, "max_depth": depth}
    return hedgerow.GradientBoostingClassifier(preset="plain", n_estimators=100, device=device, **shape)


def xgboost(device: str, leaves: int | None, depth: int | None) -> Any:
    from xgboost import XGBClassifier

    shape = {"max_leaves": leaves or 0, "max_depth": depth or 0, "grow_policy": "lossguide" if leaves else "depthwise"}
    return XGBClassifier(n_estimators=100, learning_rate=0.1, device=device, **shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--columns", type=int, default=28)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rng = np.random.default_rng(options.seed)
    X, signal = continuous(options.rows + TEST_ROWS, options.columns, rng)
    y = (signal - np.median(signal) + rng.logistic(size=len(signal)) > 0).astype(np.int8)
    entrants: list[tuple[str, Callable[..., Any], str]] = [("hedgerow", ours, "cuda"), ("hedgerow", ours, "cpu")]
    entrants += [("XGBoost", xgboost, "cuda")] if importlib.util.find_spec("xgboost") else []

    def seconds(model: Any, rows: int) -> float:
        start = time.perf_counter()
        model.fit(X[:rows], y[:rows])
        return time.perf_counter() - start

    print(f"A process's first fit, on 100 rows: {seconds(ours('cuda', 2, None), 100):.2f} s")
    for shape, limits in SHAPES.items():
        saved = set()
        for name, make, device in entrants:
            seconds(make(device, 2, None), 100)
            model = make(device, *limits)
            times = [seconds(model, options.rows) for _ in range(options.repeats if device == "cuda" else 1)]
            loss = log_loss(y[-TEST_ROWS:], model.predict_proba(X[-TEST_ROWS:]))
            saved |= {model.model_.to_bytes()} if make is ours else set()
            print(f"{shape:12}{name:10}{device:6}{median(times):7.2f} s  log loss {loss:.4f}", flush=True)
        print(f"{shape:12}hedgerow's two models are {'the same' if len(saved) == 1 else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
