"""JSON merge patches (RFC 7386)."""

from typing import Any

from reconverge.kube.resources import Object


def applied(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    old = value if isinstance(value, dict) else {}
    merged = old | {key: applied(old.get(key), change) for key, change in patch.items()}
    return {key: item for key, item in merged.items() if patch.get(key, item) is not None}


def between(old: Object, new: Object) -> Object:
    """The patch that makes `new` of `old`."""
    patch: Object = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if value != old.get(key):
            is_nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = between(old[key], value) if is_nested else value
    return patch
