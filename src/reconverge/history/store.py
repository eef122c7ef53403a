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
from reconverge.history.history import History
from reconverge.history.migrations import migrated
from reconverge.history.records import FORMAT, Armed, Closed, Header, Hit, Record, Switch

FILE = "history.jsonl"
_KINDS = {kind.saved_as: kind for kind in Record.__subclasses__()}


def encode(record: Record) -> str:
    fields = {"record": record.saved_as}
    fields |= {name: getattr(record, name) for name in _saved_fields(record.saved_as)}
    return json.dumps(fields, separators=(",", ":"), default=dataclasses.asdict)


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
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    fields = _parse(line)
                    if not records:
                        saved.refuse_if_newer(path, fields, FORMAT)
                    records.append(decode(fields))
    except EOFError:
        pass
    except zlib.error:
        raise BadInputError(f"{shown(path)}: is damaged. Copy it again.") from None
    except OSError as error:
        raise BadInputError(f"{shown(path)}: cannot be read: {error.strerror or error}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadInputError(f"{shown(path)}:{len(records) + 1}: is not a history record.") from None
    return _checked(path, records)


def _checked(path: Path, records: list[Record]) -> History:
    if not records or not isinstance(records[0], Header):
        raise BadInputError(f"{shown(path)}: is not a history: it does not begin with a header.")
    last = records[-1]
    if isinstance(last, Closed) and last.records != len(records) - 1:
        raise BadInputError(
            f"{shown(path)}: is damaged: it holds {len(records) - 1} records, and was saved with "
            f"{last.records}. Copy it again."
        )
    # Format 1 has no closing record, so there only the phase `end` tells that it is whole.
    lacks_its_end = records[0].format > 1 and not isinstance(last, Closed)
    history = History(migrated(records, records[0].format), lacks_its_end=lacks_its_end)
    armed = {each.fault for each in history.of(Armed)}
    if any(r.fault not in armed for r in records if isinstance(r, Hit | Switch)):
        raise BadInputError(f"{shown(path)}: names a fault that was never armed. Copy it again.")
    return history
