"""Parameters as JSON, the form in which the core reads and checks them."""

import json
from collections.abc import Iterable, Mapping

import numpy as np

from ._columns import level


def encode(params: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, json.dumps(_plain(value), default=repr)) for name, value in params.items()]


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {level(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value
