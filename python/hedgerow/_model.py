"""A trained model. Using one needs NumPy and nothing else."""

import functools
import json
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _data, _input
from ._columns import is_lazy
from ._encode import Request, encode
from ._given import Given, together


class Field(NamedTuple):
    """One of the columns that a model was trained on."""

    name: str | None
    kind: str
    """What its values were: "number", "boolean", "time" or "category"."""
    categorical: bool


class Model:
    """A trained model, from `hedgerow.load` or an estimator's `model_`. It is safe to share between threads.

    Its methods take a frame, an array, a sparse matrix, a dict (of one row, or of columns) or a list of dicts.
    Columns are matched by name where both sides have names, and otherwise by position. A model that was trained
    with an `offset` needs one for every row. Given a Dask collection, `predict` and its like return a lazy one.
    """

    goal: str
    """What it predicts: "mean", "quantiles", "class", "labels", "probability", "order", "hazard" or "lifetime"."""
    quantiles: list[float]
    """Those that it predicts, if any."""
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
        columns, self._task, goal, classes, baseline, self.n_rounds = json.loads(core.outline())
        self._names, self._columns, self._roles = columns
        self.goal, self.quantiles = (
            (goal, []) if isinstance(goal, str) else (next(iter(goal)), goal.get("quantiles", []))
        )
        self._label_type: Any = int
        self.classes = None if classes is None else np.array(classes)
        self.baseline = np.array(baseline, np.float64)
        self._threads()

    @functools.cached_property
    def schema(self) -> list[Field]:
        """The columns that it was trained on."""
        return [Field(*field) for field in json.loads(self._core.schema())]

    @classmethod
    def from_bytes(cls, data: bytes, n_jobs: int | None = None) -> Self:
        """Reads what `to_bytes` returned, or the contents of any other file that `load` reads."""
        return cls(_core.Model.from_bytes(bytes(data)), n_jobs)

    def to_bytes(self) -> bytes:
        """The contents of the model's file."""
        return self._core.to_bytes()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model's file. If that fails or is interrupted, any earlier file is left whole."""
        self._core.save(path)

    def export(self, path: str | PathLike[str], format: Literal["onnx", "xgboost"]) -> None:
        """Writes the model as ONNX, or as XGBoost's JSON. `docs/serving.md` says what each can hold."""
        self._core.export(path, format)

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """For each row: a number, one for each target or quantile, the likeliest class, or 0 or 1 for each label."""
        if is_lazy(X):
            return self._lazily("predict", X, offset)
        # Many rows are spared their probabilities.
        if self.classes is not None and getattr(X, "shape", ())[:1] > (256,):
            return self.classes.take(self._core.predict_classes(self._table(X, offset), self._threads()))
        return self._decide(self._run(X, offset, raw=False))

    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """A classifier's probability for each row and class, or each of several labels."""
        self._check_classifier()
        return self._lazily("predict_proba", X, offset) if is_lazy(X) else self._run(X, offset, raw=False)

    def predict_raw(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """The scores before the link: for two classes the log-odds, and for more a score a class.

        In bagging they are the probabilities themselves.
        """
        return self._lazily("predict_raw", X, offset) if is_lazy(X) else squeeze(self._run(X, offset, raw=True))

    def predict_interval(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> NDArray[np.float64]:
        """A lower and an upper bound for each row (and target), along the last axis.

        They hold the target for at least the share `coverage` of rows like those that the model was validated or
        calibrated on.
        """
        bounds = self._core.predict_interval(self._table(X, offset), coverage, self._threads())
        return bounds if bounds.shape[1] == 2 else bounds.reshape(len(bounds), -1, 2)

    def calibrate(self, X: Any, y: Any, *, offset: Any = None) -> Self:
        """Calibrates `predict_interval` on rows that the model has not learned from."""
        self._core = self._core.calibrated(self._labelled(X, y, None, offset), self._threads())
        return self

    def apply(self, X: Any) -> NDArray[np.uint32]:
        """For each row and tree, the leaf that the row reaches: its place among that tree's `nodes`."""
        return self._core.apply(self._table(X), self._threads())

    @functools.cached_property
    def expected_value(self) -> np.float64 | NDArray[np.float64]:
        """The raw score, or each of several, when no column is known."""
        values = self._core.expected_values()
        return np.float64(values[0]) if len(values) == 1 else np.array(values)

    def shap_values(self, X: Any) -> NDArray[np.float64]:
        """What each column of `schema` adds to each row's raw score: rows x columns (x scores, if there are several).

        With `expected_value` and any offset, they add up to `predict_raw`.
        """
        return self._shap(X, by_pair=False)

    def shap_interactions(self, X: Any) -> NDArray[np.float64]:
        """The SHAP values, split among pairs of columns: rows x columns x columns (x scores)."""
        return self._shap(X, by_pair=True)

    def _shap(self, X: Any, by_pair: bool) -> NDArray[np.float64]:
        values = self._core.shap(self._table(X), by_pair, self._threads())
        return values.reshape(len(values), *[self._columns] * (1 + by_pair), *np.shape(self.expected_value))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[Any]]:
        """What `predict` would give after each round."""
        return map(self._decide, self._stages(X, offset, raw=False))

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """What `predict_proba` would give after each round."""
        self._check_classifier()
        return self._stages(X, offset, raw=False)

    def staged_predict_raw(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """What `predict_raw` would give after each round."""
        return map(squeeze, self._stages(X, offset, raw=True))

    def first_rounds(self, count: int) -> "Model":
        """The model as it was after so many rounds."""
        model = Model(self._core.first_rounds(max(count, 0)), self.n_jobs)
        model.classes, model._label_type = self.classes, self._label_type
        return model

    def evaluate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        qid: Any = None,
        metrics: Iterable[str] = (),
    ) -> dict[str, float]:
        """The metrics that are usual for the model, and any others that are named, such as "ndcg@5"."""
        extra = [metrics] if isinstance(metrics, str) else list(metrics)
        return dict(self._core.evaluate(self._labelled(X, y, sample_weight, offset, qid), extra, self._threads()))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Has a linear model go on learning from more rows, with the parameters that it was trained with."""
        request = Request("linear", self._task, encode({"n_jobs": self.n_jobs}))
        data = self._labelled(X, y, sample_weight, offset)
        learned = Model(_core.partial_fit(self._core, request, data, None), self.n_jobs)
        if self.classes is not None and learned.classes is not None and len(learned.classes) == len(self.classes):
            learned.classes = self.classes
        vars(self).pop("expected_value", None)
        vars(self).update(vars(learned))
        return self

    def importances(self) -> NDArray[np.float64]:
        """Each column's share of the gain of all splits or, for linear members, of the scores' spread."""
        return self._core.importances()

    def levels(self, column: str | int) -> list[str]:
        """The levels of a column that the model knows, as it spells them."""
        return [level for level in self._core.levels()[self._position(column)] if level is not None]

    def split_counts(self) -> NDArray[np.int64]:
        """The number of splits on each column."""
        return np.array(self._core.split_counts(), np.int64)

    def permutation_importances(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        qid: Any = None,
        metric: str | None = None,
        repeats: int = 5,
        random_state: int = 0,
    ) -> NDArray[np.float64]:
        """Columns x repeats: how much worse the metric is once a column is shuffled among the rows.

        The metric is by default the first that `evaluate` gives. Use rows that the model has not learned from.
        """
        data = self._labelled(X, y, sample_weight, offset, qid)
        return self._core.permutation_importances(data, metric, max(repeats, 0), random_state, self._threads())

    def partial_dependence(
        self, X: Any, column: str | int, *, points: int = 50, offset: Any = None
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Up to so many of a column's values, and the mean prediction were every row to have each.

        A classifier's means are those of `predict_proba`. A table of more than 4,096 rows is sampled.
        """
        position = self._position(column)
        grid, means = self._core.partial_dependence(self._table(X, offset), position, max(points, 0), self._threads())
        return self._typed(grid, position), squeeze(means)

    def tree_text(self, index: int = 0) -> str:
        """One of the trees, as an indented outline."""
        return self._tree(index)[0]

    def training(self) -> dict[str, Any]:
        """How the model was trained, in plain values. `docs/python.md` describes the keys."""
        record: dict[str, Any] = json.loads(self._core.training())
        del record["standing"], record["fingerprint"]
        history = {name: series for name, series in record["history"].items() if series}
        estimate = record["estimate"] and record["estimate"] | {"scores": dict(record["estimate"]["scores"])}
        return record | {"history": history, "validation": dict(record["validation"]), "estimate": estimate}

    def derived_features(self) -> list[str]:
        """The formulas that its trees split on besides the columns. `docs/presets.md` describes them."""
        return self._core.derived_features()

    def nodes(self) -> dict[str, NDArray[Any]]:
        """The trees, as arrays with one entry a node. `docs/python.md` describes the keys."""
        return self._core.nodes()

    def coefficients(self) -> dict[str, NDArray[Any]]:
        """A linear model's terms, as arrays with one entry a term. `docs/linear.md` describes the keys."""
        terms = self._core.coefficients()
        return terms | {"kind": np.array(terms["kind"], object), "level": np.array(terms["level"], object)}

    def _position(self, column: str | int) -> int:
        if isinstance(column, str):
            for spelling in column, column.replace(" ", "_"):
                if spelling in (self._names or ()):
                    return int(self._names.index(spelling))
        elif 0 <= column < self._columns:
            return column
        raise ValueError(f"the model has no column {column!r}")

    def _typed(self, cells: Any, column: int) -> NDArray[Any]:
        match self.schema[column]:
            case Field(categorical=True):
                return np.array(cells, object)
            case Field(kind="time"):
                return np.asarray(cells * 1e6).round().astype("M8[us]")
        return np.asarray(cells)

    def _tree(self, index: int) -> tuple[str, list[tuple[int, str, int]]]:
        if index < 0:
            raise ValueError(f"trees are counted from 0, so there is no tree {index}")
        return self._core.tree_text(index)

    def _check_classifier(self) -> None:
        if self._task != "classification":
            raise TypeError("only a classifier has probabilities; use predict")

    def _decide(self, values: NDArray[np.float64]) -> NDArray[Any]:
        if self.goal == "labels":
            return (values > 0.5).astype(self._label_type)
        return squeeze(values) if self.classes is None else self.classes[values.argmax(axis=1)]

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else _core.check_params(encode({"n_jobs": self.n_jobs}))

    def _table(self, X: Any, offset: Any = None) -> _input.Table:
        table = _input.table(X, self._names)
        if self._members and table is not X:
            # Unpickling the members has imported scikit-learn already.
            from ._weak import original

            table = _input.Extended(table, original(X, self._names))
        return _data.with_offset(table, self._offset(X, offset))

    def _offset(self, X: Any, offset: Any) -> Any:
        if offset is None and len(self._roles["offsets"]) == 1:
            return _data.column_called(self._roles["offsets"][0], X)
        return Given(X, None, offset=offset).looked_up().offset if isinstance(offset, str) else offset

    def _labelled(self, X: Any, y: Any, sample_weight: Any, offset: Any, qid: Any = None) -> _data.Data:
        X, y, sample_weight, offset, qid, *_ = Given._make(
            together(X, y, sample_weight, offset, qid, None, None)
        ).looked_up()
        for name in ("qid", self._roles["queries"]) if self.goal == "order" else ():
            qid = _data.column_called(name, X) if qid is None else qid
        return _data.data(self._table(X, offset), _data.split(self._in_order(y), "y")[0], sample_weight, qid)

    def _in_order(self, y: Any) -> Any:
        return _data.in_order(y, self._roles["targets"]) if len(_data.names(y)) > 1 else y

    def _lazily(self, method: str, X: Any, offset: Any) -> NDArray[Any]:
        from ._partitions import predict

        lazy: NDArray[Any] = predict(self, method, X, offset)
        return lazy

    def _run(self, X: Any, offset: Any, raw: bool) -> NDArray[np.float64]:
        if offset is None and not self._roles["offsets"] and (few := self._core.predict_few(X, raw)) is not None:
            return few
        return self._core.predict(self._table(X, offset), raw, self._threads())

    def _stages(self, X: Any, offset: Any, raw: bool) -> Iterator[NDArray[np.float64]]:
        core, stages, table, threads = self._core, _core.Stages(), self._table(X, offset), self._threads()
        while some := core.next_stages(stages, table, raw, threads):
            yield from some

    def __getstate__(self) -> dict[str, Any]:
        """Plain values, which skops can store too."""
        kept = {name: getattr(self, name) for name in ("n_jobs", "classes", "_members")}
        return kept | {"frame": self._core.frame(), "_label_type": np.empty(0, self._label_type)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Model.__init__(self, _core.Model.from_frame(state["frame"], state["_members"]), state["n_jobs"])
        self.classes, self._label_type = state["classes"], state["_label_type"].dtype

    def __repr__(self) -> str:
        task = self._task if self.classes is None else f"{len(self.classes)} classes"
        return f"<hedgerow.Model: {task}, {self._columns} columns, {self.n_rounds} rounds>"


def squeeze(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def load(path: str | PathLike[str], n_jobs: int | None = None) -> Model:
    """Reads and checks a model file: hedgerow's own, LightGBM's text, or XGBoost's JSON or UBJSON."""
    return Model(_core.Model.load(path), n_jobs)
