"""Losses, ranking, constraints, validation and checkpoints through the command."""

import json
import subprocess
import time
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd
import pytest
from command_line import COMMAND, refuse, succeed, table
from hedgerow import GradientBoostingClassifier, GradientBoostingRanker, GradientBoostingRegressor
from sklearn.datasets import dump_svmlight_file


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch, mixed, rng):
    monkeypatch.chdir(tmp_path)
    X, y = mixed
    frame = X.assign(
        y=y.round(4),
        z=(y * X["count"]).round(4),
        claims=rng.poisson(np.exp(y / 4)),
        exposure=rng.uniform(-1, 0, 1500).round(3),
        who=rng.integers(0, 60, 1500),
        high=y > 3,
        low=y < 1,
    )
    frame.to_csv("data.csv", index=False)
    return frame


def without(*used):
    return "--ignore " + ",".join(
        name for name in ("y", "z", "claims", "exposure", "who", "high", "low") if name not in used
    )


@pytest.mark.parametrize(
    ("flags", "estimator", "roles", "header"),
    [
        (
            "--target claims --loss poisson --offset exposure",
            GradientBoostingRegressor(loss="poisson"),
            {"y": "claims", "offset": "exposure"},
            ["prediction"],
        ),
        (
            "--target y --quantile 0.1,0.9 --groups who --n-estimators 40",
            GradientBoostingRegressor(quantile=[0.1, 0.9], n_estimators=40),
            {"y": "y", "groups": "who"},
            ["quantile_0.1", "quantile_0.9"],
        ),
        (
            "--target y,z --time joined",
            GradientBoostingRegressor(),
            {"y": ["y", "z"], "time": "joined"},
            ["prediction_y", "prediction_z"],
        ),
        (
            "--target high,low",
            GradientBoostingClassifier(),
            {"y": ["high", "low"]},
            ["prediction_high", "prediction_low", "probability_high", "probability_low"],
        ),
        (
            "--target claims --event high",
            GradientBoostingRegressor(loss="cox"),
            {"y": ["claims", "high"]},
            ["prediction"],
        ),
        ("--target claims --qid who", GradientBoostingRanker(), {"y": "claims", "qid": "who"}, ["prediction"]),
        (
            "--target y --monotonic-cst amount=-1,count=1 --interaction-cst 'amount,plan;count' --line-search leaf",
            GradientBoostingRegressor(
                monotonic_cst={"amount": -1, "count": 1},
                interaction_cst=[["amount", "plan"], ["count"]],
                line_search="leaf",
            ),
            {"y": "y"},
            ["prediction"],
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_command_and_python_agree(frame, mixed, flags, estimator, roles, header):
    X, arguments = mixed[0], {role: frame[name] for role, name in roles.items()}
    flags += " " + without(*np.hstack(list(roles.values())))
    if "offset" in roles:
        X, arguments["offset"] = X.join(frame[roles["offset"]]), roles["offset"]
    model = estimator.fit(X, **arguments).model_
    succeed(f"train data.csv {flags}")
    assert Path("model.hedgerow").read_bytes() == model.to_bytes()

    predicted, offset = table("predict model.hedgerow data.csv"), {"offset": arguments.get("offset")}
    assert list(predicted) == header
    expected = model.predict(X, **offset).reshape(1500, -1)
    assert predicted.to_numpy()[:, : expected.shape[1]] == pytest.approx(expected, rel=1e-12)
    scores = model.evaluate(X, arguments["y"], qid=arguments.get("qid"), **offset)
    assert json.loads(succeed("evaluate model.hedgerow data.csv --json")) == scores | {"rows": 1500}

    found, ours = (
        json.loads(succeed(f"cv data.csv {flags} --folds 3 --json")),
        hedgerow.cv(estimator, X, **arguments, folds=3),
    )
    assert (found["mean"], found["std"]) == (ours.mean, ours.std)


def test_intervals(frame):
    assert "held out by groups" in succeed("train data.csv --target y --groups who " + without("y", "who"))
    bounds = table("predict model.hedgerow data.csv --interval 0.8")[["lower", "upper"]]
    assert bounds.to_numpy() == pytest.approx(hedgerow.load("model.hedgerow").predict_interval(frame, 0.8))
    refuse("predict model.hedgerow data.csv --interval 90", "--interval must be a number between 0 and 1")


def test_cv_writes_out_of_fold_predictions(frame, mixed):
    flags = "--target high --time joined --n-estimators 20 " + without("high")
    assert "in 5 folds, dealt by time" in succeed(f"cv data.csv {flags} --output folds.csv --keep who")
    written = pd.read_csv("folds.csv")
    found = hedgerow.cv(GradientBoostingClassifier(n_estimators=20), mixed[0], frame.high, time=frame.joined)
    assert list(written) == ["who", "fold", "prediction", "probability_false", "probability_true"]
    assert np.array_equal(written.fold.fillna(-1), found.fold)
    assert written.probability_true.to_numpy() == pytest.approx(found.predictions[:, 1], nan_ok=True)
    assert np.array_equal(written.prediction.isna(), found.fold < 0)
    assert "in 2 folds" in succeed("cv data.csv --target y --fold-column active --learner linear " + without("y"))
    refuse("cv data.csv --target y --output data.csv", "is also an input")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_libsvm_files_with_queries(rng, line_end):
    X = (rng.random((6000, 6)) * (rng.random((6000, 6)) < [0.9, 0.9, 0.5, 0.02, 0.9, 0.5])).round(3)
    y, qid = (3 * X[:, 0] + X[:, 3]).astype(int), rng.integers(0, 200, 6000)
    dump_svmlight_file(X, y, "rank.txt", zero_based=False, query_id=qid, comment="searches")
    Path("rank.txt").write_text(Path("rank.txt").read_text().replace("\n", " # a document\n"), newline=line_end)
    assert "Ranking" in succeed("train rank.txt --valid rank.txt --n-estimators 20")
    model = GradientBoostingRanker(n_estimators=20).fit(X, y, qid=qid, X_val=X, y_val=y, qid_val=qid)
    model.save("unnamed.hedgerow")
    for name in ("model", "unnamed"):
        assert table(f"predict {name}.hedgerow rank.txt --keep qid").to_numpy() == pytest.approx(
            np.c_[qid, model.predict(X)]
        )
        scores = json.loads(succeed(f"evaluate {name}.hedgerow rank.txt --metrics ndcg@3 --json"))
        assert scores["ndcg@3"] == pytest.approx(model.model_.evaluate(X, y, qid=qid, metrics="ndcg@3")["ndcg@3"])

    Path("few.txt").write_text("0\n0 1:0.9 99:1\n")
    assert list(table("predict model.hedgerow few.txt").prediction) == pytest.approx(
        model.predict(np.diag([0.9] + [0] * 5)[1::-1])
    )
    Path("few.txt").write_text("0 2:0.9\n")
    refuse("predict unnamed.hedgerow few.txt", "neither index 0 nor 6")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 qid:1 2:x", 'line 3 has "2:x"'),
        ("1 qid:1 2:1 2:3", "line 3 has index 2 twice"),
        ("one qid:1 2:1", 'line 3 starts with "one"'),
        ("1 2:1", "line 3 has no query id"),
        ("-1 qid:1 2:1", "line 3 has target -1"),
    ],
)
def test_a_bad_libsvm_line_is_named(line, message):
    Path("bad.txt").write_text(f"1 qid:1 1:0.5\n\n{line}\n0 qid:1 1:2\n")
    refuse("train bad.txt", message)


def test_resume_adds_rounds_to_a_saved_model(frame, mixed):
    flags = "--target y --preset plain --n-estimators 10 " + without("y")
    succeed(f"train data.csv {flags} --loss huber")
    succeed(f"train data.csv {flags} --resume model.hedgerow")
    whole = GradientBoostingRegressor(preset="plain", n_estimators=20, loss="huber").fit(mixed[0], frame.y)
    assert np.array_equal(hedgerow.load("model.hedgerow").predict(frame), whole.predict(frame))


def test_a_killed_run_resumes_to_the_same_model():
    line = "train data.csv --target y --early-stopping false --n-estimators 300 " + without("y")
    succeed(f"{line} --output whole.hedgerow")
    line += " --checkpoint progress.hedgerow --checkpoint-every 1"
    with subprocess.Popen(COMMAND + line.split()) as process:
        while not Path("progress.hedgerow").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert hedgerow.load("progress.hedgerow").n_rounds >= 1
    succeed(line.replace("every 1", "every 100"))
    assert Path("model.hedgerow").read_bytes() == Path("whole.hedgerow").read_bytes()


def test_a_streamed_linear_model_takes_any_loss_and_an_offset(frame, mixed):
    succeed(
        "train data.csv --target claims --loss poisson --offset exposure --learner linear --stream true "
        + without("claims", "exposure")
    )
    exact = hedgerow.LinearRegressor(loss="poisson").fit(mixed[0], frame.claims, offset=frame.exposure)
    assert table("predict model.hedgerow data.csv").prediction.to_numpy() == pytest.approx(
        exact.predict(frame, offset=frame.exposure), rel=0.05
    )
    frame.drop(columns="exposure").to_csv("new.csv", index=False)
    refuse("predict model.hedgerow new.csv", 'there is no column "exposure"')


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "name the column to predict with --target"),
        ("--target y --loss poisson", "line [0-9]+ has target -[0-9.]+, but the loss needs targets of 0 or more"),
        ("--target claims --loss lambdamart", "needs each row's query id"),
        ("--target claims --qid who --learner forest", "does not do ranking"),
        ("--target claims --event high --loss huber", "--event needs --loss cox"),
        ("--target y --offset y", "named twice"),
        ("--target y --groups plan", "line [0-9]+ has no group"),
        ("--target y --checkpoint data.csv", "not a hedgerow model"),
    ],
)
def test_a_mistake_is_named(flags, message):
    refuse(f"train data.csv {flags}", message)
