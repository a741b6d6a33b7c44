"""Files as people save them give the clean file's result, or a message that says why not."""

import gzip
import json
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import hedgerow
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from command_line import COMMAND, refuse, run, succeed, table

ISO_DATE = r"(\d{4})-(\d\d)-(\d\d)"


@pytest.fixture(autouse=True)
def clean(tmp_path, monkeypatch, mixed):
    monkeypatch.chdir(tmp_path)
    X, y = mixed
    # A workbook keeps 15 digits.
    frame = X.assign(y=y.round(9))
    frame.to_csv("data.csv", index=False)
    return frame


def assert_reads_as_clean(file, flags="", clean="data.csv"):
    succeed(f"train {clean} --target y --preset plain --n-estimators 9 -o clean")
    succeed(f"train {file} --target y --preset plain --n-estimators 9 -o other {flags}")
    assert Path("other").read_bytes() == Path("clean").read_bytes()
    assert succeed(f"predict clean {file} {flags}") == succeed(f"predict clean {clean}")


SPELLINGS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "spaces and NA": lambda text: re.sub(r"(?m)^,", "NA,", text).replace(",,", ",?,").replace(",", " , ").encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "bars": lambda text: text.replace(",", "|").encode(),
    "titles": lambda text: ("Sales, by day\n# exported\n\n" + text).encode(),
    "padded titles": lambda text: ("Sales,,,,,\nYear:,2024,,,,\n,,,,,\n" + text).encode(),
    "a row of headings": lambda text: ("Order,,Customer,,Dates,Result\n" + text).encode(),
    "a separator line": lambda text: ("sep=;\n" + text.replace(",", ";")).encode(),
    "delimiters that end rows": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1).encode(),
    "a delimiter that ends the header": lambda text: text.replace("\n", ",\n", 1).encode(),
    "spaces before quotes": lambda text: re.sub(r"[^,\n]+", r' "\g<0>"', text).encode(),
    "capitals": lambda text: text.replace("True", "TRUE").replace("False", "false").encode(),
    "day first": lambda text: re.sub(ISO_DATE, r"\3/\2/\1", text).encode(),
    "month first": lambda text: re.sub(ISO_DATE, r"\2/\3/\1 12:00 AM", text).encode(),
    "dates with points": lambda text: re.sub(ISO_DATE, r"\3.\2.\1", text).encode(),
    "gzip": lambda text: gzip.compress(text[:999].encode()) + gzip.compress(text[999:].encode()),
    "zstd": lambda text: pa.compress(text.encode("utf-16"), "zstd", asbytes=True),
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
        (["994", "1,001", "2,000,000"], ""),
        (["994", "1 001", "2\u202f000\u202f000"], ""),
        (["994", "1'001.0", "2'000'000"], ""),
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
    assert len(table("predict model new.csv")) == 2
    hedgerow.GradientBoostingRegressor().fit({"x": [1, np.nan]}, [1, 2]).save("model")
    Path("new.csv").write_bytes(b"x\r\n1\r\n\r\n1\r\n")
    assert table("predict model new.csv").prediction.round().tolist() == [1, 2, 1]


