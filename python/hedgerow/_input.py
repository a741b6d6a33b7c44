"""Describes the user's table to the compiled core, whatever container it comes in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._columns import Arrow, Column, as_array, column, is_instance, is_lazy, native


class Matrix(NamedTuple):
    matrix: NDArray[Any]


class Columns(NamedTuple):
    columns: list[Column]
    names: list[str] | None
    rows: int


class Sparse(NamedTuple):
    starts: NDArray[np.uint64]
    indices: NDArray[np.uint32]
    values: NDArray[Any]
    shape: tuple[int, int]
    by_rows: bool


class Extended(NamedTuple):
    """A table with its rows' offsets, or with the user's own container for a scikit-learn estimator to read."""

    table: "Table"
    origin: Any = None
    offsets: Sequence[Column] = ()


Table = Matrix | Columns | Sparse | Arrow | Extended


def table(X: Any, needed: Iterable[str] | None = None) -> Table:
    """Describes a table. If it has names and `needed` is given, its other columns are not even looked at."""
    if isinstance(X, Table):
        return X
    if is_instance(X, "scipy.sparse", "sparray") or is_instance(X, "scipy.sparse", "spmatrix"):
        return _from_sparse(X)
    if is_instance(X, "pandas", "DataFrame"):
        return _from_columns(X.items(), needed)
    if is_instance(X, "polars", "DataFrame"):
        return _from_columns(((series.name, series) for series in X), needed)
    if is_instance(X, "pyarrow", "Table") or is_instance(X, "pyarrow", "RecordBatch"):
        pairs = zip(X.column_names, X.columns, strict=True)
        return _from_columns(
            ((name, values) for name, values in pairs if not name.startswith("__index_level_")), needed
        )
    if hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtype"):
        return Arrow(X)
    if isinstance(X, Mapping):
        return _from_columns(
            ((name, values if _is_sequence(values) else [values]) for name, values in X.items()), needed
        )
    if isinstance(X, list | tuple) and X and all(hasattr(row, "keys") for row in X):
        names = dict.fromkeys(name for row in X for name in row.keys())  # noqa: SIM118 (a Series iterates its values)
        return _from_columns(((name, [row.get(name) for row in X]) for name in names), needed)
    if is_lazy(X):
        return table(X.compute(), needed)
    array = as_array(X)
    if array.ndim == 0 and array.dtype.kind == "O":
        raise TypeError(f"X must be a frame, an array or a sparse matrix, not {type(X).__name__}")
    return _from_array(array, needed)


def _is_sequence(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | bytes)


def names(described: Table) -> list[str] | None:
    if isinstance(described, Extended):
        return names(described.table)
    return described.names if isinstance(described, Columns) else None


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a table, with two dimensions, but its shape is {shape}. "
            "Reshape your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def _from_columns(pairs: Iterable[tuple[Any, Any]], needed: Iterable[str] | None) -> Columns:
    named = [(str(name), values) for name, values in pairs]
    if needed is not None:
        wanted = set(needed)
        # If none is wanted, one stays so that the core can say which is missing.
        named = [pair for pair in named if pair[0] in wanted or pair[0].replace(" ", "_") in wanted] or named[:1]
    columns = [column(values, f"column {name!r}") for name, values in named]
    return Columns(columns, [name for name, _ in named], len(named[0][1]) if named else 0)


def _from_array(array: NDArray[Any], needed: Iterable[str] | None) -> Table:
    if array.dtype.names:
        return _from_columns(((name, array[name]) for name in array.dtype.names), needed)
    _check_shape(array.shape)
    if array.dtype.kind in "biufc" and not np.ma.is_masked(array):
        return Matrix(native(np.asarray(array)))
    return Columns([column(values, f"column {at}") for at, values in enumerate(array.T)], None, len(array))


def _from_sparse(matrix: Any) -> Sparse:
    _check_shape(matrix.shape)
    if max(matrix.shape) >= 2**31:
        raise ValueError(f"a sparse matrix must have fewer than 2^31 rows and columns, but its shape is {matrix.shape}")
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsc()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    indices = np.ascontiguousarray(matrix.indices, np.int32).view(np.uint32)
    values = np.ascontiguousarray(native(matrix.data))
    return Sparse(matrix.indptr.astype(np.uint64), indices, values, matrix.shape, matrix.format == "csr")


def rows(described: Table) -> int:
    match described:
        case Extended(table):
            return rows(table)
        case Matrix(matrix):
            return len(matrix)
        case Columns(rows=count) | Sparse(shape=(count, _)):
            return count
    raise TypeError("the rows of a stream cannot be counted, so it needs an offset for each")
