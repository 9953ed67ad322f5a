"""Tune and validate a k-nearest-neighbour classifier on a labelled table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from knnflow.errors import UserError
    from knnflow.estimator import KNeighborsSearchCV
    from knnflow.saved_model import load_model

__all__ = ["KNeighborsSearchCV", "UserError", "load_model"]
_MODULES = dict(zip(__all__, ["estimator", "errors", "saved_model"], strict=True))


def __getattr__(name: str) -> Any:
    # Every job imports this package, and few should wait seconds for scikit-learn.
    if name not in _MODULES:
        raise AttributeError(f"module 'knnflow' has no attribute {name!r}")
    return getattr(import_module(f"knnflow.{_MODULES[name]}"), name)
