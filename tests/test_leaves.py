"""`apply` names the leaves whose values make the score."""

import hedgerow
import numpy as np
import pytest
from hedgerow import GradientBoostingRegressor


@pytest.mark.parametrize(
    "params", [{}, {"max_leaf_nodes": 256}, {"max_leaf_nodes": 900}, {"max_leaf_nodes": 2}], ids=str
)
def test_the_leaves_hold_the_rows_and_add_up_to_the_score(mixed, params):
    X, y = mixed
    model = GradientBoostingRegressor(preset="plain", n_estimators=4, min_samples_leaf=1, l2_regularization=0, **params)
    model = model.fit(X, y).model_
    nodes = model.nodes()
    entries = np.flatnonzero(nodes["depth"] == 0) + model.apply(X)
    assert model.baseline + nodes["value"][entries].sum(axis=1) == pytest.approx(model.predict_raw(X))
    assert np.array_equal(np.bincount(entries.ravel()), nodes["rows"] * nodes["is_leaf"])
    assert model.apply(X[:0]).shape == (0, 4)


def test_a_linear_model_has_none(abc):
    with pytest.raises(ValueError, match="no leaves"):
        hedgerow.LinearRegressor().fit(*abc).model_.apply(abc[0])
