"""Container images made from files, with no builder: a tar layer, a config and a manifest."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_TYPE = "application/vnd.oci.image"
_MANIFEST = f"{_TYPE}.manifest.v1+json"
_INDEX = f"{_TYPE}.index.v1+json"
_NOBODY = "65532"


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass(frozen=True)
class Image:
    manifest: bytes
    blobs: Mapping[str, bytes | Path]
    """By digest."""


def build(
    files: Mapping[str, Path], command: Sequence[str], machine: str, user: str = _NOBODY
) -> Image:
    """An image that holds `files`, by their paths in it.

    The same files give the same digest, so a node unpacks them once.
    """
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(scratch)
        for inside, source in sorted(files.items()):
            tar.add(source, inside.lstrip("/"), filter=_anonymous)
    layer = archive.getvalue()
    layer_digest = digest(layer)
    settings = {
        "architecture": machine,
        "os": "linux",
        "config": {"Entrypoint": list(command), "User": user, "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [layer_digest]},
    }
    config = json.dumps(settings).encode()
    content = manifest(
        descriptor("config.v1+json", digest(config), len(config)),
        [descriptor("layer.v1.tar", layer_digest, len(layer))],
    )
    return Image(content, {layer_digest: layer, digest(config): config})


def descriptor(kind: str, content_digest: str, size: int) -> dict[str, Any]:
    return {"mediaType": f"{_TYPE}.{kind}", "digest": content_digest, "size": size}


def manifest(config: dict[str, Any], layers: list[dict[str, Any]]) -> bytes:
    fields = {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": layers}
    return json.dumps(fields).encode()


def media_type(content: bytes) -> str:
    """That of a manifest or an index. OCI's need not state their own."""
    fields = json.loads(content)
    return str(fields.get("mediaType", _INDEX if "manifests" in fields else _MANIFEST))


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(mtime=0, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
