"""The OpenAPI schema of a custom resource, or of one of its fields."""

import re
from collections.abc import Iterator
from typing import Any

from reconverge.kube.resources import Object

_LARGE = ("description", "items", "properties")
_OPEN_TO_ANY_FIELD = ("x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource")


class Schema:
    """A field that the CRD does not describe has an empty schema."""

    def __init__(self, keywords: Object | None = None) -> None:
        self.keywords: Object = keywords or {}

    @classmethod
    def of_version(cls, version: Object) -> "Schema":
        """For an entry of a CRD's `spec.versions`."""
        return cls((version.get("schema") or {}).get("openAPIV3Schema"))

    def get(self, keyword: str, default: Any = None) -> Any:
        return self.keywords.get(keyword, default)

    @property
    def field_names(self) -> list[str]:
        return list(self.get("properties") or ())

    def field(self, name: str) -> "Schema":
        return Schema((self.get("properties") or {}).get(name))

    @property
    def items(self) -> "Schema":
        return Schema(self.get("items"))

    def mutable_fields(self, value: Object) -> Iterator[tuple[str, "Schema"]]:
        """The fields of a mapping, set or not, whose change no CEL rule refers to."""
        # A mapping that is frozen only under some condition may still be changed.
        if self._has_rule(r"^\s*(self\s*==\s*oldSelf|oldSelf\s*==\s*self)\s*$"):
            return
        for name in dict.fromkeys([*value, *self.field_names]):
            field = self.field(name)
            has_own_rule = field._has_rule(r"\boldSelf\b(?!\.)")
            if not has_own_rule and not self._has_rule(rf"oldSelf\.{re.escape(name)}\b"):
                yield name, field

    def _has_rule(self, pattern: str) -> bool:
        validations = self.get("x-kubernetes-validations") or ()
        return any(re.search(pattern, validation.get("rule", "")) for validation in validations)

    def pruned(self, depth: int) -> Object:
        """The keywords, without descriptions, the items of lists, and fields below `depth`."""
        kept = {key: value for key, value in self.keywords.items() if key not in _LARGE}
        names = self.field_names if depth else []
        return kept | {"properties": {name: self.field(name).pruned(depth - 1) for name in names}}

    def as_json_schema(self) -> Object:
        """With what the API server adds to OpenAPI: defaults, nulls, and no unknown fields."""
        # Its patterns are Go's, which Python cannot always read.
        made = {k: v for k, v in self.keywords.items() if k not in ("pattern", "required")}
        if names := self.field_names:
            made["properties"] = {name: self.field(name).as_json_schema() for name in names}
            made["additionalProperties"] = any(map(self.get, _OPEN_TO_ANY_FIELD))
        for keyword in ("items", "additionalProperties"):
            if isinstance(self.get(keyword), dict):
                made[keyword] = Schema(self.get(keyword)).as_json_schema()
        required = self.get("required") or ()
        if needed := [name for name in required if "default" not in self.field(name).keywords]:
            made["required"] = needed
        if "type" in made:
            made["type"] = [made["type"], "null"]
        return made
