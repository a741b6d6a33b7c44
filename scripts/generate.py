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
    **dict.fromkeys(["Preset", "Sampling", "Algorithm", "Voting", "Weighting", "Solver"], "str"),
    **dict.fromkeys(["Distribution", "Step", "Schedule"], "str"),
    "LossName": "str | object",
    "LineSearch": "bool | str",
    "Numbers": "float | Iterable[float]",
    "Init": "str | float | Iterable[float] | Model",
    "Option<f64>": "float | None",
    "Option<PathBuf>": "str | PathLike[str] | None",
    "Option<Monotonic>": "Mapping[Any, int] | Iterable[int] | None",
    "Option<Interactions>": "Iterable[Iterable[int | str]] | str | None",
    "Callbacks": "Iterable[Callable[[Progress], object]] | None",
    "Rates": "float | Iterable[float] | Callable[[int], float] | str",
    "Estimator": "str | BaseEstimator | None",
    "Option<Bytes>": "int | str | None",
    "MaxFeatures": "int | float | str",
    "Option<usize>": "int | None",
    "Option<i32>": "int | None",
    "Option<u64>": "int | RandomState | None",
    "Option<Metric>": "str | Callable[..., float] | None",
    "Option<ClassWeight>": "Mapping[Any, float] | str | None",
    "Option<Vec<ColumnId>>": "Iterable[int | str] | None",
}

# In Rust these are methods of `Learner`.
PYTHON_ONLY = [
    {
        "name": "callbacks",
        "topic": "Stopping",
        "doc": "Python only. Each is called with a `Progress` after every round, and stops training by returning true.",
        "expected": "a list of functions",
        "rust_type": "Callbacks",
        "takes_null": False,
        "default": None,
        "methods": ["boosting", "adaboost"],
    },
    {
        "name": "warm_start",
        "topic": "Steps",
        "doc": "Python only. Whether `fit` goes on from the fitted trees, until there are `n_estimators` rounds.",
        "expected": "true or false",
        "rust_type": "bool",
        "takes_null": False,
        "default": False,
        "methods": ["boosting"],
    },
]

CLASSES = {"boosting": "Boosting", "adaboost": "AdaBoost", "forest": "Forest", "bagging": "Bagging", "linear": "Linear"}

# As in scikit-learn, these may be given without their names.
POSITIONAL = {"adaboost": "estimator", "forest": "n_estimators", "bagging": "estimator"}

HEADER = '''\
"""The estimators' parameters. Written by `scripts/generate.py` from their declaration in Rust: do not edit."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal

from numpy.random import RandomState
from sklearn.base import BaseEstimator

from ._encode import explains_unknown_names
from ._hooks import Progress
from ._model import Model
'''

SIGNATURE = '''

class {name}Params(BaseEstimator):
    _method = "{method}"

    @explains_unknown_names(_method)
    def __init__(
        self,
{arguments}
    ) -> None:
        """Parameters left at "auto" are chosen for the data.

        Parameters
        ----------
{docs}
        """
{assignments}

    _declaration = staticmethod(__init__)
'''

REFERENCE = """\
# Parameters

<!-- Written by scripts/generate.py from crates/hedgerow/src/params/mod.rs: do not edit. -->

A parameter has the same name in Python and Rust, and is a flag in kebab case for the command: `learning_rate` is
`--learning-rate`. One left at `"auto"` (in Rust, `None`) is chosen for the data, as the page of each learner says:
[boosting](presets.md), [AdaBoost and bagging](ensembles.md#defaults), [linear models](linear.md#defaults).
A value that you set always wins. For `max_leaf_nodes`, `max_depth` and `max_features`, Python's `None` means no limit.

Setting a parameter that the learner does not read is an error. So is an unknown name, and the error gives our name if
it is [LightGBM's, XGBoost's or CatBoost's](#other-libraries-names).
{topics}
## Other libraries' names

Some differ a little in [meaning](moving.md#what-differs).

| Theirs | Ours |
|---|---|
{names}
"""

TOPIC = """
## {topic}

| Parameter | Learners | Default | Values | Meaning |
|---|---|---|---|---|
{rows}
"""


def annotation(spec: Spec, method: str) -> str:
    has_schedule = (spec["name"], method) == ("learning_rate", "boosting")
    python_type = PYTHON_TYPES["Rates" if has_schedule else spec["rust_type"].replace(" ", "")]
    if spec["default"] == "auto" and "str" not in python_type:
        python_type += ' | Literal["auto"]'
    return python_type + " | None" * spec["takes_null"]


def default(spec: Spec) -> str:
    return repr(spec["default"]).replace("'", '"')


def docstring_entry(spec: Spec) -> str:
    indent, is_long = " " * 12, len(spec["expected"]) > 85
    text = f"{spec['doc']} It takes {spec['expected']}." if is_long else spec["doc"]
    heading = spec["name"] if is_long else f"{spec['name']} : {spec['expected']}"
    return f"        {heading}\n{textwrap.fill(text, 120, initial_indent=indent, subsequent_indent=indent)}"


def signature(method: str, specs: list[Spec]) -> str:
    specs = [spec for spec in specs if method in spec["methods"]]
    specs.sort(key=lambda spec: spec["name"] != POSITIONAL.get(method))
    arguments = [f"        {spec['name']}: {annotation(spec, method)} = {default(spec)}," for spec in specs]
    arguments.insert(int(method in POSITIONAL), "        *,")
    return SIGNATURE.format(
        name=CLASSES[method],
        method=method,
        arguments="\n".join(arguments),
        docs="\n".join(map(docstring_entry, specs)),
        assignments="\n".join(f"        self.{spec['name']} = {spec['name']}" for spec in specs),
    )


def reference_row(spec: Spec) -> str:
    learners = "all" if len(spec["methods"]) == len(CLASSES) else ", ".join(spec["methods"])
    return f"| `{spec['name']}` | {learners} | `{default(spec)}` | {spec['expected']} | {spec['doc']} |"


def reference(specs: list[Spec]) -> str:
    topics = (
        TOPIC.format(topic=topic, rows="\n".join(reference_row(spec) for spec in specs if spec["topic"] == topic))
        for topic in dict.fromkeys(spec["topic"] for spec in specs)
    )
    names = (
        f"| `{'`, `'.join(spec['other_names'])}` | `{spec['name']}` |" for spec in specs if spec.get("other_names")
    )
    return REFERENCE.format(topics="".join(topics), names="\n".join(names))


def generated() -> dict[Path, str]:
    """What each generated file should hold."""
    specs = json.loads(_core.param_specs()) + PYTHON_ONLY
    arguments = sorted(specs, key=lambda spec: spec["name"] != "preset")
    return {
        ROOT / "python/hedgerow/_params.py": HEADER + "".join(signature(method, arguments) for method in CLASSES),
        ROOT / "docs/parameters.md": reference(specs),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
