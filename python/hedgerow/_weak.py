"""A scikit-learn estimator as the weak learner of an ensemble. The core runs the loop, and calls these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from ._columns import is_instance

Rows = NDArray[np.uintp]


@dataclass
class Member:
    """A fitted estimator. It knows classes by their positions."""

    estimator: Any
    classes: int
    soft: bool

    def predict(self, X: Any, rows: Rows) -> NDArray[np.float64]:
        X = X if len(rows) == X.shape[0] else _take(X, rows)
        if not self.classes:
            return np.asarray(self.estimator.predict(X), np.float64).reshape(len(rows), -1)
        chances = np.zeros((len(rows), self.classes))
        if self.soft:
            chances[:, self.estimator.classes_] = self.estimator.predict_proba(X)
        else:
            chances[np.arange(len(rows)), self.estimator.predict(X)] = 1
        return chances


class WeakLearner:
    def __init__(self, estimator: Any, *, classifies: bool, soft: bool) -> None:
        """With `soft`, members give probabilities if they can."""
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")) or isinstance(estimator, type):
            raise TypeError(f'estimator must be "tree", "stump", "linear" or an estimator object, not {estimator!r}')
        if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator) != classifies:
            wanted = "a classifier" if classifies else "a regressor (gradient boosting fits numbers, even for classes)"
            raise ValueError(f"estimator must be {wanted}, and {type(estimator).__name__} is not")
        self.estimator = estimator
        self.soft = soft and hasattr(estimator, "predict_proba")

    def fit(
        self, X: Any, rows: Rows, targets: NDArray[Any], weights: NDArray[Any], drawn: Rows, classes: int, seed: int
    ) -> Member:
        weighted = has_fit_parameter(self.estimator, "sample_weight")
        if not weighted:
            rows, targets = rows[drawn], targets[drawn]
        estimator = clone(self.estimator)
        estimator.set_params(**{name: seed % 2**31 for name in estimator.get_params() if name.endswith("random_state")})
        if classes:
            targets = targets.astype(np.intp)
            # A sample may happen to have one class, which many estimators refuse.
            estimator = estimator if targets.min() < targets.max() else DummyClassifier()
        estimator.fit(_take(X, rows), targets, **({"sample_weight": weights} if weighted else {}))
        return Member(estimator, classes, self.soft)


def original(X: Any, names: list[str] | None) -> Any:
    """The user's table in a form whose rows can be picked, with the columns that the model was trained on."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, Mapping) or (isinstance(X, list | tuple) and X and isinstance(X[0], Mapping)):
        import pandas

        X = pandas.DataFrame([X] if isinstance(X, Mapping) and not any(map(np.ndim, X.values())) else X)
    if is_instance(X, "pandas", "DataFrame"):
        labels = {str(label): label for label in X.columns}
        return X if names is None else X[[labels[name] for name in names if name in labels]]
    if is_instance(X, "polars", "DataFrame") or is_instance(X, "pyarrow", "Table"):
        present = X.schema.names() if callable(X.schema.names) else X.schema.names
        return X if names is None else X.select([name for name in names if name in present])
    return np.asarray(X)


def _take(X: Any, rows: Rows) -> Any:
    return _safe_indexing(X, rows.astype(np.intp))
