"""Shows how time and memory grow when a table is ten times as large in one direction. Linux only.

Each fit has a process of its own. Memory is its peak above what it held before the fit.
"""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd

USUAL = {"rows": 50_000, "columns": 20, "classes": 5, "levels": 200, "rounds": 10}
LEARNERS = ["GradientBoosting", "AdaBoost", "RandomForest", "Linear"]


def megabytes(name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def measure(learner: str, rows: int, columns: int, classes: int, levels: int, rounds: int) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((rows, columns))).assign(k=pd.Categorical(rng.integers(0, levels, rows)))
    y = pd.qcut(X[0] + X[1] + X.k.cat.codes % 2 + rng.standard_normal(rows), classes, labels=False)
    params = {"max_iter": rounds, "solver": "sgd", "tol": 0} if learner == "Linear" else {"n_estimators": rounds}
    estimator = getattr(hedgerow, learner + "Classifier")(**params)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.process_time()
    estimator.fit(X, y)
    return time.process_time() - start, megabytes("VmHWM") - before


def apart(learner: str, size: dict[str, int]) -> np.ndarray:
    with ProcessPoolExecutor(1) as process:
        return np.array(process.submit(measure, learner, **size).result())


if __name__ == "__main__":
    print(f"| Learner | {' | '.join(USUAL)} |\n|---|{'--:|' * len(USUAL)}")
    for learner in LEARNERS:
        usual = apart(learner, USUAL)
        ratios = [apart(learner, USUAL | {name: 10 * size}) / usual for name, size in USUAL.items()]
        print(f"| {learner} | {' | '.join(f'{seconds:.1f}, {memory:.1f}' for seconds, memory in ratios)} |", flush=True)
