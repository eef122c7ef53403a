"""Plans from a CRD's schema: edits that a user makes and undoes. They need no oracle of the user's.

With A for the workload's object and B for its edit, these must all end as A alone does:
B and then A; A, B and A; and A deleted and created again.
"""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import DerivedPlan, Spec
from reconverge.history.history import History
from reconverge.history.records import Change, Step, StepEnd
from reconverge.kube import merge_patch
from reconverge.kube.resources import Object
from reconverge.kube.schema import Schema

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
        if all(later.only_waits for later in baseline.of(Step)[step.number :]):
            yield DerivedPlan("recreate", 0, ({"inject": "recreate", **subject},))
        edits = list(_edits(spec, Schema(schemas[resource]), _sent(created)))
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
    """Each object that exists at the end, and that no step has written since one created it."""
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


def _edits(value: Object, schema: Schema, sent: Object) -> Iterator[_Edit]:
    """Those of one field each, for a mapping."""
    values = schema.get("additionalProperties")
    if isinstance(values, dict) and values.get("type") == "string":
        yield 0, _ENTRY
    for key, field in schema.mutable_fields(value):
        if _LEFT_ALONE.search(key):
            continue
        is_set = f"f:{key}" in sent
        lower = ranks.penalty(not is_set)
        if is_set and key not in schema.get("required", ()):
            yield 0, {key: None}
        now = value.get(key, field.get("default"))
        if isinstance(now, dict) or (field.get("type") == "object" and not field.get("required")):
            inner = _edits(now if isinstance(now, dict) else {}, field, sent.get(f"f:{key}", {}))
            yield from ((rank + lower, {key: patch}) for rank, patch in inner)
        else:
            yield from ((lower, {key: other}) for other in _other_values(now, field))


def _other_values(now: Any, field: Schema) -> list[Any]:
    """Text is left out, unless it is a choice or a quantity: its schema does not say what works."""
    if field.get("enum"):
        return [choice for choice in field.get("enum") if choice not in (now, "", None)][
            :_MOST_CHOICES
        ]
    if isinstance(now, bool) or field.get("type") == "boolean":
        # An unset switch may mean either.
        return [True, False] if now is None else [not now]
    if isinstance(now, int) or (now is None and field.get("type") == "integer"):
        least, most = field.get("minimum", 0), field.get("maximum", float("inf"))
        near = (max(least, 1) + 1, least) if now is None else (now + 1, now - 1)
        return [int(number) for number in near if least <= number <= most][:1]
    found = _QUANTITY.fullmatch(now) if isinstance(now, str) else None
    return [f"{2 * int(found[1])}{found[2]}"] if found else []
