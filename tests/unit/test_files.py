"""Target files and plans: what is read, and what a mistake is told."""

import json

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.faults import plan as plans
from reconverge.kube import manifests
from reconverge.targets import target as targets

import support

GOOD = (support.WIDGETS / "target.yaml").read_text()
BOMB = "l0: &l0 x" + "".join(f"\nl{n + 1}: &l{n + 1} [{f'*l{n}, ' * 10}]" for n in range(9))


@pytest.mark.parametrize("name", targets.bundled_names())
def test_each_bundled_target_and_its_plans_load(name):
    target = targets.load(name)
    assert target.name == name
    assert all(plans.load(path).faults for path in target.folder.glob("plans/*"))


def test_the_catalogue_begins_with_the_baseline_and_describes_each_plan():
    catalogue = plans.catalogue()
    assert (catalogue[0].name, catalogue[0].faults) == ("none", ())
    assert all(plan.description for plan in catalogue)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "workloads:",
            "worklods:",
            r"target.yaml:8: worklods: unknown key .* Did you mean 'workloads'",
        ),
        ("setup:", "name: again\nsetup:", r"target.yaml:4: the key 'name' is repeated"),
        (
            "widget.yaml",
            "gone.yaml",
            r"target.yaml:10: workloads.create\[0\].apply: .*gone.yaml does not exist",
        ),
        ("condition=Ready", "Ready", r"target.yaml:12: .*for: 'Ready' is not a condition. Write"),
        ("- wait:", "- await:", r"target.yaml:11: .*unknown step 'await'. Did you mean 'wait'"),
        ("300ms", "soon", r"target.yaml:15: .*'soon' is not a duration"),
        ("name: converges", "name: converge", r"unknown contract 'converge'. Did you mean"),
        ("[widgets]", "[widgets", r"target.yaml:\d+: not valid YAML"),
        ("stays: 300ms", "workloads: creat", r":15: contracts\[0\].workloads: unknown workload"),
        ("{go:", "{args: {widget: [-v]}, go:", r":3: versions.sound.args.widget: unknown compo"),
        ("for: condition", "condition: condition", r"target.yaml:12: .*unknown key 'condition'"),
        ("[widgets]", "widgets", r"target.yaml:7: run.command: write a list here"),
        ("[widgets]", "[!!int x]", r"target.yaml:7: 'x' cannot be read. Quote it"),
        ("./controller", "example.test/x", r"target.yaml:3: .*has no version"),
    ],
)
def test_a_mistake_in_a_target_file_is_located(tmp_path, old, new, said):
    (support.widgets(tmp_path) / "target.yaml").write_text(GOOD.replace(old, new, 1))
    with pytest.raises(BadInputError, match=said):
        targets.load(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = support.widgets(tmp_path) / "target.yaml"
    path.write_text(f"---\n{GOOD}---\n", encoding=encoding, newline="\r\n")
    assert targets.load(path).spec == targets.load(support.WIDGETS).spec


def test_an_unquoted_version_keeps_its_zero(tmp_path):
    path = support.widgets(tmp_path) / "target.yaml"
    path.write_text(GOOD.replace("sound: {", "1.30: {kubernetes: 1.30, "))
    assert targets.load(path).spec.versions["1.30"].kubernetes == "1.30"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("{inject: eror}", "Did you mean 'error'"),
        ("{inject: error, status: 500}", "needs an end"),
        ("{inject: error, status: 418, end: {count: 1}}", r"faults\[0\].status"),
        ("{inject: stall, match: {verb: post}, end: {count: 1}}", "unknown verb 'post'"),
        ("{inject: stall, start: {after: x}, end: {count: 1}}", "after: unknown earlier fault"),
        ("&a {name: a, inject: stall, end: {count: 1}}\n  - *a", r"\[1\].name: two faults are"),
    ],
)
def test_a_mistake_in_a_plan_is_located(tmp_path, fault, said):
    (tmp_path / "p.yaml").write_text(f"faults:\n  - {fault}\n")
    with pytest.raises(BadInputError, match=rf"p.yaml:2: .*{said}"):
        plans.load(tmp_path / "p.yaml")


def test_aliases_cannot_expand_without_bound(tmp_path):
    (tmp_path / "p.yaml").write_text(BOMB)
    with pytest.raises(BadInputError, match="expands to over"):
        plans.load(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        f"```yaml\n{GOOD}```\n",
        GOOD.replace(": ", ":\xa0").replace("\n  ", "\n\xa0\xa0"),
        GOOD.replace("  - apply: crd", "\t- apply: crd"),
        GOOD.replace("\n", "\r"),
        json.dumps(yaml.safe_load(GOOD), indent="\t"),
    ],
    ids=["fenced", "no-break spaces", "tab", "CR", "JSON"],
)
def test_a_file_reads_the_same_wherever_it_was_copied_from(tmp_path, saved):
    path = support.widgets(tmp_path) / "target.yaml"
    path.write_bytes(saved.encode())
    assert targets.load(path).spec == targets.load(support.WIDGETS).spec


def test_a_tab_that_could_mean_two_things_is_refused(tmp_path):
    (tmp_path / "p.yaml").write_text("faults:\n  a:\n\tb: 1\n")
    with pytest.raises(BadInputError, match=r"p.yaml:3: .*Indent with spaces"):
        plans.load(tmp_path / "p.yaml")


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "p.yaml").write_text("#" * (2**20 + 1))
    with pytest.raises(BadInputError, match="is over 1 MB"):
        plans.load(tmp_path / "p.yaml")


@pytest.mark.parametrize("data", ["&a [*a]", BOMB.replace("\n", "\n  ")], ids=["loop", "bomb"])
def test_a_manifests_aliases_cannot_expand_without_bound(tmp_path, data):
    path = tmp_path / "m.yaml"
    path.write_text(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  {data}")
    with pytest.raises(BadInputError, match="expands to over"):
        manifests.read(path)


def test_a_command_keeps_its_words_as_they_were_typed(tmp_path):
    typed = GOOD.replace("[widgets]", "[widgets, 0755, 12:30, on, true, 7]") + "images:\n"
    (support.widgets(tmp_path) / "target.yaml").write_text(typed)
    assert targets.load(tmp_path).spec.run.command[1:] == ("0755", "12:30", "on", "true", "7")


def test_a_drop_that_names_its_subject_spares_the_other_contracts_of_its_name(tmp_path):
    both = [{"name": "never", "of": of, "for": "delete"} for of in ("widgets/a", "widgets/b")]
    drop = both[0] | {"drop": True, "reason": "It may go."}
    contracts = support.case(support.widgets(tmp_path, contracts=[*both, drop])).contracts.chosen
    assert [keys["of"] for name, keys in contracts if name == "never"] == ["widgets/b"]
