"""Fast gradient boosting for tables."""

from typing import TYPE_CHECKING

from ._core import VERSION, instruction_set
from ._model import Field, Model, load

if TYPE_CHECKING:
    from ._boosting import GradientBoostingClassifier, GradientBoostingRegressor

__version__ = VERSION
__all__ = ["Field", "GradientBoostingClassifier", "GradientBoostingRegressor", "Model", "instruction_set", "load"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports the estimators on first use, so that serving a model never imports scikit-learn."""
        if name not in __all__:
            raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
        from . import _boosting

        return getattr(_boosting, name)

    def __dir__() -> list[str]:
        return __all__
