"""Leader locks that are kept in a ConfigMap or Endpoints, as older clients do."""

from typing import Any

ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
"""client-go and the Java clients keep the lock's record here, as JSON."""
_HOLDER = "holderIdentity"


def is_lock(resource: str, obj: Any) -> bool:
    """Whether an object, or the body of a write, holds a leader election record."""
    if resource not in ("configmaps", "endpoints") or not isinstance(obj, dict):
        return False
    annotations = (obj.get("metadata") or {}).get("annotations") or {}
    return ANNOTATION in annotations or _HOLDER in (obj.get("data") or ())
