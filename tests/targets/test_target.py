import pytest

from reconverge.base.errors import BadInputError
from reconverge.faults import plan as plans
from reconverge.targets import target as targets

import support
from support import GOOD_TARGET


def test_a_target_file_tunes_and_adds_contracts_within_their_scope(tmp_path):
    clauses = [
        {"name": "quiesces", "drop": True, "plans": "other", "reason": "r"},
        {"name": "converges", "stays": 9, "workloads": "create", "reason": "r"},
    ]
    chosen = dict(support.case(support.widgets(tmp_path, contracts=clauses)).contracts.chosen)
    assert {name: keys for name, keys in chosen.items() if keys} == {
        "converges": {"stays": 9},
        "recreates": {"of": "configmaps"},
    }
    case = support.case(tmp_path, support.plan(name="other"))
    assert case.contracts.dropped == {"quiesces": "r"}
    assert [name for name, _ in case.contracts.chosen].count("converges") == 1
    assert len(chosen) == 15


@pytest.mark.parametrize(
    ("clause", "said"),
    [
        ({"name": "converges", "stays": 1}, "say why converges is tuned"),
        ({"name": "never", "drop": True}, "say why never is dropped"),
        ({"name": "never"}, "'of' is missing"),
        ({"name": "never", "drop": True, "off": "x", "reason": "r"}, "Did you mean 'of'"),
        ({"name": "nevr"}, "unknown contract 'nevr'. Did you mean 'never'"),
        ("never", "as a mapping"),
    ],
)
def test_a_wrong_clause_is_refused(tmp_path, clause, said):
    with pytest.raises(BadInputError, match=said):
        support.case(support.widgets(tmp_path, contracts=[clause]))


@pytest.mark.parametrize("name", targets.bundled_names())
def test_each_bundled_target_and_its_plans_load(name):
    target = targets.load(name)
    assert target.name == name
    assert all(plans.load(path).faults for path in target.folder.glob("plans/*"))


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
        ("name: widgets", "name:", r"target.yaml:1: name: has no value"),
        ("[widgets]", "[!!int x]", r"target.yaml:7: 'x' cannot be read. Quote it"),
        ("./controller", "example.test/x", r"target.yaml:3: .*has no version"),
    ],
)
def test_a_mistake_in_a_target_file_is_located(tmp_path, old, new, said):
    (support.widgets(tmp_path) / "target.yaml").write_text(GOOD_TARGET.replace(old, new, 1))
    with pytest.raises(BadInputError, match=said):
        targets.load(tmp_path)


def test_a_command_keeps_its_words_as_they_were_typed(tmp_path):
    typed = GOOD_TARGET.replace("[widgets]", "[widgets, 0755, 12:30, on, true, 7]") + "images:\n"
    (support.widgets(tmp_path) / "target.yaml").write_text(typed)
    assert targets.load(tmp_path).spec.run.command[1:] == ("0755", "12:30", "on", "true", "7")


def test_a_drop_that_names_its_subject_spares_the_other_contracts_of_its_name(tmp_path):
    both = [{"name": "never", "of": of, "for": "delete"} for of in ("widgets/a", "widgets/b")]
    drop = both[0] | {"drop": True, "reason": "It may go."}
    contracts = support.case(support.widgets(tmp_path, contracts=[*both, drop])).contracts.chosen
    assert [keys["of"] for name, keys in contracts if name == "never"] == ["widgets/b"]