NUMBERS = "".join(f"{row},{row}.5\n" for row in range(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("x,y\n", "has no rows"),
        ("y\n1.5\n", "no column to learn from"),
        ("x,x,y\n1,2,3.5\n", 'column "x" appears twice'),
        ("x,y\n1,2.5\n\n3\n", "line 4 has 1 cell, but the table's first line has 2"),
        ('x,y\n1,2.5\n"3,4\n5,6\n', "line 3 opens a quote that is never closed"),
        ("x,y\r\n1,2.5\r\n2,\r\n", "line 3 has no target"),
        ("x,y\n1,1\n2,2\n3,5\n", "--task regression or --task classification"),
        (f"x,y\n{NUMBERS}1O,3\n", 'line 22, column "x" has "1O", which is not a number'),
        ('x,y\n"1,234",1.5\n"5,678",2.5\n', 'line 2, column "x" has "1,234".*--decimal'),
        ("x;y\n994;1,5\n1.001;2,5\n", 'line 3, column "x" has "1.001".*--decimal'),
        ("x,y\n30-Feb-2020,1.5\n", "is not a date or a time"),
        (
            "x,y\n31/01/2020,1.5\n01/31/2020,2.5\n",
            'line 3.*"01/31/2020", which is not a date with the day first',
        ),
        ("x,y\n1,1.5\n2,2.5\nn.a.,3.5\n4,4.5\n", 'line 4, column "x" has "n.a."'),
        ("x\tz\ty\n994\t1,5\t1\n1.001\t2\t2\n", 'column "x" has numbers such as 1.234.*--decimal'),
        ("x,y\n" + "1,1.5\n2,2.5\n3,3.5\n-,4.5\n" * 9, 'line 5, column "x" has "-"'),
        ("x,y\nOslo,1.5\nRome,2.5\nTotal,4.0\n", 'line 4, column "x" has "Total", which seems to be a row of totals'),
        ('x,y\n"Oslo,1.5\nRome,2.5\n5" pipe,3.5\n', "line 2 opens a quote"),
        ("x,y\n1,2.5,3\n2,2.5\n", "line 2 has 3 cells"),
        ("x\0,\0y\0\n\0", "--encoding"),
        ("PK\x03\x04 and no more", "a workbook that is damaged"),
        ("x,y\n" + "".join(f"{size} mm,1.5\n" for size in range(30)), '"0 mm", which is not a number'),
        ("x,y\n01/02/2024,1.5\n03/04/2024,2.5\n", 'line 2, column "x" has "01/02/2024".*--dates day-first'),
        ("x,y\ncaf\udce9,1.5\n", "not text in UTF-8.*--encoding"),
        ("PAR1 and no more", "(?i)parquet"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_file_is_refused(text, message):
    Path("bad.csv").write_bytes(text.encode(errors="surrogateescape"))
    refuse("train bad.csv --target y", message)


@pytest.mark.parametrize(
    ("text", "flags", "predictions"),
    [("x\n1,0\n2,0\n", "", [1, 2]), ("1,0\n2,0\n", "--decimal comma", [1, 2]), ("\n1\n2\n", "--no-header", [3, 1, 2])],
)
def test_a_file_of_one_column(text, flags, predictions):
    hedgerow.GradientBoostingRegressor().fit([[1], [2], [np.nan]] * 9, [1, 2, 3] * 9).save("model")
    Path("new.csv").write_text(text)
    assert table(f"predict model new.csv {flags}").prediction.round().tolist() == predictions


def test_one_batch_of_a_file_is_not_read_with_another_decimal_mark():
    hedgerow.GradientBoostingRegressor().fit({"x": [1, 2]}, [1, 2]).save("model")
    Path("new.tsv").write_text("x\tz\n" + "1.500\t1\n" * 500_000 + "1.500,5\t1\n")
    refuse("predict model new.tsv -o out.csv", "such as 1.234.*--decimal")


def test_a_file_without_a_header(clean):
    rows = clean.to_csv(index=False, header=False, na_rep="?").replace(",", ", ")
    Path("bare.csv").write_text("|a remark\n" + rows + "\n")
    assert_reads_as_clean("bare.csv", "--names " + ",".join(clean))
    refuse("train bare.csv --target y", r'(?s)start on line 2.*line 2 looks like data.*--header 2.*no column "y"')
    refuse("train bare.csv --target y --names x,y", "--names has 2 names, but line 2 has 6 cells")
    for flags in ["", "--no-header", "--learner linear --stream true --max-iter 1"]:
        assert json.loads(succeed(f"train bare.csv --target 5 --json {flags}"))["training_rows"] == len(clean)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,1,2\n5,3,4.5\n6,1,2.5\n", ["0", "1"], 2),
        ("city,2019,2020\nOslo,3,4.5\nRome,1,2.5\n", ["city", "2019"], 2),
        ("Oslo,3,4.5\nRome,1,2.5\n", ["0", "1"], 2),
        (",a,y\n0,3,4.5\n1,1,2.5\n", ["a"], 2),
        ("colour,size,kind\nred,big,a\nred,small,b\n", ["colour", "size"], 2),
        ("red,big,a\nred,small,b\nblue,big,a\n", ["0", "1"], 3),
        ("Oslo,,,2.5\nRome,1,2,3.5\nBern,2,3,4.5\n", ["0", "1", "2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["0"], 2),
    ],
    ids=str,
)
def test_the_first_line_is_told_from_data(text, names, rows):
    Path("a.csv").write_text(text)
    last = re.split("[,;]", text.split("\n")[0])[-1] if names[0] != "0" else len(names)
    summary = json.loads(succeed(f"train a.csv --target {last} --json"))
    assert ([column["name"] for column in summary["columns"]], summary["training_rows"]) == (names, rows)


def test_flags_settle_what_a_file_leaves_open():
    frame = pd.DataFrame({"día": pd.date_range("2024-01-01", periods=12), "5": ["é", "€"] * 6, "y": np.arange(12) / 8})
    frame.to_csv("data.csv", index=False)
    text = "a~b~c\n" + frame.to_csv(index=False, sep="~", date_format="%m/%d/%y")
    Path("other.csv").write_bytes(text.encode("cp1252"))
    assert_reads_as_clean("other.csv", "--encoding windows-1252 --delimiter '~' --header 2 --dates month-first")


def test_a_name_in_another_case_is_the_same_column(clean):
    clean.rename(columns={"y": "Net Sales"}).to_csv("other.csv", index=False)
    summary = json.loads(succeed("train other.csv --target net_sales --ignore JOINED --json"))
    assert [column["name"] for column in summary["columns"]] == ["amount", "count", "plan", "active"]
    clean.rename(columns=str.upper).to_csv("loud.csv", index=False)
    assert succeed("predict model.hedgerow loud.csv") == succeed("predict model.hedgerow data.csv")
    hedgerow.GradientBoostingRegressor().fit({"count": [1, 2], "Count": [2, 1]}, [1, 2]).save("model")
    refuse("predict model data.csv", 'one column for both "count" and "Count"')


def test_a_fault_deep_in_a_large_file_is_named_by_its_line():
    rows = [f"{row};{row % 7},125;2024-01-31 00:00:{row % 60:02};1,5\n" for row in range(200_000)]
    for last, message in [("x;1,5;2024-01-31;1,5", '"x"'), ("1;1,5;soon;1,5", '"soon"'), ("1;1,5;;", "no target")]:
        Path("large.csv").write_text("a;b;c;y\n" + "".join(rows) + last)
        refuse("train large.csv --target y", f"line 200002.* has {message}")


def test_compressed_text_on_standard_input():
    succeed("train data.csv --target y --preset plain -o clean")
    line = [*COMMAND, "train", "-", "--target", "y", "--preset", "plain", "-o", "other"]
    subprocess.run(line, input=gzip.compress(Path("data.csv").read_bytes()), check=True, capture_output=True)
    assert Path("other").read_bytes() == Path("clean").read_bytes()
    Path("cut.gz").write_bytes(gzip.compress(Path("data.csv").read_bytes())[:-2000])
    refuse("train cut.gz --target y", "cut.gz: ")


def test_a_workbook(clean):
    clean.to_excel("one.xlsx", index=False)
    assert_reads_as_clean("one.xlsx")
    assert_reads_as_clean("one.xlsx", "--decimal comma")
    with pd.ExcelWriter("two.xlsx") as writer:
        pd.DataFrame({"Notes": ["none"]}).to_excel(writer, sheet_name="About")
        clean.to_excel(writer, sheet_name="Sales", index=False, startrow=3, startcol=2)
        writer.sheets["Sales"]["C1"] = "Sales, by day"
    assert_reads_as_clean("two.xlsx", "--sheet sales")
    refuse("train two.xlsx --target y", 'the sheets "About", "Sales"; choose one with --sheet')
    refuse("train two.xlsx --target y --sheet Costs", 'no sheet "Costs"')

    pd.DataFrame({"x": ["=1+1", "=1+2"], "y": [1.5, 2.5]}).to_excel("unsaved.xlsx", index=False)
    refuse("train unsaved.xlsx --target y", "saved without their results")
    book = openpyxl.load_workbook("two.xlsx")
    book["Sales"]["C9"] = "#DIV/0!"
    book.save("two.xlsx")
    refuse("train two.xlsx --target y --sheet Sales", 'line 9, column "amount" has "#DIV/0!"')


def test_a_folder_of_parquet_files(clean):
    frame = clean.replace("pro", "pro/a b")
    frame.to_parquet("table", partition_cols=["count", "plan"], basename_template="{i}.parquet", max_rows_per_group=20)
    Path("table/_SUCCESS").touch()
    keys = pa.dataset.partitioning(pa.schema({"count": pa.int64(), "plan": pa.string()}), flavor="hive")
    pq.read_table("table", partitioning=keys).to_pandas().to_csv("data.csv", index=False)
    last = max(Path("table").glob("*/*/0.parquet"))
    pd.read_parquet(last).iloc[:, ::-1].to_parquet(last)
    assert_reads_as_clean("table")
    streamed = succeed("train table --target y --learner linear --stream true --max-iter 1 --json")
    assert json.loads(streamed)["training_rows"] == len(clean)

    clean[["amount", "active", "joined"]].assign(y=np.nan).to_parquet("table/count=0/plan=free/1.parquet")
    refuse("train table --target y", r"row 1 \(counting from 1\) of table/count=0/plan=free/1.parquet has no target")
    clean[["amount", "active", "joined"]].assign(y="a").to_parquet("table/count=0/plan=free/1.parquet")
    refuse("train table --target y", 'column "y" has the types Float64 and')


def test_the_kinds_of_folders_names(clean):
    few = clean[:20].assign(joined=clean.joined.dt.date, amount=np.arange(20) / 2)
    few.to_parquet("table", partition_cols=["joined", "amount", "active"])
    kinds = {each["name"]: each["kind"] for each in json.loads(succeed("train table --target y --json"))["columns"]}
    assert kinds == {"count": "number", "plan": "category", "joined": "time", "amount": "number", "active": "boolean"}


def test_parquet_with_dictionaries_decimals_and_time_zones(clean):
    amounts = [None if np.isnan(amount) else Decimal(f"{amount:.3f}") for amount in clean.amount]
    joined = clean.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    pq.write_table(
        pa.Table.from_pandas(clean.assign(amount=amounts, joined=joined).astype({"plan": "category"})), "a.parquet"
    )
    assert_reads_as_clean("a.parquet")


def test_the_share_of_unseen_levels_is_remarked_on(clean):
    succeed("train data.csv --target y --preset plain")
    clean.assign(plan=clean.plan.mask(clean.index < 300, "Pro")).to_csv("new.csv", index=False)
    for command in ["predict", "evaluate"]:
        assert '"plan" in 300 of 1500 rows (20.0%)' in run(f"{command} model.hedgerow new.csv").stderr
        assert run(f"{command} model.hedgerow data.csv").stderr == ""
