"""What all the scikit-learn estimators share."""

import functools
import inspect
import itertools
import warnings
from collections.abc import Callable, Iterable
from os import PathLike
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from . import _core, _data, _input
from ._batches import batches, is_source
from ._columns import is_instance, is_lazy
from ._encode import Request, encode, explain_unknown, explains_unknown_arguments
from ._given import Given, together
from ._hooks import Hooks, take_objects
from ._model import Model
from ._weak import WeakLearner


class Estimator(BaseEstimator):
    """It goes with one of the classes in `_params`, which gives it a constructor and its `_method`."""

    # Under scikit-learn's metadata routing, these arrive without being asked for.
    __metadata_request__fit = MappingProxyType({"offset": True, "groups": True, "time": True})

    _method: str
    _task: str
    _declaration: Callable[..., None]
    n_jobs: int | None

    model_: Model
    history_: dict[str, NDArray[np.float64]]
    params_: dict[str, Any]
    n_iter_: int
    n_features_in_: int
    feature_names_in_: NDArray[Any]
    feature_importances_: NDArray[np.float64]

    @explains_unknown_arguments
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
        groups_val: Any = None,
        time_val: Any = None,
    ) -> Self:
        """Trains on a frame, an array or a sparse matrix. Text, nulls and dates need no preparation.

        `offset` is added to each row's raw score, and is then needed to predict. Rows that are held out are never in
        the same one of the `groups` as a row that is learned from, nor earlier in `time`.

        `X_val` and `y_val` are scored, and never learned from. Early stopping watches them instead of rows held out
        of `X`.

        `X` may also be a Dask collection, an Arrow stream or an iterable of frames, as `docs/scale.md` describes. Any
        other argument may be the name of one of its columns.
        """
        validation = Given(X_val, y_val, sample_weight_val, offset_val, None, groups_val, time_val)
        return self._fit(Given(X, y, sample_weight, offset, None, groups, time), validation)

    def _fit(self, training: Given, validation: Given) -> Self:
        for role in ("y", "offset", "qid") if validation.X is not None else ():
            if getattr(validation, role) is None and isinstance(name := getattr(training, role), str):
                validation = validation._replace(**{role: name})
        lacks_targets = validation.y is None and not is_source(validation, is_limited=False)
        if (validation.X is None or lacks_targets) and any(each is not None for each in validation):
            raise ValueError("X_val and y_val go together, and the other _val arguments need both")
        both = [training] if validation.X is None else [training, validation]
        if is_lazy(training.X):
            from ._dask import train

            model, first = train(self, both)
        else:
            model, first = self._train([self._parts(each) for each in both])
        self._adopt(model, first.X, first.looked_up().y)
        return self

    def _parts(self, given: Given) -> Iterable[Given]:
        if any(map(is_lazy, given)):
            from ._partitions import in_turn

            return in_turn(given)
        return (
            batches(given) if is_source(given, is_limited=getattr(self, "memory_limit", None) is not None) else [given]
        )

    def _train(self, parts: list[Iterable[Given]], seat: Any = None) -> tuple[Model, Given]:
        """Takes the parts of the training data and of any validation data, and returns the first with the model.

        A list of parts stays in memory, and any others go to disk.
        """
        later = iter(parts[0])
        if (first := next(later, None)) is None:
            raise ValueError("the table has no rows")
        request, hooks, data = self._request(first)
        if hooks.weak_learner is not None and (seat or not all(isinstance(own, list) for own in parts)):
            raise ValueError("estimator cannot be your own on a cluster, or on a table that comes in batches")
        names, targets = _input.names(data.table), request.target_names
        training = (part.describe(None, part.features(), targets) for part in map(self._completed, later))
        validation = (
            part.describe(hooks.weak_learner, names, targets) for own in parts[1:] for part in map(self._completed, own)
        )
        described = [
            list(rows) if isinstance(own, list) else _core.spool(rows, request.params)
            for own, rows in zip(parts, [itertools.chain([data], training), validation], strict=False)
        ]
        core = _core.fit(request, hooks, described[0], described[1] if len(parts) > 1 else None, seat)
        return Model(core, self.n_jobs), first

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """For each row: a number or several, a classifier's likeliest label, or a ranker's score."""
        return self._model_for(X).predict(X, offset=offset)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model's file, for `hedgerow.load` and the command."""
        check_is_fitted(self)
        self.model_.save(path)

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. The error for an unknown one gives our name for it."""
        known = self.get_params()
        try:
            explain_unknown((name for name in params if name not in known and "__" not in name), self._method)
        except TypeError as error:
            raise ValueError(str(error)) from None
        super().set_params(**params)
        if "n_jobs" in params and hasattr(self, "model_"):
            self.model_.n_jobs = self.n_jobs
        return self

    def __sklearn_tags__(self) -> Any:
        tags, member = super().__sklearn_tags__(), getattr(self, "estimator", None)
        theirs = get_tags(member).input_tags if hasattr(member, "__sklearn_tags__") else None
        tags.input_tags.allow_nan = theirs is None or theirs.allow_nan
        tags.input_tags.sparse = theirs is None or theirs.sparse
        tags.target_tags.multi_output = self._method in ("boosting", "linear") and self._task != "ranking"
        return tags

    def _changed_params(self) -> dict[str, Any]:
        pairs = ((name, getattr(self, name), default) for name, default in _defaults(self._declaration).items())
        return {name: value for name, value, default in pairs if not (np.ndim(value) == 0 and value == default)}

    def _core_params(self) -> dict[str, Any]:
        # Not `get_params`, which describes a subclass's own constructor.
        params = {name: getattr(self, name) for name in _defaults(self._declaration)}
        if isinstance(params["random_state"], np.random.RandomState):
            params["random_state"] = params["random_state"].randint(2**31)
        if isinstance(params["verbose"], bool):
            params["verbose"] = int(params["verbose"])
        return params

    def _weak_learner(self) -> WeakLearner | None:
        return None

    def _completed(self, given: Given) -> Given:
        return given.with_own_queries() if self._task == "ranking" else given

    def _request(self, given: Given) -> tuple[Request, Hooks, _data.Data]:
        """What the core is asked to learn."""
        if given.y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        given, weak_learner, params = self._completed(given), self._weak_learner(), self._core_params()
        data = given.describe(weak_learner, given.features())
        if len(data.targets) == 1 and len(getattr(given.y, "shape", ())) == 2:
            message = "A column-vector y was passed when a 1d array was expected. It is taken as one target."
            warnings.warn(message, DataConversionWarning, stacklevel=6)
        hooks = take_objects(params, targets=len(data.targets), classifies=is_classifier(self))
        earlier = self.model_._core if params.pop("warm_start", False) and hasattr(self, "model_") else None
        targets = [given.y] if isinstance(given.y, str) else _data.split(given.y, "y")[1]
        query = next(iter(given.names("qid")), None)
        # A series keeps its name through arithmetic, so `np.log(X.exposure)` must not be taken for that column.
        offsets = [given.offset] if isinstance(given.offset, str) else []
        request = Request(self._method, self._task, encode(params), targets, offsets, query)
        return request, hooks._replace(weak_learner=weak_learner, warm_start=earlier), data

    def _adopt(self, model: Model, X: Any, y: Any, earlier: Model | None = None) -> None:
        """Sets the fitted attributes. If the model goes on from an earlier one, its columns are the same."""
        if earlier is None:
            for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
                delattr(self, name)
            self.n_features_in_ = model._columns
            if model._names and all(isinstance(name, str) for name in _labels(X)):
                self.feature_names_in_ = np.array(model._names, object)
        self.model_, record = model, model.training()
        self.params_ = record["params"]
        self.history_ = {name: np.array(series) for name, series in record["history"].items()}
        self.feature_importances_ = model.importances()
        if model.classes is not None:
            self.classes_ = model.classes = _in_type_of(y, model.classes)
        elif model.goal == "labels":
            self.classes_, model._label_type = (
                np.arange(len(model.baseline)),
                y.dtype if isinstance(y, np.ndarray) else int,
            )
        self._describe(record)

    def _describe(self, record: dict[str, Any]) -> None:
        """Sets the fitted attributes that are particular to the method."""

    def _score(self, metric: Callable[..., float], given: Given) -> float:
        predicted, (_, y, weights, *_) = self.predict(given.X, offset=given.offset), given.looked_up()
        predicted, y, weights = together(predicted, y, weights)
        return float(metric(self.model_._in_order(y), predicted, sample_weight=weights))

    def _model_for(self, X: Any) -> Model:
        """The model, after the checks that scikit-learn wants in its own words."""
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] not in (0, self.n_features_in_) and not hasattr(X, "columns"):
            expecting = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise ValueError(f"X has {shape[1]} features, but {expecting}")
        return self.model_


class Regressor(RegressorMixin, Estimator):
    _task = "regression"
    __metadata_request__score = MappingProxyType({"offset": True})

    def predict_interval(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> NDArray[np.float64]:
        """A lower and an upper bound for each row. See `Model.predict_interval`."""
        return self._model_for(X).predict_interval(X, coverage, offset=offset)

    def calibrate(self, X: Any, y: Any, *, offset: Any = None) -> Self:
        """Calibrates `predict_interval` on rows that the model has not learned from."""
        check_is_fitted(self)
        self.model_.calibrate(X, y, offset=offset)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R²; for survival, the concordance index; and for several quantiles, the negated pinball loss."""
        check_is_fitted(self)
        if self.model_.goal in ("hazard", "lifetime") or len(self.model_.quantiles) > 1:
            scores = self.model_.evaluate(X, y, sample_weight, offset=offset)
            return -scores["pinball"] if self.model_.quantiles else scores.get("concordance", np.nan)
        return self._score(r2_score, Given(X, y, sample_weight, offset))


