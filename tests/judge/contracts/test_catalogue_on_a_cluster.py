"""Each contract holds for the sound reconciler, and breaks when a bug is planted in it.

`converges` and `quiesces` are in test_verdicts.py.
"""

import pytest

import support

READY = {"wait": "widgets/one", "for": "condition=Ready"}
GROWS = [
    {"apply": "widget.yaml"},
    READY,
    {"patch": "widgets/one", "with": {"spec": {"size": 2}}},
    READY,
]
GOES = [{"apply": "widget.yaml"}, READY, {"delete": "widgets/one"}]
ON_CHILDREN = {
    "inject": "error",
    "status": 500,
    "match": {"verb": "write", "resource": "configmaps"},
}
ONCE = {"end": {"count": 1}}
STALE_CHILDREN = {
    "inject": "watch-hold",
    "match": {"resource": "configmaps"},
    "end": {"duration": "1s"},
}
LETTING_GO = {
    "inject": "error",
    "status": 500,
    "match": {"body": "jsonpath={.metadata.deletionTimestamp}"},
}
WIDGET = {"of": "widgets/one"}


@pytest.mark.parametrize(
    ("contract", "defect", "fault", "keys"),
    [
        ("same-end-state", "remembers", ON_CHILDREN | ONCE, {}),
        ("no-duplicates", "random-names", STALE_CHILDREN, {}),
        (
            "monotonic",
            "resets",
            ON_CHILDREN | ONCE | {"start": {"step": 3}},
            {
                "workloads": {"grow": GROWS},
                "more_contracts": [
                    {"name": "monotonic", **WIDGET, "field": ".status.observedGeneration"}
                ],
            },
        ),
        (
            "recreates",
            "forgets",
            "child-deleted",
            {
                "recreates": [],
                "more_contracts": [{"name": "recreates", "of": "cm", "within": "1s"}],
            },
        ),
        (
            "reports-trouble",
            "silent",
            ON_CHILDREN | {"end": {"duration": "1s"}},
            {
                "more_contracts": [
                    {
                        "name": "reports-trouble",
                        **WIDGET,
                        "for": "condition=Ready=False",
                        "after": "500ms",
                    }
                ]
            },
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_contract_tells_the_planted_bug_from_the_sound_target(
    runner, tmp_path, *, contract, defect, fault, keys
):
    sound = runner.run(support.case(support.widgets(tmp_path / "sound", **keys), fault))
    assert sound.verdict == "passed", sound.message
    buggy = runner.run(
        support.case(support.widgets(tmp_path / "buggy", defect=defect, **keys), fault)
    )
    assert buggy.verdict == "failed", buggy.message
    assert contract in buggy.broken


def test_a_finalizer_that_hangs_breaks_no_orphans(runner, tmp_path):
    target = support.widgets(tmp_path, defect="clings", workloads={"go": GOES})
    assert runner.run(support.case(target)).verdict == "passed"
    result = runner.run(support.case(target, LETTING_GO | ONCE))
    assert (
        "no-orphans: widgets/one was deleted, but example.test/child still held it"
        in result.message
    )


def test_a_target_that_never_gives_up_breaks_fails_by(runner, tmp_path):
    add_contract = {
        "name": "fails-by",
        "plans": "ad-hoc",
        **WIDGET,
        "for": "condition=Failed",
        "deadline": "1s",
        "grace": "1s",
    }
    target = support.widgets(tmp_path, more_contracts=[add_contract])
    result = runner.run(support.case(target, ON_CHILDREN | {"end": "never"}))
    assert (result.verdict, result.broken) == ("failed", ["fails-by"])


def test_a_fault_that_never_ends_proves_nothing_without_a_contract_for_it(runner, tmp_path):
    result = runner.run(support.case(what=ON_CHILDREN | {"end": "never"}))
    assert result.verdict == "inconclusive"
    assert "no contract says what should happen" in result.message


@pytest.mark.parametrize(("label", "broken"), [("other", []), ("one", ["leaves-alone"])])
def test_a_target_that_goes_by_labels_alone_breaks_leaves_alone(runner, label, broken):
    def scenario(trial):
        meta = {"name": "theirs", "labels": {"widget": label}}
        trial.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta})
        trial.expect("leaves-alone", of="cm/theirs", watch_for="200ms")

    assert runner.run(support.case(), scenario).broken == broken


@pytest.mark.parametrize(
    ("fault", "broken"), [("write-conflict", []), (ON_CHILDREN | ONCE, ["never"])]
)
def test_a_state_that_appears_breaks_never(runner, fault, broken):
    def scenario(trial):
        trial.expect("never", "condition=Ready=False", **WIDGET, watch_for="200ms")

    assert runner.run(support.case(what=fault), scenario).broken == broken
