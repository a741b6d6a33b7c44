"""Fast gradient descent and gradient boosting for tables."""

import importlib
from typing import TYPE_CHECKING

from ._core import VERSION, instruction_set

if TYPE_CHECKING:
    from . import plot as plot
    from ._cv import CrossValidation, cv
    from ._ensembles import (
        AdaBoostClassifier,
        AdaBoostRegressor,
        BaggingClassifier,
        BaggingRegressor,
        GradientBoostingClassifier,
        GradientBoostingRanker,
        GradientBoostingRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from ._hooks import Progress
    from ._linear import LinearClassifier, LinearRegressor
    from ._minimize import Minimum, minimize
    from ._model import Field, Model, load

__version__ = VERSION
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "CrossValidation",
    "Field",
    "GradientBoostingClassifier",
    "GradientBoostingRanker",
    "GradientBoostingRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "Minimum",
    "Model",
    "Progress",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "cv",
    "instruction_set",
    "load",
    "minimize",
]

if not TYPE_CHECKING:
    _HOMES = {
        **dict.fromkeys(["Field", "Model", "load"], "._model"),
        **dict.fromkeys(["Minimum", "minimize"], "._minimize"),
        **dict.fromkeys(["LinearClassifier", "LinearRegressor"], "._linear"),
        **dict.fromkeys(["CrossValidation", "cv"], "._cv"),
        "Progress": "._hooks",
    }

    def __getattr__(name: str) -> object:
        """Imports each part on first use: the command needs no NumPy, and serving a model no scikit-learn."""
        if name == "plot":
            return importlib.import_module(".plot", __name__)
        if name not in __all__:
            raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES.get(name, "._ensembles"), __name__), name)

    def __dir__() -> list[str]:
        return __all__
