"""Judging and reporting take steps in proportion to the number of objects. Steps are lines run."""

import sys
from pathlib import Path

from reconverge.history import records as r
from reconverge.history import timeline
from reconverge.judge.verdict import judge
from reconverge.kube.expectation import Expectation
from reconverge.reports.results import message, result

from stories import READY, WIDGETS, Run, obj

ALL_READY = Expectation(WIDGETS, "condition=Ready", "trial-0")
OWN = {
    "recreates": {"of": "secrets", "within": 1},
    "monotonic": {"of": WIDGETS, "namespace": "trial-0", "field": ".status.n"},
}


def history(count, *, broken, stuck=False):
    """Each Widget gets a Secret and a ConfigMap. If `broken`, much goes wrong with every one."""
    run = Run().fail() if broken else Run()
    run.story.add(*(r.ContractAdded(contract=name, settings=keys) for name, keys in OWN.items()))
    run.set_up().ready()
    for number in range(count):
        name, digest = f"w{number}", f"redacted:{number:012x}"
        run.store(WIDGETS, obj(name), "ADDED").update(WIDGETS, name, status={"n": 2})
        run.create("secrets", f"{name}-login", name, data={"password": digest})
        run.after.append(r.SecretValue(digest=digest, namespace="", name=name, key="password"))
        run.create("configmaps", f"{name}-scratch", name).delete("configmaps", f"{name}-scratch")
        run.create("configmaps", f"{name}-settings", name, data={"size": str(broken)})
        if broken:
            run.create("configmaps", f"{name}-twin", name)
            run.store("secrets", run.objects["secrets", f"{name}-login"], "DELETED")
            run.store(WIDGETS, obj(f"{name}-gone"), "DELETED")
            run.create("configmaps", f"{name}-orphan", f"{name}-gone")
        ready = READY | {"status": str(not stuck), "message": digest * broken}
        run.update(WIDGETS, name, status={"n": 2 - broken, "conditions": [ready]})
    run.add(r.Step(number=3, action="wait", text="wait", expects=ALL_READY, timeout=30))
    run.add(r.StepEnd(number=3, outcome="expired" if stuck else "done"))
    if not stuck:
        run.add(r.Step(number=4, action="settle", text="settle"))
        run.add(r.StepEnd(number=4, outcome="done"))
    return run.probe().end()


def steps_and_breaks(count):
    baselines = [history(count, broken=False) for _ in range(2)]
    trials = [history(count, broken=True, stuck=stuck) for stuck in (False, True)]
    lines, broken, folder, before = 0, set(), Path("trials/t"), sys.gettrace()

    def trace(*_):
        nonlocal lines
        lines += 1
        return trace

    sys.settrace(trace)
    try:
        message.of_work(baselines[0])
        for trial in trials:
            judgement = judge(trial, baselines, [])
            made = result.of(trial, baselines, judgement, folder=folder, again="")
            result.page(made, judgement, trial, baselines, folder)
            timeline.render(trial)
            broken |= set(made.broken)
    finally:
        sys.settrace(before)
    return lines, broken


def test_eight_times_the_objects_take_eight_times_the_steps():
    steps_and_breaks(1)  # Templates and patterns are compiled once.
    (few, _), (many, broken) = steps_and_breaks(10), steps_and_breaks(80)
    expected = {"converges", "same-end-state", "no-duplicates", "no-orphans", "hides-secrets"}
    assert broken >= expected | OWN.keys()
    assert many < 8 * few
