"""A history while it is being recorded, from several threads."""

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from reconverge.base.errors import HarnessError, explain
from reconverge.history import deltas, store
from reconverge.history.bulk import Bulk
from reconverge.history.file_writer import FileWriter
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
Until = Callable[[], float | None]
"""When a wait is to end, as far as is known by now. None for at once."""

# A trial and its baselines are judged in memory, at about 1.5 kB a record.
MOST_RECORDS = 500_000
MOST_BYTES = 500 * 10**6
_TOO_LONG = (
    f"the trial has come to {MOST_RECORDS:,} requests, replies and events, or to "
    f"{MOST_BYTES // 10**6} MB of them, which is the limit. Give it fewer or smaller objects, "
    "or if the target never comes to rest, shorter time-outs."
)


class Recorder(History):
    """Each record is written to disk a moment after it is added, so a crash loses only the last.

    After `finish`, `add` keeps nothing, except within `reopened`. `note` still works until `close`.
    """

    def __init__(self, path: Path, secrets: Secrets | None = None) -> None:
        super().__init__()
        self.secrets = secrets or Secrets()
        self.zero = time.monotonic()
        self._last_calls: list[Callable[[], None]] = []
        self._path = path
        self._file = FileWriter(path, self._note_write_error)
        self._is_closed = False
        self._grown = threading.Condition()
        """The proxies take this lock for every record, so nothing slow is done under it."""
        self._held_back: list[Record] | None = None
        """The records that arrive while `finish_when` decides whether the history ends."""
        self._listeners: list[Callable[[Record], None]] = []
        self._epilogue_listeners: list[Callable[[Record], None]] = []
        self._ids = itertools.count(1)
        self._reopened = False
        self._lines, self._bulk, self._bytes = store.Lines(), Bulk(), 0
        self.abridged = self._bulk.abridged
        self._known_then: list[int] = []
        """For each line of the file, how many spellings of secrets were known by then."""

    def now(self) -> float:
        return round(time.monotonic() - self.zero, 6)

    def next_id(self) -> int:
        return next(self._ids)

    def listen(self, listener: Callable[[Record], None], *, past_the_end: bool = False) -> None:
        """Call `listener` with every record, past and future, in order. It must not block."""
        with self._grown:
            for record in self.records:
                listener(record)
            self._listeners.append(listener)
            if past_the_end:
                self._epilogue_listeners.append(listener)

    def listen_later(self, listener: Callable[[Record], None], *kinds: type[Record]) -> None:
        """Like `listen`, for records of these kinds and a listener that writes to disk."""

        def hand_over(record: Record) -> None:
            if isinstance(record, kinds):
                self._file.later(lambda: listener(record))

        self.listen(hand_over)

    def before_finishing(self, call: Callable[[], None]) -> None:
        self._last_calls.append(call)

    def add(self, record: R) -> R:
        """Stamp a record and keep it, without its secrets. Return it as it was kept."""
        with self._grown:
            if self._ended and not self._reopened:
                record.t = self.now()
                return record
            if self._held_back is not None:
                record.t = self.now()
                self._held_back.append(record)
                return record
            record = self.note(record)
            if self._ended:
                for listener in self._epilogue_listeners:
                    listener(record)
                return record
            for listener in self._listeners:
                listener(record)
            if self._size >= MOST_RECORDS or self._bytes >= MOST_BYTES:
                self.note(Trouble(message=_TOO_LONG))
                self.note(Phase(name="end"))
        return record

    def note(self, record: R) -> R:
        """Like `add`, for what is learnt after the end."""
        with self._grown:
            record.t = self.now()
            self._known_then.append(len(self.secrets.spellings))
            record, line = self._without_secrets(record)
            self._bulk.see(record, is_large=len(line) >= deltas.LARGE)
            self._append(record)
            line = self._lines.write(record, line)
            self._bytes += len(line)
            self._file.append(line)
            self._grown.notify_all()
        return record

    def trouble(self, message: str) -> None:
        self.add(Trouble(message=message))

    def raise_trouble(self) -> None:
        if troubles := self.of(Trouble) or self.afterwards(Trouble):
            raise HarnessError(troubles[0].message)

    def wait(self, until: Until) -> None:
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

    def finish_when(self, until: Until) -> None:
        """Wait, and end the history with just those records that `until` has seen."""
        while not self._ended:
            self.wait(until)
            # A record may have come in since. `until` runs contracts, which may take a while, so
            # new records are set aside while it is asked again, and their senders go on.
            held_back: list[Record] = []
            with self._grown:
                self._held_back = held_back
            is_over = False
            try:
                moment = until()
                is_over = moment is None or moment <= self.now()
            finally:
                with self._grown:
                    self._held_back = None
                    if is_over:
                        self.finish()
                    for record in held_back:
                        self.add(record)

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
            self._file.flush()
            self._note_write_error()
            self._scrub_again()
        noted = {secret.digest for secret in self.afterwards(SecretValue)}
        for digest, source in self.secrets.sources_of_hidden():
            if digest not in noted:
                self.note(SecretValue(digest=digest, **source._asdict()))

    def _scrub_again(self) -> None:
        records, spellings = (*self.records, *self.epilogue), self.secrets.spellings
        with self._path.open("rb") as file:
            # After a failed write, the lines no longer go with the records.
            is_whole = sum(line.endswith(b"\n") for line in file) == len(records)
        if not is_whole or len(records) != len(self._known_then):
            self._rewrite(records)
            return
        late = {
            number
            for number, line in enumerate(self._whole_lines())
            if spellings.found_in(line, skip=self._known_then[number])
        }
        if late:
            for number in late:
                self._scrubbed(records[number])
            with self._path.open("rb") as file:
                saved = store.Lines()
                self._rewrite((saved.read(line)[0] for line in file), only=late)

    def _whole_lines(self) -> Iterator[str]:
        """A secret may lie across the edge of a delta."""
        saved = store.Lines()
        with self._path.open("rb") as file:
            for line in file:
                may_be_large = len(line) > deltas.LARGE or b'"delta":' in line
                yield store.encode(saved.read(line)[0]) if may_be_large else line.decode()

    def _rewrite(self, records: Iterable[Record], only: set[int] | None = None) -> None:
        """Replace the file by these records, scrubbed."""
        lines = store.Lines()

        def line_of(number: int, record: Record) -> str:
            if only is None or number in only:
                return lines.write(record, self._scrubbed(record)[1])
            return lines.write(record, store.encode(record))

        self._file.replace_with(itertools.starmap(line_of, enumerate(records)))
        self._lines = lines

    def hide_secrets_in(self, change: Change) -> bool:
        """For a value that was put into a Secret only later. Its line is corrected at the end."""
        with self._grown:
            before = change.object
            if self._scrubbed(change)[0].object == before:
                change.object = before
            return change.object is not before

    def close(self) -> None:
        with self._grown:
            if self._is_closed:
                return
            self.finish()
            self.note(Closed(records=self._size))
            self._is_closed = True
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

    def _note_write_error(self) -> None:
        with self._grown:
            has_trouble = self.of(Trouble) or self.afterwards(Trouble)
            if self._file.error and not has_trouble:
                self._append(Trouble(t=self.now(), message=explain(self._file.error)))
                self._grown.notify_all()


def _is_on_secrets(armed: Armed) -> bool:
    subjects = [*armed.spec.get("of", ()), armed.spec.get("object", "")]
    return any(subject.lower().startswith("secret") for subject in subjects)
