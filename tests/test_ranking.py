"""Ranking losses and metrics."""

import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from hedgerow import GradientBoostingRanker
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

LOSSES = ["lambdamart", "pairwise", "softmax"]


@pytest.fixture
def searches(rng):
    """150 queries of 1 to 120 rows, whose own effect on the relevance is no help in ranking."""
    qid = np.repeat(np.arange(150), rng.integers(1, 121, 150))
    X = rng.integers(0, 50, (len(qid), 4)).astype(float)
    signal = np.sin(X[:, 0] / 8) + X[:, 1] / 30 + rng.standard_normal(150)[qid] + 0.3 * rng.standard_normal(len(qid))
    return X, np.digitize(signal, [0.5, 1.5, 2.5]), qid


@pytest.mark.parametrize("loss", [*LOSSES, "squared_error"])
@pytest.mark.parametrize("preset", ["auto", "plain"])
def test_every_loss_learns_to_rank(searches, loss, preset):
    X, y, qid = searches
    seen = qid < 100
    model = GradientBoostingRanker(loss=loss, preset=preset).fit(X[seen], y[seen], qid=qid[seen])
    assert model.score(X[~seen], y[~seen], qid=qid[~seen]) > (0.8 if loss == "squared_error" else 0.86)


def test_lambdamart_takes_lightgbms_steps(searches, rng):
    X, y, qid = searches
    start = rng.standard_normal(len(y))  # Without ties, which the two break differently.
    ours = GradientBoostingRanker(preset="plain", n_estimators=3, max_leaf_nodes=4, min_samples_leaf=1)
    theirs = lightgbm.LGBMRanker(n_estimators=3, num_leaves=4, min_child_samples=0, reg_lambda=1, verbose=-1, n_jobs=1)
    theirs.fit(X, y, group=np.bincount(qid), init_score=start)
    assert ours.fit(X, y, qid=qid, offset=start).predict(X, offset=0 * start) == pytest.approx(
        theirs.predict(X), abs=1e-4
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_the_order_of_rows_and_the_spelling_of_ids_do_not_matter(searches, rng, loss):
    X, y, qid = searches
    order, model = rng.permutation(len(y)), GradientBoostingRanker(loss=loss, n_estimators=20, subsample=1.0)
    expected = model.fit(X, y, qid=qid).predict(X)
    assert model.fit(X[order], y[order], qid=qid[order].astype(str)).predict(X) == pytest.approx(expected, abs=1e-6)
    model.set_params(early_stopping=False)
    assert model.fit(X, y, qid=qid + 2**60).predict(X) == pytest.approx(model.fit(X, y, qid=qid).predict(X), abs=1e-6)


@pytest.mark.parametrize(("loss", "rows"), [("pairwise", 30), ("softmax", 300)])
def test_the_loss_is_its_formula(rng, loss, rows):
    X, y, qid = rng.random((2 * rows, 2)), rng.integers(0, 3, 2 * rows), np.arange(2 * rows) % 2
    model = GradientBoostingRanker(loss=loss, preset="plain", n_estimators=5).fit(X, y, qid=qid)

    def formula(y, scores):
        if loss == "pairwise":
            return np.logaddexp(0, scores - scores[:, None])[y[:, None] > y].mean()
        shares = (2.0**y - 1) / (2.0**y - 1).sum()
        return (shares * (np.log(np.maximum(shares, 1e-300)) - scores + np.logaddexp.reduce(scores))).sum()

    expected = np.mean([formula(y[qid == each], model.predict(X)[qid == each]) for each in (0, 1)])
    assert model.history_["training_loss"][-1] == pytest.approx(expected)


def test_metrics_average_over_ties_and_leave_out_hopeless_queries(rng):
    X, y, qid = rng.integers(0, 3, (120, 1)), rng.integers(0, 4, 120) * rng.integers(0, 2, 120), np.arange(120) % 20
    y[qid == 3] = 0
    model = GradientBoostingRanker(preset="plain", min_samples_leaf=1).fit(X, y, qid=qid)
    rows = pd.DataFrame({"y": y, "score": model.predict(X)}).groupby(qid)

    def measure(query):
        orders = (query.y.to_numpy()[np.lexsort([each, -query.score])] > 0 for each in itertools.permutations(range(6)))
        hits, ranks = np.array(list(orders)), np.arange(1, 7)
        precisions = hits * hits.cumsum(axis=1) / ranks
        return {
            "ndcg@3": ndcg_score([2.0**query.y - 1], [query.score], k=3),
            "ndcg": ndcg_score([2.0**query.y - 1], [query.score]),
            "map": precisions.sum(axis=1).mean() / hits[0].sum(),
            "map@2": precisions[:, :2].sum(axis=1).mean() / min(hits[0].sum(), 2),
            "mrr": (hits / ranks).max(axis=1).mean(),
            "mrr@2": (hits / ranks)[:, :2].max(axis=1).mean(),
        }

    expected = pd.DataFrame([measure(query) for _, query in rows if query.y.any()]).mean().to_dict()
    found = model.model_.evaluate(X, y, qid=qid, metrics=expected)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("top", [31, 5000])
def test_no_cap_on_relevance_or_on_a_querys_size(rng, loss, top):
    X = rng.random((10_001, 2))
    y, qid = (X[:, 0] * (top + 1)).astype(int), np.zeros(10_001)
    scores = GradientBoostingRanker(loss=loss, n_estimators=30).fit(X, y, qid=qid).predict(X)
    assert np.isfinite(scores).all()
    assert X[np.argsort(-scores)[:10], 0].min() > 0.95


@pytest.mark.parametrize(("folds", "held"), [(1, 200), ("auto", 1000)])
def test_early_stopping_holds_out_whole_queries(rng, folds, held):
    qid = rng.permutation(1000) % 20
    model = GradientBoostingRanker(scoring="ndcg@5", averaged_folds=folds)
    model.fit(rng.random((1000, 2)), rng.integers(0, 3, 1000), qid=qid)
    record = model.model_.training()
    assert (record["validation_rows"], record["split_by"]) == (held, ["queries"])
    assert record["validation"]["ndcg@5"] == pytest.approx(model.history_["validation_score"][model.n_iter_ - 1])


def test_a_ranker_in_a_grid_search(searches):
    X, y, qid = searches
    search = GridSearchCV(
        make_pipeline(GradientBoostingRanker()), {"gradientboostingranker__max_depth": [1, 3]}, cv=GroupKFold(2)
    )
    by_column = search.fit(pd.DataFrame(X, columns=list("abcd")).assign(qid=qid), y, groups=qid).cv_results_[
        "mean_test_score"
    ]
    assert search.best_estimator_.n_features_in_ == 4
    assert by_column.min() > 0.85
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(GradientBoostingRanker(), {"max_depth": [1, 3]}, cv=GroupKFold(2))
        assert np.array_equal(search.fit(X, y, groups=qid, qid=qid).cv_results_["mean_test_score"], by_column)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"qid": None}, "needs each row's query id"),
        ({"qid": [0, 0, 1]}, "there are 3 query ids"),
        ({"qid": ["a", "a", None, "b"]}, "row 2 .* has no query id"),
        ({"y": [0, 1, -1, 0]}, "row 2 .* relevances of 0 or more"),
        ({"y": [0, 0, 0, 0]}, "no row has a relevance above 0"),
        ({"X_val": np.eye(4), "y_val": [0, 1, 1, 0]}, "validation data, ranking needs"),
    ],
    ids=str,
)
def test_bad_queries_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRanker().fit(**{"X": np.eye(4), "y": [0, 1, 1, 0], "qid": [0, 0, 1, 1]} | change)
