import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def abc(rng):
    """400 rows of normal columns a, b and c, with y = 3a + b + noise."""
    X = pd.DataFrame(rng.standard_normal((400, 3)), columns=list("abc"))
    return X, (3 * X.a + X.b + 0.3 * rng.standard_normal(400)).to_numpy()


@pytest.fixture
def mixed(rng):
    """Numbers, text, booleans and dates, with nulls, and a target that needs them all."""
    rows = 1500
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.standard_normal(rows).round(3)),
            "count": rng.integers(0, 9, rows),
            "plan": rng.choice(np.array(["free", "pro", "team", None]), rows),
            "active": rng.random(rows) < 0.5,
            "joined": np.datetime64("2020-01-01", "s") + (rng.integers(0, 900, rows) * 86_400).astype("m8[s]"),
        }
    )
    y = X.amount.fillna(2) + X["count"] / 4 + (X.plan == "pro") - X.plan.isna() + X.active + (X.joined > "2021-03-01")
    return X, y.to_numpy() + 0.1 * rng.standard_normal(rows)
