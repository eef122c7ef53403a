"""A trial's result, as summary.json keeps it."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from reconverge.base.printable import plain, printable
from reconverge.history.history import History
from reconverge.history.records import Backdrop, Hit, HookNotRun, Phase, Request, Step, Trouble
from reconverge.judge.compare.excuses import Excuse
from reconverge.judge.contracts.outcome import ContractViolation, Status
from reconverge.judge.known_bugs import faulted_in
from reconverge.judge.verdict import Judged, Judgement, Verdict, comparable
from reconverge.reports import later as look_ahead
from reconverge.reports import recovery
from reconverge.reports.pages import timeline
from reconverge.reports.results import message

NOT_REACHED = "the budget ended first. Give a longer --budget"
"""Why a trial was left out."""
_MOST_VIOLATIONS = 20
_MOST_EVIDENCE = 50


class BugLink(BaseModel):
    title: str
    link: str

    @property
    def is_web(self) -> bool:
        return self.link.startswith(("https://", "http://"))


class SavedViolation(BaseModel):
    """A violation's sentence, and the fields that a known bug's `match` can name."""

    sentence: str
    resource: str = ""
    namespace: str = ""
    name: str = ""
    field: str = ""
    expected: str = ""
    actual: str = ""
    reason: str = ""
    last_reply: str = ""
    seconds: float | None = None
    """When it first shows, counted from the first step."""
    known_bug: bool = False


class SavedExcuse(BaseModel):
    """What a contract saw and let pass, for one reason at one place."""

    by: Literal["evidence", "convention", "declaration"]
    reason: str
    place: str
    count: int
    example: str


class ContractResult(BaseModel):
    name: str
    subject: str = ""
    outcome: Status
    reason: str = ""
    """Why it is unknown or not applicable."""
    violations: list[SavedViolation] = []
    excused: list[SavedExcuse] = []


class Result(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    target: str
    version: str
    cluster: str
    workload: str
    fault: str
    families: list[str]
    verdict: Verdict
    broken: list[str]
    hits: int
    seconds: float
    recovery_seconds: float | None
    requests: int | None = None
    """How many the target made from the first step on, without Leases and Events."""
    kubernetes: str = ""
    """The release that it ran on. Empty if that is not known."""
    code: str = ""
    """A digest of the code that it tested."""
    instrumented: bool | None = None
    """Whether its requests named their source lines. None if that is not known."""
    source_line: str = ""
    """For a broken contract, the `file:line` at which to look, from the top of the git checkout."""
    later: look_ahead.SlowOrStuck | None = None
    """For a missed deadline, whether the target is slow or stuck. None if that is not known."""
    repeat: int = 1
    is_derived: bool = False
    """Whether its plan was derived from this run's baselines. Another run may not have it."""
    test: str = ""
    parameters: str = ""
    """Those of a parametrized scenario, such as `status=503`."""
    folder: str = ""
    """Where its history and logs are, within the run."""
    message: str = ""
    again: str = ""
    """The command that repeats it."""
    target_given_as: str = ""
    """What names its target in that command."""
    plan_given_as: str = ""
    """What names its plan there."""
    target_file: str = ""
    """From the top of the git checkout, if it is in one."""
    baselines_in: str = ""
    """In a report of several shards, the folder that has this one's `baselines/`."""
    steps: list[str] = []
    work: str = ""
    """What the target made, and the state in which it left the workload's objects."""
    faults: list[str] = []
    """Each one that was injected, with its hits and its times."""
    faulted: list[str] = []
    """The kinds of request that they hit, or else their own kinds."""
    missing_bug: str = ""
    """If all that it failed for is that a known bug did not show, that bug's title."""
    bad_input: bool = False
    known_bugs: list[BugLink] = []
    timings: dict[str, float] = {}
    """Seconds spent in each part of the trial."""
    contracts: list[ContractResult] = []
    untouched_writes: list[str] | None = None
    """The kinds of write that the workload causes in every baseline, and that no fault hit here."""
    hooks_not_run: list[str] = []
    """Each hook of a Helm chart that was left out, with the reason."""

    @classmethod
    def without_a_history(cls, names: Mapping[str, Any], why: str) -> "Result":
        nothing = {"cluster": "", "families": [], "broken": [], "hits": 0, "seconds": 0.0}
        said = {
            "verdict": "inconclusive",
            "recovery_seconds": None,
            "message": printable(f"inconclusive: {why}"),
        }
        return cls.model_validate({**nothing, **names, **said})

    @property
    def title(self) -> str:
        return plain(f"{self.subject} under {self.variant}")

    @property
    def variant(self) -> str:
        """Its plan, with its parameters if it has any."""
        return f"{self.fault} ({self.parameters})" if self.parameters else self.fault

    @property
    def cause(self) -> str:
        """Its message, without the lines that say where its files are and how to run it again."""
        return self.message.partition("\n" + message.fact("timeline", ""))[0]

    @property
    def subject(self) -> str:
        return plain(f"{self.target} {self.version}, {self.workload}")

    @property
    def place(self) -> tuple[str, int]:
        """The file and line to mark: its source line, or else the top of its target file."""
        file, _, line = self.source_line.rpartition(":")
        return (file, int(line)) if line.isdecimal() else (self.target_file, 1)

    @property
    def never_began(self) -> bool:
        """Whether something stopped it before its target was started, such as a failed baseline."""
        return self.verdict == "inconclusive" and "start" not in self.timings


