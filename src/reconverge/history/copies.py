"""Take the history of a trial with several copies of a workload apart, into one for each copy."""

import copy
import dataclasses
import json
import re
from collections.abc import Iterator, Sequence

from reconverge.history import store
from reconverge.history.history import History
from reconverge.history.records import (
    Armed,
    ContractAdded,
    Delivery,
    Header,
    Hit,
    Record,
    Reply,
    Request,
    Step,
    StepEnd,
    Switch,
)


def apart(history: History, namespaces: Sequence[str]) -> Iterator[History]:
    """Each reads as if its namespace were the trial's, and the other copies had not been there.

    The epilogue is the same for all, since its probe is about the target as a whole.
    """
    owners = list(_owners(history, namespaces))
    for namespace in namespaces:
        pairs = zip(history.records, owners, strict=True)
        own = (record for record, whose in pairs if not whose or namespace in whose)
        records = (*_as_if_alone(own, history.header, namespace), *history.epilogue)
        # A History labels its requests, so each needs its own.
        yield History([copy.copy(each) for each in records])


def _owners(history: History, namespaces: Sequence[str]) -> Iterator[set[str]]:
    """For each record, the copies that it names, or that the record which it follows names."""
    named = re.compile("|".join(namespaces))
    begun: dict[tuple[str, object], set[str]] = {}
    for record in history.records:
        subject = _subject(record)
        found = set() if isinstance(record, Header) else set(named.findall(store.encode(record)))
        if isinstance(record, Request | Armed | Step):
            begun[subject] = found
        yield begun.get(subject) or found


def _subject(record: Record) -> tuple[str, object]:
    if isinstance(record, Request | Reply | Delivery):
        return "request", record.id
    if isinstance(record, Armed | Switch | Hit):
        return "fault", record.fault
    return ("step", record.number) if isinstance(record, Step | StepEnd) else ("", None)


def _as_if_alone(records: Iterator[Record], header: Header, namespace: str) -> Iterator[Record]:
    number = 0
    for record in records:
        if isinstance(record, Header):
            yield dataclasses.replace(record, namespace=namespace)
        elif isinstance(record, ContractAdded):
            settings = json.dumps(record.settings).replace(header.namespace, namespace)
            yield dataclasses.replace(record, settings=json.loads(settings))
        elif isinstance(record, Step | StepEnd):
            number += isinstance(record, Step)
            yield dataclasses.replace(record, number=number)
        else:
            yield record
