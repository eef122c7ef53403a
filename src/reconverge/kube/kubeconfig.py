"""Read and write kubeconfigs, and other files that only their owner may read."""

import base64
import json
import ssl
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import command
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube.resources import Object
from reconverge.programs import pinned


def write_private(path: Path, content: bytes) -> Path:
    """A reader finds the old content or the new, and never a part."""
    unfinished = path.with_name(f".{path.name}.new")
    unfinished.touch(mode=0o600)
    unfinished.write_bytes(content)
    return unfinished.replace(path)


def save(config: Object, path: Path) -> Path:
    return write_private(path, json.dumps(config).encode())


def single(cluster: Object, user: Object, namespace: str) -> Object:
    context = {"cluster": "reconverge", "user": "reconverge", "namespace": namespace}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "reconverge",
        "clusters": [{"name": "reconverge", "cluster": cluster}],
        "users": [{"name": "reconverge", "user": user}],
        "contexts": [{"name": "reconverge", "context": context}],
    }


def write_kubeconfig(
    path: Path, *, server: str, ca: bytes, user: Object, namespace: str = "default"
) -> Path:
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca).decode()}
    return save(single(cluster, user, namespace), path)


def in_namespace(source: Path, namespace: str, path: Path) -> Path:
    """Copy a kubeconfig that we saved, with another default namespace."""
    config = json.loads(source.read_bytes())
    config["contexts"][0]["context"]["namespace"] = namespace
    return save(config, path)


def flattened(path: Path) -> Object:
    """Just the current context of a kubeconfig, with the files that it names read in."""
    if not path.is_file():
        raise BadInputError(f"{shown(path)}: there is no such kubeconfig. Correct the path.")
    argv = [str(pinned.kubectl()), f"--kubeconfig={path}", "config", "view"]
    argv += ["--minify", "--flatten", "--output=json"]

    def refusal(said: str) -> BadInputError:
        fix = "Give a kubeconfig whose current context works."
        return BadInputError(f"{shown(path)}: {said.removeprefix('error: ')}. {fix}")

    config: Object = json.loads(command.output(argv, refusal))
    return config


def trust_of(cluster: Object) -> ssl.SSLContext:
    """Checks the server as its kubeconfig entry says. It holds no credential."""
    authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
    context = ssl.create_default_context(cadata=authority or None)
    # kubeadm's certificates lack extensions that newer Pythons insist on.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if cluster.get("insecure-skip-tls-verify"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@dataclass(frozen=True)
class Upstream:
    """The API server, as a proxy reaches it from the sandbox."""

    url: str
    tls: ssl.SSLContext
    server_name: str | None = None
