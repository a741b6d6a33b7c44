"""The command, run as a user runs it."""

import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import hedgerow
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "hedgerow"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, mixed):
    monkeypatch.chdir(tmp_path)
    X, y = mixed
    X.assign(y=y).to_csv("data.csv", index=False)


def run(line):
    return subprocess.run(COMMAND + shlex.split(line), capture_output=True, text=True, encoding="utf-8")


def succeed(line):
    done = run(line)
    assert done.returncode == 0, done.stderr
    return done.stdout


def table(line):
    return pd.read_csv(io.StringIO(succeed(line)), keep_default_na=False)


def refuse(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(line)
    assert (done.returncode in (1, 2), done.stdout) == (True, "")
    assert re.search(message, done.stderr), done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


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


SPELLINGS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "spaces and NA": lambda text: re.sub(r"(?m)^,", "NA,", text).replace(",,", ",?,").replace(",", " , ").encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "quotes and empty rows": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).replace("\n", "\n\n,,,,,\n").encode(),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_file_as_people_save_it(respell):
    Path("other.csv").write_bytes(respell(Path("data.csv").read_text()))
    succeed("train data.csv --target y --n-estimators 9 -o clean")
    succeed("train other.csv --target y --n-estimators 9 -o other")
    assert Path("other").read_bytes() == Path("clean").read_bytes()


def test_a_large_file_with_line_breaks_in_cells_and_a_late_surprise(rng):
    frame = pd.DataFrame(
        {"note": rng.choice(['5" nail', "one,\ntwo", '"\n"'], 150_000), "code": np.arange(150_000) % 7}
    )
    frame = frame.assign(y=frame.note.str.len() + frame.code / 2, code=frame.code.astype(str))
    frame.loc[130_000:, "code"] = "007"
    frame.to_csv("large.csv", index=False)
    summary = json.loads(succeed("train large.csv --target y --preset plain --json"))
    assert (summary["training_rows"], [column["kind"] for column in summary["columns"]]) == (150_000, ["category"] * 2)
    predicted = table("predict model.hedgerow large.csv --keep note")
    assert predicted.note.equals(frame.note)
    assert np.abs(predicted.prediction - frame.y)[:130_000].max() < 0.01


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        (["994", "1.001", "2.000.000"], "--decimal comma"),
        (["994", "1,001", "2,000,000"], "--decimal point"),
        (["994,0", "1.001", "2.000.000,00"], ""),
        (["994.0", "1,001", "2e6"], ""),
    ],
)
def test_thousands_are_read_once_the_decimal_mark_is_known(cells, flags):
    hedgerow.GradientBoostingRegressor().fit({"x": [1.001, 994, 1001, 2e6] * 9}, [0, 1, 2, 3] * 9).save("model")
    Path("new.csv").write_text("x;id\n" + "".join(f"{cell};a\n" for cell in cells))
    assert table(f"predict model new.csv {flags}").prediction.round().tolist() == [1, 2, 3]


def test_one_padded_number_makes_no_column_of_codes():
    Path("a.csv").write_text("x,zip,y\n007,01234,0.5\n" + "".join(f"{row},{row % 2}1234,{row}\n" for row in range(50)))
    columns = json.loads(succeed("train a.csv --target y --json"))["columns"]
    assert [column["kind"] for column in columns] == ["number", "category"]


def test_every_row_gets_a_prediction():
    hedgerow.GradientBoostingRegressor().fit(np.eye(2), [1, 2]).save("model")
    Path("new.csv").write_text("x,z\n1.5,1\n,\n2,2\n")
    assert len(table("predict model new.csv")) == 3
    Path("new.csv").write_text("1.5,1\n2,2\n")
    refuse("predict model new.csv", "must be a header")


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


NUMBERS = "".join(f"{row},{row}.5\n" for row in range(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("x,y\n", "has no rows"),
        ("y\n1.5\n", "no column to learn from"),
        ("x,x,y\n1,2,3.5\n", 'column "x" appears twice'),
        ("x,y\n1,2.5\n\n3\n", "line 4 has 1 cell, but the header has 2"),
        ('x,y\n1,2.5\n"3,4\n5,6\n', "line 3 opens a quote that is never closed"),
        ("x,y\r\n1,2.5\r\n2,\r\n", "line 3 has no target"),
        ("x,y\n1,1\n2,2\n3,5\n", "--task regression or --task classification"),
        (f"x,y\n{NUMBERS}1O,3\n", 'line 22, column "x" has "1O", which is not a number'),
        ('x,y\n"1,234",1.5\n"5,678",2.5\n', 'line 2, column "x" has "1,234".*--decimal'),
        ("x;y\n994;1,5\n1.001;2,5\n", 'line 3, column "x" has "1.001".*--decimal'),
        ("x,y\n31-Jan-2020,1.5\n", "a date like 2024-01-31"),
        ("x,y\n" + "".join(f"{size} mm,1.5\n" for size in range(30)), '"0 mm", which is not a number'),
        ("x,y\n01/02/2024,1.5\n03/04/2024,2.5\n", "a date like 2024-01-31"),
        ("x,y\ncaf\udce9,1.5\n", "UTF-8"),
        ("PAR1 and no more", "(?i)parquet"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_file_is_refused(text, message):
    Path("bad.csv").write_bytes(text.encode(errors="surrogateescape"))
    refuse("train bad.csv --target y", message)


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
