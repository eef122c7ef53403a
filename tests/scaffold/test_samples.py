"""Where a draft's sample comes from, and how it is changed."""

import json

import pytest
import yaml

from reconverge.kube.schema import Schema
from reconverge.scaffold import edits, made_up

from projects import GO, Draft, crd, deployment, kubebuilder, rbac, thing, widget

pytestmark = pytest.mark.programs

NO_SAMPLE = {name: text for name, text in kubebuilder().items() if "samples" not in name}
QUOTED = yaml.safe_dump(widget(build="1e3", note="a\n#b: c", on="no")).replace("1e3", "'1e3'")


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": f"Try:\n\n```yaml\n{QUOTED}```\n"},
        {
            "docs/a.md": f"\ufeff```sh\nkubectl apply -f - <<EOF\n{QUOTED}EOF\n```".replace(
                "\n", "\r\n"
            )
        },
        {"pkg/a_test.go": f"package a\nvar sample = `\n{QUOTED}`\n"},
    ],
    ids=["markdown", "piped", "test"],
)
def test_a_quoted_sample_goes_into_the_draft_unchanged(tmp_path, files):
    assert Draft(tmp_path, NO_SAMPLE | files).steps[0].apply == yaml.safe_load(QUOTED)


def test_a_sample_may_be_among_the_test_data(tmp_path):
    files = NO_SAMPLE | {"internal/testdata/one.yaml": [widget()]}
    assert Draft(tmp_path, files).applied == ["internal/testdata/one.yaml"]


@pytest.mark.parametrize(
    "files",
    [
        {"config/samples/a.yaml": [widget() | {"spec": {}}]},
        {"config/samples/instance-illegal.yaml": [widget()]},
        {"config/samples/a.yaml": [widget("bad-size")]},
    ],
    ids=["empty", "by its file", "by its name"],
)
def test_an_empty_or_broken_sample_loses_even_to_one_from_the_schema(tmp_path, files):
    fields = {"image": {"type": "string"}, "mode": {"enum": ["Fast"]}, "note": {"type": "string"}}
    fields["ports"] = {"type": "array", "items": {"type": "integer", "minimum": 9000}}
    spec = {"type": "object", "required": ["mode", "ports"], "properties": fields}
    install = {"config/default/all.yaml": [crd(spec=spec), *rbac(), deployment()]}
    made = Draft(tmp_path, NO_SAMPLE | install | files).steps[0].apply
    assert made["spec"] == {"mode": "Fast", "ports": [9000], "image": "example.invalid/sample:1"}


def test_a_failover_is_no_sample_that_is_meant_to_fail(tmp_path):
    files = NO_SAMPLE | {"examples/failover.yaml": [widget("failover")]}
    assert Draft(tmp_path, files).applied == ["examples/failover.yaml"]


@pytest.mark.parametrize("kind", ["Deployment", "Service", "Node"])
def test_an_object_that_sets_it_off_is_found_by_a_mark_that_its_code_reads(tmp_path, kind):
    def part(key):
        return f"```yaml\nkind: {kind}\nmetadata:\n  annotations:\n    {key}: 'yes'\n...\n```\n"

    files = GO | {
        "cmd/keys.go": 'package main\nconst key = "widgets.test/paint"',
        "deploy/all.yaml": [*rbac(f"{kind.lower()}s"), deployment()],
        "README.md": part("others.test/a") + part("others.test/a") + part("widgets.test/paint"),
    }
    *needed, sample = (
        step.apply for step in Draft(tmp_path, files).steps[:-4] if hasattr(step, "only")
    )
    assert (sample["kind"], sample["metadata"]["annotations"]) == (
        kind,
        {"widgets.test/paint": "yes"},
    )
    assert [obj["kind"] for obj in needed] == ["ConfigMap", "Secret"] * (kind == "Deployment")


def test_edits_of_each_sort_take_turns_and_can_be_undone():
    spec = {"a": 1, "b": 2, "hide": False, "image": "app:1.9", "replicas": 1, "className": "x"}
    spec |= {"suspend": False, "parts": [{"count": 1}]}
    found = edits.of(widget(**spec), Schema())
    assert [json.dumps(edit.patch["spec"]) for edit in found] == [
        *('{"replicas": 2}', '{"hide": true}', '{"a": 2}', '{"image": "app:1.10"}'),
        *('{"parts": [{"count": 2}]}', '{"b": 3}'),
    ]
    assert found[1].undo == {"spec": {"hide": False}}


def test_a_secret_is_edited_in_its_data():
    (edit,) = edits.of(thing("v1", "Secret", "a", data={"key": "YQ=="}), Schema())
    assert edit.patch == {"data": {"key": "WVE9PSwgY2hhbmdlZA=="}}


def test_what_a_manual_leaves_to_fill_in_is_made_a_secrets_value():
    part = {"kind": "Secret", "metadata": {}, "data": {"a": "<value>", "b": "YQ=="}}
    assert made_up.completed(part)["data"] == {"a": "bWFkZS11cA==", "b": "YQ=="}


def test_a_part_of_another_install_sets_nothing_off(tmp_path):
    part = thing("v1", "Service", "database")
    part["metadata"]["labels"] = {"widgets.test/part": "database"}
    files = kubebuilder() | {"manifests/database.yaml": [part]}
    files["cmd/keys.go"] = 'package main\nconst key = "widgets.test/part"'
    files["config/default/all.yaml"] = [crd(), *rbac("services"), deployment()]
    assert "database" not in Draft(tmp_path, files).text


def test_a_kind_that_the_manual_often_quotes_is_not_the_main_one_for_that(tmp_path):
    quoted = f"```\n{yaml.safe_dump(widget(kind='Report'))}```"
    files = kubebuilder(crds=[crd("Report"), crd()]) | {"docs/a.md": quoted, "docs/b.md": quoted}
    assert list(Draft(tmp_path, files).spec.workloads) == ["widget"]
