"""Gradient descent on any differentiable function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Minimum:
    """Where a descent ended. The names are SciPy's."""

    x: Vector
    fun: float
    jac: Vector
    nit: int
    success: bool
    """Whether the gradient's norm is within `tol`."""
    message: str
    path: Vector | None
    """Every point from the start to `x`, if `keep_path` was set."""


def minimize(
    fun: Callable[..., Any],
    x0: ArrayLike,
    *,
    jac: Callable[..., ArrayLike] | bool | None = None,
    args: Any = (),
    learning_rate: float | Callable[[int], float] | None = None,
    method: Literal["gd", "momentum", "adam", "lbfgs"] | None = None,
    momentum: float | None = None,
    tol: float = 1e-7,
    max_iter: int = 10_000,
    random_start: float = 0.0,
    random_state: int = 0,
    callback: Callable[[Vector], object] | None = None,
    keep_path: bool = False,
) -> Minimum:
    """Steps against the gradient of `fun(x, *args)` from `x0`, until its norm is within `tol`.

    A descent that runs away, or ends higher than it began, raises a `ValueError` that gives the likely cause.

    Parameters
    ----------
    jac
        The gradient, called as `fun` is; or True if `fun` returns a value and a gradient. By default, central
        differences.
    learning_rate
        A number, or a function of the number of steps taken. By default, a backtracking line search.
    method
        "gd" by default, or "momentum" if `momentum` is given.
    momentum
        For "momentum", the share of the last direction that is kept; for "adam", the decay of the mean gradient. By
        default 0.9.
    random_start
        Each coordinate starts at random within this distance of `x0`'s, as `random_state` decides.
    callback
        Is given each new point. It stops the descent by returning True or raising `StopIteration`.
    """
    start = np.asarray(x0, np.float64)
    args = args if isinstance(args, tuple) else (args,)
    if momentum is not None and method in ("gd", "lbfgs"):
        raise ValueError(f"momentum does not apply to method {method!r}")
    for name, count in (("max_iter", max_iter), ("random_state", random_state)):
        if not isinstance(count, int | np.integer) or not 0 <= count < 2**63:
            raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}")

    def evaluate(flat: Vector) -> float | tuple[float, Vector]:
        if not jac:
            return _number(fun(flat.reshape(start.shape), *args))
        x = flat.reshape(start.shape)
        value, gradient = fun(x, *args) if jac is True else (fun(x.copy(), *args), jac(x, *args))
        gradient = np.asarray(gradient, np.float64)
        if gradient.size != start.size:
            raise ValueError(f"the gradient has shape {gradient.shape}, but x has shape {start.shape}")
        return _number(value), gradient.ravel()

    def should_stop(flat: Vector) -> bool:
        try:
            answer = callback and callback(flat.reshape(start.shape))
        except StopIteration:
            return True
        return answer is True or answer is np.True_

    options = {
        "method": method or ("gd" if momentum is None else "momentum"),
        "momentum": 0.9 if momentum is None else momentum,
        "learning_rate": learning_rate,
        "tol": tol,
        "max_iter": max_iter,
        "random_start": random_start,
        "random_state": random_state,
        "keep_path": bool(keep_path),
    }
    found = _core.minimize(evaluate, bool(jac), start.ravel().tolist(), should_stop if callback else None, options)
    x, value, gradient, steps, success, message, path = found
    points = path.reshape(-1, *start.shape) if keep_path else None
    return Minimum(x.reshape(start.shape), value, gradient.reshape(start.shape), steps, success, message, points)


def _number(value: Any) -> float:
    if isinstance(value, float):
        return value
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"fun must return one real number, not {value!r:.80}")
    return float(array.item())
