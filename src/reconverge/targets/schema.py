"""JSON Schemas of our files, for editors. They come from the models that read those files."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from reconverge.faults import plan
from reconverge.judge.contracts import catalogue
from reconverge.judge.known_bugs import KnownBugs
from reconverge.targets import clauses
from reconverge.targets.spec import TargetSpec
from reconverge.workload import steps

FILES: dict[str, type[BaseModel]] = {
    "target": TargetSpec,
    "plan": plan.Plan,
    "known-bugs": KnownBugs,
}
_SHORT_FORMS = {"Start": {"enum": ["startup", "done"]}, "End": {"const": "never"}}


def of(file: str) -> dict[str, Any]:
    root = FILES[file]
    parts: list[type[BaseModel]] = [] if root is KnownBugs else [*steps.KINDS.values()]
    if root is TargetSpec:
        parts += [
            clauses.Scope,
            *catalogue.KINDS.values(),
            *dict.fromkeys(catalogue.USERS_KINDS.values()),
        ]
    elif root is plan.Plan:
        parts += plan.KINDS.values()
    known = models_json_schema([(model, "validation") for model in (root, *parts)])[1]["$defs"]
    if parts:
        known["Step"] = {"anyOf": [{"const": "settle"}, *map(_reference, steps.KINDS.values())]}
        known[steps.Settle.__name__]["required"] = ["settle"]
    if root is TargetSpec:
        scope = known.pop(clauses.Scope.__name__)["properties"]
        known["Clause"] = _one_of("name", catalogue.KINDS, known, shared=scope)
        for kind in dict.fromkeys(catalogue.USERS_KINDS.values()):
            known[kind.__name__]["properties"] |= scope
            known[kind.__name__]["required"].append("name")
            known["Clause"]["oneOf"].append(_reference(kind))
    elif root is plan.Plan:
        known["Fault"] = _one_of("inject", plan.KINDS, known, shared={})
    for name, short in (_SHORT_FORMS | {"Chart": {"type": "string"}}).items():
        if name in known:
            known[name] = {"anyOf": [short, known[name]]}
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **known.pop(root.__name__)}
    linked: dict[str, Any] = _linked(whole | {"$defs": known})
    return linked


def _reference(model: type[BaseModel]) -> dict[str, str]:
    return {"$ref": f"#/$defs/{model.__name__}"}


def _one_of(
    key: str, kinds: Mapping[str, type[BaseModel]], known: dict[str, Any], shared: dict[str, Any]
) -> dict[str, Any]:
    for name, kind in kinds.items():
        own = known[kind.__name__]
        own["properties"] = shared | own["properties"] | {key: {"const": name}}
        # A contract that is dropped needs none of its keys.
        own["required"] = [key] if shared else [key, *own.get("required", ())]
    return {"oneOf": [_reference(kind) for kind in kinds.values()]}


def _linked(schema: Any) -> Any:
    """Turn each mark left by `documents.one_of_several` into a reference."""
    if isinstance(schema, list):
        return list(map(_linked, schema))
    if not isinstance(schema, dict):
        return schema
    if "x-one-of" in schema:
        return {"$ref": f"#/$defs/{schema['x-one-of']}"}
    return {key: _linked(value) for key, value in schema.items()}
