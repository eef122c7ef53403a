"""How judging and reporting grow with a history's length."""

import contextlib
import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from reconverge import cli
from reconverge.base import progress
from reconverge.history import records as r
from reconverge.history import store
from reconverge.history.history import History
from reconverge.judge import verdict
from reconverge.judge.contracts import catalogue
from reconverge.kube.expectation import Expectation
from reconverge.reports.results import result
from reconverge.reports.results.summary import Summary

import rig

RESOURCE = "widgets.example.test"
_WRITES_TO_EACH = 25
_ROUNDS = 3


def _records(events: int) -> Iterator[r.Record]:
    """A made-up trial: each write has its reply, its change and its delivery."""
    names = {"target": "t", "version": "1", "cluster": "c", "workload": "w", "plan": "p"}
    yield r.Header(**names, namespace="trial", baselines=["baselines/1", "baselines/2"])
    yield from (
        r.ContractAdded(contract=n) for n, kind in catalogue.KINDS.items() if kind.by_default
    )
    yield r.Request(id=0, verb="watch", group="example.test", resource="widgets")
    yield r.Phase(name="work")
    ready = Expectation(RESOURCE, "condition=Ready", "trial")
    yield r.Step(number=1, action="wait", text="wait", expects=ready, timeout=3600)
    where = {"group": "example.test", "resource": "widgets", "namespace": "trial"}
    for number in range(1, events // 4 + 1):
        t, (index, turn) = number / 1000, divmod(number - 1, _WRITES_TO_EACH)
        name, version = f"widget-{index}", str(number)
        condition = {"type": "Ready", "status": str(turn == _WRITES_TO_EACH - 1)}
        obj = {
            "metadata": {
                "name": name,
                "namespace": "trial",
                "uid": name,
                "resourceVersion": version,
            },
            "spec": {"size": 3, "image": "example.test/widget:1"},
            "status": {"turn": turn, "conditions": [condition]},
        }
        verb, event = ("update", "MODIFIED") if turn else ("create", "ADDED")
        yield r.Request(t=t, id=number, verb=verb, name=name, body=obj, **where)
        yield r.Reply(t=t, id=number, status=200, stored=200, uid=name, resource_version=version)
        yield r.Change(t=t, event=event, resource=RESOURCE, object=obj)
        yield r.Delivery(t=t, id=0, happened=t, event=event, name=name)
    yield r.StepEnd(t=t, number=1, outcome="done")
    yield from (r.Phase(t=t, name="rest"), r.Phase(t=t + 3, name="end"))


def save(run: Path, events: int) -> None:
    for name in ("trials/one", "baselines/1", "baselines/2"):
        (run / name).mkdir(parents=True)
        with (run / name / store.FILE).open("w") as file:
            for count, record in enumerate(_records(events), 1):  # noqa: B007
                file.write(store.encode(record) + "\n")
            file.write(store.encode(r.Closed(records=count)) + "\n")
    unjudged = verdict.Judgement("inconclusive")
    header = History([next(_records(0))])
    listed = result.of(header, (), unjudged, folder=run / "trials/one", again="")
    Summary(format=1, results=[listed]).write(run)


def measure(run: Path) -> float:
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()) as said:
        cli.main(["report", str(run), "--rejudge"])
    if "1 passed" not in said.getvalue():
        raise SystemExit(f"the trial did not pass: {said.getvalue()}")
    return time.process_time() - began


def main() -> None:
    seconds = {}
    progress.show_on(io.StringIO())
    for events in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as run:
            save(Path(run), events)
            seconds[events] = min(measure(Path(run)) for _ in range(_ROUNDS))
    ratio, peak = seconds[100_000] / seconds[10_000], rig.peak_megabytes()
    rig.line(
        "Judging and reporting 100,000 events, against a tenth",
        f"{ratio:.1f} times ({seconds[100_000]:.1f} s); {peak:.0f} MB",
        "12 times, 500 MB",
        met=ratio <= 12 and peak < 500,
    )


if __name__ == "__main__":
    main()
