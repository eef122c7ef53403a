import pytest
import yaml

from reconverge.explore.plans import edits, ranks
from reconverge.history import records as r

import support

WIDGETS = "widgets.example.test"
ONE = (WIDGETS, "trial-0", "one")


def derived(spec, schema, *later_steps):
    sent = {"f:spec": {f"f:{key}": {} for key in spec}}
    meta = {
        "name": "one",
        "namespace": "trial-0",
        "uid": "u",
        "managedFields": [{"fieldsV1": sent}],
    }
    story = support.Story().change(1.1, {"metadata": meta, "spec": spec}, "ADDED")
    for number, action in enumerate(("apply", *later_steps), 1):
        story.add(r.Step(t=number, number=number, action=action, text="", objects=[ONE]))
        story.add(r.StepEnd(t=number + 0.5, number=number, outcome="done"))
    return list(edits.derive(story.until(9), {WIDGETS: yaml.safe_load(schema)}))


@pytest.mark.parametrize(
    ("spec", "schema", "patches"),
    [
        ({"n": 3}, "{required: [n], properties: {n: {type: integer}}}", [{"n": 4}]),
        ({"n": 3}, "properties: {n: {type: integer, maximum: 3}}", [{"n": None}, {"n": 2}]),
        ({}, "properties: {tls: {type: boolean, default: true}}", [{"tls": False}]),
        ({}, "properties: {mode: {enum: [a, b], default: a}}", [{"mode": "b"}]),
        ({"disk": "10Gi", "image": "x"}, "required: [disk, image]", [{"disk": "20Gi"}]),
        (
            {},
            "properties: {labels: {type: object, additionalProperties: {type: string}}}",
            [{"labels": {"reconverge-edit": "yes"}}],
        ),
        (
            {},
            "properties: {a: {type: object, properties: {n: {type: integer}}}}",
            [{"a": {"n": 2}}],
        ),
        (
            {},
            "properties: {a: {type: object, required: [b], properties: {n: {type: integer}}}}",
            [],
        ),
        (
            {},
            "properties: {nodeSelector: {type: object, additionalProperties: {type: string}}}",
            [],
        ),
        ({"n": 1}, "properties: {n: {x-kubernetes-validations: [{rule: self == oldSelf}]}}", []),
    ],
)
def test_each_edit_changes_one_field_as_its_schema_allows(spec, schema, patches):
    drafts = [draft for draft in derived(spec, schema) if draft.kind == "edit"]
    assert [draft.faults[0]["with"]["spec"] for draft in drafts] == patches


def test_each_is_a_plan_and_is_also_tried_at_the_creation():
    plans = derived({"n": 1}, "required: [n]")
    assert [plan.text.removeprefix("widgets/one ") for plan in plans] == [
        "deleted and created again",
        "with .spec.n=2 for a while",
        "with .spec.n=2 for a while, ahead of step 1",
    ]


def test_an_object_that_the_workload_goes_on_to_edit_is_left_alone():
    assert derived({"n": 1}, "{}", "patch") == []


def test_a_spec_that_is_no_mapping_gives_no_plan():
    assert derived(["a"], "type: array") == []


def test_all_labels_and_annotations_are_added_in_one_trial_ahead_of_each_alone():
    text = "{type: object, additionalProperties: {type: string}}"
    inner = f"{{type: object, properties: {{annotations: {text}}}}}"
    schema = f"properties: {{labels: {text}, service: {inner}, settings: {text}}}"
    first, *others = (draft for draft in derived({}, schema) if draft.kind == "edit")
    assert [*first.faults[0]["with"]["spec"]] == ["labels", "service"]
    assert [draft.rank == ranks.LAST for draft in others] == [True, True, False]
