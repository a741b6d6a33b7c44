"""Parameters as JSON, the form in which the core reads and checks them."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple, ParamSpec, TypeVar

import numpy as np

from . import _core
from ._columns import level

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OTHER_ARGUMENTS = {
    name: remedy
    for remedy, names in {
        "pass X_val and y_val": "eval_set",
        "pass sample_weight_val": "eval_sample_weight sample_weight_eval_set",
        "pass each row's query to a ranker as qid": "group group_id",
        "pass each validation row's query to a ranker as qid_val": "eval_group eval_qid",
        "pass offset": "init_score base_margin baseline",
        "pass offset_val": "eval_init_score base_margin_eval_set",
        "give the estimator init": "init_model xgb_model",
        "give the estimator scoring": "eval_metric",
        "give the estimator n_iter_no_change": "early_stopping_rounds",
        "give the estimator categorical_features": "categorical_feature cat_features",
        "give it to the estimator": "callbacks verbose",
    }.items()
    for name in names.split()
}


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
    """Gives an `__init__` that error."""
    return lambda init: _checking(init, lambda name: _core.check_name(name, method))


def explains_unknown_arguments(fit: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Has `fit` say what to write in place of another library's argument."""

    def refuse(name: str) -> None:
        if name in _OTHER_ARGUMENTS:
            raise TypeError(f"fit takes no {name!r}; {_OTHER_ARGUMENTS[name]}")

    return _checking(fit, refuse)


def _checking(function: Callable[Arguments, Result], refuse: Callable[[str], None]) -> Callable[Arguments, Result]:
    """Has the names that a function lacks refused, and leaves its signature as scikit-learn needs it."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*args: Arguments.args, **named: Arguments.kwargs) -> Result:
        for name in named:
            if name not in known:
                refuse(name)
        return function(*args, **named)

    return checked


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
