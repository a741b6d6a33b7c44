"""Runs the command, for the tests of it."""

import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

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
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    done = run(line)
    assert (done.returncode in (1, 2), done.stdout) == (True, "")
    assert re.search(message, done.stderr), done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before
