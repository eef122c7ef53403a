"""Record what a service's `state` command prints, as changes to objects."""

import contextlib
import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from reconverge.base.errors import HarnessError, explain
from reconverge.base.settings import scaled
from reconverge.history.recorder import Recorder
from reconverge.history.records import IN_SERVICE, Change
from reconverge.kube.resources import Object
from reconverge.sandbox.relay import Relay
from reconverge.sandbox.sandbox import Sandbox
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill

# A service sends no event. It is read this often while it is being called, and else seldom.
_OFTEN, _SELDOM = 0.1, 1.0
_PATIENCE = 30.0
_MOST_ITEMS = 10_000
_NAMES = ("name", "key", "id")


@dataclass
class StateReader:
    history: Recorder
    sandbox: Sandbox
    workspace: Workspace
    service: str
    command: Sequence[str]
    front: Relay
    """It tells when the service was last called."""

    def __post_init__(self) -> None:
        self._held: dict[str, Object] = {}
        self._stopped = threading.Event()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        self._read(is_first=True)
        thread = threading.Thread(target=self._follow, name=f"read {self.service}", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            thread.join()

    def _follow(self) -> None:
        last = time.monotonic()
        while not self._stopped.wait(_OFTEN):
            # The service may finish a call a moment after it was sent.
            if self.front.last_sent > last - _OFTEN or time.monotonic() > last + _SELDOM:
                last = time.monotonic()
                try:
                    self._read(is_first=False)
                except (HarnessError, OSError) as error:
                    self.history.trouble(explain(error))
                    return

    def _read(self, *, is_first: bool) -> None:
        now, before = self._objects(self._printed()), self._held
        events: list[tuple[Any, Object]] = [("DELETED", before[k]) for k in before if k not in now]
        new = "EXISTING" if is_first else "ADDED"
        events += [
            ("MODIFIED" if k in before else new, now[k]) for k in now if now[k] != before.get(k)
        ]
        self._held = now
        for event, obj in events:
            self.history.add(Change(event=event, resource=self.service + IN_SERVICE, object=obj))

    def _printed(self) -> str:
        title = f"the `state` command of {self.service}"
        program, *arguments = fill(self.command, self.workspace.values_without_faults)
        output, log = (
            self.workspace.scratch / f"state-{self.service}.{end}" for end in ("out", "log")
        )
        output.unlink(missing_ok=True)
        process = self.sandbox.spawn(
            title,
            [self.workspace.release.program(program), *arguments],
            env=self.workspace.variables(self.workspace.kubeconfig, f"service-{self.service}"),
            hidden=self.workspace.hidden,
            cwd=self.workspace.release.target.folder,
            log=log,
            output=output,
        )
        if not process.ended.wait(scaled(_PATIENCE)):
            process.stop()
            raise HarnessError(f"{title} took over {scaled(_PATIENCE):g} s.")
        if process.code:
            raise HarnessError(process.exit_message())
        return output.read_text(encoding="utf-8-sig", errors="replace")

    def _objects(self, text: str) -> dict[str, Object]:
        """By their UID. Things with the same name are numbered."""
        found, uids, names = dict[str, Object](), Counter[str](), Counter[str]()
        for name, value in items_of(text):
            plain = self.history.without_namespaces(name)
            uids[name] += 1
            names[plain] += 1
            uid = hashlib.sha256(f"{self.service} {name} {uids[name]}".encode()).hexdigest()[:16]
            shown = f"{plain} #{names[plain]}" if names[plain] > 1 else plain
            meta = {"name": self.history.secrets.scrub(shown), "uid": uid}
            found[uid] = {"metadata": meta, "value": value}
        if len(found) > _MOST_ITEMS:
            raise HarnessError(
                f"{self.service} holds over {_MOST_ITEMS:,} things. Have `state` print fewer."
            )
        return found


def items_of(text: str) -> Iterator[tuple[str, Any]]:
    """The name and value of each key of a JSON object, each item of a JSON list, or each line."""
    try:
        data = json.loads(text)
    except ValueError:
        data = text
    if isinstance(data, dict):
        yield from data.items()
    elif isinstance(data, list):
        for item in data:
            names = (
                [item[key] for key in _NAMES if key in item] if isinstance(item, dict) else [item]
            )
            yield str(names[0]) if names else json.dumps(item, sort_keys=True), item
    elif data is not None:
        yield from ((line.strip(), None) for line in text.splitlines() if line.strip())
