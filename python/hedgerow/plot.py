"""Pictures of a model, drawn with matplotlib: `pip install "hedgerow[plot]"`.

Each function takes a `Model` or a fitted estimator, draws on `ax` or else on a new figure, and returns the axes.
"""

import itertools
import textwrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._columns import level
from ._model import Model

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('hedgerow.plot needs matplotlib: pip install "hedgerow[plot]"', name=error.name) from None

__all__ = ["importances", "learning_curve", "partial_dependence", "shap_summary", "tree", "waterfall"]

_GREEN, _BLUE, _RED, _GREY = "#2f8f5b", "#3b7dd8", "#d14b4b", "#9aa09c"

# More dots than this in a row of the summary only hide each other.
_MOST_DOTS = 2000


def learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The training and validation loss after each round, and where early stopping cut the model."""
    model = _model(model)
    curves = {name: losses for name, losses in model.training()["history"].items() if name.endswith("_loss")}
    if not curves:
        raise ValueError("the model has no record of its losses")
    ax = _axes(ax)
    for name, losses in curves.items():
        ax.plot(np.arange(1, len(losses) + 1), losses, label=name.removesuffix("_loss"))
    if model.training()["method"] != "linear" and model.n_rounds < max(map(len, curves.values())):
        ax.axvline(model.n_rounds, color=_GREY, linestyle="--", label="kept")
    ax.set(xlabel="round", ylabel="loss")
    ax.legend()
    return ax


def importances(model: Any, values: ArrayLike | None = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The columns' `importances`, or other `values`: its `split_counts` or `permutation_importances`."""
    model = _model(model)
    repeats = np.asarray(model.importances() if values is None else values, float)
    if repeats.shape[:1] != (len(model.schema),):
        raise ValueError(f"there must be a value for each of {len(model.schema)} columns, not shape {repeats.shape}")
    repeats = repeats.reshape(len(repeats), -1)
    order = _largest(repeats.mean(axis=1), top)
    ax, spread = _axes(ax, len(order)), repeats[order].std(axis=1) if repeats.shape[1] > 1 else None
    ax.barh(range(len(order)), repeats[order].mean(axis=1), xerr=spread, color=_GREEN)
    _list(ax, [_name(model, column) for column in order])
    ax.set_xlabel("importance")
    return ax


def shap_summary(model: Any, X: Any, *, output: Any = None, top: int = 15, ax: Axes | None = None) -> Axes:
    """A dot for each row and column, placed by its SHAP value and coloured by its own. Levels and gaps are grey.

    Of several raw scores, `output` picks one: a class, a quantile or a target.
    """
    model = _model(model)
    values, _ = _explain(model, X, output)
    order, random = _largest(np.abs(values).mean(axis=0), top), np.random.default_rng(0)
    rows, ax = random.permutation(len(values))[:_MOST_DOTS], _axes(ax, len(order))
    colours = pyplot.get_cmap("coolwarm").with_extremes(bad=_GREY)
    for place, column in enumerate(order):
        shades = np.full(len(rows), np.nan)
        if not model.schema[column].categorical:
            shades = _ranks(model._core.cells(model._table(X), column)[rows])
        crowds, edges = np.histogram(values[rows, column], np.histogram_bin_edges(values[:, order], 100))
        crowding = np.sqrt(crowds[np.digitize(values[rows, column], edges[1:-1])] / crowds.max())
        heights = place + crowding * random.uniform(-0.38, 0.38, len(rows))
        dots = ax.scatter(values[rows, column], heights, 9, shades, cmap=colours, vmin=0, vmax=1, plotnonfinite=True)
        dots.set_linewidth(0)
    _list(ax, [_name(model, column) for column in order])
    ax.axvline(0, color=_GREY, linewidth=1, zorder=0)
    ax.set_xlabel("what the column adds to the raw score")
    ax.figure.colorbar(dots, ax=ax, aspect=40, label="the column's value").set_ticks([0, 1], labels=["low", "high"])
    return ax


def waterfall(model: Any, row: Any, *, output: Any = None, top: int = 10, ax: Axes | None = None) -> Axes:
    """How one row's columns take its raw score, less any offset, away from the expected value."""
    model = _model(model)
    row = dict(row) if hasattr(row, "keys") and np.ndim(row) == 1 else row
    row = np.reshape(row, (1, -1)) if isinstance(row, np.ndarray) and row.ndim == 1 else row
    values, expected = _explain(model, row, output)
    if len(values) != 1:
        raise ValueError(f"a waterfall is of one row, but there are {len(values)}")
    order = _largest(np.abs(values[0]), top)
    steps, labels = list(values[0, order]), [f"{_name(model, at)} = {_cell(model, row, at)}" for at in order]
    if others := values.shape[1] - len(order):
        steps, labels = [*steps, values.sum() - sum(steps)], [*labels, f"{others} more"]
    ends, ax = expected + np.cumsum(steps[::-1])[::-1], _axes(ax, len(steps))
    bars = ax.barh(range(len(steps)), steps, left=ends - steps, color=[_RED if step > 0 else _BLUE for step in steps])
    ax.bar_label(bars, [f"{step:+.4g}" for step in steps], padding=3, fontsize="small")
    for score in expected, ends[0]:
        ax.axvline(score, color=_GREY, linestyle="--", linewidth=1, zorder=0)
    _list(ax, labels)
    ax.use_sticky_edges = False
    ax.set(xmargin=0.2, xlabel=f"raw score: from the expected {expected:.5g} to {ends[0]:.5g}")
    return ax


