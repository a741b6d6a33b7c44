"""Made-up tables of the shapes that people train on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.random import Generator
from numpy.typing import NDArray

TEST_ROWS = 20_000
Made = tuple[Any, NDArray[Any]]


def interactions(values: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """A sum of waves, each in the product of a few of the first forty columns."""
    signal = np.zeros(len(values))
    for _ in range(30):
        first, second = rng.choice(min(values.shape[1], 40), 2, replace=False)
        signal += rng.standard_normal() * np.sin(values[:, first] + rng.random() * 6) * (1 + np.tanh(values[:, second]))
    return signal


def continuous(rows: int, columns: int, rng: Generator) -> Made:
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    return X, interactions(X, rng)


def few_values(rows: int, columns: int, rng: Generator) -> Made:
    X = rng.binomial(9, 0.5, (rows, columns)).astype(np.int8)
    return X, interactions(X / 2 - 2, rng)


def business(rows: int, columns: int, rng: Generator) -> Made:
    """Amounts with gaps, and categories of 3 to 200 levels whose sizes follow a power law."""
    amounts, signal = continuous(rows, columns // 2, rng)
    frame = pd.DataFrame(np.where(rng.random(amounts.shape) < 0.05, np.nan, np.exp(amounts).round(1))).add_prefix("x")
    for at, levels in enumerate(np.geomspace(3, 200, columns - columns // 2).astype(int)):
        codes = (levels * rng.random(rows) ** 3).astype(int)
        frame[f"k{at}"] = pd.Categorical.from_codes(codes, [f"level {code}" for code in range(levels)])
        signal += rng.standard_normal(levels)[codes]
    return frame, signal


def words(rows: int, columns: int, rng: Generator) -> Made:
    """Counts of thirty words a row, the first words far the commonest."""
    drawn = (columns ** rng.random(rows * 30)).astype(np.int32) - 1
    starts = np.arange(rows + 1, dtype=np.int32) * 30
    X = scipy.sparse.csr_matrix((np.ones(rows * 30, np.float32), drawn, starts), (rows, columns))
    X.sum_duplicates()
    return X, X @ rng.standard_normal(columns)


@dataclass
class Case:
    maker: Callable[[int, int, Generator], Made]
    rows: int
    columns: int
    classes: int = 2
    """0 is regression."""
    leaves: int = 31
    sampled: bool = False

    def make(self, rng: Generator, scale: float = 1.0) -> tuple[Any, NDArray[Any], Any, NDArray[Any]]:
        """The training table and target, then the test table and target."""
        rows = int(self.rows * scale)
        X, signal = self.maker(rows + TEST_ROWS, self.columns, rng)
        y = signal / signal.std() + 0.7 * rng.standard_normal(len(signal))
        if self.classes:
            y = np.digitize(y, np.quantile(y, np.arange(1, self.classes) / self.classes))
        return X[:rows], y[:rows], X[rows:], y[rows:]


CASES = {
    "small": Case(continuous, 10_000, 20),
    "mid": Case(continuous, 100_000, 100),
    "tall": Case(continuous, 1_000_000, 28),
    "deep": Case(continuous, 500_000, 28, classes=0, leaves=255),
    "wide": Case(continuous, 30_000, 1000),
    "sparse": Case(words, 100_000, 10_000),
    "categories": Case(business, 200_000, 16),
    "classes": Case(few_values, 50_000, 16, classes=10),
    "sampled": Case(continuous, 1_000_000, 28, sampled=True),
}
