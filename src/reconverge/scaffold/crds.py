"""What a CRD says about its objects: which are valid, which are done, and what may change."""

import json
import re
from collections.abc import Iterator

import jsonschema

from reconverge.kube.resources import Object
from reconverge.kube.schema import Schema

_GOOD = ("Ready", "Available", "Reconciled", "Synced", "Running", "Active", "Succeeded")
_COUNTS = ("replicas", "instances", "size", "count")


class Crd:
    def __init__(self, obj: Object) -> None:
        self._spec = obj["spec"]
        self.kind: str = self._spec["names"]["kind"]
        self.plural: str = self._spec["names"]["plural"]
        self.group: str = self._spec["group"]
        served = (
            version for version in self._spec.get("versions") or () if version.get("served", True)
        )
        self._versions = {f"{self.group}/{version['name']}": version for version in served}

    def defines(self, obj: Object) -> bool:
        return obj["kind"] == self.kind and obj["apiVersion"] in self._versions

    @property
    def has_status(self) -> bool:
        return any(
            "status" in (version.get("subresources") or {})
            or "status" in Schema.of_version(version).field_names
            for version in self._versions.values()
        )

    def bare_object(self) -> Object:
        version = next(reversed(self._versions), f"{self.group}/v1")
        return {"apiVersion": version, "kind": self.kind, "metadata": {"name": "sample"}}

    def mistake_in(self, obj: Object) -> str:
        """Why the API server would refuse it, as far as the schema tells."""
        schema = self._schema_of(obj)
        body = {key: value for key, value in obj.items() if value is not None}
        if "spec" in schema.field_names:
            # An empty sample is valid to the server, but not if its spec would need a field.
            body.setdefault("spec", {})
        strict = schema.as_json_schema()
        for key in ("apiVersion", "kind", "metadata"):
            strict["properties"] = (strict.get("properties") or {}) | {key: {}}
        error = next(jsonschema.Draft4Validator(strict).iter_errors(body), None)
        return f"{error.json_path.removeprefix('$')}: {error.message:.120}" if error else ""

    def sign_of_done(self, obj: Object) -> str:
        """What to wait for, if a printer column or an enum shows it."""
        version = self._versions[obj["apiVersion"]]
        columns = json.dumps(version.get("additionalPrinterColumns") or [])
        shown = re.findall(r"@\.type ?== ?\W+(\w+)", columns)
        status = self._schema_of(obj).field("status")
        for good in _GOOD:
            if good in shown:
                return f"condition={good}"
            for key in ("phase", "state"):
                if good in status.field(key).get("enum", ()):
                    return f"jsonpath={{.status.{key}}}={good}"
        return ""

    def change_to(self, obj: Object) -> Object | None:
        """A merge patch that raises a count in its spec by one, if the schema allows that."""
        schema, spec = self._schema_of(obj).field("spec"), obj.get("spec") or {}
        if schema.field("replicas").get("type") == "integer":
            spec = {"replicas": schema.field("replicas").get("default", 1)} | spec
        raised = min(
            _raised(spec, schema), key=lambda depth_and_patch: depth_and_patch[0], default=None
        )
        return {"spec": raised[1]} if raised else None

    def _schema_of(self, obj: Object) -> Schema:
        return Schema.of_version(self._versions[obj["apiVersion"]])


def _raised(value: Object, schema: Schema) -> Iterator[tuple[int, Object]]:
    """For each count that may rise: how deep it lies, and the merge patch that raises it."""
    for key, field in schema.mutable_fields(value):
        child = value.get(key)
        if isinstance(child, dict):
            for depth, patch in _raised(child, field):
                yield depth + 1, {key: patch}
        elif isinstance(child, list) and child and isinstance(child[0], dict):
            # A merge patch replaces a list whole.
            for depth, patch in _raised(child[0], field.items):
                if depth == 0:
                    yield 2, {key: [child[0] | patch, *child[1:]]}
        elif key in _COUNTS and type(child) is int and not field.get("enum"):
            limits = (field.get("maximum"), value.get(f"max{key.title()}"))
            if all(child < limit for limit in limits if isinstance(limit, int)):
                yield 0, {key: child + 1}
