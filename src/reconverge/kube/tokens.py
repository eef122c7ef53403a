"""What a ServiceAccount token says about its bearer. Only the API server checks it."""

import base64
import json
from typing import Any


def _claim(token: str, *path: str) -> str:
    try:
        found: Any = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        for key in path:
            found = found[key]
    except (ValueError, LookupError, TypeError):
        return ""
    return str(found)


def pod_of(token: str) -> tuple[str, str]:
    """The namespace and name of the pod that a token was made for; empty if it names none."""
    return _claim(token, "kubernetes.io", "namespace"), _claim(
        token, "kubernetes.io", "pod", "name"
    )


def user_of(token: str) -> str:
    return _claim(token, "sub") or "system:anonymous"
