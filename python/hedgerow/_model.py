"""A trained model. Using one needs NumPy and nothing else."""

import json
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _input
from ._encode import encode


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

    schema: list[Field]
    """The columns that it was trained on."""
    classes: NDArray[Any] | None
    """A classifier's labels, in the order of `predict_proba`'s columns."""
    baseline: NDArray[np.float64]
    """The raw scores before the first tree."""
    n_rounds: int
    n_jobs: int | None
    """The most threads to predict with. `None` is every core that the process may use."""

    def __init__(self, core: _core.Model, n_jobs: int | None = None) -> None:
        outline = json.loads(core.outline())
        self._core = core
        self.schema = [Field(**field) for field in outline["schema"]]
        self.classes = None if outline["classes"] is None else np.array(outline["classes"])
        self.baseline = np.array(outline["baseline"], np.float64)
        self.n_rounds = outline["rounds"]
        self.n_jobs = n_jobs
        self._names = [field.name for field in self.schema if field.name is not None] or None
        self._threads()

    @classmethod
    def from_bytes(cls, data: bytes, n_jobs: int | None = None) -> Self:
        """Reads what `to_bytes` returned."""
        return cls(_core.Model.from_bytes(bytes(data)), n_jobs)

    def to_bytes(self) -> bytes:
        """The contents of the model's file."""
        return self._core.to_bytes()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model's file. If that fails or is interrupted, any earlier file is left whole."""
        self._core.save(path)

    def predict(self, X: Any) -> NDArray[Any]:
        """A number for each row, or a classifier's likeliest label."""
        values = self._run(X, raw=False)
        return values[:, 0] if self.classes is None else self.classes[values.argmax(axis=1)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A classifier's probability for each row and class."""
        if self.classes is None:
            raise TypeError("a regressor has no probabilities; use predict")
        return self._run(X, raw=False)

    def predict_raw(self, X: Any) -> NDArray[np.float64]:
        """The sum of the baseline and the trees: for two classes the log-odds, and for more a score a class."""
        scores = self._run(X, raw=True)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        """RMSE, MAE and R² for a regressor; log loss, accuracy and AUC for a classifier."""
        return dict(self._core.evaluate(_input.data(X, y, sample_weight, self._names), self._threads()))

    def importances(self) -> NDArray[np.float64]:
        """Each column's share of the gain of all splits."""
        return self._core.importances()

    def training(self) -> dict[str, Any]:
        """How the model was trained: `params`, `history`, `rows`, `validation_rows` and the `validation` scores."""
        record: dict[str, Any] = json.loads(self._core.training())
        history = {name: np.array(series) for name, series in record["history"].items() if series}
        return record | {"history": history, "validation": dict(record["validation"])}

    def nodes(self) -> dict[str, NDArray[Any]]:
        """The trees, as arrays with one entry a node. `docs/python.md` describes the keys."""
        return self._core.nodes()

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else _core.check_params(encode({"n_jobs": self.n_jobs}))

    def _run(self, X: Any, raw: bool) -> NDArray[np.float64]:
        described = X if isinstance(X, _input.Table) else _input.table(X, self._names)
        return self._core.predict(described, raw, self._threads())

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(), self.n_jobs), {"classes": self.classes}

    def __repr__(self) -> str:
        task = "regression" if self.classes is None else f"{len(self.classes)} classes"
        return f"<hedgerow.Model: {task}, {len(self.schema)} columns, {self.n_rounds} rounds>"


def load(path: str | PathLike[str], n_jobs: int | None = None) -> Model:
    """Reads and checks a model file."""
    return Model(_core.Model.load(path), n_jobs)