class LeftOut(BaseModel):
    """A trial of the matrix that could prove nothing here."""

    target: str
    version: str
    workload: str
    fault: str
    reason: str


def of(
    history: History,
    baselines: Sequence[History],
    judgement: Judgement,
    *,
    folder: Path,
    again: str,
) -> Result:
    """`again` is the command that repeats the trial."""
    header, firings = history.header, history.firings()
    baselines = comparable(history, baselines)
    work, timings = history.work_began, _timings(history)
    recovered = recovery.seconds(history, baselines) if judgement.verdict == "passed" else None
    return Result(
        target=header.target,
        version=header.version,
        cluster=header.cluster,
        workload=header.workload,
        fault=header.plan,
        families=list(dict.fromkeys(firing.armed.family for firing in firings)),
        verdict=judgement.verdict,
        broken=list(dict.fromkeys(violation.contract for violation in judgement.violations)),
        hits=sum(len(firing.hits) for firing in firings),
        seconds=round(sum(timings.values()), 2),
        recovery_seconds=None if recovered is None else round(recovered, 2),
        requests=sum(r.t >= work and not r.background for r in history.of(Request)),
        kubernetes=next((backdrop.kubernetes for backdrop in history.of(Backdrop)), ""),
        code=header.code,
        instrumented=_is_instrumented(history),
        source_line=_source_line(history, judgement),
        later=look_ahead.of(history, judgement),
        folder=within_the_run(folder),
        again=again,
        message=printable("\n".join(message.lines(history, baselines, judgement, folder, again))),
        steps=[plain(step.text) for step in history.of(Step)],
        work=message.of_work(history),
        faults=[plain(fault, 1000) for fault in message.of_faults(history)],
        faulted=faulted_in(history),
        missing_bug=judgement.missing_bug,
        bad_input=any(trouble.bad_input for trouble in history.of(Trouble)),
        known_bugs=[BugLink(title=bug.title, link=bug.link) for bug in judgement.bugs],
        timings=timings,
        contracts=[_saved(judged, judgement, history) for judged in judgement.contracts],
        untouched_writes=_untouched(history, baselines) if baselines else None,
        hooks_not_run=[plain(hook.describe(), 500) for hook in history.of(HookNotRun)],
    )


def within_the_run(folder: Path) -> str:
    return "/".join(folder.parts[-2:])


