"""What a ServiceAccount token says about its bearer. Only the API server checks it."""

import base64
import json


def pod_of(token: str) -> tuple[str, str]:
    """The namespace and name of the pod that a token was made for; empty if it names none."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["kubernetes.io"]
        return claims["namespace"], claims["pod"]["name"]
    except (ValueError, LookupError, TypeError):
        return "", ""
