"""The command's other learners, and linear models that stream their input."""

import json
import subprocess
import sys

import hedgerow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

LINEAR = "--target y --learner linear"


def train(arguments, stdin=None):
    command = [sys.executable, "-m", "hedgerow", "train", *arguments.split(), "--json"]
    done = subprocess.run(command, input=stdin, capture_output=True)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr.decode()


def saved():
    return hedgerow.load("model.hedgerow")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clicks(rng):
    """Enough rows for several batches."""
    rows, effects = 120_000, rng.standard_normal(50)
    site, price = rng.integers(0, 50, rows), rng.standard_normal(rows)
    frame = pd.DataFrame(
        {"site": [f"a rather long name for site {at}" for at in site], "price": (500 + 100 * price).round(2)}
    )
    return frame.assign(y=np.where(price + effects[site] + rng.logistic(size=rows) > 3, "yes", "no"))


def excess_loss(frame):
    X, best = frame.drop(columns="y"), hedgerow.LinearClassifier()
    return log_loss(frame.y, saved().predict_proba(X)) / log_loss(frame.y, best.fit(X, frame.y).predict_proba(X)) - 1


@pytest.mark.parametrize(
    ("learner", "prefix", "kind"),
    [
        ("adaboost", "AdaBoost", "trial"),
        ("forest", "RandomForest", "out_of_bag"),
        ("bagging", "Bagging", "out_of_bag"),
        ("linear", "Linear", "trial"),
    ],
)
def test_each_learner_is_pythons_and_says_how_good_it_is(mixed, learner, prefix, kind):
    X, y = mixed
    X.assign(y=y).to_csv("data.csv", index=False)
    summary = train(f"data.csv --target y --learner {learner}")
    assert np.array_equal(saved().predict(X), getattr(hedgerow, prefix + "Regressor")().fit(X, y).predict(X))
    assert (summary["learner"], summary["estimate"]["kind"], summary["training_rows"]) == (learner, kind, 1500)
    assert 0.7 < summary["estimate"]["scores"]["r2"] < saved().evaluate(X, y)["r2"] + 0.03


@pytest.mark.parametrize("order", ["y", "site", "price"])
def test_one_pass_over_a_sorted_file_comes_near_the_optimum(clicks, order):
    clicks.sort_values(order).to_csv("data.csv", index=False)
    summary = train(f"data.csv {LINEAR} --stream true --max-iter 1")
    assert (summary["training_rows"], summary["estimate"]["kind"]) == (len(clicks), "progressive")
    assert excess_loss(clicks) < 0.01


def test_standard_input_parquet_and_any_number_of_threads(clicks):
    text, models = clicks.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"), set()
    for threads in (1, 7):
        assert train(f"- {LINEAR} --stream true --n-jobs {threads}", text)["training_rows"] == len(clicks)
        models.add(saved().to_bytes())
    assert (len(models), excess_loss(clicks) < 0.01) == (1, True)
    clicks.to_parquet("data.parquet", row_group_size=7000)
    clicks[:999].to_csv("valid.csv", index=False)
    summary = train(f"data.parquet {LINEAR} --stream true --max-iter 2 --valid valid.csv")
    assert (summary["training_rows"], summary["validation_rows"], excess_loss(clicks) < 0.01) == (
        len(clicks),
        999,
        True,
    )


def test_every_row_is_read_once_though_cells_span_lines(clicks):
    clicks.assign(site=clicks.site.str.replace(" for ", ',\n"for"\n')).to_csv("data.csv", index=False)
    assert train(f"data.csv {LINEAR} --stream true --max-iter 1")["training_rows"] == len(clicks)
    assert len(saved().coefficients()["kind"]) == 51


def test_a_saved_model_goes_on_learning(clicks):
    clicks[:300].to_csv("first.csv", index=False)
    clicks[300:][["y", "price", "site"]].to_csv("rest.csv", index=False)
    train(f"first.csv {LINEAR}")
    assert excess_loss(clicks) > 0.05
    assert train("rest.csv --target y --resume model.hedgerow")["training_rows"] == len(clicks)
    assert excess_loss(clicks) < 0.01
    assert 'the model predicts "y"' in train("rest.csv --target site --resume model.hedgerow")


def test_classes_can_be_named_before_they_are_seen():
    assert train(f"- {LINEAR} --classes -1,1", b"x,y\n1,1\n2,1\n")["classes"] == [-1, 1]


@pytest.mark.parametrize("source", ["data.csv", "-"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,oops,no", 'line 100002, column "price" has "oops"'),
        ("x,1", "line 100002 has 2 cells"),
        ("x,1,", "line 100002 has no target"),
        ('"x,1,no', "line 100002 opens a quote"),
    ],
)
def test_a_fault_deep_in_a_stream_is_named_by_its_line(clicks, tmp_path, source, line, message):
    lines = clicks.to_csv(index=False).splitlines()
    text = "\n".join([*lines[:100_001], line, *lines[100_001:]])
    (tmp_path / "data.csv").write_text(text)
    assert message in train(f"{source} {LINEAR} --stream true", text.encode())
    assert not (tmp_path / "model.hedgerow").exists()


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (f"{LINEAR} --stream true --max-iter 2", "x,y\n1,2\n", "is read only once"),
        (f"{LINEAR} --stream true", "x,y\n", "has no rows"),
        (f"{LINEAR} --stream true", "x,y\n1,a\n2,a\n", "only one class, a; shuffle the rows"),
        (f"{LINEAR} --stream true", "x,y\n1,0\n2,0\n", "say --task regression or --task classification"),
        ("--target y --stream true", "x,y\n1,2\n", "need a linear model"),
        (f"{LINEAR} --n-estimators 5", "x,y\n1,2\n", "--n-estimators does not apply to a linear model"),
    ],
)
def test_what_cannot_be_streamed_says_why(arguments, text, message):
    assert message in train(f"- {arguments}", text.encode())
