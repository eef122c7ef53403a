"""The schemas of the custom objects that a workload writes. They are saved with its baseline."""

import json
from pathlib import Path
from typing import Any

from reconverge.base.files import write_whole
from reconverge.environment.environment import Environment
from reconverge.kube.resources import CRDS, Object

FILE = "schemas.json"
# What lies deeper under a spec is mostly an embedded pod template, and is most of a CRD's size.
_DEPTH = 4
_LARGE = ("description", "items", "properties")


def save(env: Environment, folder: Path) -> None:
    found = {}
    for identity in env.history.given():
        crd, manifest = (
            env.cluster.observer.get(CRDS.key, identity[0]),
            env.objects.manifests.get(identity),
        )
        for version in crd["spec"]["versions"] if crd and manifest else ():
            if manifest and manifest["apiVersion"].endswith(f"/{version['name']}"):
                schema = (version.get("schema") or {}).get("openAPIV3Schema") or {}
                spec = (schema.get("properties") or {}).get("spec") or {}
                found[identity[0]] = _pruned(spec, _DEPTH)
    write_whole(folder / FILE, json.dumps(found))


def read(folder: Path) -> dict[str, Object]:
    """The schema of the spec, by resource."""
    return json.loads((folder / FILE).read_bytes()) if (folder / FILE).exists() else {}


def _pruned(schema: Object, depth: int) -> Object:
    kept: dict[str, Any] = {k: v for k, v in schema.items() if k not in _LARGE}
    below = schema.get("properties", {}) if depth else {}
    return kept | {"properties": {key: _pruned(each, depth - 1) for key, each in below.items()}}
