"""A finding's folder: its plan, a test, its timeline, and the draft of a bug report."""

import dataclasses
import json
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from reconverge.base import bundled
from reconverge.base.files import shown, write_whole
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore.findings import Progress, SuspectedBug
from reconverge.explore.state import Finding
from reconverge.faults import plan as plans
from reconverge.reports import bug_report, markdown
from reconverge.reports.pages import timeline
from reconverge.trial import rerun
from reconverge.trial.case import Case

_TEST = '''"""Found by `reconverge explore`. Keep {plan} beside this file.{note}"""

import pytest

pytest_plugins = ["reconverge.plugin"]


@pytest.mark.trial({target}, workload={workload}, plan="{plan}", versions=[{version}])
def test_{name}(trial):
    trial.run()
'''


def write(
    finding: SuspectedBug, progress: Progress, case: Case, clusters: ClusterChoice, run: Path
) -> Finding:
    """Write or rewrite a finding's folder. `case` is that of the finding's workload."""
    assert finding.confirmed
    derived, contract = finding.derived, finding.symptom.contract
    name = f"{contract}-{progress.suspects.index(finding) + 1}"
    folder, (showing, runs) = run / "findings" / name, progress.replays(derived, finding.symptom)
    result = showing[0].result
    assert result
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.yaml"
    write_whole(path, text := derived.as_file())
    if (page := run / result.folder / timeline.FILE).exists():
        shutil.copyfile(page, folder / timeline.FILE)
    write_whole(folder / f"test_{name.replace('-', '_')}.py", _test(case, name))
    made = Finding(
        folder=f"findings/{name}",
        workload=derived.workload,
        contract=contract,
        faults=derived.text,
        message=result.cause,
        replays=(len(showing), runs),
        shrunk=finding.shrunk,
        heals=finding.healing.how if finding.healing else None,
        confirmed_after_trials=finding.confirmed[0],
        confirmed_after_seconds=round(finding.confirmed[1], 1),
        other_plans=list(dict.fromkeys(other.text for other in finding.others)),
        again=rerun.check(dataclasses.replace(case, plan=plans.find(str(path))), clusters),
        cause=" ".join([derived.workload, contract, finding.symptom.text, *sorted(derived.places)]),
        why_not_counted=finding.why_not_counted,
    )
    draft = run / result.folder / bug_report.FILE
    body = draft.read_text(encoding="utf-8") if draft.exists() else markdown.block(result.cause)
    remarks = (markdown.block(text, "yaml"), *_remarks(made, has_faults=bool(derived.faults)))
    write_whole(folder / bug_report.FILE, bug_report.with_ending(body, made.again, *remarks))
    return made


def _test(case: Case, name: str) -> str:
    target = case.target
    names = {
        "target": target.given_as
        if target.folder.parent == bundled.FIXTURES
        else shown(target.path),
        "workload": case.workload,
        "version": target.origin.base if target.origin else case.version,
    }
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in names.items()}
    flags = shlex.join(target.origin.arguments()) if target.origin else ""
    note = f"\n\nIt showed on a candidate, so give pytest: {flags}\n" if flags else ""
    return _TEST.format(**quoted, plan=f"{name}.yaml", name=name.replace("-", "_"), note=note)


def _remarks(finding: Finding, *, has_faults: bool) -> Iterator[str]:
    shown_in = "It showed in {} of {} trials".format(*finding.replays)
    yield (
        f"{shown_in}, and not in one without the fault beside them."
        if has_faults
        else f"{shown_in}."
    )
    if finding.heals:
        yield f"It heals: {finding.heals}."
    if finding.why_not_counted:
        yield markdown.text(f"It is not counted as a bug: {finding.why_not_counted}")
