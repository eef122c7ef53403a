from reconverge.explore import merge
from reconverge.explore.ledger import Coverage
from reconverge.explore.state import Finding, State

from searches import plan_of

PLAN = plan_of({"inject": "crash", "end": {"count": 1}})


def part(run, *, done=(), due=(), why_not_counted=""):
    (run / "findings/converges-1").mkdir(parents=True)
    (run / "findings/converges-1/converges-1.yaml").touch()
    (run / "findings/converges-1/report.md").write_text(
        f"reconverge check . --fault {run}/findings/converges-1/converges-1.yaml"
    )
    finding = Finding(
        folder="findings/converges-1",
        workload="create",
        contract="converges",
        faults=f"the plan of {run.name}",
        message="",
        replays=(2, 2),
        shrunk=True,
        heals="never",
        confirmed_after_trials=1,
        confirmed_after_seconds=1,
        other_plans=[],
        again=f"reconverge check . --fault {run}/findings/converges-1/converges-1.yaml",
        cause="the same",
        why_not_counted=why_not_counted,
    )
    State(
        format=1,
        target="t",
        version="v",
        seed=0,
        seconds=1,
        trials=2,
        stopped="",
        known_bugs=[],
        unconfirmed=[],
        done=done,
        due=due,
        findings=[] if why_not_counted else [finding],
        not_counted=[finding] if why_not_counted else [],
        coverage={"crash": Coverage(tried=2, shared=1, not_reached=4)},
    ).write(run)
    return run


def test_parts_become_one_search_with_one_finding_for_a_cause(tmp_path):
    parts = [
        part(tmp_path / "a", why_not_counted="it is slow."),
        part(tmp_path / "b", done=["one", PLAN.key]),
        part(tmp_path / "c", done=["two"], due=[PLAN]),
    ]
    (out := tmp_path / "whole").mkdir()
    whole = merge.into(out, parts)
    draft = (out / whole.findings[0].folder / "report.md").read_text()
    assert draft == whole.findings[0].again
    assert f"{out}/findings" in draft
    (finding,) = whole.findings
    assert (finding.other_plans, len(whole.not_counted)) == (["the plan of c"], 1)
    assert finding.again.endswith(f"{out / finding.folder}/converges-1.yaml")
    assert (whole.done, whole.due) == (["one", "two"], [PLAN])
    assert (whole.ran, whole.plans, whole.coverage["crash"].shared) == (6, 18, 3)
