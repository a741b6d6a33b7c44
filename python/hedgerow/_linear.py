"""Linear models as scikit-learn estimators."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from . import _core, _data
from ._estimator import Estimator, Regressor, ScoringClassifier
from ._given import Given
from ._model import Model
from ._params import LinearParams


class _Linear(Estimator, LinearParams):
    @property
    def coef_(self) -> NDArray[np.float64]:
        """In the user's units: one for each column of numbers and each level, in the order of `coef_names_`."""
        terms = self._terms()
        weights: NDArray[np.float64] = terms["weights"][terms["kind"] != "missing"].T
        return weights if is_classifier(self) or len(weights) > 1 else weights[0]

    @property
    def intercept_(self) -> NDArray[np.float64] | float:
        intercepts: NDArray[np.float64] = self._terms()["intercept"]
        return intercepts if is_classifier(self) or len(intercepts) > 1 else float(intercepts[0])

    @property
    def coef_names_(self) -> NDArray[Any]:
        """Such as "age" and "plan=pro"."""
        terms = self._terms()
        columns = [f"x{at}" if field.name is None else field.name for at, field in enumerate(self.model_.schema)]
        described = zip(terms["feature"], terms["kind"], terms["level"], strict=True)
        names = [columns[at] + (f"={level}" if kind == "level" else "") for at, kind, level in described]
        return np.array([name for name, kind in zip(names, terms["kind"], strict=True) if kind != "missing"], object)

    def _terms(self) -> dict[str, NDArray[Any]]:
        check_is_fitted(self)
        return self.model_.coefficients()

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, offset: Any, classes: Any) -> Self:
        earlier = getattr(self, "model_", None)
        table = X if earlier is None else self._model_for(X)._table(X)
        request, hooks, data = self._request(Given(table, y, sample_weight, offset))
        if any(hooks):
            raise ValueError("partial_fit needs a built-in loss, and a learning_rate that is a number")
        labels = None if classes is None else _data.split(classes, "classes")[0][0]
        model = Model(_core.partial_fit(earlier and earlier._core, request, data, labels), self.n_jobs)
        self._adopt(model, X, y, earlier)
        self.n_iter_ = 1
        return self

    def _describe(self, record: dict[str, Any]) -> None:
        self.n_iter_ = max(len(record["history"].get("training_loss", ())), 1)
        if record["out_of_steps"]:
            message = f"the solver had not converged after max_iter={self.params_['max_iter']}; raise that, or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=6)


class LinearRegressor(Regressor, _Linear):
    """Least squares or any other loss, with L1 and L2 penalties on standardised coefficients.

    After `fit`, `coef_` and `intercept_` are in the columns' own units.
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Takes one pass of mini-batch descent over more rows. They may have new levels."""
        return self._partial_fit(X, y, sample_weight, offset, None)


class LinearClassifier(ScoringClassifier, _Linear):
    """Logistic or softmax regression, with L1 and L2 penalties on standardised coefficients.

    After `fit`, `coef_` and `intercept_` are in the columns' own units, with a row for each raw score.
    """

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> Self:
        """Takes one pass of mini-batch descent over more rows. They may have new levels and new classes.

        `classes` is needed only if the first batch has a single class.
        """
        return self._partial_fit(X, y, sample_weight, offset, classes)
