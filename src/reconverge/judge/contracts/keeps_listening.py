"""`keeps-listening`: after the faults have healed, the target still hears of changes and acts."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Delivery, Hit, Lifecycle, Probe, Request, Trouble
from reconverge.judge.contracts.contract import ComparingContract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, shown_at

_DEAF = "{object} was changed after the faults had healed, and {component} had not heard of it"
_IDLE = "a new {plural} object was made after the faults had healed, and {component} had not acted"
_REFUSED = "{object} was written after the faults had healed, and its webhook had not answered"


class Response(NamedTuple):
    """What one component did about one change of the probe."""

    action: str
    """To `annotate` it listened. On a `copy` it acted."""
    resource: str
    component: str


class KeepsListening(ComparingContract):
    """The harness probes the target once all else has been recorded. See `trial/listening.py`."""

    name = "keeps-listening"
    needs_every_step = True
    needs_the_same_work = False
    under_a_lasting_fault = "skipped"
    within: Duration = 30.0
    """How long the target may take to respond. A client may wait that long to watch again."""
    ignore: Texts = ()
    """Resources that the target need not listen to."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        if troubles := history.afterwards(Trouble):
            return Outcome.unknown(troubles[0].message)
        if history.is_cut_short:
            return Outcome.unknown("the trial was cut short.")
        if not (expected := self.expected(history, baselines)):
            return Outcome.not_applicable("the baseline did not respond to the probe.")
        probes: dict[tuple[str, str], Probe] = {
            (probe.action, probe.resource): probe for probe in history.afterwards(Probe)
        }
        missing = sorted(expected - set(responses(history)))
        deaf = {response.resource for response in missing if response.action == "annotate"}
        found = (
            (response, self._violation(history, probes[response[:2]], response.component))
            for response in missing
            if response.action == "annotate" or response.resource not in deaf
        )
        return self._outcome(history, found)

    def expected(self, history: History, baselines: Sequence[History]) -> set[Response]:
        """The responses that every baseline gave, to the changes that this trial's probe made."""
        made = {(probe.action, probe.resource) for probe in history.afterwards(Probe)}
        spared = _awaiting_a_time_out(history) | _not_yet_needed(history, baselines[0])
        return {
            response
            for response in set.intersection(*(set(responses(baseline)) for baseline in baselines))
            if response[:2] in made and response.resource not in spared
        }

    def deadline(self, history: History) -> float:
        return history.deadline(history.afterwards(Probe)[-1].t, self.within)

    def _violation(self, history: History, probe: Probe, component: str) -> ContractViolation:
        watches = [w for w in history.of(Request) if (w.verb, w.key) == ("watch", probe.resource)]
        last = "".join(history.exchange_of(watch).describe() for watch in watches[-1:])
        opened = [("last watch", f"{last}, at {history.clock(w.t):.1f} s") for w in watches[-1:]]
        subject = ObjectRef(probe.resource, probe.namespace, probe.name)
        wording = _DEAF if probe.action == "annotate" else _IDLE
        if probe.refusal:
            wording, opened = _REFUSED, [("refused", plain(probe.refusal))]
        return ContractViolation(
            self.name,
            f"{wording} {{within:g}} s later.",
            subject,
            actual="not heard" if probe.action == "annotate" else "not acted on",
            last_reply=last,
            time=history.end,
            evidence=(*opened, shown_at(history, probe.began, "when the change was made")),
            details={
                "component": component or "the target",
                "within": self.within,
                "plural": subject.plural,
            },
            deadline=(probe.began, self.deadline(history)),
            ignore=subject.plural,
        )


def responses(history: History) -> Iterator[Response]:
    asked = history.afterwards(Request)
    watches = {r.id: r for r in (*history.of(Request), *asked) if r.verb == "watch"}
    for probe in (probe for probe in history.afterwards(Probe) if not probe.refusal):
        later = [request for request in asked if request.t >= probe.began]
        if probe.action == "copy":
            others = (r for r in later if r.verb != "watch")
            heard = [r for r in others if probe.name in r.name or probe.name in json.dumps(r.body)]
        else:
            heard = _lists_by_itself(history, [r for r in later if r.key == probe.resource])
            heard += [
                watches[event.id]
                for event in history.afterwards(Delivery)
                if event.t >= probe.began and event.name == probe.name and event.id in watches
                if watches[event.id].key == probe.resource
            ]
        yield from (Response(probe.action, probe.resource, request.component) for request in heard)


def _lists_by_itself(history: History, requests: list[Request]) -> list[Request]:
    """The lists that start a watch, or that came before any probe had reached the target.

    Another list may be part of the reconcile that a probe of some other resource has set off.
    """
    names = {probe.name for probe in history.afterwards(Probe)}
    told = (event.t for event in history.afterwards(Delivery) if event.name in names)
    first_told = min(told, default=math.inf)
    last_watch = {r.component: r.t for r in requests if r.verb == "watch"}
    lists = (request for request in requests if request.verb == "list")
    return [r for r in lists if r.t < first_told or r.t <= last_watch.get(r.component, -math.inf)]


def may_be_deaf(history: History, baseline: History) -> bool:
    """Whether a watch that it needs is closed or silent. Time may heal that before the probe."""
    return bool(unwatched(history, baseline))


def unwatched(history: History, baseline: History) -> set[str]:
    """The resources whose watch is closed, or has been silenced."""

    def watched(run: History) -> Counter[tuple[str, str]]:
        watches = (watch.request for watch in run.open_watches.values())
        return Counter((watch.component, watch.key) for watch in watches)

    lacking = {resource for _, resource in watched(baseline) - watched(history)}
    silent = {watch.key for watch in _silenced(history)}
    return (lacking - _not_yet_needed(history, baseline)) | silent


def _silenced(history: History) -> list[Request]:
    faults = {firing.armed.fault for firing in history.fired("silences")}
    hit = {hit.id for hit in history.of(Hit) if hit.fault in faults}
    return [watch for watch in history.of(Request) if watch.id in hit]


def _awaiting_a_time_out(history: History) -> set[str]:
    """The resources with a watch that a fault silenced, and that its own time-out will end."""
    return {watch.key for watch in _silenced(history) if watch.timeout}


def _not_yet_needed(history: History, baseline: History) -> set[str]:
    """The resources that it watches only once its work calls for them, and that a new process or
    a new leader has not asked for. controller-runtime starts a cache when it is first read.
    """
    ends = [e.t for e in history.of(Lifecycle) if e.event in ("exited", "replaced")]
    since = max((*ends, *(moment for _, moment in history.deposed)), default=None)
    at_work = _first_sign_of_work(baseline)
    if since is None or at_work is None:
        return set()
    asked = {r.key for r in history.of(Request) if r.verb in ("list", "watch") and r.t > since}
    opened = {r.key: r.t for r in reversed(baseline.of(Request)) if r.verb == "watch"}
    return {key for key, moment in opened.items() if moment > at_work} - asked


def _first_sign_of_work(baseline: History) -> float | None:
    """When the target first wrote for the workload, or was told of one of its objects."""
    given = {(resource, name) for resource, _, name in baseline.written_by_user()}
    watched = {r.id: r.key for r in baseline.of(Request) if r.verb == "watch"}
    told = (e.t for e in baseline.of(Delivery) if (watched.get(e.id), e.name) in given)
    written = (write.t for write in baseline.writes(after=0.0) if write.for_workload)
    return min(itertools.chain(told, written), default=None)
