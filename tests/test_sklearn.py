"""The estimators as scikit-learn's users meet them."""

import pickle

import hedgerow
import numpy as np
import pytest
from hedgerow import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn import tree
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

COUNTED = "rows are counted and sampled, so a weight of 2 is not the row twice"


@parametrize_with_checks(
    [
        cls(preset=preset)
        for cls in (GradientBoostingRegressor, GradientBoostingClassifier)
        for preset in ("auto", "plain")
    ]
    + [
        getattr(hedgerow, method + role)(**params)
        for role in ("Regressor", "Classifier")
        for method, params in [
            ("AdaBoost", {}),
            ("RandomForest", {}),
            ("Bagging", {"n_estimators": 20}),
            ("Bagging", {"n_estimators": 5, "estimator": getattr(tree, "DecisionTree" + role)()}),
            ("Linear", {}),
            ("Linear", {"solver": "sgd"}),
        ]
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": COUNTED for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_early_stopping_inside_a_pipeline_and_a_grid_search(abc):
    X, y = abc
    pipeline = make_pipeline(StandardScaler(), GradientBoostingClassifier())
    search = GridSearchCV(pipeline, {"gradientboostingclassifier__max_leaf_nodes": np.array([2, 8])}, cv=3).fit(
        X, y > 0
    )
    assert search.best_score_ > 0.88
    assert search.best_estimator_[-1].n_iter_ < 2000


def test_fitted_attributes_and_pickling(mixed):
    X, y = mixed
    model = GradientBoostingRegressor(learning_rate=0.2).fit(X, y)
    assert list(model.feature_names_in_) == list(X.columns)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_.argmax() == 0
    assert (model.params_["learning_rate"], model.params_["early_stopping"]) == (0.2, True)
    assert [field.kind for field in model.model_.schema] == ["number", "number", "category", "boolean", "time"]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert not hasattr(model.fit(X[["count"]].to_numpy(), y), "feature_names_in_")


def test_a_subclass_with_its_own_constructor(abc):
    class Stumps(GradientBoostingRegressor):
        def __init__(self, count=5):
            super().__init__(preset="plain", n_estimators=count, max_depth=1)
            self.count = count

    nodes = Stumps(count=3).fit(*abc).model_.nodes()
    assert nodes["is_leaf"].sum() == 6
