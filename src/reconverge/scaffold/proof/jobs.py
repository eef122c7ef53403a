"""What a worker does with a draft. Each job is one trial with no fault."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from http import HTTPStatus

from reconverge.base.errors import BadInputError, ExpiredError, HarnessError
from reconverge.base.files import unused
from reconverge.base.printable import plain
from reconverge.base.settings import scaled
from reconverge.history import data, logs
from reconverge.history.history import History
from reconverge.history.records import Phase, Record, Request, Trouble
from reconverge.judge import verdict
from reconverge.kube.resources import Resource
from reconverge.reports.results import message
from reconverge.scaffold.proof import signs
from reconverge.scaffold.proof.probing import Probing
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.workloads import Life
from reconverge.trial.case import Case
from reconverge.trial.output import TrialOutput
from reconverge.trial.run import run_trial
from reconverge.trial.runner import Runner
from reconverge.trial.running import RunningTrial

_TO_START = 40.0
_LOG_LINES = 3000


def start_a_cluster(runner: Runner, case: Case) -> None:
    with contextlib.suppress(HarnessError):
        runner.cluster_for(case)


def build(runner: Runner, case: Case) -> str:
    """Return why it could not be built."""
    try:
        runner.fetch(case)
    except (BadInputError, HarnessError) as error:
        return str(error)
    return ""


def install(runner: Runner, case: Case) -> str:
    """Return why the cluster refuses the manifests. The case's program exits at once."""
    with _trial(runner, case) as (output, _):
        pass
    return "" if output.history.began("start") is not None else _trouble_in(output.history)


def probe(life: Life, home: str, runner: Runner, case: Case) -> Sighting:
    seen = Sighting(life)
    with _trial(runner, case) as (output, running):
        home = home.replace("{namespace}", output.history.header.namespace)
        if running:
            Probing(running, seen, home).go()
            running.history.finish()
            raise ExpiredError
    history = output.history
    if not running and history.began("start") is not None:
        seen.reached = "start"
    seen.trouble, seen.blocks_run = _trouble_in(history), output.blocks_run
    if seen.trouble and seen.reached == "work":
        seen.reached = "sample"
    lines = list(logs.lines(history.header, output.folder))
    seen.log = [text for _, _, text in lines[-_LOG_LINES:]]
    at_work = (text for t, _, text in lines if t > history.work_began)
    if not seen.life.done:
        seen.complaint = seen.complaint or _warning_in(history) or signs.repeated_error(at_work)
    seen.unanswered = next(data.unanswered(history), "")
    _note_its_requests(history, seen, home)
    return seen


def baseline(runner: Runner, case: Case) -> str:
    """Return why a `check` could not use it. It runs on nothing that an earlier draft has left."""
    runner.cluster_for(case).objects.forget_release()
    with _trial(runner, case) as (output, running):
        if running:
            running.run_steps()
    flaw = verdict.flaw_of(output.history, ())
    return message.of_baseline(output.history, flaw, output.folder) if flaw else ""


@contextlib.contextmanager
def _trial(runner: Runner, case: Case) -> Iterator[tuple[TrialOutput, RunningTrial | None]]:
    # What was built serves every draft with the same build.
    release = dataclasses.replace(runner.fetch(case), target=case.target)
    shared = runner.cluster_for(case)
    folder = unused(runner.folder / "baselines" / case.subject)
    output = TrialOutput(case, folder, shared.cluster.name, release=release)
    said = f"the target was not ready after {scaled(_TO_START):.0f} s."
    timer = threading.Timer(scaled(_TO_START), output.history.trouble, [said])

    def time_its_start(record: Record) -> None:
        if isinstance(record, Phase) and record.name == "start":
            timer.start()
        elif isinstance(record, Phase):
            timer.cancel()

    output.history.listen(time_its_start)
    try:
        with run_trial(output, shared, release) as running:
            yield output, running
    finally:
        timer.cancel()


def _trouble_in(history: History) -> str:
    return "".join(trouble.message for trouble in history.of(Trouble)[:1])


def _warning_in(history: History) -> str:
    """The last that the operator itself has given."""
    own = (r.body for r in history.of(Request) if r.resource == "events" and r.verb == "create")
    warnings = [body for body in own if isinstance(body, dict) and body.get("type") == "Warning"]
    return "".join(plain(body.get("message") or body.get("note"), 400) for body in warnings[-1:])


def _note_its_requests(history: History, seen: Sighting, home: str) -> None:
    for exchange in history.exchanges:
        request, is_absent = exchange.request, exchange.status == HTTPStatus.NOT_FOUND
        if is_absent and request.verb in ("list", "watch") and request.group:
            found = Resource(request.group, request.version, request.resource, "", namespaced=True)
            seen.unserved += [] if found in seen.unserved else [found]
        elif exchange.status == HTTPStatus.FORBIDDEN or (is_absent and request.verb == "create"):
            seen.refusals += [] if request.resource == "events" else [exchange.describe()]
    given = history.written_by_user()[-1:]
    watches = (request for request in history.of(Request) if request.verb == "watch")
    namespaces = {watch.namespace for watch in watches for key, *_ in given if watch.key == key}
    if namespaces and namespaces.isdisjoint(("", home or history.header.namespace)):
        is_ours = history.header.namespace in namespaces
        seen.watches_only = "{namespace}" if is_ours else min(namespaces)