class Classifier(ClassifierMixin, Estimator):
    _task = "classification"
    __metadata_request__score = MappingProxyType({"offset": True})
    classes_: NDArray[Any]

    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """The probability of each row and class, or of each of several labels."""
        return self._model_for(X).predict_proba(X, offset=offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of rows that are predicted right."""
        return self._score(accuracy_score, Given(X, y, sample_weight, offset))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.target_tags.multi_output = tags.target_tags.multi_output, False
        return tags


class ScoringClassifier(Classifier):
    def decision_function(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """For two classes the log-odds of the second, and for more a score for each."""
        return self._model_for(X).predict_raw(X, offset=offset)


@functools.cache
def _defaults(init: Callable[..., None]) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(init).parameters.items() if name != "self"}


def _labels(X: Any) -> Any:
    return X.columns if is_instance(X, "pandas", "DataFrame") else ()


def _in_type_of(y: Any, classes: NDArray[Any]) -> NDArray[Any]:
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and classes.dtype.kind == "i":
        return converted if ((converted := classes.astype(dtype)) == classes).all() else classes
    if getattr(dtype, "kind", None) == "S":
        return np.char.encode(classes)
    return classes.astype(object) if classes.dtype.kind == "U" and getattr(dtype, "kind", None) != "U" else classes
