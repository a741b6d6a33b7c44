"""Describes what goes with a table to the compiled core: targets, weights, offsets, queries, groups and times."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _input
from ._columns import Categories, Column, Numbers, as_array, column, is_instance


class Data(NamedTuple):
    table: _input.Table
    targets: list[Column]
    weights: Column | None = None
    queries: Column | None = None
    groups: Column | None = None
    times: Column | None = None


def data(
    table: _input.Table,
    targets: list[Column],
    sample_weight: Any = None,
    qid: Any = None,
    groups: Any = None,
    time: Any = None,
) -> Data:
    def optional(values: Any, name: str) -> Column | None:
        return None if values is None else column(values, name)

    queries, groups = (
        None if values is None else ids(values, name) for values, name in [(qid, "qid"), (groups, "groups")]
    )
    return Data(table, targets, optional(sample_weight, "sample_weight"), queries, groups, optional(time, "time"))


def ids(values: Any, name: str) -> Column:
    """Describes ids. Hashes of 64 bits become text, since a float could not tell them apart."""
    if str(getattr(values, "dtype", getattr(values, "type", "int64"))).lower().endswith("int64"):
        array = np.asarray(values)
        if (
            array.dtype.kind in "iu"
            and array.ndim == 1
            and array.size
            and max(int(array.max()), -int(array.min())) >= 2**53
        ):
            distinct, codes = np.unique(array, return_inverse=True)
            return Categories(codes, distinct.astype(str).tolist())
    return column(values, name)


def split(values: Any, name: str) -> tuple[list[Column], list[str]]:
    """The columns of a series, a frame or an array of one or two dimensions, with their names if they have any."""
    if is_instance(values, "scipy.sparse", "sparray") or is_instance(values, "scipy.sparse", "spmatrix"):
        values = values.toarray()
    if (
        not hasattr(values, "shape")
        and not hasattr(values, "__arrow_c_stream__")
        and not hasattr(values, "__arrow_c_array__")
    ):
        values = as_array(values)
    if len(getattr(values, "shape", ())) < 2 and not getattr(getattr(values, "dtype", None), "names", None):
        return [column(_decoded(values), name)], names(values)
    match _input.table(values):
        case _input.Matrix(matrix):
            return [Numbers(each) for each in matrix.T], []
        case _input.Columns(columns, titles):
            return columns, titles or []
    raise TypeError(f"{name} must be an array, a series or a frame, not {type(values).__name__}")


def names(values: Any) -> list[str]:
    """The name of a series, or those of a frame's columns."""
    titles: list[Any] = column_titles(values) or [getattr(values, "name", None)]
    return titles if all(isinstance(title, str) and title for title in titles) else []


def column_titles(frame: Any) -> list[Any]:
    return list(getattr(frame, "column_names", getattr(frame, "columns", ())))


def _decoded(values: Any) -> Any:
    """Categories as their values, so that labels keep the user's own type."""
    if hasattr(values, "categories") or (hasattr(values, "cat") and is_instance(values, "pandas", "Series")):
        return np.asarray(values) if values.dtype.categories.dtype.kind in "biuf" else values
    if is_instance(getattr(values, "type", None), "pyarrow", "DictionaryType"):
        return values.cast(values.type.value_type)
    return values


def in_order(y: Any, order: Sequence[str]) -> Any:
    """Several targets in a given order of names, if they have just those."""
    if len(order) < 2 or sorted(names(y)) != sorted(order):
        return y
    return y.select(list(order)) if hasattr(y, "select") else y[list(order)]


def column_called(name: str | None, X: Any) -> Any:
    """A frame's column of that name, or None."""
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return [row.get(name) for row in X] if any(name in row for row in X) else None
    return X[name] if name in (X if isinstance(X, Mapping) else column_titles(X)) else None


def with_offset(table: _input.Table, offset: Any) -> _input.Table:
    if offset is None:
        return table
    extended = table if isinstance(table, _input.Extended) else _input.Extended(table)
    offsets = np.full(_input.rows(table), offset) if np.isscalar(offset) else offset
    return extended._replace(offsets=split(offsets, "offset")[0])
