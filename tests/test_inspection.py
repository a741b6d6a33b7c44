"""Importances, partial dependence, trees in words, and their plots."""

import hedgerow
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.inspection
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor, plot
from matplotlib import pyplot
from sklearn.tree import DecisionTreeRegressor

matplotlib.use("agg")


@pytest.fixture
def fitted(mixed):
    X, y = mixed
    yield GradientBoostingRegressor(n_estimators=40).fit(X, y), X, y
    pyplot.close("all")


def test_split_counts_count_the_nodes(fitted):
    model = GradientBoostingRegressor(n_estimators=9, derived_features=False).fit(*fitted[1:]).model_
    nodes = model.nodes()
    assert np.array_equal(model.split_counts(), np.bincount(nodes["feature"][~nodes["is_leaf"]]))


@pytest.mark.parametrize(("metric", "scoring"), [(None, "neg_root_mean_squared_error"), ("r2", "r2")])
def test_permutation_importances_are_scikit_learns(fitted, metric, scoring):
    estimator, X, y = fitted
    theirs = sklearn.inspection.permutation_importance(estimator, X, y, scoring=scoring, n_repeats=20, random_state=0)
    ours = estimator.model_.permutation_importances(X[X.columns[::-1]], y, metric=metric, repeats=20)
    assert ours.mean(axis=1) == pytest.approx(theirs.importances_mean, rel=0.04)
    assert ours.std(axis=1) == pytest.approx(theirs.importances_std, rel=0.7)


def test_permutation_ignores_containers_threads_and_rows_of_no_weight(rng):
    X = rng.standard_normal((9000, 4)) * (rng.random((9000, 4)) < [0.3, 0.3, 0.3, 0])
    y = X @ [2, 1, 0, 0]
    model = GradientBoostingRegressor(n_estimators=30).fit(X, y).model_
    expected = model.permutation_importances(X, y)
    assert expected[0].min() > expected[1].max() > 0.1
    assert not expected[3].any()
    model.n_jobs = 1
    assert np.array_equal(model.permutation_importances(scipy.sparse.csr_array(X), y), expected)
    padded = model.permutation_importances(np.r_[X + 9, X], np.r_[y, y], np.repeat([0, 1], 9000))
    assert padded == pytest.approx(expected)
    assert not np.array_equal(model.permutation_importances(X, y, random_state=1), expected)


@pytest.mark.parametrize("column", ["amount", "count", "plan", "active", "joined"])
def test_partial_dependence_is_the_mean_with_the_column_set(mixed, column):
    X, y = mixed
    model = GradientBoostingClassifier(n_estimators=10).fit(X, np.digitize(y, [2, 4])).model_
    grid, means = model.partial_dependence(X, column, points=10)
    assert len(grid) == min(10, X[column].nunique(dropna=False))
    for value, mean in zip(grid, means, strict=True):
        assert mean == pytest.approx(model.predict_proba(X.assign(**{column: value})).mean(axis=0))


def test_partial_dependence_samples_a_large_table_out_of_step_with_its_seasons():
    X = np.c_[np.arange(8192) % 2, np.arange(8192)]
    model = hedgerow.LinearRegressor().fit(X, X @ [1000, 1]).model_
    grid, means = model.partial_dependence(X, 1, points=4)
    assert grid == pytest.approx([1024, 3072, 5120, 7168], abs=2)
    assert means == pytest.approx(grid + 500, abs=30)


