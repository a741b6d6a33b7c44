"""Parameters as JSON, the form in which the core reads and checks them."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple, ParamSpec

import numpy as np

from . import _core
from ._columns import level

Arguments = ParamSpec("Arguments")


class Request(NamedTuple):
    """What the core is to learn, and how."""

    method: str
    task: str
    params: list[tuple[str, str]]
    target_names: Sequence[str] = ()
    offset_names: Sequence[str] = ()
    query_name: str | None = None


def encode(params: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, json.dumps(_plain(value), default=repr)) for name, value in params.items()]


def explain_unknown(names: Iterable[str], method: str) -> None:
    """Raises a `TypeError` for the first of some unknown names, which gives ours if it is another library's."""
    for name in names:
        _core.check_name(name, method)


def explains_unknown_names(method: str) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    """Gives an `__init__` that error, and leaves its signature as scikit-learn needs it."""

    def decorate(init: Callable[Arguments, None]) -> Callable[Arguments, None]:
        known = inspect.signature(init).parameters

        @functools.wraps(init)
        def checked(*args: Arguments.args, **params: Arguments.kwargs) -> None:
            explain_unknown((name for name in params if name not in known), method)
            init(*args, **params)

        return checked

    return decorate


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {level(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value
