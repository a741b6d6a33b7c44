"""The answer does not depend on what the table comes in."""

import datetime
import subprocess
import sys
import tracemalloc

import hedgerow
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor


def fit(X, y, **params):
    return GradientBoostingRegressor(n_estimators=20, **params).fit(X, y)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unsorted_csr(X):
    matrix = scipy.sparse.csr_array(X[:, ::-1])
    return scipy.sparse.csr_array((matrix.data, X.shape[1] - 1 - matrix.indices, matrix.indptr), X.shape)


MATRICES = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "float16": lambda X: X.astype(np.float16),
    "object": lambda X: X.astype(object),
    "masked": lambda X: np.ma.masked_array(np.nan_to_num(X, nan=7), np.isnan(X)),
    "lists": np.ndarray.tolist,
    "csr": scipy.sparse.csr_matrix,
    "unsorted csr": unsorted_csr,
    "csc": scipy.sparse.csc_array,
    "coo": scipy.sparse.coo_array,
    "pandas": pd.DataFrame,
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
}


@pytest.mark.parametrize("convert", MATRICES.values(), ids=MATRICES)
def test_matrices(convert, rng):
    X = rng.integers(-5, 40, (600, 6)) * (rng.random((600, 6)) < [1, 1, 0.5, 0.1, 0.02, 0.02]).astype(float)
    y = np.sin(X).sum(axis=1)
    X[::9, 1] = np.nan
    expected = fit(X, y)
    assert np.array_equal(fit(convert(X), y).predict(X), expected.predict(X))
    assert np.array_equal(expected.predict(convert(X)), expected.predict(X))


def chunked(X):
    table = pa.Table.from_pandas(X.astype({"plan": "category"}))
    return pa.concat_tables([table[:7], table[7:7], table[7:900], table[900:]])


def records(X):
    return X.astype(object).where(X.notna(), None).to_dict("records")


FRAMES = {
    "object": lambda X: X.astype(object),
    "category": lambda X: X.astype({"plan": pd.CategoricalDtype(["unused", "team", "pro", "free"])}),
    "nullable": lambda X: X.astype(
        {"amount": "Float64", "count": "Int8", "active": "boolean", "plan": "string[python]"}
    ),
    "arrow dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "time zone": lambda X: X.assign(joined=X.joined.dt.as_unit("ns").dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "dates": lambda X: X.assign(joined=X.joined.dt.date),
    "polars": pl.from_pandas,
    "polars categorical": lambda X: pl.from_pandas(X).cast({"plan": pl.Categorical, "joined": pl.Date}),
    "polars enum": lambda X: pl.from_pandas(X).cast({"plan": pl.Enum(["team", "free", "pro"])}),
    "pyarrow": lambda X: pa.Table.from_pandas(X, preserve_index=True),
    "pyarrow chunks": chunked,
    "pyarrow stream": lambda X: chunked(X).to_reader(),
    "dict of columns": lambda X: {name: X[name].to_numpy() for name in X},
    "list of dicts": records,
}


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_frames(convert, mixed):
    X, y = mixed
    expected = fit(X, y)
    assert fit(convert(X), y).model_.to_bytes() == expected.model_.to_bytes()
    assert np.array_equal(expected.predict(convert(X)), expected.predict(X))


def test_one_row_as_json_gives_it(mixed):
    X, y = mixed
    model = fit(X, y).model_
    row = {"plan": "pro", "amount": None, "count": 3, "active": True, "joined": "2021-06-01", "extra": "ignored"}
    same = pd.DataFrame([row | {"amount": np.nan, "joined": datetime.datetime(2021, 6, 1)}])
    assert model.predict(row) == model.predict(same)
    with pytest.raises(ValueError, match=r'column "count" must hold numbers, but has the text "three"'):
        model.predict(row | {"count": "three"})
    with pytest.raises(ValueError, match=r'column "joined" must hold ISO 8601 dates or times, but holds numbers'):
        model.predict(row | {"joined": 20210601})


def test_columns_are_matched_by_name(abc):
    X, y = abc
    model = fit(X, y)
    assert np.array_equal(model.predict(X[["c", "b", "a"]].assign(extra=[[1]] * 400)), model.predict(X))
    assert np.array_equal(model.predict(X.to_numpy()), model.predict(X))
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(ValueError, match='column "b" is missing'):
        model.predict(X[["a", "c"]])
    with pytest.raises(ValueError, match='column "a" appears twice'):
        fit(X[["a", "b", "a"]], y)


