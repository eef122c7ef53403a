"""Container images made from files, with no builder: a tar layer, a config and a manifest."""

import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_TYPE = "application/vnd.oci.image"
MANIFEST = f"{_TYPE}.manifest.v1+json"
_NOBODY = "65532"


def architecture() -> str:
    """This machine's architecture, as Go and image configs name it."""
    machine = platform.machine().lower()
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass(frozen=True)
class Image:
    manifest: bytes
    blobs: dict[str, bytes]
    """By digest."""


def build(files: Mapping[str, Path], command: Sequence[str]) -> Image:
    """An image that holds `files`, by their paths in it, and runs as an unprivileged user.

    The same files give the same digest, so a node unpacks them once.
    """
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for inside, source in sorted(files.items()):
            tar.add(source, inside.lstrip("/"), filter=_anonymous)
    layer = archive.getvalue()
    layer_digest = digest(layer)
    settings = {
        "architecture": architecture(),
        "os": "linux",
        "config": {"Entrypoint": list(command), "User": _NOBODY, "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [layer_digest]},
    }
    config = json.dumps(settings).encode()
    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": {
            "mediaType": f"{_TYPE}.config.v1+json",
            "digest": digest(config),
            "size": len(config),
        },
        "layers": [
            {"mediaType": f"{_TYPE}.layer.v1.tar", "digest": layer_digest, "size": len(layer)}
        ],
    }
    return Image(json.dumps(manifest).encode(), {layer_digest: layer, digest(config): config})


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(mtime=0, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
