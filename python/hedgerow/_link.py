"""A worker's side of a fit on Dask: its connections to the other workers, and to the client."""

import asyncio
import contextlib
import queue
import threading
import time
import weakref
from typing import Any, NamedTuple

import numpy as np
from distributed import Worker, get_worker, secede
from distributed.comm import Comm, CommClosedError, connect
from distributed.protocol import to_serialize
from numpy.typing import NDArray

# How often a worker that is waiting sees whether the fit has been cancelled, in seconds.
PATIENCE = 0.1
# A worker that leaves early has failed, and the client cancels the others within this many seconds.
GRACE = 5.0

_OPERATION = "hedgerow-listen"
_GOODBYE = "goodbye"
_CLIENT = -1

# By fit, receiver and sender. Either end may be the first to ask for one.
_inboxes: weakref.WeakValueDictionary[tuple[str, int, int], queue.SimpleQueue[Any]] = weakref.WeakValueDictionary()
_inboxes_lock = threading.Lock()


def _inbox(fit: str, receiver: int, sender: int) -> queue.SimpleQueue[Any]:
    with _inboxes_lock:
        return _inboxes.setdefault((fit, receiver, sender), queue.SimpleQueue())


async def _listen(comm: Comm, fit: str, receiver: int, sender: int) -> None:
    inbox, message = _inbox(fit, receiver, sender), None
    try:
        while not isinstance(message, str):
            inbox.put(message := await comm.read())
    except CommClosedError as error:
        inbox.put(error)


def install(dask_worker: Worker) -> None:
    """Has a worker take messages on its own port, and so under the cluster's own security."""
    dask_worker.handlers[_OPERATION] = _listen


class Task:
    """The task that makes it, which gives up its thread's slot: two that waited for each other in theirs would hang."""

    def __init__(self) -> None:
        self.worker = get_worker()
        self._key = self.worker.get_current_task()
        self.failure: OSError | None = None
        secede()

    def check(self) -> None:
        """Raises once the client has cancelled it, or is gone."""
        task = self.worker.state.tasks.get(self._key)
        if task is None or task.state == "cancelled" or self.worker.status.name in ("closing", "closed"):
            raise InterruptedError("the fit was cancelled")

    def wait(self, inbox: queue.SimpleQueue[Any]) -> Any:
        while True:
            with contextlib.suppress(queue.Empty):
                return inbox.get(timeout=PATIENCE)
            self.check()
            if self.failure is not None:
                raise self.failure


def lost(address: str) -> ConnectionError:
    return ConnectionError(f"the worker at {address} was lost during the fit. With a checkpoint, fit again to go on")


class Link:
    """The core's `Collective`. The core's threads call its methods, and the worker's loop does the talking."""

    def __init__(self, task: Task, fit: str, addresses: list[str]) -> None:
        self.rank, self.size = addresses.index(task.worker.address), len(addresses)
        self._task, self._soon, self._fit, self._addresses = task, task.worker.loop.add_callback, fit, addresses
        self._inboxes = [_inbox(fit, self.rank, sender) for sender in range(self.size)]
        self._outboxes: dict[int, asyncio.Queue[Any]] = {}

    def send(self, to: int, message: bytes) -> None:
        if to not in self._outboxes:
            self._outboxes[to] = asyncio.Queue()
            self._soon(self._deliver, to)
        self._soon(self._outboxes[to].put_nowait, [to_serialize(memoryview(message))])

    async def _deliver(self, to: int) -> None:
        greeting = {"op": _OPERATION, "reply": False, "fit": self._fit, "receiver": to, "sender": self.rank}
        try:
            comm, message = await connect(self._addresses[to], **self._task.worker.connection_args), None
            async with contextlib.AsyncExitStack() as cleanup:
                cleanup.push_async_callback(comm.close)
                await comm.write(greeting)
                while message is not _GOODBYE:
                    await comm.write(message := await self._outboxes[to].get())
        except OSError:
            self._task.failure = lost(self._addresses[to])

    def receive(self, sender: int) -> NDArray[np.uint8]:
        message = self._task.wait(self._inboxes[sender])
        for _ in range(int(GRACE / PATIENCE) if isinstance(message, str) else 0):
            time.sleep(PATIENCE)
            self._task.check()
        if isinstance(message, str | CommClosedError):
            raise lost(self._addresses[sender])
        return np.frombuffer(message[0], np.uint8)

    def close(self) -> None:
        for outbox in self._outboxes.values():
            self._soon(outbox.put_nowait, _GOODBYE)


class Client:
    """Has the client do what the user expects to happen there: callbacks, printing and checkpoints."""

    def __init__(self, task: Task, fit: str, *, is_heard: bool) -> None:
        self._task, self._is_heard, self._lock = task, is_heard, threading.Lock()
        self._questions, self._answers = _inbox(fit, _CLIENT, 0), _inbox(fit, 0, _CLIENT)

    def ask(self, *question: Any) -> Any:
        if not self._is_heard:
            return None
        with self._lock:
            self._questions.put(question)
            return self._task.wait(self._answers)

    def load(self, path: str) -> Any:
        return self.ask("load", path)

    def save(self, path: str, model: bytes) -> None:
        self.ask("save", path, model)

    def hear(self, line: str | None) -> None:
        self._task.check()
        if line is not None:
            self.ask("print", line)


def next_question(fit: str, *answer: Any) -> Any:
    """The client's task on the first worker. It hands over the answer to the last question, and waits for another."""
    task, questions = Task(), _inbox(fit, _CLIENT, 0)
    for each in answer:
        _inbox(fit, 0, _CLIENT).put(each)
    return task.wait(questions)


class Seat(NamedTuple):
    link: Link
    client: Client
    numbers: tuple[NDArray[np.uint32], NDArray[np.uint32]]
    """The place in the whole table of each of the worker's training rows, and of each of its validation rows."""
