"""Describes one column of the user's to the compiled core, which borrows the arrays. Numbers are not copied."""

import datetime
import decimal
import numbers
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Numbers(NamedTuple):
    numbers: NDArray[Any]
    mask: NDArray[np.uint8] | None = None
    boolean: bool = False


class Categories(NamedTuple):
    codes: NDArray[Any]
    levels: list[str]


class Times(NamedTuple):
    ticks: NDArray[np.int64]
    per_second: int


class Arrow(NamedTuple):
    stream: object


Column = Numbers | Categories | Times | Arrow

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NOT_IN_ARROW = {"Null", "Object", "Int128", "UInt128"}
_NUMBER = (numbers.Real, decimal.Decimal, np.bool_)
_TIME = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def is_instance(value: object, module: str, name: str) -> bool:
    """Checks for another library's class without importing the library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_lazy(values: object) -> bool:
    return hasattr(values, "__dask_graph__")


def native(array: NDArray[Any]) -> NDArray[Any]:
    """An array of numbers as the core can read it, which is nearly always the array itself."""
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        dtype = np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    return array if dtype == array.dtype and array.flags.aligned else array.astype(dtype)


def as_array(values: Any) -> NDArray[Any]:
    """An array in which a list's numbers stay numbers, even beside text."""
    array = np.asanyarray(values)
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)
    return np.asarray(array) if isinstance(array, np.matrix) else array


def level(value: object) -> str:
    """A category's value as text, the form in which the core matches levels."""
    if isinstance(value, str):
        return str.__str__(value)  # An enum's value, and not its name.
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return value.decode() if isinstance(value, bytes) else str(value)


def column(values: Any, name: str) -> Column:
    """Describes an array, a list or a series. `name` is what an error calls it."""
    if is_instance(values, "pandas", "Series") or is_instance(values, "pandas", "Index"):
        return _from_pandas(values, name)
    if is_instance(values, "polars", "Series") and str(values.dtype) in _NOT_IN_ARROW:
        return _from_objects(values.to_list(), name)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return Arrow(values)
    array = as_array(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but its shape is {array.shape}")
    kind = array.dtype.kind
    if kind in "biufc":
        mask = np.ma.getmaskarray(array).view(np.uint8) if type(array) is not np.ndarray else None
        return Numbers(native(np.asarray(array)), mask, kind == "b")
    if kind in "Mm" and type(array) is np.ndarray:
        unit = np.datetime_data(array.dtype)[0]
        unit = unit if unit in _TICKS_PER_SECOND else "s"
        return Times(array.astype(f"{kind}8[{unit}]", copy=False).view(np.int64), _TICKS_PER_SECOND[unit])
    return _from_objects(array.tolist(), name)


def _from_pandas(series: Any, name: str) -> Column:
    dtype, pandas = series.dtype, sys.modules["pandas"]
    if isinstance(dtype, np.dtype):
        return column(series.to_numpy(), name)
    values = series.array
    if isinstance(dtype, pandas.CategoricalDtype):
        if dtype.categories.dtype.kind in "Mm" or dtype.categories.inferred_type in ("date", "time", "period"):
            return column(series.astype(dtype.categories.dtype), name)
        codes, levels = values.codes, dtype.categories
        if len(levels) > len(codes) + 200:
            # Spelling out all the levels would take longer than predicting a few rows.
            used = np.unique(codes[codes >= 0])
            codes, levels = np.where(codes < 0, -1, used.searchsorted(codes)), levels.take(used)
        return Categories(codes, [level(value) for value in levels.tolist()])
    if isinstance(values, pandas.arrays.ArrowExtensionArray):
        return Arrow(values.__arrow_array__())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return column(values.tz_convert(None).to_numpy(), name)
    if isinstance(dtype, pandas.PeriodDtype):
        return column(values.to_timestamp().to_numpy(), name)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = values.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0))
        return Numbers(native(filled), values.isna().view(np.uint8), dtype.kind == "b")
    return column(series.to_numpy(), name)


def _is_missing(value: object) -> bool:
    return value is None or is_instance(value, "pandas.api.typing", "NAType") or value != value


def _from_objects(values: list[Any], name: str) -> Column:
    """Python objects are numbers if all of them are, and otherwise text."""
    codes_by_value: dict[Any, int] = {}
    try:
        codes = np.array([codes_by_value.setdefault(value, len(codes_by_value)) for value in values], np.int32)
    except TypeError as error:
        raise TypeError(f"in {name}, an argument must be a string, a number, a date or None: {error}") from None
    distinct = list(codes_by_value)
    missing = np.array([_is_missing(value) for value in distinct], bool)
    present = [value for value, absent in zip(distinct, missing, strict=True) if not absent]
    codes = np.where(missing, -1, np.cumsum(~missing, dtype=np.int32) - 1)[codes]

    # Code -1 picks the missing value that ends each of these lists.
    if present and all(isinstance(value, _TIME) for value in present):
        ticks = np.array([*map(_microseconds, present), np.iinfo(np.int64).min], np.int64)
        return Times(ticks[codes], 10**6)
    if all(isinstance(value, _NUMBER) for value in present):
        boolean = bool(present) and all(isinstance(value, bool | np.bool_) for value in present)
        return Numbers(np.array([*present, np.nan], np.float64)[codes], None, boolean)
    return Categories(codes, [level(value) for value in present])


def _microseconds(value: Any) -> int:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1970, 1, 1), value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    is_duration = isinstance(value, datetime.timedelta | np.timedelta64)
    return int(np.array(value, "m8[us]" if is_duration else "M8[us]").astype(np.int64))
