"""Write kubeconfigs, and other files that only their owner may read."""

import base64
import json
from pathlib import Path


def write_private(path: Path, content: bytes) -> Path:
    path.touch(mode=0o600)
    path.write_bytes(content)
    return path


def write_kubeconfig(
    path: Path, *, server: str, ca: bytes, token: str, namespace: str = "default"
) -> Path:
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca).decode()}
    context = {"cluster": "reconverge", "user": "reconverge", "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "reconverge",
        "clusters": [{"name": "reconverge", "cluster": cluster}],
        "users": [{"name": "reconverge", "user": {"token": token}}],
        "contexts": [{"name": "reconverge", "context": context}],
    }
    return write_private(path, json.dumps(config).encode())


def in_namespace(source: Path, namespace: str, path: Path) -> Path:
    """Copy one of our kubeconfigs, with another default namespace."""
    config = json.loads(source.read_bytes())
    config["contexts"][0]["context"]["namespace"] = namespace
    return write_private(path, json.dumps(config).encode())
