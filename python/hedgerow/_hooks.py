"""A user's own loss, metric, schedule and callbacks, in the form in which the core calls them."""

import inspect
import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from . import _core
from ._encode import encode
from ._model import Model
from ._weak import WeakLearner

Floats = NDArray[np.float64]


class Progress(NamedTuple):
    """What a callback is shown after each round. A figure that is not measured is None."""

    round: int
    """The rounds done so far."""
    max_rounds: int
    training_loss: float | None
    validation_loss: float | None
    score: float | None
    """The `scoring` metric."""
    seconds: float


class Hooks(NamedTuple):
    """The parameters that are Python's objects."""

    weak_learner: WeakLearner | None = None
    loss: "Loss | None" = None
    metric: "Metric | None" = None
    schedule: Callable[[int], float] | None = None
    callback: Callable[..., bool] | None = None
    init: _core.Model | None = None
    warm_start: _core.Model | None = None


def take_objects(params: dict[str, Any], *, targets: int, classifies: bool) -> Hooks:
    """Wraps the parameters that JSON cannot hold, and removes them."""
    taken: dict[str, Any] = {}
    if not isinstance(params.get("loss", ""), str):
        taken["loss"] = loss(params.pop("loss"), targets)
    if callable(scoring := _scorer(params.get("scoring"))):
        taken["metric"], params["scoring"] = Metric(scoring, classifies=classifies), None
    rate: Any = params.get("learning_rate")
    if isinstance(rate, str) and rate in ("linear", "cosine", "adaptive") and params.get("schedule") == "constant":
        params["schedule"] = params.pop("learning_rate")
    elif callable(rate) or (np.ndim(rate) > 0):
        taken["schedule"] = schedule(params.pop("learning_rate"))
    if callbacks := params.pop("callbacks", None):
        taken["callback"] = callback(callbacks)
    if isinstance(model := getattr(params.get("init"), "model_", params.get("init")), Model):
        taken["init"], params["init"] = model._core, None
    elif hasattr(model, "fit"):
        raise TypeError(
            f"init must be a fitted hedgerow model, not {model!r}. Pass a hedgerow estimator's model_, which survives "
            "cloning, or another library's raw scores as the offset."
        )
    return Hooks(**taken)


def _scorer(scoring: Any) -> Any:
    """scikit-learn's scorer of a name, unless the core has a metric of that name."""
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        return scoring
    try:
        _core.check_params(encode({"scoring": scoring}))
    except ValueError:
        return get_scorer(scoring)
    return scoring


class Loss(NamedTuple):
    """Functions of targets and scores that lie row after row in one dimension."""

    value: Callable[[Floats, Floats], Floats]
    gradient: Callable[[Floats, Floats], Floats]
    hessian: Callable[[Floats, Floats], Floats] | None
    start: Callable[[Floats, Floats | None], Floats] | None
    link: str | None


