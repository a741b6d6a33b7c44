"""Redraws the figures in the docs.

python scripts/draw.py
"""

import contextlib
import re
from pathlib import Path

import numpy as np
from matplotlib import pyplot

DOCS = Path(__file__).resolve().parent.parent / "docs"


def draw_guide() -> None:
    """The guide's own code saves its figures."""
    exec("".join(re.findall(r"```python\n(.*?)```", (DOCS / "guide.md").read_text(encoding="utf-8"), re.S)), {})


def draw_speed() -> None:
    """From the first table of the page on performance."""
    table = re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(encoding="utf-8"), re.M)[0]
    header, _, *cases, _ = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    ours, *rivals = np.array([[float(cell or "nan") for cell in case[2:7]] for case in cases]).T

    figure, axes = pyplot.subplots(figsize=(9, 3), layout="constrained")
    colours = ["#2e7d32", "#90a4ae", "#546e7a", "#d7ccc8", "#a1887f"]
    for at, (name, seconds, colour) in enumerate(zip(header[2:7], [ours, *rivals], colours, strict=True)):
        axes.bar(np.arange(len(cases)) + 0.16 * (at - 2), seconds / ours, 0.16, label=name, color=colour)
    axes.set_xticks(range(len(cases)), [f"{case[0]}\n{case[1]}" for case in cases], fontsize=7.5)
    axes.set_ylabel("Time to train, if hedgerow's is 1")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2)
    figure.savefig("speed.png")


if __name__ == "__main__":
    with contextlib.chdir(DOCS / "figures"):
        draw_guide()
        draw_speed()
