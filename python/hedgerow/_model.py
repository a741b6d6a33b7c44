"""A trained model. Using one needs NumPy and nothing else."""

import functools
import json
from collections.abc import Iterator
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _input
from ._encode import Request, encode


class Field(NamedTuple):
    """One of the columns that a model was trained on."""

    name: str | None
    kind: str
    """What its values were: "number", "boolean", "time" or "category"."""
    categorical: bool


class Model:
    """A trained model, from `hedgerow.load` or an estimator's `model_`. It is safe to share between threads.

    Its methods take a frame, an array, a sparse matrix, a dict (of one row, or of columns) or a list of dicts.
    Columns are matched by name where both sides have names, and otherwise by position.
    """

    classes: NDArray[Any] | None
    """A classifier's labels, in the order of `predict_proba`'s columns."""
    baseline: NDArray[np.float64]
    """The raw scores before the first round."""
    n_rounds: int
    n_jobs: int | None
    """The most threads to predict with. `None` is every core that the process may use."""

    def __init__(self, core: _core.Model, n_jobs: int | None = None) -> None:
        self._core, self.n_jobs = core, n_jobs
        self._members = core.members()
        self._names, self._columns, classes, baseline, self.n_rounds = json.loads(core.outline())
        self.classes = None if classes is None else np.array(classes)
        self.baseline = np.array(baseline, np.float64)
        self._threads()

    @functools.cached_property
    def schema(self) -> list[Field]:
        """The columns that it was trained on."""
        return [Field(**field) for field in json.loads(self._core.schema())]

    @classmethod
    def from_bytes(cls, data: bytes, n_jobs: int | None = None) -> Self:
        """Reads what `to_bytes` returned."""
        return cls._from_frame(bytes(data), [], n_jobs)

    @classmethod
    def _from_frame(cls, frame: bytes, members: list[Any], n_jobs: int | None) -> Self:
        return cls(_core.Model.from_frame(frame, members), n_jobs)

    def to_bytes(self) -> bytes:
        """The contents of the model's file."""
        return self._core.to_bytes()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model's file. If that fails or is interrupted, any earlier file is left whole."""
        self._core.save(path)

    def predict(self, X: Any) -> NDArray[Any]:
        """A number for each row, or a classifier's likeliest label."""
        return self._decide(self._run(X, raw=False))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A classifier's probability for each row and class."""
        self._check_classifier()
        return self._run(X, raw=False)

    def predict_raw(self, X: Any) -> NDArray[np.float64]:
        """The scores before the link: for two classes the log-odds, and for more a score a class.

        In bagging they are the probabilities themselves.
        """
        return _squeeze(self._run(X, raw=True))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """What `predict` would give after each round."""
        return map(self._decide, self._stages(X, raw=False))

    def staged_predict_proba(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """What `predict_proba` would give after each round."""
        self._check_classifier()
        return self._stages(X, raw=False)

    def staged_predict_raw(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """What `predict_raw` would give after each round."""
        return map(_squeeze, self._stages(X, raw=True))

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        """RMSE, MAE and R² for a regressor; log loss, accuracy and AUC for a classifier."""
        return dict(self._core.evaluate(_input.data(self._table(X), y, sample_weight), self._threads()))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Has a linear model go on learning from more rows, with the parameters that it was trained with."""
        data = _input.data(self._table(X), y, sample_weight)
        request = Request(self.classes is not None, encode({"n_jobs": self.n_jobs}), data, None)
        learned = Model(_core.partial_fit(self._core, request, None), self.n_jobs)
        if self.classes is not None and learned.classes is not None and len(learned.classes) == len(self.classes):
            learned.classes = self.classes
        vars(self).update(vars(learned))
        return self

    def importances(self) -> NDArray[np.float64]:
        """Each column's share of the gain of all splits or, for linear members, of the scores' spread."""
        return self._core.importances()

    def training(self) -> dict[str, Any]:
        """How the model was trained. `docs/python.md` describes the keys."""
        record: dict[str, Any] = json.loads(self._core.training())
        history = {name: np.array(series) for name, series in record["history"].items() if series}
        estimate = record["estimate"] and record["estimate"] | {"scores": dict(record["estimate"]["scores"])}
        return record | {"history": history, "validation": dict(record["validation"]), "estimate": estimate}

    def nodes(self) -> dict[str, NDArray[Any]]:
        """The trees, as arrays with one entry a node. `docs/python.md` describes the keys."""
        return self._core.nodes()

    def coefficients(self) -> dict[str, NDArray[Any]]:
        """A linear model's terms, as arrays with one entry a term. `docs/linear.md` describes the keys."""
        terms = self._core.coefficients()
        return terms | {"kind": np.array(terms["kind"], object), "level": np.array(terms["level"], object)}

    def _check_classifier(self) -> None:
        if self.classes is None:
            raise TypeError("a regressor has no probabilities; use predict")

    def _decide(self, values: NDArray[np.float64]) -> NDArray[Any]:
        return values[:, 0] if self.classes is None else self.classes[values.argmax(axis=1)]

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else _core.check_params(encode({"n_jobs": self.n_jobs}))

    def _table(self, X: Any) -> _input.Table:
        table = _input.table(X, self._names)
        if not self._members or table is X:
            return table
        # Unpickling the members has imported scikit-learn already.
        from ._weak import original

        return _input.WithOrigin(table, original(X, self._names))

    def _run(self, X: Any, raw: bool) -> NDArray[np.float64]:
        return self._core.predict(self._table(X), raw, self._threads())

    def _stages(self, X: Any, raw: bool) -> Iterator[NDArray[np.float64]]:
        core, stages, table, threads = self._core, _core.Stages(), self._table(X), self._threads()
        while (values := core.next_stage(stages, table, raw, threads)) is not None:
            yield values

    def __reduce__(self) -> tuple[Any, ...]:
        return Model._from_frame, (self._core.frame(), self._members, self.n_jobs), {"classes": self.classes}

    def __repr__(self) -> str:
        task = "regression" if self.classes is None else f"{len(self.classes)} classes"
        return f"<hedgerow.Model: {task}, {self._columns} columns, {self.n_rounds} rounds>"


def _squeeze(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def load(path: str | PathLike[str], n_jobs: int | None = None) -> Model:
    """Reads and checks a model file."""
    return Model(_core.Model.load(path), n_jobs)
