"""The examples in the docs run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "page",
    [
        page.relative_to(ROOT).as_posix()
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        if re.search("```(python|sh)", page.read_text(encoding="utf-8"))
    ],
)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    commands = [
        line
        for block in re.findall(r"```sh\n(.*?)```", text, re.S)
        for line in re.findall(r"^hedgerow .*", block, re.M)
    ]
    programs = re.findall(r"```python\n(.*?)```", text, re.S)
    assert commands or programs
    for line in commands:
        subprocess.run([sys.executable, "-m", *shlex.split(line, comments=True)], check=True, capture_output=True)
    for program in programs:
        exec(program, names)
    pyplot.close("all")
    assert all((tmp_path / figure).exists() for figure in re.findall(r"\(figures/(.*?)\)", text))
