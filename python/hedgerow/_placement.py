"""Decides which worker trains on which rows: the one where they lie, unless that would tear a query apart."""

from collections import Counter, defaultdict
from itertools import accumulate
from typing import Any, NamedTuple

import dask
import numpy as np
from distributed import Client, Future, wait
from numpy.typing import NDArray

from ._columns import is_lazy
from ._given import Given, has_rows
from ._partitions import cut_like, split


class Piece(NamedTuple):
    """Some of a partition's rows."""

    given: Given
    numbers: NDArray[np.uint32]
    """Their places in the whole table."""


def place(client: Client, given: Given, *, ranks: bool) -> tuple[dict[str, list[Future]], Future]:
    """Each worker's pieces in the table's order, and a piece of no rows for the workers that have none."""
    if not is_lazy(given.X):
        given = given._replace(X=_from_memory(given.X))
    given = Given._make(dask.persist(*given, traverse=False))
    tables = client.compute(split(given.X))
    lengths: list[int] = client.gather(client.map(_length, tables))
    others = [cut_like(values, lengths, role) for role, values in given._asdict().items() if role != "X"]
    others = [client.compute(parts) if has_rows(parts[0]) and is_lazy(parts[0]) else parts for parts in others]

    holders, load = client.who_has(tables), Counter[str]()
    pieces: list[tuple[str, Future]] = []
    for table, start, rows, *rest in zip(tables, accumulate([0, *lengths]), lengths, *others, strict=False):
        if rows > 0 or (not pieces and table is tables[-1]):
            home = min(holders[table.key], key=load.__getitem__)
            load[home] += rows
            pieces.append((home, _submit(client, home, _piece, start, table, *rest)))
    empty = _submit(client, pieces[0][0], _select, pieces[0][1], None)
    by_worker = defaultdict(list)
    for home, piece in _reunite(client, pieces) if ranks else pieces:
        by_worker[home].append(piece)
    wait([empty, *(piece for own in by_worker.values() for piece in own)])
    return by_worker, empty


def _submit(client: Client, home: str, function: Any, *arguments: Any) -> Future:
    return client.submit(function, *arguments, workers=[home], allow_other_workers=True, pure=False)


def _from_memory(X: Any) -> Any:
    if isinstance(X, np.ndarray):
        return dask.array.from_array(X, chunks=-1)
    if not hasattr(X, "iloc"):
        raise TypeError(
            f"on a cluster, X_val must be a Dask collection, a pandas frame or an array, not {type(X).__name__}"
        )
    from dask.dataframe import from_pandas

    return from_pandas(X, npartitions=1, sort=False)


def _length(table: Any) -> int:
    return int(table.shape[0])


def _piece(start: int, *arguments: Any) -> Piece:
    return Piece(Given(*arguments), np.arange(start, start + _length(arguments[0]), dtype=np.uint32))


def _queries(piece: Piece) -> Any:
    from pandas import Series

    qid = piece.given.with_own_queries().looked_up().qid
    return Series(np.zeros(0) if qid is None else np.asarray(qid))


def _distinct_queries(piece: Piece) -> Any:
    return _queries(piece).drop_duplicates()


def _select(piece: Piece, queries: Any) -> Piece:
    """The rows of some queries, or no rows."""
    rows = slice(0) if queries is None else np.flatnonzero(_queries(piece).isin(queries))
    return Piece(piece.given.take(rows), piece.numbers[rows])


def _reunite(client: Client, pieces: list[tuple[str, Future]]) -> list[tuple[str, Future]]:
    """Gives each query to one of the workers that have some of it, and splits the pieces that then must part."""
    from pandas import concat

    queries = client.gather([_submit(client, home, _distinct_queries, piece) for home, piece in pieces])
    found = concat([own.to_frame("query").assign(home=home) for own, (home, _) in zip(queries, pieces, strict=True)])
    owners = found.sample(frac=1, random_state=0).drop_duplicates("query").set_index("query").home
    parted = []
    for (home, piece), own in zip(pieces, queries, strict=True):
        shares = dict(list(own.groupby(owners.reindex(own).to_numpy())))
        if shares.keys() <= {home}:
            parted.append((home, piece))
        else:
            parted += [(owner, _submit(client, home, _select, piece, some)) for owner, some in shares.items()]
    return parted
