"""Break what a Kubernetes reconciler depends on, at exact moments, and check that it recovers.

The names here are the whole public Python surface. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reconverge.trial.handle import Injected, Trial

__all__ = ["Injected", "Trial"]


def __getattr__(name: str) -> Any:
    # Imported late, so that a sandbox's small helper processes start quickly.
    if name in __all__:
        return getattr(importlib.import_module("reconverge.trial.handle"), name)
    raise AttributeError(f"module 'reconverge' has no attribute {name!r}")
