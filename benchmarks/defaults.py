"""The default preset beside CatBoost's and LightGBM's defaults, on real tables.

    pip install . --group bench
    python benchmarks/defaults.py FOLDER

FOLDER holds the public tables that `TABLES` names, as Parquet. Each is cut to 20,000 rows, and a quarter is held out.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import hedgerow
import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

# Each table's target, and whether that is a class.
TABLES = {
    "adult": ("income", True),
    "amazon_access": ("ACTION", True),
    "credit_default": ("default", True),
    "covertype_rare": ("class4", True),
    "spambase": ("spam", True),
    "phoneme": ("oral", True),
    "mammography": ("calcification", True),
    "covertype_15k": ("Cover_Type", True),
    "letter": ("class", True),
    "abalone": ("rings", False),
    "california_housing": ("median_house_value", False),
    "diamonds": ("price", False),
    "house_16h": ("target", False),
    "wine_quality": ("quality", False),
}
MOST_ROWS = 20_000


def contenders(role: str, categories: list[str]) -> dict[str, Callable[[], Any]]:
    quiet = {"verbose": 0, "allow_writing_files": False}
    return {
        "CatBoost": partial(getattr(catboost, "CatBoost" + role), cat_features=categories, **quiet),
        "hedgerow": getattr(hedgerow, "GradientBoosting" + role),
        "Best": partial(getattr(hedgerow, "GradientBoosting" + role), preset="best"),
        "One fold": partial(getattr(hedgerow, "GradientBoosting" + role), averaged_folds=1),
        "LightGBM": partial(getattr(lightgbm, "LGBM" + role), verbose=-1),
    }


def measure(frame: pd.DataFrame, target: str, is_class: bool, seed: int) -> list[tuple[float, float]]:
    """Each contender's loss and seconds."""
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed)
    y, X = frame[target].to_numpy(), frame.drop(columns=target)
    X = X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)
    categories = list(X.select_dtypes(exclude="number"))
    X = X.assign(**{name: X[name].astype(object).fillna("?").astype(str).astype("category") for name in categories})
    X, X_test, y, y_test = train_test_split(X, y, random_state=seed, stratify=y if is_class else None)
    found = []
    for make in contenders("Classifier" if is_class else "Regressor", categories).values():
        start = time.perf_counter()
        model = make().fit(X, y)
        seconds = time.perf_counter() - start
        judge, predict = (log_loss, model.predict_proba) if is_class else (root_mean_squared_error, model.predict)
        found.append((judge(y_test, predict(X_test)), seconds))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    def show(name: str, ratios: Any) -> None:
        print(f"| {name} | {' | '.join(f'{loss:.3f} in {seconds:.2f}' for loss, seconds in ratios)} |", flush=True)

    print(f"| Table | {' | '.join(list(contenders('Regressor', []))[1:])} |\n|---|--:|--:|--:|--:|")
    all_ratios = []
    for name, (target, is_class) in TABLES.items():
        found = np.array(
            measure(pd.read_parquet(arguments.folder / f"{name}.parquet"), target, is_class, arguments.seed)
        )
        all_ratios.append(found[1:] / found[0])
        show(name, all_ratios[-1])
    show("Geometric mean", np.exp(np.log(all_ratios).mean(axis=0)))


if __name__ == "__main__":
    main()
