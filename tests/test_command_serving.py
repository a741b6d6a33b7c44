"""The commands that apply, describe and export a model that is already trained."""

import io
import json
import subprocess
import sys
from pathlib import Path

import hedgerow
import lightgbm
import numpy as np
import pandas as pd
import pytest
from command_line import COMMAND, folder, refuse, run, succeed, table  # noqa: F401 (folder is a fixture)
from sklearn.datasets import dump_svmlight_file


@pytest.fixture
def model(mixed):
    model = hedgerow.GradientBoostingRegressor(n_estimators=10, early_stopping=False).fit(*mixed).model_
    model.save("model")
    return model


def test_many_batches_come_out_in_order(mixed, model):
    X = pd.concat([mixed[0]] * 200, ignore_index=True).assign(id=lambda X: X.index, note='two\n"lines"')
    X.to_csv("many.csv", index=False)
    X.to_parquet("groups.parquet", row_group_size=70_000)
    X.to_parquet("one group.parquet", row_group_size=len(X))
    piped = subprocess.check_output(
        [*COMMAND, "predict", "model", "-", "--keep", "id"], input=Path("many.csv").read_bytes()
    )
    found = [table(f"predict model '{name}' --keep id") for name in ("many.csv", "groups.parquet", "one group.parquet")]
    for each in [*found, pd.read_csv(io.BytesIO(piped))]:
        assert np.array_equal(each.id, X.id)
        assert np.allclose(each.prediction, model.predict(X), rtol=1e-12)

    X[:0].to_csv("none.csv", index=False)
    X[:0].to_parquet("none.parquet")
    assert succeed("predict model none.csv") == succeed("predict model none.parquet") == "prediction\n"
    Path("many.csv").write_bytes(Path("many.csv").read_bytes() + b"1,many,pro,true,2020-01-01,0,\n")
    refuse("predict model many.csv --output out.csv", 'line 600002, column "count" has "many"')


def test_a_libsvm_file_may_show_late_where_its_indices_start(rng):
    X = rng.integers(1, 99, (200_000, 4)) * [0, 1, 1, 0]
    X[-1] = 5
    model = hedgerow.LinearRegressor().fit(X, X.sum(axis=1)).model_
    model.save("model")
    for from_zero in True, False:
        dump_svmlight_file(X, np.arange(len(X)), "rows.svm", zero_based=from_zero)
        found = table("predict model rows.svm --keep label")
        assert np.array_equal(found.label, np.arange(len(X)))
        assert np.allclose(found.prediction, model.predict(X), rtol=1e-12)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_the_input(abc):
    hedgerow.LinearRegressor().fit(*abc).save("model")
    rows = b"1.5,2.5,3.5,%s\n" % (b"x" * 1000) * 1000
    with subprocess.Popen(
        [*COMMAND, "predict", "model", "-", "--n-jobs", "2", "-o", "out"], stdin=subprocess.PIPE
    ) as job:
        job.stdin.write(b"a,b,c,padding\n")
        for _ in range(300):
            job.stdin.write(rows)
        peak_kb = int(Path(f"/proc/{job.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    assert (job.returncode, len(pd.read_csv("out"))) == (0, 300_000)
    assert peak_kb < 120_000


def test_rounds_trees_and_exports_are_pythons(mixed, model):
    found = table("predict model data.csv --rounds 3").prediction
    assert np.allclose(found, model.first_rounds(3).predict(mixed[0]), rtol=1e-12)
    assert succeed("inspect model --tree 2") == model.tree_text(2) + "\n"
    for format in "onnx", "xgboost":
        succeed(f"export model --format {format} --output ours")
        model.export("theirs", format)
        assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    refuse("predict model data.csv --rounds 11", "--rounds must be from 1 to the model's 10")
    refuse("inspect model --tree 10", "--tree must be below 10")
    refuse("export model --format onnx --output model", "also an input")
    succeed("train data.csv --target y --learner linear --output linear")
    refuse("export linear --format xgboost --output ours", "export to ONNX")


def test_a_lightgbm_model_serves_a_file(mixed):
    X, y = mixed[0].drop(columns="joined").astype({"plan": "category"}), mixed[1]
    X = X.rename(columns={"amount": "amount paid"})
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, y > 3), 10)
    booster.save_model("model.txt")
    X.assign(y=(y > 3).astype(int)).to_csv("rows.csv", index=False)
    assert np.allclose(table("predict model.txt rows.csv").probability_1, booster.predict(X), rtol=1e-12)
    accuracy = json.loads(succeed("evaluate model.txt rows.csv --target y --json"))["accuracy"]
    assert accuracy == pytest.approx(np.mean((booster.predict(X) > 0.5) == (y > 3)))
    assert "Trained by LightGBM on 4 columns, for 10 rounds" in run("inspect model.txt").stdout


def test_a_parquet_category_of_booleans(mixed, model):
    mixed[0].astype({"active": "category"}).to_parquet("rows.parquet")
    assert np.allclose(table("predict model rows.parquet").prediction, model.predict(mixed[0]), rtol=1e-12)
