"""Runs the guide's code, which redraws its figures.

python scripts/draw_guide.py
"""

import contextlib
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"

if __name__ == "__main__":
    with contextlib.chdir(DOCS / "figures"):
        exec("".join(re.findall(r"```python\n(.*?)```", (DOCS / "guide.md").read_text(encoding="utf-8"), re.S)), {})
