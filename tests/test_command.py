"""The command, run as a user runs it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd
import pytest
from command_line import COMMAND, folder, refuse, run, succeed, table  # noqa: F401 (folder is a fixture)

ROOT = Path(__file__).parent.parent


def test_the_command_and_python_make_the_same_model(mixed):
    X, y = mixed
    X.assign(y=y).set_axis(np.arange(len(y)) ** 2).to_parquet("data.parquet", row_group_size=400)
    expected = hedgerow.GradientBoostingRegressor(max_leaf_nodes=9).fit(X, pd.Series(y, name="y")).model_
    for file in "data.csv", "data.parquet":
        succeed(f"train {file} --target y --max-leaf-nodes 9")
        assert Path("model.hedgerow").read_bytes() == expected.to_bytes()
        assert np.array_equal(table(f"predict model.hedgerow {file}").prediction, expected.predict(X))
        assert json.loads(succeed(f"evaluate model.hedgerow {file} --json")) == expected.evaluate(X, y) | {"rows": 1500}


def test_a_classifier_from_training_to_inspection():
    penguins = ROOT / "examples/penguins.csv"
    summary = succeed(f"train {penguins} --target species --ignore year --class-weight Adelie=2,Gentoo=1 -o birds")
    assert re.search(
        r"3 classes: Adelie, Chinstrap, Gentoo.*island +category.*held out.*accuracy +(0\.9|1)", summary, re.S
    )
    predicted = table(f"predict birds {penguins} --keep species,year")
    assert list(predicted)[:4] == ["species", "year", "prediction", "probability_Adelie"]
    assert (predicted.species == predicted.prediction).mean() > 0.97
    assert json.loads(succeed(f"predict birds {penguins} --json").splitlines()[0])["prediction"] == "Adelie"
    inspected = json.loads(succeed("inspect birds --json"))
    assert inspected["trees"] == inspected["params"]["averaged_folds"] * inspected["rounds"]
    assert inspected["params"]["class_weight"] == {"Adelie": 2, "Gentoo": 1}
    assert "max_leaf_nodes" in succeed("inspect birds")


@pytest.mark.parametrize(
    ("target", "scores"), [("body_mass_g", [""]), ("species", ["_Adelie", "_Chinstrap", "_Gentoo"])]
)
def test_explain_writes_pythons_shap_values(target, scores):
    penguins = pd.read_csv(ROOT / "examples/penguins.csv").dropna()
    penguins.to_csv("penguins.csv", index=False)
    succeed(f"train penguins.csv --target {target} --n-estimators 5 --output model")
    found, model = table("explain model penguins.csv --keep year"), hedgerow.load("model")
    stems = ["expected", *(f"shap_{field.name}" for field in model.schema)]
    assert list(found) == ["year", *(stem + score for stem in stems for score in scores)]
    numbers = found.to_numpy()[:, 1:].reshape(len(found), len(stems), -1).squeeze()
    assert numbers[:, 1:] == pytest.approx(model.shap_values(penguins))
    assert numbers.sum(axis=1) == pytest.approx(model.predict_raw(penguins))


def test_weights_and_a_validation_file(mixed):
    X, y = mixed
    frame = X.assign(y=y, w=np.arange(1500) % 3)
    frame[:1000].to_csv("train.csv", index=False)
    frame[1000:].iloc[:, ::-1].to_csv("valid.csv", index=False)
    summary = json.loads(succeed("train train.csv --target y --weight w --valid valid.csv --json"))
    assert (summary["training_rows"], summary["validation_rows"], summary["held_out"]) == (666, 334, False)
    assert (
        summary["validation"].items()
        < json.loads(succeed("evaluate model.hedgerow valid.csv --weight w --json")).items()
    )


def test_the_model_decides_how_a_column_is_read():
    frame = pd.DataFrame({"region": ["NA", " EU", None, "10"] * 50})
    model = hedgerow.GradientBoostingRegressor().fit(frame, np.arange(200) % 4)
    model.save("model.hedgerow")
    Path("new.csv").write_text("id,region\n1,NA\n2, EU\n3,\n4,10\n")
    assert np.array_equal(table("predict model.hedgerow new.csv").prediction, model.predict(frame[:4]))


def test_text_stays_text_in_a_spreadsheet_and_on_the_terminal():
    frame = pd.DataFrame({"=1+1": ["@cmd", "-5"] * 20, "\x1b[2Jx": [1, 2] * 20, "y": ["=A1", "+b"] * 20})
    frame.to_csv("odd.csv", index=False)
    assert "\x1b" not in succeed("train odd.csv --target y")
    lines = [line.split(",")[:2] for line in succeed("predict model.hedgerow odd.csv --keep =1+1").splitlines()[:3]]
    assert lines == [["'=1+1", "prediction"], ["'@cmd", "'=A1"], ["-5", "'+b"]]


def test_a_column_that_gives_the_target_away_is_remarked_on():
    pd.read_csv("data.csv").eval("leak = 2 * y").to_csv("leaky.csv", index=False)
    assert 'column "leak"' in run("train leaky.csv --target y").stderr
    assert run("train data.csv --target y").stderr == ""


def test_a_closed_pipe_is_a_quiet_exit():
    succeed("train data.csv --target y --n-estimators 1")
    pd.concat([pd.read_csv("data.csv")] * 30).to_csv("long.csv", index=False)
    process = subprocess.Popen(
        [*COMMAND, "predict", "model.hedgerow", "long.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv --target y", "absent.csv"),
        ("train data.csv --target z", 'no column "z"; the columns are "amount"'),
        ("train data.csv --target y --ignore count,cuont", 'no column "cuont"'),
        ("train data.csv --target y --num-leaves 5", "--max-leaf-nodes"),
        ("train data.csv --target y --subsample -1", "--subsample must be a number above 0"),
        ("train data.csv --target y --task classification", "not a class label"),
        ("train data.csv --target y --output data.csv", "also an input"),
        ("train data.csv --target y --output nowhere/model", "cannot write nowhere/model"),
        ("predict data.csv data.csv --output out.csv", "not a hedgerow model"),
        ("predict cut data.csv --output out.csv", "damaged"),
        ("predict model.hedgerow other.csv --output out.csv", 'no column "amount"'),
        ("evaluate model.hedgerow data.csv --target plan", "which is not a number"),
    ],
    ids=lambda value: value[-22:],
)
def test_a_bad_request_is_refused(line, message):
    succeed("train data.csv --target y --n-estimators 1")
    Path("cut").write_bytes(Path("model.hedgerow").read_bytes()[:-9])
    Path("other.csv").write_text("a,b\n1,2\n")
    refuse(line, message)


def test_labels_that_the_model_does_not_know_are_not_scored():
    Path("a.csv").write_text("x,y\n1,yes\n2,no\n")
    Path("b.csv").write_text("x,y\n1,yes.\n")
    succeed("train a.csv --target y")
    message = r'b.csv: line 2 has target "yes.", which is not one of the model\'s classes \("no", "yes"\)'
    refuse("evaluate model.hedgerow b.csv", message)
    refuse("train a.csv --target y --valid b.csv", message)


def test_help_is_brief_unless_more_is_asked_for():
    brief, full = succeed("train --help"), succeed("help train")
    assert "\nStopping:\n" in brief
    assert ("It takes" in brief, "It takes" in full) == (False, True)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_a_flag():
    words = "COMP_WORDS=(hedgerow train --learning); COMP_CWORD=2; _hedgerow hedgerow --learning train"
    script = f'{succeed("completions bash")}\n{words}; echo "${{COMPREPLY[@]}}"'
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout == "--learning-rate\n"
