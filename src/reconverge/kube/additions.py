"""What the webhook of the fault `webhook-adds` puts into an object, and how that is recognised."""

from collections.abc import Iterator
from typing import Any

from reconverge.kube.resources import Object

WEBHOOK = "policy.bystander.invalid"
LABEL = "bystander.invalid/seen"
SIDECAR = "bystander-sidecar"


def pod_spec_in(obj: Any) -> str:
    """The JSON pointer to an object's pod spec. Empty if it has none."""
    for pointer in ("/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"):
        if isinstance(_at(obj, f"{pointer}/containers"), list):
            return pointer
    return ""


def label(obj: Object) -> Iterator[Object]:
    """The operations of a JSON patch that adds it to an object, and to its pod template."""
    for pointer in dict.fromkeys(("", pod_spec_in(obj).removesuffix("/spec"))):
        meta = _at(obj, f"{pointer}/metadata") or {}
        if LABEL not in (labels := meta.get("labels") or {}):
            value = meta | {"labels": labels | {LABEL: "true"}}
            yield {"op": "add", "path": f"{pointer}/metadata", "value": value}


def sidecar(obj: Object) -> Iterator[Object]:
    if pointer := pod_spec_in(obj):
        names = [container.get("name") for container in _at(obj, f"{pointer}/containers")]
        if SIDECAR not in names:
            container = {"name": SIDECAR, "image": "bystander.invalid/sidecar:1"}
            yield {"op": "add", "path": f"{pointer}/containers/-", "value": container}


def is_label(key: str, value: Any) -> bool:
    """For an entry of a mapping. Labels that hold nothing else count as a whole."""
    return key == LABEL or (key == "labels" and value == {LABEL: "true"})


def is_sidecar(item: Any) -> bool:
    """For an item of a list of containers, or of their statuses."""
    return isinstance(item, dict) and item.get("name") == SIDECAR


def _at(obj: Any, pointer: str) -> Any:
    for key in pointer.split("/")[1:]:
        obj = obj.get(key) if isinstance(obj, dict) else None
    return obj
