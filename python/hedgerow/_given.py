"""The arguments of `fit` that have an entry for each row."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _data, _input
from ._columns import is_lazy

if TYPE_CHECKING:
    from ._weak import WeakLearner


class Given(NamedTuple):
    """Any but `X` may be the name of one of its columns."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None
    qid: Any = None
    groups: Any = None
    time: Any = None

    def looked_up(self) -> "Given":
        """With columns in place of their names."""

        def column(name: str, role: str) -> Any:
            if (found := _data.column_called(name, self.X)) is None:
                raise ValueError(f"{role} is {name!r}, but X has no column of that name")
            return found

        return self._replace(
            **{
                role: column(name, role)
                for role, name in self._asdict().items()
                if isinstance(name, str) and role != "X"
            }
        )

    def with_own_queries(self) -> "Given":
        return self._replace(qid="qid") if self.qid is None and "qid" in _data.column_titles(self.X) else self

    def names(self, role: str) -> list[str]:
        """What the columns of one of the arguments are called."""
        values = getattr(self, role)
        return [values] if isinstance(values, str) else [] if values is None else _data.names(values)

    def features(self) -> list[str] | None:
        """The columns to learn from, unless it is all. The time may be learned from as well."""
        titles = self.X if isinstance(self.X, Mapping) else _data.column_titles(self.X)
        taken = [each for each in self[1:-1] if isinstance(each, str)]
        return [str(name) for name in titles if name not in taken] if taken else None

    def describe(
        self, weak_learner: "WeakLearner | None", features: list[str] | None, targets: Sequence[str] = ()
    ) -> _data.Data:
        """For the core, with some of the columns or all, and with several targets in a given order."""
        X, y, sample_weight, offset, *others = together(*self.looked_up())
        table = _input.table(X, features)
        if self.features() is not None and _input.names(table) is None:
            raise TypeError(f"columns can be named in a pandas, Polars or Arrow table, and not in {type(X).__name__}")
        if weak_learner is not None:
            from ._weak import original

            table = _input.Extended(table, original(X, features or _input.names(table)))
        columns, _ = _data.split(_data.in_order(y, targets), "y")
        return _data.data(_data.with_offset(table, offset), columns, sample_weight, *others)

    def take(self, rows: Any) -> "Given":
        """Some of the rows, by a slice or their positions."""
        return Given._make(take(values, rows) for values in self)


def together(*arguments: Any) -> tuple[Any, ...]:
    """With any Dask collections computed in one go. Apart, two columns of a shuffled frame need not be in one order."""
    if not any(map(is_lazy, arguments)):
        return arguments
    import dask

    return tuple(dask.compute(*arguments, traverse=False))


def has_rows(values: Any) -> bool:
    return values is not None and not np.isscalar(values)


def take(values: Any, rows: Any) -> Any:
    if not has_rows(values):
        return values
    return getattr(values, "iloc", np.asarray(values, object) if isinstance(values, list | tuple) else values)[rows]
