"""What all the scikit-learn estimators share."""

import functools
import inspect
from collections.abc import Callable
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _core, _input
from ._columns import as_array, is_instance
from ._encode import Request, encode, explain_unknown
from ._model import Model
from ._weak import WeakLearner, original


class Estimator(BaseEstimator):
    """It goes with one of the classes in `_params`, which gives it a constructor and its `_method`."""

    _method: str
    _declaration: Callable[..., None]
    n_jobs: int | None

    model_: Model
    history_: dict[str, NDArray[np.float64]]
    params_: dict[str, Any]
    n_iter_: int
    n_features_in_: int
    feature_names_in_: NDArray[Any]
    feature_importances_: NDArray[np.float64]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Trains on a frame, an array or a sparse matrix. Text, nulls and dates need no preparation.

        `X_val` and `y_val` are scored, and never learned from. Early stopping watches them instead of rows held out
        of `X`.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both")
        weak_learner, table = self._weak_learner(), _input.table(X)
        names = table.names if isinstance(table, _input.Columns) else None

        def as_needed(table: _input.Table, X: Any) -> _input.Table:
            return table if weak_learner is None else _input.WithOrigin(table, original(X, names))

        request, y = self._request(as_needed(table, X), y, sample_weight)
        validation = None
        if X_val is not None:
            table_val = as_needed(_input.table(X_val, names), X_val)
            validation = _input.data(table_val, flat_target(y_val), sample_weight_val)
        self._adopt(Model(_core.fit(self._method, request, validation, weak_learner), self.n_jobs), X, y)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """A number for each row, or for a classifier the likeliest label."""
        table = self._table(X)
        return self.model_.predict(table)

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

    def _request(self, X: Any, y: Any, sample_weight: Any) -> tuple[Request, Any]:
        """What the core is asked to learn, and the target with one dimension."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y, name = flat_target(y), getattr(y, "name", None)
        data, name = _input.data(X, y, sample_weight), name if isinstance(name, str) and name else None
        return Request(is_classifier(self), encode(self._core_params()), data, name), y

    def _adopt(self, model: Model, X: Any, y: Any, earlier: Model | None = None) -> None:
        """Sets the fitted attributes. If the model goes on from an earlier one, its columns are the same."""
        if earlier is None:
            for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
                delattr(self, name)
            self.n_features_in_ = model._columns
            if model._names and all(isinstance(name, str) for name in _labels(X)):
                self.feature_names_in_ = np.array(model._names, object)
        self.model_, record = model, model.training()
        self.params_, self.history_ = record["params"], record["history"]
        self.feature_importances_ = model.importances()
        if model.classes is not None:
            self.classes_ = model.classes = _in_type_of(y, model.classes)
        self._describe(record)

    def _describe(self, record: dict[str, Any]) -> None:
        """Sets the fitted attributes that are particular to the method."""

    def _table(self, X: Any) -> _input.Table:
        check_is_fitted(self)
        table = self.model_._table(X)
        if (width := _input.width(table)) not in (None, self.n_features_in_):
            expecting = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise ValueError(f"X has {width} features, but {expecting}")
        return table


class Classifier(ClassifierMixin, Estimator):
    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each row and class."""
        table = self._table(X)
        return self.model_.predict_proba(table)


class ScoringClassifier(Classifier):
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """For two classes the log-odds of the second, and for more a score for each."""
        table = self._table(X)
        return self.model_.predict_raw(table)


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


def flat_target(y: Any) -> Any:
    """The target with one dimension, and with labels of the user's own type."""
    if hasattr(y, "categories") or (hasattr(y, "cat") and is_instance(y, "pandas", "Series")):
        return np.asarray(y) if y.dtype.categories.dtype.kind in "biuf" else y
    if is_instance(getattr(y, "type", None), "pyarrow", "DictionaryType"):
        return y.cast(y.type.value_type)
    if hasattr(y, "__arrow_c_stream__") and len(getattr(y, "shape", ())) < 2:
        return y
    array = as_array(y)
    return array if array.ndim == 1 else column_or_1d(array, warn=True)
