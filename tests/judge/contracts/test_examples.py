"""Each example has its right outcome, and examples.txt has all that its contract says of it.

To rewrite that file, run `PYTHONPATH=tests python tests/judge/contracts/test_examples.py`.
"""

import copy
from pathlib import Path

import pytest

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge.contracts import catalogue
from reconverge.judge.contracts.expression import Expression

from examples import EXAMPLES

ALL = {
    f"{name}, {title}": (name, example)
    for name in EXAMPLES
    for title, example in EXAMPLES[name].items()
}
SAID = Path(__file__).with_name("examples.txt")
DATA = ("field", "expected", "actual", "reason", "last_reply", "ignore")
FLAGS = ("may_be_chance", "rests_on_fault")
AT_REST = (r.Request, r.Reply, r.Change, r.Delivery, r.Lifecycle, r.Starved)


def contract_of(name, example):
    if name == "expression":
        return Expression.model_validate(example.keys | {"title": "mine"})
    return catalogue.KINDS[name].model_validate(example.keys)


def said(contract, history, baselines):
    outcome = contract.judge(history, baselines)
    yield " ".join((f"  {outcome.status}", outcome.reason)).rstrip()
    for violation in outcome.violations:
        yield f"  {violation.contract}: {violation.sentence}"
        yield from (f"    {label}: {text}".rstrip() for label, text in violation.evidence)


def data(contract, history, baselines):
    """What known bugs are matched by, what may excuse a violation, and when recording may end."""
    for violation in contract.judge(history, baselines).violations:
        due = violation.deadline and [round(t, 2) for t in violation.deadline]
        values = {key: getattr(violation, key) for key in (*DATA, *FLAGS)} | {"deadline": due}
        shown = {key: value for key, value in values.items() if value not in ("", False)}
        time = violation.time and round(violation.time, 2)
        yield f"  = {'/'.join(violation.object)} at {time} {shown}"
    if until := contract.record_until(history, baselines)():
        yield f"  recorded until {until:.2f}"
    yield from (["  broken now"] if contract.is_broken_now(history, baselines) else [])


def begun_later(history):
    records = copy.deepcopy([*history.records, *history.epilogue])
    for record in records:
        for key in {"t", "began", "happened", "since"} & set(dir(record)):
            setattr(record, key, getattr(record, key) + 64 * (not isinstance(record, r.Header)))
    return History(records, lacks_its_end=history.is_cut_short)


@pytest.mark.parametrize("title", ALL)
def test_an_example_has_its_outcome_however_long_the_start_took(title):
    name, (status, history, _, baselines) = ALL[title]
    contract = contract_of(*ALL[title])
    assert contract.judge(history, baselines).status == status
    # With no fault, `converges` dates a break from the trial's beginning.
    if name != "converges" and history.began("work") is not None:
        later = begun_later(history), list(map(begun_later, baselines))
        assert list(said(contract, *later)) == list(said(contract, history, baselines))


@pytest.mark.parametrize("title", ALL)
def test_how_long_to_record_is_worked_out_anew_as_the_history_grows(title):
    contract, (_, whole, _, baselines) = contract_of(*ALL[title]), ALL[title][1]
    records = copy.deepcopy(whole.records)
    rest = max(n for n, record in enumerate(records[:-1]) if not isinstance(record, AT_REST)) + 1
    growing = History(records[:rest])
    until = contract.record_until(growing, baselines)
    until()
    for record in records[rest:]:
        growing._append(record)
    assert until() == contract.record_until(whole, baselines)() >= 0


def lines(name):
    for title, example in EXAMPLES[name].items():
        asked = contract_of(name, example), example.history, example.baselines
        yield from (f"{name}, {title}", *said(*asked), *data(*asked))


@pytest.mark.parametrize("name", EXAMPLES)
def test_what_a_contract_says(name):
    saved = dict(zip(EXAMPLES, SAID.read_text(encoding="utf-8").split("\n\n"), strict=True))
    assert list(lines(name)) == saved[name].splitlines()


def test_each_contract_has_a_broken_example():
    broken = {name for name, example in ALL.values() if example.status == "broken"}
    # That one only withholds a pass.
    assert broken == {*catalogue.KINDS, "expression"} - {"pods-answer"}


if __name__ == "__main__":
    SAID.write_text("\n\n".join("\n".join(lines(n)) for n in EXAMPLES) + "\n", encoding="utf-8")
