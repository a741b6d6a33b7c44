"""Fast gradient descent and gradient boosting for tables."""

import importlib
from typing import TYPE_CHECKING

from ._core import VERSION, instruction_set

if TYPE_CHECKING:
    from ._ensembles import (
        AdaBoostClassifier,
        AdaBoostRegressor,
        BaggingClassifier,
        BaggingRegressor,
        GradientBoostingClassifier,
        GradientBoostingRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from ._linear import LinearClassifier, LinearRegressor
    from ._minimize import Minimum, minimize
    from ._model import Field, Model, load

__version__ = VERSION
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "Field",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "Minimum",
    "Model",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "instruction_set",
    "load",
    "minimize",
]

if not TYPE_CHECKING:
    _HOMES = {
        **dict.fromkeys(["Field", "Model", "load"], "._model"),
        **dict.fromkeys(["Minimum", "minimize"], "._minimize"),
        **dict.fromkeys(["LinearClassifier", "LinearRegressor"], "._linear"),
    }

    def __getattr__(name: str) -> object:
        """Imports each part on first use: the command needs no NumPy, and serving a model no scikit-learn."""
        if name not in __all__:
            raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES.get(name, "._ensembles"), __name__), name)

    def __dir__() -> list[str]:
        return __all__
