"""Use the target's store all through a trial: write to it, read it, and ask who is primary."""

import contextlib
import itertools
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.base.printable import plain
from reconverge.clusters.cluster import Cluster
from reconverge.history.data_records import DataRead, DataWrite, RoleCheck, spans_of
from reconverge.history.recorder import Recorder
from reconverge.history.records import Trouble
from reconverge.kube import conditions, pods
from reconverge.kube.resources import PODS, Object
from reconverge.targets.data_spec import MEMBER, VALUE, DataSpec
from reconverge.trial.environment.pod_path import PodPath
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill

# A count or a row's number that `read` prints is then not taken for a value.
_FIRST_VALUE = 700_001
# Seconds between one run of a command and the next.
_TO_WRITE, _TO_READ, _TO_ASK = 0.25, 1.0, 0.5
_TO_BEGIN = 45.0
_MOST_AT_ONCE = 9


@dataclass
class DataClient:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    to_pods: PodPath
    namespaces: set[str]
    """Those that the trial has to do with."""

    def __post_init__(self) -> None:
        self._stopped = threading.Event()
        self._values = itertools.count(_FIRST_VALUE)
        self._runs = itertools.count()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        turns: list[tuple[Callable[[DataSpec], None], float]] = []
        if spec := self.workspace.release.target.spec.data:
            turns = [(self._write, _TO_WRITE), (self._read, _TO_READ)]
            turns += [(self._ask, _TO_ASK)] if spec.primary else []
        threads = [threading.Thread(target=self._repeat, args=(spec, *turn)) for turn in turns]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            for thread in threads:
                thread.join()

    def await_use(self) -> None:
        """Wait for a while until the store has taken a new write and shown its primary.

        One that has only just come up holds nothing that it could lose. After a fault, it may
        rightly take no writes, so nothing waits.
        """
        history, spec = self.history, self.workspace.release.target.spec.data
        if not spec or not self._members(spec) or any(f.hits for f in history.firings()):
            return
        since = history.now()

        def until() -> float | None:
            if history.has_ended:
                return None
            writes, rounds = history.of(DataWrite)[-1:], history.of(RoleCheck)[-1:]
            has_written = any(write.began > since and not write.message for write in writes)
            has_a_primary = any(check.began > since and check.primaries for check in rounds)
            is_in_use = has_written and (has_a_primary or not spec.primary)
            return None if is_in_use else since + _TO_BEGIN

        history.wait(until)

    def _repeat(self, spec: DataSpec, turn: Callable[[DataSpec], None], pause: float) -> None:
        while not self._stopped.wait(pause) and not self.history.has_ended:
            try:
                if self._members(spec):
                    turn(spec)
            except (BadInputError, HarnessError, OSError) as error:
                is_the_users = isinstance(error, BadInputError)
                self.history.add(Trouble(message=explain(error), bad_input=is_the_users))
                return

    def _members(self, spec: DataSpec) -> list[Object]:
        every = self.cluster.observer.objects(PODS.key)
        ours = (pod for pod in every if pod["metadata"]["namespace"] in self.namespaces)
        running = (pod for pod in ours if pods.phase_of(pod) == "Running" and pods.address_of(pod))
        labelled = filter(conditions.selector(spec.members), running)
        return [pod for pod in labelled if not pods.is_the_targets_own(pod)]

    def _write(self, spec: DataSpec) -> None:
        began, value = self.history.now(), next(self._values)
        _, failure = self._run([word.replace(VALUE, str(value)) for word in spec.write], spec)
        self.history.add(DataWrite(began=began, value=value, message=failure))

    def _read(self, spec: DataSpec) -> None:
        began = self.history.now()
        printed, failure = self._run(spec.read, spec)
        values = [] if failure else re.findall(r"(?<!\d)\d{6}(?!\d)", printed)
        self.history.add(DataRead(began=began, spans=spans_of(map(int, values)), message=failure))

    def _ask(self, spec: DataSpec) -> None:
        def takes_writes(address: str) -> bool:
            return not self._run([word.replace(MEMBER, address) for word in spec.primary], spec)[1]

        began = self.history.now()
        members = {pod["metadata"]["name"]: pods.address_of(pod) for pod in self._members(spec)}
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
            answers = dict(zip(members, pool.map(takes_writes, members.values()), strict=True))
        primaries = sorted(name for name, answer in answers.items() if answer)
        self.history.add(RoleCheck(began=began, members=sorted(members), primaries=primaries))

    def _run(self, command: Sequence[str], spec: DataSpec) -> tuple[str, str]:
        """Return what it printed, and how it failed. No fault touches its own calls."""
        workspace, number = self.workspace, next(self._runs)
        program, *arguments = fill(command, workspace.values_without_faults)
        output, errors = (workspace.scratch / f"data-{number}.{end}" for end in ("out", "err"))
        process = self.cluster.sandbox.spawn(
            "a `data` command",
            [workspace.release.program(program), *arguments],
            env=workspace.variables(workspace.kubeconfig, ".data"),
            cwd=workspace.release.target.folder,
            log=errors,
            output=output,
            hidden=workspace.hidden,
            folders=workspace.resolver() if self.to_pods.leads_to_pods else {},
        )
        is_late = not process.ended.wait(spec.timeout)
        process.stop()
        printed, said = (file.read_text("utf-8", "replace") for file in (output, errors))
        output.unlink()
        errors.unlink()
        if is_late:
            return printed, f"It took over {spec.timeout:g} s."
        failure = plain(f"It exited with {process.code}: {said.strip() or printed.strip()}", 300)
        return printed, failure if process.code else ""
