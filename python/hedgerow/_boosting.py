"""Gradient boosting as scikit-learn estimators."""

from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _core, _input
from ._columns import as_array, is_instance
from ._encode import encode, explain_unknown
from ._model import Model
from ._params import BoostingParams


class _GradientBoosting(BoostingParams):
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

        `X_val` and `y_val` are scored after each round, instead of rows held out of `X`, and never learned from.
        """
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both")
        y, name = _flat_target(y), getattr(y, "name", None)
        training = _input.data(X, y, sample_weight)
        names = training[0].names if isinstance(training[0], _input.Columns) else None
        validation = None if X_val is None else _input.data(X_val, _flat_target(y_val), sample_weight_val, names)
        target_name = name if isinstance(name, str) and name else None
        core = _core.fit(is_classifier(self), encode(self._core_params()), training, validation, target_name)

        self.model_ = Model(core, self.n_jobs)
        record = self.model_.training()
        self.params_, self.history_, self.n_iter_ = record["params"], record["history"], self.model_.n_rounds
        self.feature_importances_ = self.model_.importances()
        self.n_features_in_ = len(self.model_.schema)
        self.__dict__.pop("feature_names_in_", None)
        if self.model_.schema[0].name is not None and all(isinstance(name, str) for name in _labels(X)):
            self.feature_names_in_ = np.array([field.name for field in self.model_.schema], object)
        self._adopt_target(y)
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
            explain_unknown(name for name in params if name not in known)
        except TypeError as error:
            raise ValueError(str(error)) from None
        super().set_params(**params)
        if "n_jobs" in params and hasattr(self, "model_"):
            self.model_.n_jobs = self.n_jobs
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _core_params(self) -> dict[str, Any]:
        # Not `get_params`, which describes a subclass's own constructor.
        params = {name: getattr(self, name) for name in BoostingParams._get_param_names()}
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = self.random_state.randint(2**31)
        if isinstance(self.verbose, bool):
            params["verbose"] = int(self.verbose)
        return params

    def _table(self, X: Any) -> _input.Table:
        check_is_fitted(self)
        table = _input.table(X, self.model_._names)
        if (width := _input.width(table)) not in (None, self.n_features_in_):
            expecting = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise ValueError(f"X has {width} features, but {expecting}")
        return table

    def _adopt_target(self, y: Any) -> None:
        """Sets the fitted attributes that describe the target."""


class GradientBoostingRegressor(RegressorMixin, _GradientBoosting):
    """Boosted trees that predict a number.

    After `fit`, `model_` is the `Model`, `params_` what the preset chose, `n_iter_` the rounds kept, `history_` the
    scores round by round and `feature_importances_` each column's share of the gain.
    """


class GradientBoostingClassifier(ClassifierMixin, _GradientBoosting):
    """Boosted trees that predict one of two or more classes.

    After `fit`, `classes_` has the labels; the other attributes are those of `GradientBoostingRegressor`.
    """

    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each row and class."""
        table = self._table(X)
        return self.model_.predict_proba(table)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """For two classes the log-odds of the second, and for more a score for each."""
        table = self._table(X)
        return self.model_.predict_raw(table)

    def _adopt_target(self, y: Any) -> None:
        classes, dtype = np.asarray(self.model_.classes), getattr(y, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            classes = classes.astype(dtype)
        elif getattr(dtype, "kind", None) == "S":
            classes = np.char.encode(classes)
        elif classes.dtype.kind == "U" and getattr(dtype, "kind", None) != "U":
            classes = classes.astype(object)
        self.classes_ = self.model_.classes = classes


def _labels(X: Any) -> Any:
    return X.columns if is_instance(X, "pandas", "DataFrame") else ()


def _flat_target(y: Any) -> Any:
    """The target with one dimension, and with labels of the user's own type."""
    if hasattr(y, "categories") or (hasattr(y, "cat") and is_instance(y, "pandas", "Series")):
        return np.asarray(y) if y.dtype.categories.dtype.kind in "biuf" else y
    if is_instance(getattr(y, "type", None), "pyarrow", "DictionaryType"):
        return y.cast(y.type.value_type)
    if hasattr(y, "__arrow_c_stream__") and len(getattr(y, "shape", ())) < 2:
        return y
    array = as_array(y)
    return array if array.ndim == 1 else column_or_1d(array, warn=True)
