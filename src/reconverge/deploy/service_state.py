"""Record what a service's `state` command prints, as changes to objects."""

import contextlib
import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from reconverge.base.errors import HarnessError, explain
from reconverge.base.settings import scaled
from reconverge.environment.environment import Environment
from reconverge.history.records import IN_SERVICE, Change
from reconverge.kube.resources import Object
from reconverge.sandbox.relay import Relay
from reconverge.workload.placeholders import fill

# A service sends no event. It is read this often while it is being called, and else seldom.
_OFTEN, _SELDOM = 0.1, 1.0
_PATIENCE = 30.0
_MOST_ITEMS = 10_000
_NAMES = ("name", "key", "id")


class StateReader:
    def __init__(
        self, env: Environment, service: str, command: Sequence[str], front: Relay
    ) -> None:
        """`front` tells when the service was last called."""
        self._env = env
        self._service = service
        self._command = command
        self._front = front
        self._held: dict[str, Object] = {}
        self._stopped = threading.Event()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        self._read(is_first=True)
        thread = threading.Thread(target=self._follow, name=f"read {self._service}", daemon=True)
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
            if self._front.last_sent > last - _OFTEN or time.monotonic() > last + _SELDOM:
                last = time.monotonic()
                try:
                    self._read(is_first=False)
                except (HarnessError, OSError) as error:
                    self._env.history.trouble(explain(error))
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
            self._env.history.add(
                Change(event=event, resource=self._service + IN_SERVICE, object=obj)
            )

    def _printed(self) -> str:
        env, title = self._env, f"the `state` command of {self._service}"
        program, *arguments = fill(self._command, env.values_without_faults)
        output, log = (env.scratch / f"state-{self._service}.{end}" for end in ("out", "log"))
        output.unlink(missing_ok=True)
        process = env.cluster.sandbox.spawn(
            title,
            [env.release.program(program), *arguments],
            env=env.variables(Path(env.values["kubeconfig"]), f"service-{self._service}"),
            hidden=env.hidden,
            cwd=env.release.target.folder,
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
            plain = self._env.history.without_namespaces(name)
            uids[name] += 1
            names[plain] += 1
            uid = hashlib.sha256(f"{self._service} {name} {uids[name]}".encode()).hexdigest()[:16]
            shown = plain + f" #{names[plain]}" * (names[plain] > 1)
            meta = {"name": self._env.history.secrets.scrub(shown), "uid": uid}
            found[uid] = {"metadata": meta, "value": value}
        if len(found) > _MOST_ITEMS:
            raise HarnessError(
                f"{self._service} holds over {_MOST_ITEMS:,} things. Have `state` print fewer."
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
