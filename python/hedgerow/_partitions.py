"""Dask collections, partition by partition."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import dask
import dask.array
import numpy as np

from ._columns import is_lazy
from ._given import Given, has_rows, take

if TYPE_CHECKING:
    from ._model import Model


def _is_array(values: Any) -> bool:
    return isinstance(values, dask.array.Array)


def _whole_rows(array: Any) -> Any:
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.npartitions > array.numblocks[0] else array


def split(values: Any) -> list[Any]:
    """A collection's partitions, as tasks."""
    return list(_whole_rows(values).to_delayed().ravel() if _is_array(values) else values.to_delayed())


def cut_like(values: Any, lengths: list[int], role: str) -> list[Any]:
    """Cuts an argument into parts of so many rows, by position. Those of a Dask collection are tasks."""
    if not has_rows(values):
        return [values] * len(lengths)
    if is_lazy(values):
        parts = split(values)
        own = list(values.chunks[0]) if _is_array(values) else [np.nan]
        own = list(dask.compute(*map(dask.delayed(len), parts))) if np.isnan(own).any() else own
    else:
        parts, own = [values], [len(values)]
    if sum(own) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows, but {role} has {sum(own)}")
    if own == lengths:
        return parts
    starts, join = [0, *accumulate(own)], dask.delayed(_join) if is_lazy(values) else _join

    def between(start: int, end: int) -> Any:
        first, last = np.searchsorted(starts[1:-1], [start, max(start, end - 1)], side="right")
        return join(parts[first : last + 1], slice(start - starts[first], end - starts[first]))

    return [between(*ends) for ends in pairwise([0, *accumulate(lengths)])]


def _join(parts: list[Any], rows: slice) -> Any:
    if len(parts) == 1:
        return take(parts[0], rows)
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)[rows]
    from pandas import concat

    return concat(parts).iloc[rows]


def _lengths(X: Any) -> list[int]:
    if _is_array(X) and not np.isnan(X.shape[0]):
        return list(X.chunks[0])
    return list(dask.compute(*map(dask.delayed(len), split(X))))


def beside(X: Any, values: Any, role: str) -> list[Any]:
    """An argument's part for each of a collection's partitions."""
    parts = split(X)
    if not has_rows(values):
        return [values] * len(parts)
    # Counting the rows would compute the collection once more. The core refuses parts that do not match.
    if is_lazy(values) and not (_is_array(X) and _is_array(values)) and len(own := split(values)) == len(parts):
        return own
    return cut_like(values, _lengths(X), role)


def in_turn(given: Given) -> Iterator[Given]:
    """The partitions one after another, in this process."""
    if not is_lazy(given.X):
        yield Given._make(dask.compute(*given, traverse=False))
        return
    others = [beside(given.X, values, role) for role, values in given._asdict().items() if role != "X"]
    for part in zip(split(given.X), *others, strict=True):
        yield Given._make(dask.compute(*part, traverse=False))


def predict(model: "Model", method: str, X: Any, offset: Any) -> Any:
    """An array for an array, and for a frame a series or a frame with the same index."""
    offsets, whole = beside(X, offset, "offset"), dask.delayed(model, traverse=False)
    parts = [dask.delayed(_predict)(whole, method, *pair) for pair in zip(split(X), offsets, strict=True)]
    meta = np.empty((0, X.shape[1]), X.dtype) if _is_array(X) else X._meta
    empty = _predict(model, method, meta, _no_offsets(model, offset))
    if not _is_array(X):
        from dask.dataframe import from_delayed

        return from_delayed(parts, meta=empty, divisions=X.divisions, verify_meta=False)
    shapes = [(rows, *empty.shape[1:]) for rows in X.chunks[0]]
    blocks = [dask.array.from_delayed(part, shape, meta=empty) for part, shape in zip(parts, shapes, strict=True)]
    return dask.array.concatenate(blocks)


def _no_offsets(model: "Model", offset: Any) -> Any:
    return offset if not has_rows(offset) else np.empty((0, len(model.baseline)))


def _predict(model: "Model", method: str, X: Any, offset: Any) -> Any:
    values = getattr(model, method)(X, offset=Given(X, None, offset=offset).looked_up().offset)
    if isinstance(X, np.ndarray):
        return values
    from pandas import DataFrame, Series

    if values.ndim == 1:
        return Series(values, X.index, name="prediction")
    return DataFrame(values, X.index, model.classes if model.classes is not None else None)
