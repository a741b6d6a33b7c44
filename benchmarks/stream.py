"""One streamed pass of logistic regression over a large text file, beside Vowpal Wabbit on the same rows.

    python benchmarks/stream.py --gigabytes 2

Each contender is a process of its own at its defaults, and reads its own format: CSV for `hedgerow train`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import hedgerow
import numpy as np
import polars as pl
from sklearn.metrics import log_loss

CHUNK_ROWS = 200_000
VOWPAL_WABBIT = "import sys, vowpalwabbit as vw; w = vw.Workspace(arg_list=sys.argv[1:]); w.run_parser(); w.finish()"

Maker = Callable[[np.random.Generator], pl.DataFrame]


def table(numbers: int, level_counts: list[int], seed: int) -> Maker:
    """Correlated numbers on very different scales, and categories with Zipf frequencies."""
    fixed = np.random.default_rng(seed)
    slopes, scales = fixed.standard_normal(numbers) / np.sqrt(numbers), 10.0 ** fixed.integers(0, 3, numbers)
    effects = [fixed.standard_normal(count) / np.sqrt(len(level_counts)) for count in level_counts]

    def make(rng: np.random.Generator) -> pl.DataFrame:
        X = rng.standard_normal((CHUNK_ROWS, numbers)) + 0.5 * rng.standard_normal((CHUNK_ROWS, 1))
        codes = [(count ** rng.random(CHUNK_ROWS)).astype(int) - 1 for count in level_counts]
        score = X @ slopes + sum(effect[code] for effect, code in zip(effects, codes, strict=True)) - 1
        columns = {"y": (score + rng.logistic(size=CHUNK_ROWS) > 0).astype(int)}
        columns |= {f"n{at}": values for at, values in enumerate((X * scales).round(3).T)}
        frame = pl.DataFrame(columns | {f"c{at}": code for at, code in enumerate(codes)})
        return frame.with_columns(pl.format("k{}", pl.col(f"c{at}")).alias(f"c{at}") for at in range(len(codes)))

    return make


def as_vowpal_wabbit(frame: pl.DataFrame) -> pl.DataFrame:
    cells = [pl.format(f"{name}{':' if name[0] == 'n' else '='}{{}}", name) for name in frame.columns[1:]]
    return frame.select(pl.concat_str(pl.format("{} |", 2 * pl.col("y") - 1), *cells, separator=" "))


def write_files(make: Maker, size: float, folder: Path, rng: np.random.Generator) -> tuple[int, pl.DataFrame]:
    """Returns the number of training rows, and the test rows."""
    rows, test = 0, make(rng)
    with (folder / "train.csv").open("wb") as ours, (folder / "train.vw").open("wb") as theirs:
        while os.fstat(ours.fileno()).st_size < size:
            frame = make(rng)
            frame.write_csv(ours, include_header=rows == 0)
            as_vowpal_wabbit(frame).write_csv(theirs, include_header=False)
            rows += len(frame)
    as_vowpal_wabbit(test).write_csv(folder / "test.vw", include_header=False)
    os.sync()
    return rows, test


def run(*arguments: object, stdin: Path | None = None) -> tuple[float, float]:
    """The seconds and peak megabytes of a Python process."""
    start, peak = time.perf_counter(), 0.0
    with open(stdin or os.devnull, "rb") as source:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdin=source, stdout=subprocess.DEVNULL)
    # The peak that `wait` reports would include the memory of this process, which the child began as a copy of.
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = float(status[0]) / 1000 if status else peak
        time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def race(name: str, rows: int, test: pl.DataFrame, folder: Path) -> None:
    def report(who: str, seconds: float, peak: float, chances: np.ndarray) -> None:
        print(
            f"| {name} | {who} | {rows / seconds:,.0f} | {peak:.0f} | {log_loss(test['y'], chances):.5f} |", flush=True
        )

    model, data = folder / "model", folder / "train.csv"
    train = ["-m", "hedgerow", "train", "--target", "y", "--learner", "linear", "--max-iter", 1, "--output", model]
    report("hedgerow, file", *run(*train, data, "--stream", "true"), hedgerow.load(model).predict_proba(test))
    report("hedgerow, standard input", *run(*train, "-", stdin=data), hedgerow.load(model).predict_proba(test))
    rival = ["-c", VOWPAL_WABBIT, "--quiet", "--loss_function", "logistic", "--link", "logistic"]
    measured = run(*rival, "-d", folder / "train.vw", "-f", model)
    run(*rival, "-d", folder / "test.vw", "-i", model, "-t", "-p", folder / "predictions")
    report("Vowpal Wabbit", *measured, np.loadtxt(folder / "predictions"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=2, help="the size of the CSV file")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tables = {
        "28 numbers": table(28, [], arguments.seed),
        "13 numbers, 12 categories": table(13, [3, 10, 30, 100, 1000, 30_000] * 2, arguments.seed),
        "2 numbers, 8 categories": table(2, [10, 1000, 100_000, 1_000_000] * 2, arguments.seed),
    }
    print("| Table | Contender | Rows a second | Peak MB | Held-out log loss |\n|---|---|--:|--:|--:|")
    for name, make in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            rng = np.random.default_rng(arguments.seed + 1)
            race(name, *write_files(make, arguments.gigabytes * 1e9, Path(folder), rng), Path(folder))


if __name__ == "__main__":
    main()
