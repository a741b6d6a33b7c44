"""Times reading a large CSV file beside polars, and going from the file to a model beside polars and LightGBM.

    pip install . --group bench
    python benchmarks/read.py --gigabytes 1

The command has no step that only reads. So its reading is timed as `train` with a target that proves to have one class.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
from tables import business, continuous

SAMPLE_ROWS = 200_000

# How each table is made, its columns, and how it is written.
TABLES: dict[str, tuple[Any, int, dict[str, Any]]] = {
    "28 numbers": (continuous, 28, {}),
    "8 numbers, 8 categories": (business, 16, {}),
    "28 numbers, decimal commas": (continuous, 28, {"separator": ";", "decimal_comma": True}),
}


def write(path: Path, maker: Any, columns: int, dialect: dict[str, Any], size: float) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < size:
            X, signal = maker(SAMPLE_ROWS, columns, rng)
            frame = pl.DataFrame(X if isinstance(X, np.ndarray) else {name: X[name].tolist() for name in X})
            frame = frame.fill_nan(None).with_columns(y=(signal > np.median(signal)).astype(int), same=pl.lit(1))
            frame.write_csv(file, include_header=file.tell() == 0, **dialect)


def seconds(work: Callable[[], Any], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def measure(path: Path, dialect: dict[str, Any], reads_only: bool) -> list[float]:
    def train(target: str, outcome: str) -> None:
        flags = ["--target", target, "--task", "classification", "--preset", "plain", "-o", f"{path}.hedgerow"]
        done = subprocess.run([sys.executable, "-m", "hedgerow", "train", path, *flags], capture_output=True, text=True)
        assert outcome in done.stdout + done.stderr, done.stderr

    def rival() -> None:
        frame = pl.read_csv(path, **dialect)
        texts = [at for at, kind in enumerate(frame.dtypes) if kind == pl.String]
        X = frame.drop("y").with_columns(pl.col(pl.String).rank("dense")).to_numpy()
        lightgbm.LGBMClassifier(verbose=-1).fit(X, frame["y"].to_numpy(), categorical_feature=texts)

    reading = [seconds(lambda: train("same", "only one class"), 3), seconds(lambda: pl.read_csv(path, **dialect), 3)]
    return reading if reads_only else [*reading, seconds(lambda: train("y", "saved to"), 1), seconds(rival, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=1.0)
    parser.add_argument("--reads-only", action="store_true")
    options = parser.parse_args()
    print("| Table | Reading | polars | File to model | polars and LightGBM |\n|---|--:|--:|--:|--:|")
    for name, (maker, columns, dialect) in TABLES.items():
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "table.csv"), maker, columns, dialect, options.gigabytes * 1e9)
            times = measure(path, dialect, options.reads_only)
            print(f"| {name} | {' | '.join(f'{each:.2f}' for each in times)} |", flush=True)


if __name__ == "__main__":
    main()
