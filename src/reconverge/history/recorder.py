"""A history while it is being recorded, from several threads."""

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from reconverge.base.errors import HarnessError, explain
from reconverge.base.files import write_whole
from reconverge.history import store
from reconverge.history.history import History
from reconverge.history.records import (
    Armed,
    Change,
    Closed,
    ContractAdded,
    Phase,
    Record,
    Request,
    SecretValue,
    Step,
    Trouble,
)
from reconverge.history.secrets import Secrets

R = TypeVar("R", bound=Record)

# A trial and its baselines are judged in memory, at about 1.5 kB a record.
MOST_RECORDS = 500_000
_TOO_LONG = (
    f"the trial has come to {MOST_RECORDS:,} requests, replies and events, which is the limit. "
    "Give it fewer objects, or if the target never comes to rest, shorter time-outs."
)


class Recorder(History):
    """Each record is on disk as soon as it is added, so a crash loses none.

    After `finish`, `add` keeps nothing, except within `reopened`. `note` still works until `close`.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.secrets = Secrets()
        self.zero = time.monotonic()
        self._last_calls: list[Callable[[], None]] = []
        self._path = path
        self._file = path.open("w", encoding="utf-8", buffering=1)
        self._grown = threading.Condition()
        self._listeners: list[Callable[[Record], None]] = []
        self._ids = itertools.count(1)
        self._reopened = False
        self._known_then: list[int] = []
        """For each line of the file, how many spellings of secrets were known by then."""

    def now(self) -> float:
        return round(time.monotonic() - self.zero, 6)

    def next_id(self) -> int:
        return next(self._ids)

    def listen(self, listener: Callable[[Record], None]) -> None:
        """Call `listener` with every record, past and future, in order. It must not block."""
        with self._grown:
            for record in self.records:
                listener(record)
            self._listeners.append(listener)

    def before_finishing(self, call: Callable[[], None]) -> None:
        self._last_calls.append(call)

    def add(self, record: R) -> R:
        """Stamp a record and keep it, without its secrets. Return it as it was kept."""
        with self._grown:
            if self._ended and not self._reopened:
                record.t = self.now()
                return record
            record = self.note(record)
            for listener in () if self._ended else self._listeners:
                listener(record)
            if self._size >= MOST_RECORDS and not self._ended:
                self.note(Trouble(message=_TOO_LONG))
                self.note(Phase(name="end"))
        return record

    def note(self, record: R) -> R:
        """Like `add`, for what is learnt after the end."""
        with self._grown:
            record.t = self.now()
            self._known_then.append(len(self.secrets.spellings))
            record, line = self._without_secrets(record)
            self._append(record)
            self._write(line)
            self._grown.notify_all()
        return record

    def trouble(self, message: str) -> None:
        self.add(Trouble(message=message))

    def raise_trouble(self) -> None:
        if troubles := self.of(Trouble) or self.afterwards(Trouble):
            raise HarnessError(troubles[0].message)

    def wait(self, until: Callable[[], float | None]) -> None:
        """Block until `until()` is None or a time that has passed. It is asked at each record.

        Raises HarnessError as soon as the harness is in trouble.
        """
        while True:
            self.raise_trouble()
            # It is asked without the lock: it may take a while, and the proxies must not wait.
            size, moment = self._size, until()
            if moment is None or moment <= self.now():
                return
            with self._grown:
                if size == self._size:
                    self._grown.wait(min(moment - self.now(), threading.TIMEOUT_MAX))

    @property
    def _size(self) -> int:
        return len(self.records) + len(self.epilogue)

    def pause(self, seconds: float) -> None:
        """Sleep between polls. Like `wait`, it raises as soon as the harness is in trouble."""
        moment = self.now() + seconds
        self.wait(lambda: moment)

    def finish_when(self, until: Callable[[], float | None]) -> None:
        """Wait, and add the phase `end` before anything else can be added."""
        while not self._ended:
            self.wait(until)
            with self._grown:
                if (moment := until()) is None or moment <= self.now():
                    self.finish()

    def finish(self) -> None:
        with self._grown:
            if not self._ended:
                for call in self._last_calls:
                    call()
                self.add(Phase(name="end"))

    @contextlib.contextmanager
    def reopened(self) -> Iterator[None]:
        """Record into the epilogue."""
        self._reopened = True
        try:
            yield
        finally:
            with self._grown:
                self.add(Phase(name="probed"))
                self._reopened = False

    def hide_late_secrets(self) -> None:
        """Scrub again what holds a value that was put into a Secret only later.

        Then note which Secret each digest in other objects stands for.
        """
        with self._grown, contextlib.suppress(OSError):
            lines = self._path.read_text(encoding="utf-8").split("\n")[:-1]
            records, spellings = (*self.records, *self.epilogue), self.secrets.spellings
            # After a failed write, the lines no longer go with the records.
            is_whole = len(lines) == len(records) == len(self._known_then)
            late = {
                number: self._scrubbed(record)[1]
                for number, record in enumerate(records)
                if not is_whole or spellings.found_in(lines[number], skip=self._known_then[number])
            }
            if late:
                lines = [late.get(number) or lines[number] for number in range(len(records))]
                write_whole(self._path, "".join(f"{line}\n" for line in lines))
                self._file.close()
                self._file = self._path.open("a", encoding="utf-8", buffering=1)
        noted = {each.digest for each in self.afterwards(SecretValue)}
        for digest, source in self.secrets.sources_of_hidden():
            if digest not in noted:
                self.note(SecretValue(digest=digest, **source._asdict()))

    def hide_secrets_in(self, change: Change) -> bool:
        """For a value that was put into a Secret only later. Its line is mended at the end."""
        with self._grown:
            before = change.object
            if self._scrubbed(change)[0].object == before:
                change.object = before
            return change.object is not before

    def close(self) -> None:
        with self._grown:
            if not self._file.closed:
                self.finish()
                self.note(Closed(records=self._size))
                with contextlib.suppress(OSError):
                    self._file.close()

    def _without_secrets(self, record: R) -> tuple[R, str]:
        if isinstance(record, Change) and record.resource == "secrets":
            record.object = self.secrets.without_values(record.object)
        elif isinstance(record, Request) and record.key == "secrets":
            record.body = self.secrets.without_values(record.body)
        elif isinstance(record, Armed) and "with" in record.spec and _is_on_secrets(record):
            record.spec["with"] = self.secrets.without_values(record.spec["with"])
        return self._scrubbed(record)

    def _scrubbed(self, record: R) -> tuple[R, str]:
        line = store.encode(record)
        if isinstance(record, Phase) or not self.secrets.appear_in(line):
            return record, line
        fields = json.loads(line)
        # The fields that hold outside text; the rest are our own words and numbers.
        for key in {"object", "body", "message", "text", "path", "spec", "view", "refusal"} & set(
            fields
        ):
            setattr(record, key, self.secrets.scrub(fields[key]))
        if isinstance(record, ContractAdded):
            record.settings = self.secrets.in_settings(fields["settings"])
        if isinstance(record, Step) and record.expects:
            record.expects = self.secrets.as_recorded(record.expects)
        return record, store.encode(record)

    def _write(self, line: str) -> None:
        try:
            self._file.write(line + "\n")
        except OSError as error:
            if not (self.of(Trouble) or self.afterwards(Trouble)):
                error.filename = self._path
                self._append(Trouble(t=self.records[-1].t, message=explain(error)))


def _is_on_secrets(armed: Armed) -> bool:
    subjects = [*armed.spec.get("of", ()), armed.spec.get("object", "")]
    return any(subject.lower().startswith("secret") for subject in subjects)
