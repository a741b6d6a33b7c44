"""Reads a table that comes in batches, so that it need never be in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._columns import is_instance
from ._given import Given, has_rows, take


def is_table(X: Any) -> bool:
    return len(getattr(X, "shape", ())) == 2


def _is_pair(batch: Any) -> bool:
    return isinstance(batch, list | tuple) and len(batch) == 2 and is_table(batch[0])


def _is_held(X: Any) -> bool:
    return hasattr(X, "__array__") or hasattr(X, "dtype")


def is_source(given: Given, *, is_limited: bool) -> bool:
    """Whether `X` is to be read in batches. An Arrow stream that comes with its targets is, if memory is limited."""
    X = given.X
    if isinstance(X, Sequence):
        return len(X) > 0 and (is_table(X[0]) or _is_pair(X[0]))
    if is_instance(X, "polars", "LazyFrame") or is_instance(X, "pyarrow.dataset", "Dataset"):
        return True
    if hasattr(X, "__arrow_c_stream__"):
        return not _is_held(X) and (is_limited or not has_rows(given.y))
    return isinstance(X, Iterable) and not isinstance(X, Mapping) and not (_is_held(X) or hasattr(X, "shape"))


def _frames(X: Any) -> Any:
    if is_instance(X, "polars", "LazyFrame"):
        return X.collect_batches()
    if is_instance(X, "pyarrow.dataset", "Dataset"):
        return X.to_batches(batch_readahead=1, fragment_readahead=1)
    if hasattr(X, "__arrow_c_stream__"):
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(X)
    return X


def batches(given: Given) -> Iterator[Given]:
    """Each batch is a table, or a pair of a table and its targets. Arguments that are whole are cut to match."""
    whole, start = {role: values for role, values in given._asdict().items() if has_rows(values) and role != "X"}, 0
    for frame in _frames(given.X):
        X, y = frame if _is_pair(frame) else (frame, None)
        if not is_table(X):
            raise TypeError(f"each batch of X must be a frame or a matrix, or a pair (X, y), not {type(X).__name__}")
        if (y is None) == (given.y is None):
            raise ValueError("with batches, y must be the name of a column, or else each batch a pair (X, y)")
        rows, start = slice(start, start + X.shape[0]), start + X.shape[0]
        batch = given._replace(X=X, **{role: take(values, rows) for role, values in whole.items()})
        if all(len(values) >= start for values in whole.values()):
            yield batch if y is None else batch._replace(y=y)
    for role, values in whole.items():
        if len(values) != start:
            raise ValueError(f"X has {start} rows, but {role} has {len(values)}")