@pytest.mark.parametrize("declared", [False, True])
def test_levels_are_matched_by_value(rng, declared):
    levels = rng.choice([10, 20, 30, 40, np.nan], 800, p=[0.1, 0.5, 0.1, 0.1, 0.2])
    y = pd.Series(levels).map({10: 5, 20: 0, 30: -5, 40: 9}).fillna(-9)
    X = pd.DataFrame({"k": levels if declared else pd.Categorical(levels)})
    model = GradientBoostingRegressor(categorical_features=["k"] if declared else None).fit(X, y).model_
    for forty in pd.DataFrame({"k": pd.Categorical([40])}), np.array([[40]]), {"k": "40"}, pl.DataFrame({"k": [40.0]}):
        assert model.predict(forty) == pytest.approx(9, abs=0.1)
    assert model.predict({"k": None}) == pytest.approx(-9, abs=0.1)
    assert model.predict({"k": 99}) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("trained", "served"),
    [
        (["01", "02", "10"], [1, 2, 10]),
        (["1.50", "2.50", "3.00"], [1.5, 2.5, 3]),
        (["a", "b", "c"], [" a", "b ", "c"]),
        (np.float32([0.1, 0.2, 0.4]), [0.1, 0.2, 0.4]),
        (pd.Categorical([1e-5, 3e-7, 2]), ["1e-05", "3e-07", "2.0"]),
        (
            pd.Categorical(datetime.date(2024, 1, day) for day in (1, 2, 3)),
            np.arange("2024-01-01", "2024-01-04", dtype="M8"),
        ),
    ],
)
def test_levels_survive_another_programs_spelling(trained, served):
    X = pd.concat([pd.DataFrame({"k": trained})] * 20)
    model = GradientBoostingRegressor(categorical_features=["k"]).fit(X, [0, 10, 20] * 20)
    assert model.predict({"k": served}) == pytest.approx([0, 10, 20], abs=0.1)


def test_codes_are_refused_where_the_levels_are_text(mixed):
    X, y = mixed
    with pytest.raises(ValueError, match='column "plan" holds numbers, but the model\'s levels are text'):
        fit(X, y).predict(X.assign(plan=1))


def test_a_row_in_any_form(abc):
    X, y = abc
    model, row = fit(X, y), X.assign(b=np.nan).iloc[0]
    for form in [row[::-1]], pl.DataFrame([dict(row) | {"b": None}]), dict(row) | {"tags": ["x", "y"]}:
        assert model.predict(form) == model.predict([row.to_numpy()])
    with pytest.raises(TypeError, match="not LazyFrame"):
        model.predict(pl.from_pandas(X).lazy())


@pytest.mark.parametrize(
    "labels",
    [np.array([3, 0, 1], np.int8), np.array([10.0, -2.0, 9.0]), np.array([True, False]), np.array(["b", "a", "10"])],
    ids=str,
)
@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, pd.Series, pd.Categorical, pl.Series])
def test_labels_come_back_as_given(abc, labels, wrap):
    X, y = abc
    given = labels[y.argsort().argsort() * len(labels) // len(y)]
    model = GradientBoostingClassifier(preset="plain").fit(X, wrap(given))
    assert model.classes_.tolist() == sorted(labels.tolist())
    assert (model.predict(X) == given).mean() > 0.95
    assert wrap is not np.asarray or model.predict(X).dtype == labels.dtype


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, scipy.sparse.csc_array])
def test_narrow_numbers_are_not_copied(rng, wrap):
    X = rng.integers(1, 9, (50_000, 40), np.uint8)
    X, y = wrap(X), X[:, 0] * 1.0
    tracemalloc.start()
    GradientBoostingRegressor(n_estimators=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


def test_a_huge_sparse_matrix_is_never_made_dense(rng):
    X = scipy.sparse.random_array((200_000, 500_000), density=2e-6, format="lil", rng=rng)
    X[:5000, 123_456] = 1
    model = fit(X.tocsr(), np.arange(200_000) < 5000, preset="plain", learning_rate=0.5)
    assert model.predict(X.tocsr()[4999:5001]) == pytest.approx([1, 0], abs=0.01)


def test_serving_imports_only_numpy_and_pandas_needs_no_pyarrow(mixed, tmp_path):
    X, y = mixed
    fit(X, y).save(tmp_path / "model")
    script = f"""
import sys, hedgerow
hedgerow.load({str(tmp_path / "model")!r}).predict(dict(amount=1, count=2, plan="pro", active=True, joined=None))
assert not {{"sklearn", "pandas", "scipy"}} & set(sys.modules)
sys.modules["pyarrow"] = None
import pandas
frame = pandas.DataFrame({{"k": ["a", "b", None] * 9}})
assert hedgerow.GradientBoostingClassifier().fit(frame, frame.k == "a").predict(frame).sum() == 9
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert isinstance(hedgerow.load(tmp_path / "model"), hedgerow.Model)


def test_text_of_iso_dates_is_learned_as_dates(mixed):
    X, y = mixed
    text = X.assign(joined=X.joined.astype(str).where(X.amount.notna()))
    learner = hedgerow.GradientBoostingRegressor(n_estimators=10)
    expected = learner.fit(X.assign(joined=X.joined.where(X.amount.notna())), y).model_.to_bytes()
    assert learner.fit(text, y).model_.to_bytes() == expected
    assert learner.set_params(categorical_features=["joined"]).fit(text, y).model_.schema[-1].kind == "category"


def test_an_offset_is_remembered_only_if_it_was_named(abc):
    frame = abc[0].assign(y=abc[1])
    model = hedgerow.LinearRegressor().fit(frame, "y", offset="c")
    expected = model.predict(frame, offset=frame.c)
    assert np.array_equal(model.predict(frame), expected)
    assert np.allclose(model.model_.predict(frame.to_dict("records")[0]), expected[0])
    assert np.allclose(model.predict(frame, offset=0) + frame.c, expected)
    assert model.score(frame, "y") == pytest.approx(model.model_.evaluate(frame, "y")["r2"])
    with pytest.raises(ValueError, match="needs one"):
        model.fit(abc[0], abc[1], offset=2 * frame.c).predict(frame)
