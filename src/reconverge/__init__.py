"""Break what a Kubernetes reconciler depends on, at exact moments, and check that it recovers.

The names here are the whole public Python surface. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reconverge.judge.contracts.view import ApiRequest, HistoryView, ObjectChange, Violation
    from reconverge.trial.handle import Injected, Trial

__all__ = ["ApiRequest", "HistoryView", "Injected", "ObjectChange", "Trial", "Violation"]


def __getattr__(name: str) -> Any:
    # Imported late, so that a sandbox's small helper processes start quickly.
    if name in __all__:
        module = "trial.handle" if name in ("Injected", "Trial") else "judge.contracts.view"
        return getattr(importlib.import_module(f"reconverge.{module}"), name)
    raise AttributeError(f"module 'reconverge' has no attribute {name!r}")
