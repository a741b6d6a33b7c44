"""AdaBoost, forests and linear models beside scikit-learn's, in one run.

python benchmarks/family.py                   every case
python benchmarks/family.py forest --seed 3   the cases whose names start so, on other data
"""

import argparse
import os
import time
import warnings
from typing import Any

import hedgerow
import numpy as np
import scipy.sparse
import tables
from sklearn import compose, ensemble, impute, linear_model, pipeline, preprocessing
from tables import Case
from threadpoolctl import threadpool_limits

CASES = {
    "adaboost": ("AdaBoost", Case(tables.continuous, 50_000, 28)),
    "adaboost, 10 classes": ("AdaBoost", Case(tables.few_values, 50_000, 16, classes=10)),
    "adaboost, regression": ("AdaBoost", Case(tables.continuous, 20_000, 28, classes=0)),
    "forest": ("RandomForest", Case(tables.continuous, 100_000, 28)),
    "forest, small": ("RandomForest", Case(tables.continuous, 2000, 20)),
    "forest, 10 classes": ("RandomForest", Case(tables.few_values, 50_000, 16, classes=10)),
    "forest, regression": ("RandomForest", Case(tables.continuous, 30_000, 28, classes=0)),
    "forest, sparse": ("RandomForest", Case(tables.words, 20_000, 10_000)),
    "linear": ("Linear", Case(tables.continuous, 1_000_000, 28)),
    "linear, 10 classes": ("Linear", Case(tables.few_values, 200_000, 16, classes=10)),
    "linear, categories": ("Linear", Case(tables.business, 200_000, 16)),
    "linear, sparse": ("Linear", Case(tables.words, 300_000, 10_000)),
    "linear, regression": ("Linear", Case(tables.continuous, 200_000, 200, classes=0)),
}


def rival(method: str, case: Case, X: Any, threads: int) -> Any:
    """A hundred members, or a linear model with the scaling and encoding that it needs."""
    role = "Classifier" if case.classes else "Regressor"
    if method == "AdaBoost":
        return getattr(ensemble, method + role)(n_estimators=100)
    if method == "RandomForest":
        return getattr(ensemble, method + role)(max_features="sqrt" if case.classes else 0.5, n_jobs=threads)
    model = linear_model.LogisticRegression() if case.classes else linear_model.Ridge()
    if hasattr(X, "columns"):
        numbers = pipeline.make_pipeline(impute.SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
        levels = (preprocessing.OneHotEncoder(), compose.make_column_selector(dtype_include="category"))
        return pipeline.make_pipeline(compose.make_column_transformer(levels, remainder=numbers), model)
    return model if scipy.sparse.issparse(X) else pipeline.make_pipeline(preprocessing.StandardScaler(), model)


def race(name: str, arguments: argparse.Namespace) -> None:
    method, case = CASES[name]
    X, y, X_test, y_test = case.make(np.random.default_rng(arguments.seed))
    ours = getattr(hedgerow, method + ("Classifier" if case.classes else "Regressor"))(n_jobs=arguments.threads)
    models, seconds = [ours, rival(method, case, X, arguments.threads)], [np.inf, np.inf]
    for _ in range(arguments.repeats):
        for at, model in enumerate(models):
            start = time.perf_counter()
            model.fit(X, y)
            seconds[at] = min(seconds[at], time.perf_counter() - start)
    scores = [f"{model.score(X_test, y_test):.3f}" for model in models]
    times = [f"{seconds[0]:.3f}", f"{seconds[1]:.2f}", f"{seconds[1] / seconds[0]:.1f}x"]
    print(f"| {' | '.join([name, f'{X.shape[0]:,} x {X.shape[1]:,}', *times, *scores])} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Case | Table | hedgerow | scikit-learn | Speed-up | Score | Theirs |\n|---|---|{'--:|' * 5}")
    with threadpool_limits(arguments.threads):
        for name in CASES:
            if name.startswith(tuple(arguments.cases)):
                race(name, arguments)


if __name__ == "__main__":
    main()
