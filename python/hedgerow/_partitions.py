"""Dask collections, partition by partition."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import dask
import dask.array
import numpy as np

from ._columns import is_lazy
from ._given import Given, has_rows, take, together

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
    parts, own = (split(values), _lengths(values)) if is_lazy(values) else ([values], [len(values)])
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


def _check_partitions(X: Any, values: Any, role: str) -> None:
    if is_lazy(values) and _count(values) != _count(X):
        raise ValueError(f"{role} must have the same partitions as X, or be one of its columns")


def _count(values: Any) -> int:
    return int(values.numblocks[0] if _is_array(values) else values.npartitions)


def beside(X: Any, values: Any, role: str) -> list[Any]:
    """An argument's part for each of X's partitions. Those of a frame are collections, to compute with X's."""
    if not has_rows(values):
        return [values] * _count(X)
    if is_lazy(values) and not (_is_array(X) and _is_array(values)):
        _check_partitions(X, values, role)
        return _partitions(values)
    return cut_like(values, _lengths(X), role)


def _partitions(values: Any) -> list[Any]:
    return split(values) if _is_array(values) else [values.partitions[at] for at in range(values.npartitions)]


def in_turn(given: Given) -> Iterator[Given]:
    """The partitions one after another, in this process."""
    parts: Iterable[Any] = [given]
    if is_lazy(given.X):
        others = [beside(given.X, values, role) for role, values in given._asdict().items() if role != "X"]
        parts = zip(_partitions(given.X), *others, strict=True)
    return (Given._make(together(*part)) for part in parts)


def predict(model: "Model", method: str, X: Any, offset: Any) -> Any:
    """An array for an array, and for a frame a series or a frame with the same index."""
    if not _is_array(X):
        return _predict_frame(model, method, X, offset)
    offsets, whole = beside(X, offset, "offset"), dask.delayed(model, traverse=False)
    parts = [dask.delayed(_predict)(part, own, whole, method) for part, own in zip(split(X), offsets, strict=True)]
    empty = _predict(np.empty((0, X.shape[1]), X.dtype), _no_offsets(model, offset), model, method)
    shapes = [(rows, *empty.shape[1:]) for rows in X.chunks[0]]
    blocks = [dask.array.from_delayed(part, shape, meta=empty) for part, shape in zip(parts, shapes, strict=True)]
    return dask.array.concatenate(blocks)


def _predict_frame(model: "Model", method: str, X: Any, offset: Any) -> Any:
    if has_rows(offset) and (not is_lazy(offset) or _is_array(offset)):
        raise TypeError("with a Dask frame, offset must be a Dask series or frame, the name of a column, or a number")
    _check_partitions(X, offset, "offset")
    empty = _predict(X._meta, _no_offsets(model, offset), model, method)
    return X.map_partitions(_predict, offset, model, method, meta=empty, align_dataframes=False, enforce_metadata=False)


def _no_offsets(model: "Model", offset: Any) -> Any:
    return offset if not has_rows(offset) else np.empty((0, len(model.baseline)))


def _predict(X: Any, offset: Any, model: "Model", method: str) -> Any:
    values = getattr(model, method)(X, offset=offset)
    if isinstance(X, np.ndarray):
        return values
    from pandas import DataFrame, Series

    if values.ndim == 1:
        return Series(values, X.index, name="prediction")
    return DataFrame(values, X.index, model.classes)