def partial_dependence(
    model: Any, X: Any, column: str | int, *, points: int | None = None, offset: Any = None, ax: Axes | None = None
) -> Axes:
    """The mean prediction, were every row to have one value in a column: at 50 numbers, or for 15 levels."""
    model = _model(model)
    position, names = model._position(column), list(map(_literal, model._core.prediction_names()))
    is_categorical = model.schema[position].categorical
    grid, means = model.partial_dependence(X, position, points=points or (15 if is_categorical else 50), offset=offset)
    if model.goal == "class" and len(names) == 2:
        means, names = means[:, 1], names[1:]
    ax, title = _axes(ax, len(grid) if is_categorical else None), "mean prediction"
    if model.goal in ("class", "labels"):
        title = "mean probability" + (f" of {names[0]}" if means.ndim == 1 else "")
    if is_categorical:
        order = _largest(means.reshape(len(grid), -1)[:, 0], len(grid))
        lines = ax.plot(means[order], range(len(grid)), "o")
        _list(ax, ["(missing)" if level is None else _literal(level) for level in grid[order]])
        ax.set(xlabel=title, ylabel=_name(model, position))
        ax.grid(axis="y", alpha=0.4)
    else:
        lines = ax.plot(grid, means, marker="o" if len(grid) <= 12 else "")
        ax.set(xlabel=_name(model, position), ylabel=title)
        ax.tick_params("x", labelrotation=30 if grid.dtype.kind == "M" else 0)
    if len(lines) > 1:
        ax.legend(lines, names)
    return ax


def tree(model: Any, index: int = 0, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """The top of one tree. "Yes" is the upper branch, and a dashed box has more below it."""
    _, lines = _model(model)._tree(index)
    forks = [line[0] < after[0] for line, after in itertools.pairwise(lines)] + [False]
    shown = [(*line, is_fork) for line, is_fork in zip(lines, forks, strict=True) if line[0] <= max_depth]
    tips, deepest = (
        sum(not is_fork or depth == max_depth for depth, *_, is_fork in shown),
        max(line[0] for line in shown),
    )
    ax = ax or pyplot.subplots(figsize=(2.6 * deepest + 2.4, 0.8 * tips + 0.4), layout="constrained")[1]
    # Going backwards, the places of a fork's two children are the last on the stack.
    places: list[float] = []
    next_tip = 0
    for depth, text, rows, is_fork in reversed(shown):
        if is_fork and depth < max_depth:
            children = {"yes": places.pop(), "no": places.pop()}
            places.append(sum(children.values()) / 2)
            for answer, child in children.items():
                ax.plot([depth, depth, depth + 1], [places[-1], child, child], color=_GREY, linewidth=1)
                ax.text(depth + 0.52, child + 0.03, answer, ha="center", va="bottom", fontsize=8, color="dimgrey")
        else:
            places.append(next_tip)
            next_tip += 1
        label = textwrap.fill(text, 26, max_lines=3, placeholder=" …") + (f"\n{rows:,} rows" if rows else "")
        box = {"boxstyle": "round", "fc": "white" if is_fork else "#e1f1e8", "ec": _GREEN}
        box["ls"] = "--" if is_fork and depth == max_depth else "-"
        ax.text(depth, places[-1], _literal(label), ha="center", va="center", fontsize=8, bbox=box)
    ax.set(xlim=(-0.45, deepest + 0.45), ylim=(-0.6, tips - 0.4))
    ax.set_axis_off()
    return ax


def _model(model: Any) -> Model:
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise TypeError(f"a hedgerow Model or fitted estimator is needed, but this is {model!r}")
    return found


def _axes(ax: Axes | None, rows: int | None = None) -> Axes:
    return ax or pyplot.subplots(figsize=(7, 4 if rows is None else 1.4 + 0.32 * rows), layout="constrained")[1]


def _literal(text: str) -> str:
    """Keeps matplotlib from reading a formula between two dollar signs."""
    return text.replace("$", r"\$")


def _name(model: Model, column: int) -> str:
    return _literal(model.schema[column].name or f"column {column}")


def _cell(model: Model, row: Any, column: int) -> str:
    value = model._typed(model._core.cells(model._table(row), column), column)[0]
    if value is None or value != value:
        return "(missing)"
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    if isinstance(value, str):
        return _literal(value)
    return str(bool(value)).lower() if model.schema[column].kind == "boolean" else f"{value:.6g}"


def _list(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _largest(sizes: NDArray[Any], top: int) -> list[int]:
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    return [int(column) for column in np.argsort(-sizes, kind="stable")[:top]]


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """From 0 to 1, with NaN kept."""
    distinct = np.unique(values[~np.isnan(values)])
    return np.where(np.isnan(values), np.nan, distinct.searchsorted(values) / max(len(distinct) - 1, 1))


def _explain(model: Model, X: Any, output: Any) -> tuple[NDArray[np.float64], float]:
    """One raw score's SHAP values and expected value."""
    values, names = model.shap_values(X), model._core.prediction_names()
    if len(values) == 0:
        raise ValueError("X has no rows")
    if values.ndim == 2 and output is None:
        return values, float(model.expected_value)
    if (name := level(output)) not in names:
        raise ValueError(f"output must be one of {', '.join(names)}, not {output!r}")
    if values.ndim == 2:
        if names.index(name) < len(names) - 1:
            raise ValueError(f"two classes have one raw score, which is that of {names[1]}")
        return values, float(model.expected_value)
    return values[..., names.index(name)], float(np.asarray(model.expected_value)[names.index(name)])
