"""Writes the Python signature and the reference page from the parameters' declaration in Rust.

    python scripts/generate.py

Run it after changing a parameter and rebuilding. A test checks that both files are current.
"""

import json
import textwrap
from pathlib import Path
from typing import Any

from hedgerow import _core

ROOT = Path(__file__).resolve().parent.parent
Spec = dict[str, Any]

PYTHON_TYPES = {
    "usize": "int",
    "f64": "float",
    "bool": "bool",
    "LossName": "str",
    "Preset": "str",
    "Sampling": "str",
    "MaxFeatures": "int | float | str",
    "Option<usize>": "int | None",
    "Option<i32>": "int | None",
    "Option<u64>": "int | RandomState | None",
    "Option<Metric>": "str | None",
    "Option<ClassWeight>": "Mapping[Any, float] | str | None",
    "Option<Vec<ColumnId>>": "Iterable[int | str] | None",
}

SIGNATURE = '''\
"""The estimators' parameters. Written by `scripts/generate.py` from their declaration in Rust: do not edit."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from numpy.random import RandomState
from sklearn.base import BaseEstimator

from ._encode import explains_unknown_names


class BoostingParams(BaseEstimator):
    @explains_unknown_names
    def __init__(
        self,
        *,
{arguments}
    ) -> None:
        """Parameters left at "auto" are chosen by `preset`.

        Parameters
        ----------
{docs}
        """
{assignments}
'''

REFERENCE = """\
# Parameters

<!-- Written by scripts/generate.py from crates/hedgerow/src/params/mod.rs: do not edit. -->

A parameter has the same name in Python and Rust, and is a flag in kebab case for the command: `learning_rate` is
`--learning-rate`. One left at `"auto"` (in Rust, `None`) is chosen by the [preset](training.md#presets); a value that
you set always wins. An unknown name is an error, which gives our name if it is LightGBM's, XGBoost's or CatBoost's.

| Parameter | Default | Values | Meaning |
|---|---|---|---|
{rows}
"""


def annotation(spec: Spec) -> str:
    python_type = PYTHON_TYPES[spec["rust_type"].replace(" ", "")]
    return f'{python_type} | Literal["auto"]' if spec["default"] == "auto" and "str" not in python_type else python_type


def default(spec: Spec) -> str:
    return repr(spec["default"]).replace("'", '"')


def docstring_entry(spec: Spec) -> str:
    text = textwrap.fill(spec["doc"], 120, initial_indent=" " * 12, subsequent_indent=" " * 12)
    return f"        {spec['name']} : {spec['expected']}\n{text}"


def generated() -> dict[Path, str]:
    """What each generated file should hold."""
    specs = sorted(json.loads(_core.param_specs()), key=lambda spec: spec["name"] != "preset")
    signature = SIGNATURE.format(
        arguments="\n".join(f"        {spec['name']}: {annotation(spec)} = {default(spec)}," for spec in specs),
        docs="\n".join(map(docstring_entry, specs)),
        assignments="\n".join(f"        self.{spec['name']} = {spec['name']}" for spec in specs),
    )
    rows = (f"| `{spec['name']}` | `{default(spec)}` | {spec['expected']} | {spec['doc']} |" for spec in specs)
    return {
        ROOT / "python/hedgerow/_params.py": signature,
        ROOT / "docs/parameters.md": REFERENCE.format(rows="\n".join(rows)),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
