"""How time and memory grow with rows, for 100 trees of 31 leaves on 28 columns. It needs Linux.

python benchmarks/scale.py 1000000 10000000
"""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import tables
from hedgerow import GradientBoostingClassifier

COLUMNS = 28


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(rows: int) -> tuple[float, float]:
    """The seconds of one fit, and its peak memory above the input in bytes a row."""
    X, y, _, _ = tables.Case(tables.continuous, rows, COLUMNS).make(np.random.default_rng(0))
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = resident("VmRSS"), time.perf_counter()
    GradientBoostingClassifier(preset="plain").fit(X, y)
    return time.perf_counter() - start, (resident("VmHWM") - before) / rows


if __name__ == "__main__":
    print("| Rows | Seconds | Peak bytes a row |\n|--:|--:|--:|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        for rows in map(int, sys.argv[1:]):
            seconds, peak = min(fresh_processes.map(measure, [rows] * 3))
            print(f"| {rows:,} | {seconds:.2f} | {peak:.0f} |", flush=True)
