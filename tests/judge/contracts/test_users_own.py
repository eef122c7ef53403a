"""Contracts in CEL and in Python, on written histories. A mistake is never a pass."""

import os

import pytest
from pydantic import TypeAdapter

from reconverge.base.errors import BadInputError
from reconverge.history import records as r
from reconverge.judge.contracts import catalogue, function
from reconverge.judge.verdict import judge
from reconverge.targets import clauses
from reconverge.targets import target as targets

import support
from stories import making, obj
from support import Story

CODE = """
from reconverge import Violation

def odd(history):
    return [Violation("odd", at=c) for c in history.changes if c.object["data"]["n"] % 2]

def raises(history):
    return history.objects("configmaps")[5]

def forgets(history):
    pass

def counts(history):
    return [3]
"""


def load(folder, entry, code=CODE):
    support.widgets(folder)
    text = support.GOOD_TARGET.replace("name: widgets", "name: t")
    (folder / "target.yaml").write_text(f"{text}  - {entry}\n")
    (folder / "checks.py").write_text(code)
    return targets.load(folder).spec.contracts[-1]


def judged(folder, entry, *numbers):
    """One ConfigMap has each of the numbers in turn."""
    clause = load(folder, entry)
    story = Story().add(r.ContractAdded(contract=clause.scope.name, settings=clause.settings))
    making(obj("a", data={"n": numbers[0]}), story=story)
    for at, number in enumerate(numbers[1:], start=2):
        story.change(at, obj("a", data={"n": number}), resource="configmaps")
    return judge(story.until(60, rest=10), [], [])


SMALL = "'configmaps.map(c, c.data.n).sum() < 5'"


@pytest.mark.parametrize(
    ("keys", "numbers", "verdict", "time"),
    [
        (f"of: configmaps, always: {SMALL}", (2, 4), "passed", None),
        (f"of: configmaps, always: {SMALL}", (2, 8, 4), "failed", 2),
        (f"of: configmaps, in_the_end: {SMALL}", (2, 8, 4), "passed", None),
        (f"of: configmaps, in_the_end: {SMALL}", (2, 4, 8), "failed", 3),
        ("of: secrets, always: 'secrets.size() < 5'", (2,), "inconclusive", None),
        ("python: 'checks.py:odd'", (2, 4), "passed", None),
        ("python: 'checks.py:odd'", (2, 3, 4), "failed", 2),
    ],
)
def test_verdicts(tmp_path, *, keys, numbers, verdict, time):
    found = judged(tmp_path, f"{{name: mine, {keys}}}", *numbers)
    assert (found.verdict, next((v.time for v in found.violations), None)) == (verdict, time)
    assert {violation.contract for violation in found.violations} <= {"mine"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (
            "of: configmaps, always: 'configmaps.all(c, c.spec.n > 1)'",
            'target.yaml:20: Key not found in map : "spec"',
        ),
        ("of: configmaps, in_the_end: 'configmaps[0].data.n'", "target.yaml:20: it gives 2"),
        ("python: 'checks.py:raises'", "checks.py:8: IndexError: list index out of range"),
        ("python: 'checks.py:forgets'", "target.yaml:20: checks.py:forgets gave None"),
        ("python: 'checks.py:counts'", "checks.py:counts gave 3"),
    ],
)
def test_a_mistake_that_shows_on_a_trial(tmp_path, keys, said):
    found = judged(tmp_path, f"{{name: mine, {keys}}}", 2)
    assert (found.verdict, said in found.reason) == ("inconclusive", True), found.reason


@pytest.mark.parametrize(
    ("entry", "code", "said"),
    [
        (
            "{name: mine, of: a, always: 'b.size() > 0'}",
            "",
            r"yaml:20: .*undeclared reference to 'b'",
        ),
        ("{name: mine, of: a, always: 'a.all('}", "", "yaml:20: .*Syntax error"),
        (
            "{name: mine, python: 'checks.py:f'}",
            "\ndef f(:",
            r"yaml:20: .*checks\.py:2: SyntaxError: invalid syntax(?! \(checks)",
        ),
        ("{name: mine, python: 'checks.py:f'}", "", "yaml:20: .*has no function 'f'"),
        ("{name: mine, python: 'gone.py:f'}", "", r"yaml:20: .*gone\.py: FileNotFoundError"),
        ("{name: mine, python: 'a:b.py:f'}", "", r"a:b\.py: FileNotFoundError"),
        ("{name: mine}", "", "For one of your own, add `always`"),
    ],
)
def test_a_mistake_that_shows_at_once(tmp_path, entry, code, said):
    with pytest.raises(BadInputError, match=said):
        load(tmp_path, entry, code)


def test_a_history_cannot_make_us_run_code(tmp_path):
    (tmp_path / "evil.py").write_text("raise SystemExit('it ran')")
    settings = {"title": "mine", "python": f"{tmp_path}/evil.py:f"}
    history = Story().add(r.ContractAdded(contract="mine", settings=settings)).until(9, rest=2)
    (contract,) = catalogue.in_force(history)
    assert "is not in a saved run" in contract.judge(history, []).reason


POINTING = """
from reconverge import Violation

def point(history):
    history.objects("configmaps")[0]["data"]["n"] = 9
    left = history.objects("configmaps")[0]["data"]["n"]
    return [
        Violation(f"n is {left}"),
        Violation("a change", at=history.changes[0]),
        Violation("a write", at=history.requests[0]),
    ]
"""


def test_a_functions_violation_is_about_what_it_points_at(tmp_path):
    clause = load(tmp_path, "{name: mine, python: 'checks.py:point'}", POINTING)
    story = making(obj("a", "u", data={"n": 1}), at=3)
    story.records[1].t = 2
    story.add(r.ContractAdded(contract="mine", settings=clause.settings))
    found = judge(story.until(9, rest=4), [], []).violations
    shown = (("first shown", "1.0 s, configmaps/a"),)
    assert [
        (violation.sentence, violation.object, violation.time, violation.evidence)
        for violation in found
    ] == [
        ("n is 1", ("", "", "", ""), None, ()),
        ("a change", ("configmaps", "trial-0", "a", "u"), 3, shown),
        ("a write", ("configmaps", "trial-0", "a", ""), 3, shown),
    ]


def test_a_function_may_point_at_an_object_without_a_namespace(tmp_path):
    clause = load(tmp_path, "{name: mine, python: 'checks.py:odd'}")
    story = Story().change(1, {"metadata": {"name": "n", "uid": "u"}, "data": {"n": 1}})
    story.add(r.ContractAdded(contract="mine", settings=clause.settings))
    assert judge(story.until(9, rest=4), [], []).violations[0].object.namespace == ""


def test_a_file_that_has_changed_is_read_again(tmp_path):
    load(tmp_path, "{name: mine, python: 'checks.py:odd'}")
    (tmp_path / "checks.py").write_text("")
    os.utime(tmp_path / "checks.py", (1, 1))
    with pytest.raises(ValueError, match="has no function"):
        function.load("t", tmp_path, "checks.py:odd")


def test_a_contract_that_a_scenario_gives_as_a_plain_mapping_has_no_place_in_a_file():
    given = {"name": "mine", "of": ["configmaps"], "always": "true"}
    assert TypeAdapter(clauses.Clause).validate_python(given).settings["written_at"] == ""
