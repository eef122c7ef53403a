"""Plans from a CRD's schema: edits that a user makes and undoes. They need no oracle of the user's.

With A for the workload's object and B for its edit, these must all end as A alone does:
B and then A; A, B and A; and A deleted and created again.
"""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from reconverge.explore import ranks
from reconverge.explore.derived_plans import DerivedPlan, Spec
from reconverge.history.history import History
from reconverge.history.records import Change, Step, StepEnd
from reconverge.kube import merge_patch
from reconverge.kube.resources import Object

# A pod that no node can take holds up its StatefulSet for good, and a selector cannot change.
_LEFT_ALONE = re.compile(r"selector|affinity|matchlabels", re.IGNORECASE)
_QUANTITY = re.compile(r"(\d+)([KMGT]i|[mMG])")
_ENTRY = {"reconverge-edit": "yes"}
_MOST_CHOICES = 3

_Edit = tuple[int, Any]
"""A rank, and a merge patch."""


def derive(baseline: History, schemas: Mapping[str, Object]) -> Iterator[DerivedPlan]:
    for step, created in _created_last(baseline):
        resource, _, name = created.identity
        spec = created.object.get("spec") or {}
        if resource not in schemas or not isinstance(spec, dict):
            continue
        name = name.replace(baseline.header.namespace, "{namespace}")
        subject: Spec = {"object": f"{resource}/{name}"}
        # An earlier step's object may be in use by a later one's, and rightly refuse to go.
        if all(each.only_waits for each in baseline.of(Step)[step.number :]):
            yield DerivedPlan("recreate", 0, ({"inject": "recreate", **subject},))
        edits = list(_edits(spec, schemas[resource], _sent(created)))
        marks = [patch for _, patch in edits if _adds_a_mark(patch)]
        for kind, start in (("edit", {}), ("create-edited", {"start": {"step": step.number}})):
            revert = {"inject": "revert", **subject, **start}
            every: Spec = {"with": {"spec": functools.reduce(merge_patch.applied, marks, {})}}
            if len(marks) > 1:
                yield DerivedPlan(kind, ranks.LIKELY, (revert | every,))
            for rank, patch in edits:
                own_rank = ranks.LAST if len(marks) > 1 and patch in marks else rank
                yield DerivedPlan(kind, own_rank, (revert | {"with": {"spec": patch}},))


def _adds_a_mark(patch: Object) -> bool:
    """Labels and annotations do not get in each other's way, so one trial can add them all."""
    ((key, value),) = patch.items()
    if value == _ENTRY:
        return key.lower().endswith(("labels", "annotations"))
    return isinstance(value, dict) and _adds_a_mark(value)


def _created_last(baseline: History) -> Iterator[tuple[Step, Change]]:
    """Each object that stands at the end, and that no step has written since one created it."""
    standing = {change.uid for change in baseline.standing()}
    steps = zip(baseline.of(Step), baseline.of(StepEnd), strict=False)
    last = {identity: (step, end) for step, end in steps for identity in step.objects}
    for change in baseline.of(Change):
        if change.event == "ADDED" and change.uid in standing and change.identity in last:
            step, end = last[change.identity]
            if step.action == "apply" and step.t <= change.t <= end.t:
                yield step, change


def _sent(created: Change) -> Object:
    """Which fields of its spec the user set, as opposed to defaults, in managedFields' form."""
    entries = created.object["metadata"].get("managedFields") or [{}]
    fields: Object = entries[0].get("fieldsV1", {}).get("f:spec", {})
    return fields


def _edits(value: Object, schema: Object, sent: Object) -> Iterator[_Edit]:
    """Those of one field each, for a mapping."""
    known = schema.get("properties") or {}
    values = schema.get("additionalProperties")
    if isinstance(values, dict) and values.get("type") == "string":
        yield 0, _ENTRY
    for key in dict.fromkeys([*value, *known]):
        rules, is_set = known.get(key, {}), f"f:{key}" in sent
        if _LEFT_ALONE.search(key) or _is_immutable(key, rules, schema):
            continue
        lower = ranks.doubts(not is_set)
        if is_set and key not in schema.get("required", ()):
            yield 0, {key: None}
        now = value.get(key, rules.get("default"))
        if isinstance(now, dict) or (rules.get("type") == "object" and not rules.get("required")):
            inner = _edits(now if isinstance(now, dict) else {}, rules, sent.get(f"f:{key}", {}))
            yield from ((rank + lower, {key: patch}) for rank, patch in inner)
        else:
            yield from ((lower, {key: other}) for other in _other_values(now, rules))


def _other_values(now: Any, rules: Object) -> list[Any]:
    """Text is left out, unless it is a choice or a quantity: its schema does not say what works."""
    if "enum" in rules:
        return [each for each in rules["enum"] if each not in (now, "", None)][:_MOST_CHOICES]
    if isinstance(now, bool) or rules.get("type") == "boolean":
        # An unset switch may mean either.
        return [True, False] if now is None else [not now]
    if isinstance(now, int) or (now is None and rules.get("type") == "integer"):
        least, most = rules.get("minimum", 0), rules.get("maximum", float("inf"))
        near = (max(least, 1) + 1, least) if now is None else (now + 1, now - 1)
        return [int(each) for each in near if least <= each <= most][:1]
    found = _QUANTITY.fullmatch(now) if isinstance(now, str) else None
    return [f"{2 * int(found[1])}{found[2]}"] if found else []


def _is_immutable(key: str, rules: Object, owner: Object) -> bool:
    def has_rule(schema: Object, pattern: str) -> bool:
        checks = schema.get("x-kubernetes-validations") or ()
        return any(re.search(pattern, check.get("rule", "")) for check in checks)

    return has_rule(rules, r"\boldSelf\b(?!\.)") or has_rule(owner, rf"oldSelf\.{re.escape(key)}\b")
