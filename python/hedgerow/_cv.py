"""Cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _data
from ._estimator import Estimator
from ._given import Given
from ._model import Model, squeeze


@dataclass(frozen=True)
class CrossValidation:
    """What `hedgerow.cv` found."""

    mean: dict[str, float]
    """Each metric's mean over the folds where it is defined. A `scoring` of your own is called "score"."""
    std: dict[str, float]
    scores: dict[str, NDArray[np.float64]] = field(repr=False)
    """Each metric, fold by fold."""
    predictions: NDArray[np.float64] = field(repr=False)
    """Each row's prediction, or a classifier's probabilities, by its fold's model. NaN for a row in no fold."""
    fold: NDArray[np.intp] = field(repr=False)
    """Each row's fold, or -1."""
    models: list[Model] = field(repr=False)


def cv(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    folds: Any = 5,
    offset: Any = None,
    qid: Any = None,
    groups: Any = None,
    time: Any = None,
) -> CrossValidation:
    """Cross-validates one of hedgerow's estimators, which is left as it is. The table is binned once.

    `folds` is a number, each row's fold, or a scikit-learn splitter that tests every row once. A number keeps classes
    in proportion and each group and query whole; with `time`, each fold is predicted from earlier rows alone.
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"cv needs one of hedgerow's estimators, not {type(estimator).__name__}")
    request, hooks, data = estimator._request(Given(X, y, sample_weight, offset, qid, groups, time))
    if hasattr(folds, "split") and not isinstance(folds, str):
        folds = folds.split(X, y, qid if groups is None else groups)
    if isinstance(folds, Iterator):
        folds = list(folds)
    if isinstance(folds, list) and folds and isinstance(folds[0], tuple):
        folds = _fold_of_each_row(folds)
    plan = max(int(folds), 0) if isinstance(folds, Integral) else _data.ids(folds, "folds")
    trained, predictions, summary = _core.cross_validate(request, hooks, data, plan)

    fold = np.full(len(predictions), -1, np.intp)
    for at, (_, rows, _) in enumerate(trained):
        fold[rows] = at
    return CrossValidation(
        mean={name: mean for name, mean, _ in summary},
        std={name: std for name, _, std in summary},
        scores={name: np.array([dict(own).get(name, np.nan) for _, _, own in trained]) for name, _, _ in summary},
        predictions=squeeze(predictions),
        fold=fold,
        models=[Model(core, estimator.n_jobs) for core, _, _ in trained],
    )


def _fold_of_each_row(splits: list[tuple[NDArray[np.intp], NDArray[np.intp]]]) -> NDArray[Any]:
    tested = np.concatenate([test for _, test in splits])
    if len(np.unique(tested)) < len(tested) or any(len(train) + len(test) != len(tested) for train, test in splits):
        raise ValueError("folds must test every row once, and train on all the others; for an order in time, pass time")
    return np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[np.argsort(tested)]
