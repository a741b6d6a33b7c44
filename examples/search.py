"""Train a search ranker, export it to ONNX and XGBoost's JSON, and check both against its own scores."""

import hedgerow
import numpy as np
import onnxruntime
import pandas as pd
import xgboost

rng = np.random.default_rng(0)
queries, results = 300, 20
qid = np.repeat(np.arange(queries), results)
X = pd.DataFrame(rng.random((len(qid), 4)), columns=["title_match", "body_match", "clicks", "freshness"])
relevance = (2 * X.title_match * X.clicks + X.body_match + rng.random(len(X))).astype(int)
train, test = qid < 240, qid >= 240

# One model, rather than an average of folds, keeps the exported files small.
ranker = hedgerow.GradientBoostingRanker(averaged_folds=1).fit(X[train], relevance[train], qid=qid[train])
model = ranker.model_
metrics = model.evaluate(X[test], relevance[test], qid=qid[test])
scores = model.predict(X[test])

model.export("ranker.onnx", "onnx")
(onnx_scores,) = onnxruntime.InferenceSession("ranker.onnx").run(["prediction"], {"X": X[test].to_numpy()})

model.export("ranker.json", "xgboost")
xgboost_scores = xgboost.Booster(model_file="ranker.json").predict(xgboost.DMatrix(X[test]))

# Both formats add up the trees in 32 bits.
gaps = {"ONNX": np.abs(onnx_scores[:, 0] - scores).max(), "XGBoost": np.abs(xgboost_scores - scores).max()}
print(f"NDCG@10 on new queries: {metrics['ndcg@10']:.3f}")
for name, gap in gaps.items():
    print(f"{name}'s scores differ by at most {gap:.1e}")