def test_what_cannot_be_inspected_is_refused(fitted, abc):
    estimator, X, y = fitted
    custom = hedgerow.BaggingRegressor(estimator=DecisionTreeRegressor(), n_estimators=2).fit(*abc).model_
    for call, cause in [
        (lambda: estimator.model_.partial_dependence(X, "age"), "no column 'age'"),
        (lambda: estimator.model_.partial_dependence(X[:0], "plan"), "has no values"),
        (lambda: estimator.model_.permutation_importances(X, y, metric="auc"), "does not apply"),
        (lambda: estimator.model_.permutation_importances(X, y, repeats=0), "from 1 to 1000"),
        (lambda: estimator.model_.tree_text(10**6), "the number of trees"),
        (lambda: custom.partial_dependence(abc[0], "a"), "scikit-learn's inspection"),
        (lambda: custom.permutation_importances(*abc), "scikit-learn's inspection"),
        (lambda: plot.waterfall(estimator, X[:2]), "one row"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_tree_in_words():
    X = pd.DataFrame({"plan": ["pro", "pro", "free", "free", "team", "team"], "age": [1, 1, 30, 50, np.nan, 50]})
    tree = hedgerow.BaggingRegressor(n_estimators=1, bootstrap=False, min_samples_leaf=1, max_leaf_nodes=3)
    assert tree.fit(X.assign(age=X.age.replace(1, 50)), [90, 90, 1, 5, 1, 5]).model_.tree_text().splitlines() == [
        'plan in {"pro"}? (6 rows)',
        "├─ yes: 90 (2 rows)",
        "└─ no: age ≤ 40 or missing? (4 rows)",
        "   ├─ yes: 1 (2 rows)",
        "   └─ no: 5 (2 rows)",
    ]


def drawn(ax):
    ax.figure.canvas.draw()
    return [label.get_text() for label in ax.get_yticklabels()]


def test_plots_show_the_models_own_numbers(fitted):
    estimator, X, _ = fitted
    model, values = estimator.model_, estimator.model_.shap_values(X)
    assert np.array_equal(plot.learning_curve(estimator).lines[0].get_ydata(), estimator.history_["training_loss"])

    ax = plot.importances(model, top=3)
    assert [bar.get_width() for bar in ax.patches] == sorted(model.importances())[:1:-1]
    assert drawn(ax)[0] == X.columns[model.importances().argmax()]

    ax = plot.shap_summary(estimator, X)
    for name, dots in zip(drawn(ax), ax.collections, strict=True):
        assert np.array_equal(np.sort(dots.get_offsets()[:, 0]), np.sort(values[:, X.columns.get_loc(name)]))

    for row in X.iloc[3], X.iloc[3].to_dict(), X[3:4]:
        ax = plot.waterfall(model, row, top=4)
        assert ax.patches[0].get_x() + ax.patches[0].get_width() == pytest.approx(model.predict(X)[3])
        assert ax.patches[-1].get_x() == pytest.approx(model.expected_value)
        assert drawn(ax)[-1] == "1 more"

    assert np.array_equal(
        plot.partial_dependence(model, X, "joined").lines[0].get_ydata(), model.partial_dependence(X, 4)[1]
    )
    assert set(drawn(plot.partial_dependence(model, X, "plan"))) == {"free", "pro", "team", "(missing)"}
    boxes = [text for text in plot.tree(model, 1, max_depth=2).texts if text.get_bbox_patch()]
    assert len(boxes) == 7
    assert boxes[-1].get_text().split()[0] == model.tree_text(1).split()[0]


def test_plots_of_classes_and_of_names_with_dollars(abc):
    X, y = abc[0].rename(columns={"a": r"$\nonsense$"}), np.array(["x", "y", "$^$"])[np.digitize(abc[1], [-1, 1])]
    model = GradientBoostingClassifier(n_estimators=3).fit(X, y).model_
    with pytest.raises(ValueError, match=r"output must be one of \$\^\$, x, y"):
        plot.shap_summary(model, X)
    ax = plot.waterfall(model, X.to_numpy()[0], output="x")
    assert ax.patches[0].get_x() + ax.patches[0].get_width() == pytest.approx(model.predict_raw(X)[0, 1])
    for each in ax, plot.shap_summary(model, X, output="y"), plot.partial_dependence(model, X, 0), plot.tree(model):
        drawn(each)
    pyplot.close("all")
