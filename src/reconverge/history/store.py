"""Histories as JSON Lines: one record a line, with its kind under `record`."""

import dataclasses
import functools
import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

from reconverge.base import saved
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.history import deltas
from reconverge.history.bulk import Bulk
from reconverge.history.data_records import DataRead, DataWrite, RoleCheck, UnansweredDial
from reconverge.history.history import History
from reconverge.history.migrations import migrated_history
from reconverge.history.records import FORMAT, Armed, Closed, Header, Hit, Record, Switch

FILE = "history.jsonl"
_NAMING = ("name", "namespace")
_OF_DATA: tuple[type[Record], ...] = (DataRead, DataWrite, RoleCheck, UnansweredDial)
_KINDS = {kind.saved_as: kind for kind in (*Record.__subclasses__(), *_OF_DATA)}


def encode(record: Record, **instead: Any) -> str:
    fields = {"record": record.saved_as}
    fields |= {name: getattr(record, name) for name in _saved_fields(record.saved_as)}
    return json.dumps(fields | instead, separators=(",", ":"), default=dataclasses.asdict)


class Lines:
    """The lines of one file, in order. A large object after the first is saved as a delta."""

    def __init__(self) -> None:
        self._last: dict[deltas.Place, Any] = {}

    def write(self, record: Record, whole: str) -> str:
        """`whole` is the record as `encode` gives it."""
        if len(whole) < deltas.LARGE or not (found := deltas.place_of(record)):
            return whole
        place, field = found
        old, new = self._last.get(place), getattr(record, field)
        self._last[place] = new
        if old is None:
            return whole
        # What is left of an object says which it is.
        named = {}
        if field == "object":
            named["metadata"] = {k: v for k, v in new["metadata"].items() if k in _NAMING}
        return encode(record, **{field: named, "delta": deltas.between(old, new)})

    def read(self, line: bytes) -> tuple[Record, bool]:
        """The record, and whether it is a large one."""
        fields = _parse(line)
        record = decode(fields)
        is_large = "delta" in fields or len(line) > deltas.LARGE
        if is_large and (found := deltas.place_of(record)):
            place, field = found
            if "delta" in fields:
                setattr(record, field, deltas.applied(self._last[place], fields["delta"]))
            self._last[place] = getattr(record, field)
        return record, is_large


@functools.cache
def _saved_fields(kind: str) -> list[str]:
    every = (field.name for field in dataclasses.fields(_KINDS[kind]))
    return [name for name in every if name not in _KINDS[kind].derived]


def decode(fields: dict[str, Any]) -> Record:
    record: Record = _adapter(fields["record"]).validate_python(fields)
    return record


def _parse(line: bytes) -> Any:
    try:
        # Its records share their keys and short strings, which halves a history's memory.
        return from_json(line)
    except ValueError:
        return json.loads(line)  # This takes half a surrogate pair too.


@functools.cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind])


def read(path: Path) -> History:
    """Open a history, plain or gzipped. One that was cut short opens to its last whole record."""
    records: list[Record] = []
    lines, bulk = Lines(), Bulk()
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    if not records:
                        saved.refuse_if_newer(path, _parse(line), FORMAT)
                    record, is_large = lines.read(line)
                    bulk.see(record, is_large=is_large)
                    records.append(record)
    except EOFError:
        pass
    except zlib.error:
        raise BadInputError(f"{shown(path)}: is damaged. Copy it again.") from None
    except OSError as error:
        raise BadInputError(f"{shown(path)}: cannot be read: {error.strerror or error}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        raise BadInputError(f"{shown(path)}:{len(records) + 1}: is not a history record.") from None
    history = _checked(path, records)
    history.abridged = bulk.abridged
    return history


def _checked(path: Path, records: list[Record]) -> History:
    if not records or not isinstance(records[0], Header):
        raise BadInputError(f"{shown(path)}: is not a history: it does not begin with a header.")
    last = records[-1]
    if isinstance(last, Closed) and last.records != len(records) - 1:
        raise BadInputError(
            f"{shown(path)}: is damaged: it holds {len(records) - 1} records, and was saved with "
            f"{last.records}. Copy it again."
        )
    records = migrated_history(records, records[0].format)
    history = History(records, lacks_its_end=not isinstance(records[-1], Closed))
    armed = {armed.fault for armed in history.of(Armed)}
    if any(r.fault not in armed for r in records if isinstance(r, Hit | Switch)):
        raise BadInputError(f"{shown(path)}: names a fault that was never armed. Copy it again.")
    return history
