"""Times boosting from Parquet under a memory limit, beside XGBoost's external memory. It needs Linux.

    pip install . --group bench
    python benchmarks/disk.py --rows 40000000 --limit 2GB

Each is a whole process. XGBoost grows by depth, as its manual advises, since a leaf at a time would take a pass a leaf.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tables import TEST_ROWS, interactions

COLUMNS, GROUP_ROWS = 28, 1_000_000


def made_up(rows: int, seed: int, part: int) -> pa.Table:
    rng = np.random.default_rng([seed, part])
    X = rng.standard_normal((COLUMNS, rows), dtype=np.float32)
    signal = interactions(X.T, np.random.default_rng(seed))
    y = signal + 3 * rng.standard_normal(rows) > 0
    return pa.table({f"x{at}": values for at, values in enumerate(X)} | {"y": y.astype(np.int8)})


def write(options: argparse.Namespace) -> None:
    with pq.ParquetWriter(options.folder / "table.parquet", made_up(1, 0, 0).schema, use_dictionary=False) as file:
        for start in range(0, options.rows, GROUP_ROWS):
            file.write_table(made_up(min(GROUP_ROWS, options.rows - start), options.seed, 1 + start))


def boost_with_xgboost(options: argparse.Namespace) -> None:
    import xgboost

    class Groups(xgboost.DataIter):
        file, done = pq.ParquetFile(options.folder / "table.parquet"), 0

        def next(self, take: Any) -> bool:
            if self.done == self.file.num_row_groups:
                return False
            rows, self.done = self.file.read_row_group(self.done), self.done + 1
            take(data=rows.drop_columns("y"), label=rows["y"].to_numpy())
            return True

        def reset(self) -> None:
            self.done = 0

    matrix = xgboost.ExtMemQuantileDMatrix(Groups(cache_prefix=str(options.folder / "cache")), max_bin=255)
    params = {"objective": "binary:logistic", "max_depth": 5, "learning_rate": 0.1, "max_bin": 255}
    xgboost.train(params, matrix, options.rounds).save_model(options.folder / "XGBoost.json")


def run(*arguments: Any) -> tuple[float, float]:
    """A Python process's seconds, and its peak memory in GB."""
    start, child = time.perf_counter(), subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def compare(options: argparse.Namespace, folder: Path) -> None:
    import hedgerow

    again = [__file__, *sys.argv[1:], "--folder", folder, "--step"]
    train = ["-m", "hedgerow", "train", folder / "table.parquet", "--target", "y", f"--n-estimators={options.rounds}"]
    limited = [*train, "--memory-limit", options.limit]
    entrants = {
        "limited": [*limited, "--preset", "plain", "-o", folder / "limited.hedgerow"],
        "in memory": [*train, "--preset", "plain", "-o", folder / "in memory.hedgerow"],
        "limited, default preset": [*limited, "-o", folder / "limited, default preset.hedgerow"],
        "XGBoost": [*again, "xgboost"],
    }
    run(*again, "write")
    test = made_up(5 * TEST_ROWS, options.seed, 0)
    print("| Contender | Seconds | Peak GB | Held-out log loss |\n|---|--:|--:|--:|")
    for name, arguments in entrants.items():
        seconds, peak = run(*arguments)
        loss = hedgerow.load(next(folder.glob(f"{name}.*"))).evaluate(test, test["y"])["log_loss"]
        print(f"| {name} | {seconds:.0f} | {peak:.2f} | {loss:.4f} |", flush=True)
    models = {(folder / f"{name}.hedgerow").read_bytes() for name in ["limited", "in memory"]}
    print(f"The first two models are {'the same' if len(models) == 1 else 'DIFFERENT'}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=40_000_000)
    parser.add_argument("--limit", default="2GB")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    # A child's peak memory starts from its parent's, so the steps that take much have processes of their own.
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        return {"write": write, "xgboost": boost_with_xgboost}[options.step](options)
    with tempfile.TemporaryDirectory() as folder:
        return compare(options, Path(folder))


if __name__ == "__main__":
    main()
