"""What a CRD says about its objects: which are valid, which are done, and what may change."""

import json
import re
from collections.abc import Iterator

import jsonschema

from reconverge.kube.resources import Object

_GOOD = ("Ready", "Available", "Reconciled", "Synced", "Running", "Active", "Succeeded")
_COUNTS = ("replicas", "instances", "size", "count")


class Crd:
    def __init__(self, obj: Object) -> None:
        self._spec = obj["spec"]
        self.kind: str = self._spec["names"]["kind"]
        self.plural: str = self._spec["names"]["plural"]
        self.group: str = self._spec["group"]
        served = (each for each in self._spec.get("versions") or () if each.get("served", True))
        self._versions = {f"{self.group}/{each['name']}": each for each in served}

    def defines(self, obj: Object) -> bool:
        return obj["kind"] == self.kind and obj["apiVersion"] in self._versions

    @property
    def has_status(self) -> bool:
        return any(
            "status" in (each.get("subresources") or {}) or "status" in _properties(_schema(each))
            for each in self._versions.values()
        )

    def bare_object(self) -> Object:
        version = next(reversed(self._versions), f"{self.group}/v1")
        return {"apiVersion": version, "kind": self.kind, "metadata": {"name": "sample"}}

    def mistake_in(self, obj: Object) -> str:
        """Why the API server would refuse it, as far as the schema tells."""
        strict = _as_json_schema(_schema(self._versions[obj["apiVersion"]]))
        body = {key: value for key, value in obj.items() if value is not None}
        # An empty sample is valid to the server, but not if its spec would need a field.
        body = {"spec": {}} | body if "spec" in _properties(strict) else body
        strict["properties"] = _properties(strict) | {
            k: {} for k in ("apiVersion", "kind", "metadata")
        }
        error = next(jsonschema.Draft4Validator(strict).iter_errors(body), None)
        return f"{error.json_path.removeprefix('$')}: {error.message:.120}" if error else ""

    def sign_of_done(self, obj: Object) -> str:
        """What to wait for, if a printer column or an enum shows it."""
        version = self._versions[obj["apiVersion"]]
        columns = json.dumps(version.get("additionalPrinterColumns") or [])
        shown = re.findall(r"@\.type ?== ?\W+(\w+)", columns)
        status = _properties(_properties(_schema(version)).get("status", {}))
        for good in _GOOD:
            if good in shown:
                return f"condition={good}"
            for key in ("phase", "state"):
                if good in status.get(key, {}).get("enum", ()):
                    return f"jsonpath={{.status.{key}}}={good}"
        return ""

    def change_to(self, obj: Object) -> Object | None:
        """A merge patch that raises a count in its spec by one, if the schema allows that."""
        schema = _properties(_schema(self._versions[obj["apiVersion"]])).get("spec", {})
        spec = obj.get("spec") or {}
        if _properties(schema).get("replicas", {}).get("type") == "integer":
            spec = {"replicas": _properties(schema)["replicas"].get("default", 1)} | spec
        raised = min(_raised(spec, schema), key=lambda each: each[0], default=None)
        return raised and {"spec": raised[1]}


def _schema(version: Object) -> Object:
    return (version.get("schema") or {}).get("openAPIV3Schema") or {}


def _properties(schema: Object) -> Object:
    return schema.get("properties") or {}


def _raised(value: Object, schema: Object) -> Iterator[tuple[int, Object]]:
    """For each count that may rise: how deep it lies, and the merge patch that raises it."""
    for key, child in value.items():
        rules = _properties(schema).get(key, {})
        if any(
            re.search(rf"oldSelf(\.{re.escape(key)}\b|\s*$|\s*==)", each.get("rule", ""))
            for owner in (schema, rules)
            for each in owner.get("x-kubernetes-validations") or ()
        ):
            continue
        if isinstance(child, dict):
            yield from ((depth + 1, {key: patch}) for depth, patch in _raised(child, rules))
        elif isinstance(child, list) and child and isinstance(child[0], dict):
            # A merge patch replaces a list whole.
            for depth, patch in _raised(child[0], rules.get("items", {})):
                yield from [(2, {key: [child[0] | patch, *child[1:]]})] * (depth == 0)
        elif key in _COUNTS and type(child) is int and "enum" not in rules:
            limits = (rules.get("maximum"), value.get(f"max{key.title()}"))
            if all(child < limit for limit in limits if isinstance(limit, int)):
                yield 0, {key: child + 1}


def _as_json_schema(schema: Object) -> Object:
    """With what the API server adds to OpenAPI: defaults, nulls, and no unknown fields."""
    # Its patterns are Go's, which Python cannot always read.
    made = {key: value for key, value in schema.items() if key not in ("pattern", "required")}
    if properties := _properties(schema):
        made["properties"] = {key: _as_json_schema(each) for key, each in properties.items()}
        open_to = ("x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource")
        made["additionalProperties"] = any(map(schema.get, open_to))
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            made[key] = _as_json_schema(schema[key])
    if needed := [
        k for k in schema.get("required") or () if "default" not in properties.get(k, {})
    ]:
        made["required"] = needed
    return made | ({"type": [made["type"], "null"]} if "type" in made else {})
