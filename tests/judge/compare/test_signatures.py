"""An annotation in which each process signs its writes, and the bugs that look like one."""

import pytest

from reconverge.judge.compare import excuses, signatures
from reconverge.judge.compare.end_state import Comparison, EndState

from stories import Run

FIRST, SECOND, *USUAL = (f"{n}b9e3c1a-7f00-4c5d-8e21-0a1b2c3d4e5f" for n in "abcd")


def operated(script, name=FIRST):
    """A run of an operator that signs what it writes. After `restart`, it has another name."""
    run = Run()
    run.version = 500
    for action, _, child in (word.partition(":") for word in script.split()):
        if action in ("restart", "rename"):
            name = SECOND
            if action == "restart":
                run.exit(-9)
        elif action in ("create", "create-for-another", "create-with-a-copy"):
            owner = "two" if action == "create-for-another" else "one"
            data = {"id": name} if action == "create-with-a-copy" else {}
            run.create("configmaps", child, owner, {"annotations": {"by": name}}, data=data)
        else:
            meta = run.objects["configmaps", child]["metadata"]
            text = {
                "update": f"{name},{meta['resourceVersion']}",
                "update-by-another-version": f"{name},{run.version}",
                "update-without-a-name": f"unknown,{meta['resourceVersion']}",
            }[action]
            run.update("configmaps", child, metadata=meta | {"annotations": {"by": text}})
    return run.end()


def reasons(ours, baselines):
    comparison = Comparison(baselines, excuses.Excuses("same-end-state"))
    found = comparison.differences(EndState(ours))
    return {difference.excuse and difference.excuse.reason for difference in found}


@pytest.mark.parametrize(
    ("usual", "ours", "reason"),
    [
        ("create:a update:a", "create:a", signatures.OWN_VERSION),
        ("create:a", "create:a update:a", signatures.OWN_VERSION),
        ("create:a update:a", "create:a restart update:a update:a", signatures.OWN_VERSION),
        ("create:a create:b update:a", "create:a restart create:b", signatures.PER_PROCESS),
        (
            "create:a create-for-another:b",
            "create:a restart create-for-another:b",
            signatures.PER_PROCESS,
        ),
    ],
)
def test_a_signature_may_differ_by_the_way_that_led_to_it(usual, ours, reason):
    found = reasons(operated(ours), [operated(usual, name) for name in USUAL])
    assert reason in found
    assert None not in found


BUGS = {
    "a restart gives the children of one owner different IDs": (
        "create:a create:b",
        "create:a restart create:b",
    ),
    "the same, beside the child of another owner": (
        "create-for-another:c create:a create:b",
        "create-for-another:c create:a restart create:b",
    ),
    "one process has two IDs": ("create:a create:b update:a", "create:a update:a rename create:b"),
    "the ID is in a child's data too": (
        "create-with-a-copy:a update:a",
        "create-with-a-copy:a restart update:a",
    ),
    "the version is another object's": (
        "create:a create:b update:a",
        "create:a create:b update-by-another-version:a",
    ),
    "the ID is lost": ("create:a update:a", "create:a update-without-a-name:a"),
}


@pytest.mark.parametrize(("usual", "ours"), BUGS.values(), ids=BUGS)
def test_a_bug_that_looks_like_a_signature_still_fails(usual, ours):
    assert None in reasons(operated(ours), [operated(usual, name) for name in USUAL])


def test_a_value_that_the_baselines_agree_on_is_no_signature():
    baselines = [operated("create:a update:a", USUAL[0])] * 2
    assert None in reasons(operated("create:a update:a"), baselines)
    assert None in reasons(operated("create:a", USUAL[0]), baselines)
