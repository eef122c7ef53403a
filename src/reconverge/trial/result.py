"""What a trial came to, as summary.json keeps it and as a person reads it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from reconverge.base.files import shown
from reconverge.base.printable import plain, printable
from reconverge.contracts.converges import recovery
from reconverge.history.history import History
from reconverge.history.records import Phase, Request, Trouble
from reconverge.pages import timeline
from reconverge.trial.verdict import Judgement, Verdict


class Link(BaseModel):
    title: str
    link: str

    @property
    def is_web(self) -> bool:
        return self.link.startswith(("https://", "http://"))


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
    repeat: int = 1
    test: str = ""
    folder: str = ""
    """Where its history and logs are, within the run."""
    message: str = ""
    again: str = ""
    """The command that repeats it."""
    bad_input: bool = False
    known_bugs: list[Link] = []
    timings: dict[str, float] = {}
    """Seconds spent in each part of the trial."""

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
        return plain(f"{self.target} {self.version}, {self.workload} under {self.fault}")

    @property
    def cause(self) -> str:
        """Its message, without the lines that say where its files are and how to run it again."""
        return self.message.partition("\n" + _fact("timeline", ""))[0]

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


def of(history: History, judgement: Judgement, *, folder: Path, again: str) -> Result:
    """`again` is the command that repeats the trial."""
    header, firings = history.header, history.firings()
    work = history.began("work") or 0.0
    recovered = recovery(history) if judgement.verdict == "passed" else None
    return Result(
        target=header.target,
        version=header.version,
        cluster=header.cluster,
        workload=header.workload,
        fault=header.plan,
        families=list(dict.fromkeys(firing.armed.family for firing in firings)),
        verdict=judgement.verdict,
        broken=list(dict.fromkeys(b.contract for b in judgement.breaks)),
        hits=sum(len(firing.hits) for firing in firings),
        seconds=round(history.end, 2),
        recovery_seconds=None if recovered is None else round(recovered, 2),
        requests=sum(r.t >= work and not r.background for r in history.of(Request)),
        folder=within_the_run(folder),
        again=again,
        message=printable("\n".join(_message(history, judgement, folder, again))),
        bad_input=any(trouble.bad_input for trouble in history.of(Trouble)),
        known_bugs=[Link(title=bug.title, link=bug.link) for bug in judgement.bugs],
        timings=_timings(history),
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
    message = "\n".join(
        line for line in result.message.split("\n") if not line.startswith(_fact("timeline", ""))
    )
    return timeline.of(
        history,
        baselines,
        verdict=result.verdict,
        message=message,
        breaks=judgement.breaks,
        folder=folder,
    )


def _timings(history: History) -> dict[str, float]:
    phases = [("prepare", 0.0), *((phase.name, phase.t) for phase in history.of(Phase))]
    return {
        name: round(ended - began, 2) for (name, began), (_, ended) in itertools.pairwise(phases)
    }


def _message(history: History, judgement: Judgement, folder: Path, again: str) -> Iterator[str]:
    if judgement.verdict == "passed":
        return
    if judgement.reason:
        yield f"{judgement.verdict}: {judgement.reason}"
    for broken in judgement.breaks:
        yield f"{broken.contract}: {broken.sentence}"
        yield from (_fact(*fact) for fact in broken.facts)
    if faults := "; ".join(_faults(history)):
        yield _fact("faults", faults)
    for bug in judgement.bugs:
        yield _fact("known bug", f"{bug.title} ({bug.link or 'not yet reported'})")
    yield _fact("timeline", shown(folder / timeline.FILE))
    if again:
        yield _fact("run again", again)


def _fact(label: str, text: str) -> str:
    return f"  {label:<12} {text}"


def _faults(history: History) -> Iterator[str]:
    for firing in history.firings():
        if not firing.hits:
            yield f"{firing.armed.text} (never fired)"
            continue
        began, ended = firing.span
        times = [
            f"{history.clock(t):.1f}" for t in (began, history.end if ended is None else ended)
        ]
        hits = f"{len(firing.hits)} hit{'s' * (len(firing.hits) > 1)}"
        yield f"{firing.armed.text} ({hits}, {'-'.join(dict.fromkeys(times))} s)"
