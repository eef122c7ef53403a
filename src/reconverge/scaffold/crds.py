"""What a CRD says about its objects: which are valid, and which are done."""

import json
import re

import jsonschema

from reconverge.kube.resources import CRDS, Object
from reconverge.kube.schema import Schema

GOOD = ("Ready", "Available", "Reconciled", "Synced", "Running", "Active", "Succeeded")
"""The conditions and phases that say that an object is done."""
_UNAPPROVED = {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"}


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

    @property
    def newest_version(self) -> str:
        """The one that is stored, as a sample's `apiVersion` has it."""
        stored = (name for name, version in self._versions.items() if version.get("storage"))
        return next(stored, next(reversed(self._versions), f"{self.group}/v1"))

    def mistake_in(self, obj: Object) -> str:
        """Why the API server would refuse it, as far as the schema tells."""
        schema = self.schema_of(obj)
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
        status = self.schema_of(obj).field("status")
        for good in GOOD:
            if good in shown:
                return f"condition={good}"
            for key in ("phase", "state"):
                if good in status.field(key).get("enum", ()):
                    return f"jsonpath={{.status.{key}}}={good}"
        return ""

    def schema_of(self, obj: Object) -> Schema:
        return Schema.of_version(self._versions.get(obj["apiVersion"], {}))


def open_to_anything(api_version: str, kind: str, plural: str = "") -> Object:
    """A CRD that takes any object of a kind, for one whose real CRD is not at hand."""
    group, _, version = api_version.rpartition("/")
    plural = plural or plural_of(kind)
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": CRDS.api_version,
        "kind": CRDS.kind,
        "metadata": {"name": f"{plural}.{group}"}
        # Without this the API server refuses a group that ends in k8s.io.
        | ({"annotations": _UNAPPROVED} if group.endswith(("k8s.io", "kubernetes.io")) else {}),
        "spec": {
            "group": group,
            "scope": "Cluster" if kind.startswith("Cluster") else "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def plural_of(kind: str) -> str:
    word = re.sub(r"(?<=[^aeiou])y$", "ie", kind.lower())
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
