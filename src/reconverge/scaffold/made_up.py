"""Objects that we make, where a project has no sample or only a part of one."""

import base64
import re
from typing import Any

from reconverge.kube import merge_patch
from reconverge.kube.conditions import values_at
from reconverge.kube.resources import Object
from reconverge.kube.schema import Schema
from reconverge.scaffold.crds import Crd

NAME = "sample"
IMAGE = "example.invalid/sample:1"
_SECRET = base64.b64encode(b"made-up").decode()
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_LABELS = {"app": NAME}
_POD = {
    "metadata": {"labels": _LABELS},
    "spec": {
        "containers": [
            {
                "name": NAME,
                "image": IMAGE,
                "envFrom": [{"configMapRef": {"name": NAME}}, {"secretRef": {"name": NAME}}],
            }
        ]
    },
}
_WORKLOAD = {"spec": {"selector": {"matchLabels": _LABELS}, "template": _POD}}
_BACKEND = {"service": {"name": NAME, "port": {"number": 80}}}
_BUILT_IN: dict[str, tuple[str, Object]] = {
    "Deployment": ("apps/v1", _WORKLOAD),
    "StatefulSet": ("apps/v1", _WORKLOAD),
    "DaemonSet": ("apps/v1", _WORKLOAD),
    "Service": ("v1", {"spec": {"selector": _LABELS, "ports": [{"port": 80}]}}),
    "Ingress": ("networking.k8s.io/v1", {"spec": {"defaultBackend": _BACKEND}}),
    "Secret": ("v1", {"data": {"key": _SECRET}}),
    "ConfigMap": ("v1", {"data": {"key": "value"}}),
    "Node": ("v1", {}),
    "Namespace": ("v1", {}),
    "ServiceAccount": ("v1", {}),
}
KINDS = tuple(_BUILT_IN)
"""The built-in kinds that can be made."""
# Optional fields without which an object of most kinds asks for nothing.
_WORTH_SETTING = ("spec", "replicas", "size", "instances", "image")
_TEXTS = {
    r"image$": IMAGE,
    r"schedule|cron": "0 0 * * *",
    r"version|tag$": "1.0.0",
    r"storage|size|memory|capacity": "1Gi",
    r"interval|timeout|duration|period|ttl": "1h",
    r"url|uri|endpoint": "http://sample.invalid",
}
_MOST_DEPTH = 12


def built_in(kind: str, name: str = NAME) -> Object:
    version, body = _BUILT_IN[kind]
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}} | body


def completed(part: Object) -> Object:
    """A manual may show only an object's annotations, and leave the rest to its reader."""
    name = part["metadata"].get("name")
    is_a_name = isinstance(name, str) and re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name)
    whole = built_in(part["kind"], str(name) if is_a_name else NAME)
    marks = {key: part["metadata"].get(key) for key in ("labels", "annotations")}
    own = {key: part[key] for key in ("type", "data", "stringData") if part.get(key)}
    # A manual writes `<value>` where a Secret needs base64.
    if part["kind"] == "Secret" and isinstance(own.get("data"), dict):
        own["data"] = {
            k: v if _BASE64.fullmatch(str(v)) else _SECRET for k, v in own["data"].items()
        }
    if _is_enough(part.get("spec")):
        own["spec"] = part["spec"]
    merged: Object = merge_patch.applied(whole, {"metadata": marks})
    return merged | own


def _is_enough(spec: object) -> bool:
    """Whether it is the spec of a workload, a Service or an Ingress, with nothing left out."""
    needed = (".template.spec.containers[0].image", ".selector.matchLabels")
    whole = (needed, (".ports[0].port",), (".rules[0].http",))
    return any(all(values_at(path, spec) for path in paths) for paths in whole if spec)


def from_schema(crd: Crd) -> Object:
    obj = {"apiVersion": crd.newest_version, "kind": crd.kind, "metadata": {"name": NAME}}
    fields = _fields(crd.schema_of(obj), 0)
    return obj | {key: value for key, value in fields.items() if key not in (*obj, "status")}


def _fields(schema: Schema, depth: int) -> Object:
    required = [name for name in schema.get("required") or () if name in schema.field_names]
    wanted = [name for name in _WORTH_SETTING if name in schema.field_names and depth < 2]
    if "containers" in schema.field_names:
        return {"containers": [{"name": NAME, "image": IMAGE}]}
    if {"metadata", "spec"} <= set(schema.field_names):
        wanted.append("spec")
    names = dict.fromkeys([*required, *wanted]) if depth < _MOST_DEPTH else {}
    if depth == 1 and not names:
        plain = ("string", "integer", "boolean")
        names = dict.fromkeys(
            [n for n in schema.field_names if schema.field(n).get("type") in plain][:1]
        )
    return {name: _value(name, schema.field(name), depth + 1) for name in names}


def _value(name: str, schema: Schema, depth: int) -> Any:
    for given in (schema.get("default"), schema.get("example"), *schema.get("enum", ())):
        if given not in (None, {}):
            return given
    kind = schema.get("type")
    if kind == "object":
        return _fields(schema, depth)
    if kind == "array":
        return [_value(name, schema.items, depth + 1)] * max(1, schema.get("minItems", 1))
    if kind in ("integer", "number"):
        return max(schema.get("minimum", 1), 8080 if "port" in name.lower() else 1)
    if kind == "boolean":
        return True
    return next((text for key, text in _TEXTS.items() if re.search(key, name.lower())), NAME)
