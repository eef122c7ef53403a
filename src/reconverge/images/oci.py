"""Container images made from files, with no builder: a tar layer, a config and a manifest."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

_TYPE = "application/vnd.oci.image"
_MANIFEST = f"{_TYPE}.manifest.v1+json"
_INDEX = f"{_TYPE}.index.v1+json"
NOBODY = 65532


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass(frozen=True)
class Image:
    manifest: bytes
    blobs: Mapping[str, bytes | Path]
    """By digest."""


class Layer(NamedTuple):
    """A tar archive that is not compressed."""

    digest: str
    content: bytes | Path

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


@dataclass(frozen=True)
class Setting:
    """What an image's command starts with."""

    user: int = NOBODY
    workdir: str = ""
    """It is made, and is the user's own."""
    env: Mapping[str, str] = field(default_factory=dict)


def build(
    files: Mapping[str, Path],
    command: Sequence[str],
    machine: str,
    setting: Setting = Setting(),
    base: Layer | None = None,
) -> Image:
    """An image that holds `files`, by their paths in it, on top of `base`.

    The same files give the same digest, so a node unpacks them once.
    """
    layers = [*filter(None, [base]), _layer_of(files, setting)]
    env = {"PATH": "/bin", **setting.env}
    settings = {
        "architecture": machine,
        "os": "linux",
        "config": {
            "Entrypoint": list(command),
            "User": str(setting.user),
            "WorkingDir": setting.workdir,
            "Env": [f"{name}={value}" for name, value in env.items()],
        },
        "rootfs": {"type": "layers", "diff_ids": [layer.digest for layer in layers]},
    }
    config = json.dumps(settings).encode()
    content = manifest(
        descriptor("config.v1+json", digest(config), len(config)),
        [descriptor("layer.v1.tar", layer.digest, layer.size) for layer in layers],
    )
    return Image(content, {**dict(layers), digest(config): config})


def _layer_of(files: Mapping[str, Path], setting: Setting) -> Layer:
    user, archive = setting.user, io.BytesIO()
    # Some programs do not run as a user who has no name.
    users = f"root:x:0:0::/:/bin/sh\napp:x:{user}:{user}::{setting.workdir or '/'}:/bin/sh\n"
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for name, mode, owner in (("tmp", 0o1777, 0), (setting.workdir.strip("/"), 0o775, user)):
            folder = tarfile.TarInfo(name)
            folder.type, folder.mode, folder.uid = tarfile.DIRTYPE, mode, owner
            if name:
                tar.addfile(folder)
        listing = tarfile.TarInfo("etc/passwd")
        listing.size = len(users.encode())
        tar.addfile(listing, io.BytesIO(users.encode()))
        for inside, source in sorted(files.items()):
            tar.add(source, inside.lstrip("/"), filter=anonymous)
    return Layer(digest(archive.getvalue()), archive.getvalue())


def descriptor(kind: str, content_digest: str, size: int) -> dict[str, Any]:
    return {"mediaType": f"{_TYPE}.{kind}", "digest": content_digest, "size": size}


def manifest(config: dict[str, Any], layers: list[dict[str, Any]]) -> bytes:
    fields = {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": layers}
    return json.dumps(fields).encode()


def media_type(content: bytes) -> str:
    """That of a manifest or an index. OCI's need not state their own."""
    fields = json.loads(content)
    return str(fields.get("mediaType", _INDEX if "manifests" in fields else _MANIFEST))


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(mtime=0, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