def loss(given: Any, targets: int) -> Loss:
    """Wraps an object with `value(y, raw)` and `gradient(y, raw)`, for rows that have so many targets."""
    if isinstance(given, type) or not all(callable(getattr(given, name, None)) for name in ("value", "gradient")):
        raise TypeError(f"loss must be a name, or an object with value(y, raw) and gradient(y, raw), not {given!r}")

    def flattened(name: str) -> Callable[[Floats, Floats], Floats]:
        def call(y: Floats, raw: Floats) -> Floats:
            rows = len(y) // targets
            y, raw = _by_row(y, rows), _by_row(raw, rows)
            # The positions of three or more classes are fit to index with.
            result = np.asarray(getattr(given, name)(y.astype(np.intp) if y.ndim < raw.ndim else y, raw), np.float64)
            if name == "value" and result.shape == raw.shape:
                result = result.reshape(rows, -1).sum(axis=1) if raw.ndim > 1 else result
            elif name == "hessian" and result.ndim == 0:
                result = np.full(raw.shape, result)
            if result.shape != (wanted := (rows,) if name == "value" else raw.shape):
                raise ValueError(f"the loss's {name} returned shape {result.shape}, and not {wanted}")
            return result.ravel()

        return call

    def start(y: Floats, weights: Floats | None) -> Floats:
        scores = given.start(_by_row(y, len(y) // targets), weights) if callable(given.start) else given.start
        return np.asarray(scores, np.float64).ravel()

    has_hessian, has_start = (getattr(given, name, None) is not None for name in ("hessian", "start"))
    return Loss(
        flattened("value"),
        flattened("gradient"),
        flattened("hessian") if has_hessian else None,
        start if has_start else None,
        _link(getattr(given, "link", None)),
    )


def _link(link: object) -> str | None:
    if link is None or (isinstance(link, str) and link in ("identity", "log", "logit", "softmax")):
        return link
    raise ValueError(
        f'a loss\'s link must be "identity", "log", "logit" or "softmax", which a model can save, not {link!r}'
    )


def _by_row(values: Floats, rows: int) -> Floats:
    return values if len(values) == rows else values.reshape(rows, -1)


class Metric:
    """Wraps a `metric(y_true, y_pred)` or a `scorer(estimator, X, y)`."""

    def __init__(self, function: Callable[..., float], *, classifies: bool) -> None:
        self._function, self._classifies = function, classifies
        parameters = inspect.signature(function).parameters.values()
        needed = [each for each in parameters if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._is_scorer = len(needed) == 3 and needed[2].name not in ("sample_weight", "qid")
        self._names = {each.name for each in parameters}
        self.rises: bool | None = getattr(function, "greater_is_better", self._is_scorer or None)

    def measure(
        self, rows: int, y: Floats, predicted: Floats, classes: str, weights: Floats | None, qid: NDArray[Any] | None
    ) -> float:
        y, predicted = _by_row(y, rows), _by_row(predicted, rows)
        extras = {name: value for name, value in [("sample_weight", weights), ("qid", qid)] if name in self._names}
        truth = y.astype(np.intp) if self._classifies and not (y % 1).any() else y
        if self._is_scorer:
            labels = np.array(json.loads(classes)) if self._classifies and y.ndim == 1 else None
            replay = _Classifier(predicted, labels) if self._classifies else _Regressor(predicted)
            truth = labels[y.astype(np.intp)] if labels is not None and truth.dtype == np.intp else truth
            return float(self._function(replay, np.arange(rows), truth, **extras))
        if self._classifies and y.ndim == 1 and predicted.shape[1] == 2:
            predicted = predicted[:, 1]
        score = float(self._function(truth, predicted, **extras))
        if self.rises is None and np.isfinite(score):
            self.rises = self._is_raised_by_truth(truth, predicted, score, extras)
        return score

    def _is_raised_by_truth(self, y: NDArray[Any], predicted: Floats, score: float, extras: dict[str, Any]) -> bool:
        """Which way the score goes when the predictions are made nearly perfect."""
        perfect = y
        if y.ndim < predicted.ndim:
            perfect = np.eye(predicted.shape[1])[y] if self._classifies else y[:, None]
        better = score
        if perfect.ndim == predicted.ndim:
            better = self._function(y, 0.999 * perfect + 0.001 * predicted, **extras)
        if not (better > score or better < score):
            raise ValueError("cannot tell whether a higher scoring is better: set the function's greater_is_better")
        return bool(better > score)


class _Regressor(RegressorMixin, BaseEstimator):
    """Shows a scorer predictions that have already been made. Its X is the rows' numbers."""

    def __init__(self, predicted: Floats) -> None:
        self.predicted = predicted

    def predict(self, X: NDArray[np.intp]) -> Floats:
        return self.predicted[X]


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, predicted: Floats, labels: NDArray[Any] | None) -> None:
        """Without labels, each column is a yes or no of its own."""
        self.predicted, self.labels = predicted, labels
        self.classes_ = np.arange(predicted.shape[1]) if labels is None else labels

    def predict_proba(self, X: NDArray[np.intp]) -> Floats:
        return self.predicted[X]

    def predict(self, X: NDArray[np.intp]) -> NDArray[Any]:
        chances = self.predicted[X]
        return (chances > 0.5).astype(np.intp) if self.labels is None else self.labels[chances.argmax(axis=1)]


def schedule(rates: Callable[[int], float] | Iterable[float]) -> Callable[[int], float]:
    """A list's last rate goes on for all later rounds."""
    if callable(rates):
        return rates
    if not (listed := [float(rate) for rate in rates]):
        raise ValueError("learning_rate is an empty list")
    return lambda round: listed[min(round, len(listed) - 1)]


def callback(callbacks: Any) -> Callable[..., bool]:
    """Shows every callback the round, and stops if any returns a true value."""
    listed = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    if not all(map(callable, listed)):
        raise TypeError(f"callbacks must be functions of a hedgerow.Progress, not {callbacks!r}")
    return lambda *figures: sum(bool(each(Progress(*figures))) for each in listed) > 0