def page(
    result: Result,
    judgement: Judgement,
    history: History,
    baselines: Sequence[History],
    folder: Path,
) -> str:
    """The trial's timeline."""
    said = "\n".join(
        line
        for line in result.message.split("\n")
        if not line.startswith(message.fact("timeline", ""))
    )
    return timeline.of(
        history,
        comparable(history, baselines),
        plan=result.variant,
        verdict=result.verdict,
        message=said,
        outcomes=[contract.model_dump() for contract in result.contracts],
        violations=judgement.violations,
        folder=folder,
    )


def _is_instrumented(history: History) -> bool | None:
    requests = history.of(Request)
    return any(request.sites is not None for request in requests) if requests else None


def _source_line(history: History, judgement: Judgement) -> str:
    line, folder = message.line_at_fault(history, judgement), history.header.source
    return printable(str(PurePosixPath(folder, line.site))) if line and folder else ""


def _timings(history: History) -> dict[str, float]:
    phases = [("prepare", 0.0), *((phase.name, phase.t) for phase in history.of(Phase))]
    timings = {
        name: round(ended - began, 2) for (name, began), (_, ended) in itertools.pairwise(phases)
    }
    if probed := history.afterwards(Phase):
        timings["probe"] = round(probed[-1].t - history.end, 2)
    return timings


def _saved(judged: Judged, judgement: Judgement, history: History) -> ContractResult:
    def saved(violation: ContractViolation) -> SavedViolation:
        said = ("sentence", "field", "expected", "actual", "reason", "last_reply")
        return SavedViolation(
            **{key: plain(getattr(violation, key), 500) for key in said},
            resource=violation.object.resource,
            namespace=violation.object.namespace,
            name=violation.object.name,
            seconds=None if violation.time is None else round(history.clock(violation.time), 2),
            known_bug=outcome.status == "broken" and not judgement.is_unexplained(violation),
        )

    outcome = judged.outcome
    return ContractResult(
        name=judged.name,
        subject=plain(judged.contract.subject) if judged.contract else "",
        outcome=outcome.status,
        reason=plain(outcome.reason, 500),
        violations=list(map(saved, outcome.violations[:_MOST_VIOLATIONS])),
        excused=_excused(outcome.excused),
    )


def _excused(excuses: Sequence[Excuse]) -> list[SavedExcuse]:
    """All that passed by a convention or a declaration, and then the first that had evidence."""
    alike: dict[tuple[str, str], list[Excuse]] = defaultdict(list)
    for excuse in excuses:
        alike[excuse.reason, excuse.place].append(excuse)
    saved = [
        SavedExcuse(
            by=first.by,
            reason=plain(first.reason, 500),
            place=plain(first.place, 500),
            count=1 + len(others),
            example=plain(first.what, 500),
        )
        for first, *others in alike.values()
    ]
    evidence = [excuse for excuse in saved if excuse.by == "evidence"]
    return [excuse for excuse in saved if excuse.by != "evidence"] + evidence[:_MOST_EVIDENCE]


def _untouched(history: History, baselines: Sequence[History]) -> list[str]:
    """A fault on a link, such as latency, touches every request alike, so it does not count."""

    def kinds(run: History) -> dict[str, None]:
        writes = list(run.writes(after=run.work_began))
        caused = [write for write in writes if write.for_workload] or writes
        return dict.fromkeys(kind for write in caused for kind in write.kinds)

    armed = (firing.armed for firing in history.firings())
    aimed = {a.fault for a in armed if a.family != "latency" or a.inject == "stall"}
    hit = {hit.id for hit in history.of(Hit) if hit.fault in aimed}
    touched = {
        kind for write in history.writes(after=0.0) if write.id in hit for kind in write.kinds
    }
    first, *others = map(kinds, baselines)
    return [plain(k) for k in first if k not in touched and all(k in other for other in others)]
