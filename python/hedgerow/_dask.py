"""Trains on a Dask cluster: one task a worker, which the client watches over."""

import contextlib
import copy
import sys
import time
import uuid
from concurrent.futures import CancelledError
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

try:
    from distributed import Client, Future, get_client, wait
except ImportError as error:
    raise ImportError('training on Dask collections needs `pip install "hedgerow[dask]"`') from error

from . import _hooks, _link
from ._given import Given
from ._model import Model, load
from ._placement import Piece, place

if TYPE_CHECKING:
    from ._estimator import Estimator

# How often the client sees whether the workers are all there, in seconds.
_PULSE = 0.25


def train(estimator: "Estimator", both: list[Given]) -> tuple[Model, Given]:
    """As `Estimator._train`, for the training data and any validation data. Without a cluster, it reads in turn."""
    try:
        client = get_client()
    except ValueError:
        return estimator._train([estimator._parts(given) for given in both])
    placed = [place(client, given, ranks=estimator._task == "ranking") for given in both]
    addresses = sorted({address for by_worker, _ in placed for address in by_worker})
    client.run(_link.install, workers=addresses)

    fit, servant, sent = uuid.uuid4().hex, _Servant(estimator), copy.copy(estimator)
    if servant.callback is not None:
        sent.callbacks = True
    if not getattr(sent, "warm_start", False):
        sent.__dict__.pop("model_", None)
    tasks = {
        address: client.submit(
            _work,
            sent,
            (fit, addresses, servant.is_needed and rank == 0),
            [by_worker.get(address, [empty]) for by_worker, empty in placed],
            key=f"hedgerow-fit-{fit}{rank}",
            workers=[address],
        )
        for rank, address in enumerate(addresses)
    }
    _watch(client, fit, tasks, servant)
    model, first = tasks[addresses[0]].result()
    return Model.from_bytes(model, estimator.n_jobs), first


def _work(sent: "Estimator", seating: tuple[Any, ...], pieces: list[list[Piece]]) -> tuple[bytes, Given] | None:
    """The first worker returns the model, and its first part without the rows."""
    (fit, addresses, is_heard), task, estimator = seating, _link.Task(), copy.copy(sent)
    with contextlib.closing(_link.Link(task, fit, addresses)) as link:
        client = _link.Client(task, fit, is_heard=is_heard)
        if getattr(estimator, "callbacks", None):
            estimator.callbacks = lambda progress: client.ask("callback", *progress)
        estimator.n_jobs = estimator.n_jobs or task.worker.state.nthreads
        numbers = [np.concatenate([piece.numbers for piece in own]) for own in pieces]
        seat = _link.Seat(link, client, (numbers[0], numbers[-1]))
        model, first = estimator._train([[piece.given for piece in own] for own in pieces], seat)
    return (model.to_bytes(), first.take(slice(0))) if link.rank == 0 else None


class _Servant:
    """Answers the first worker's questions."""

    def __init__(self, estimator: "Estimator") -> None:
        callbacks = getattr(estimator, "callbacks", None)
        self.callback = _hooks.callback(callbacks) if callbacks else None
        self.is_needed = bool(callbacks or getattr(estimator, "checkpoint", None) or estimator.verbose)

    def load(self, path: str) -> bytes:
        return load(path).to_bytes() if Path(path).exists() else b""

    def save(self, path: str, model: bytes) -> None:
        Model.from_bytes(model).save(path)

    def print(self, line: str) -> None:
        print(line, file=sys.stderr)


def _watch(client: Client, fit: str, tasks: dict[str, Future], servant: _Servant) -> None:
    """Returns once every task has finished. If one fails or its worker is gone, it cancels all and raises."""

    def listen(*answer: Any) -> Future:
        return client.submit(_link.next_question, fit, *answer, workers=list(tasks)[:1], pure=False, priority=100)

    asking, due = [listen()] if servant.is_needed else [], 0.0
    try:
        while running := [task for task in tasks.values() if task.status != "finished"]:
            with contextlib.suppress(TimeoutError, CancelledError):
                wait(running + asking, _PULSE, "FIRST_COMPLETED")
            if time.monotonic() > due or any(task.done() for task in running):
                due = time.monotonic() + _PULSE
                if gone := tasks.keys() - client.nthreads().keys():
                    raise _link.lost(gone.pop())
            for task in running:
                if task.done():
                    task.result()
            if asking and asking[0].status == "finished":
                name, *arguments = asking[0].result()
                asking = [listen(getattr(servant, name)(*arguments))]
    finally:
        if client.status == "running":
            client.cancel(asking + [task for task in tasks.values() if task.status != "finished"])
