"""`hides-secrets`: the target puts no Secret's value into an Event or a status."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from reconverge.base.documents import Texts
from reconverge.comparison.fields import leaves
from reconverge.contracts.contract import Contract, ignoring
from reconverge.contracts.outcome import ObjectRef, Outcome, Violation, shown_at
from reconverge.history.history import History
from reconverge.history.records import WRITES, Change, Request, SecretValue
from reconverge.history.secrets import DIGEST

_CONFIDENTIAL = re.compile(
    r"pass|pwd|token|secret|private|credential|(?<!pub)(?<!public)[._-]?key$", re.I
)
# A Secret also holds what only says where, and as whom, to connect.
_PUBLIC = re.compile(
    r"(crt|cert|pub|public.?key|user|name|namespace|host|port|type|provider|database|region|id)$",
    re.I,
)

_Leak = tuple[Request, str, SecretValue]
"""A write, the path in it, and the value that is there."""


class HidesSecrets(Contract):
    name = "hides-secrets"
    by_default = True
    ignore: Texts = ()
    """Keys of Secrets whose values may be shown. `*` is any text."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        usual = {value.key for baseline in baselines for _, _, value in _leaks(baseline)}
        found: dict[tuple[str, str], Violation] = {}
        for write, path, value in _leaks(history):
            # Only the baseline can tell whether a key such as `endpoint` is meant to be shown.
            is_secret = _CONFIDENTIAL.search(value.key) or (baselines and value.key not in usual)
            if is_secret and not ignoring(self.ignore)(value.key):
                violation = self._violation(history, write, path, value)
                found.setdefault((write.resource, value.digest), violation)
        return Outcome.of(found.values())

    def _violation(
        self, history: History, write: Request, path: str, value: SecretValue
    ) -> Violation:
        where = "an Event" if write.resource == "events" else "{field} of {object}"
        return Violation(
            self.name,
            f"the target put the value of {{actual}} into {where}.",
            ObjectRef(*write.identity),
            path,
            actual=f"secrets/{value.name}[{value.key}]",
            time=write.t,
            evidence=(shown_at(history, write.t, write.describe()),),
            ignore=value.key,
        )


def _leaks(history: History) -> Iterator[_Leak]:
    """The recorder has put a digest wherever a Secret's value stood, so this looks for digests."""
    values = history.afterwards(SecretValue)
    shown = {each.digest for each in values if _PUBLIC.search(each.key)}
    if not (values := [each for each in values if each.digest not in shown]):
        return
    # A password such as `postgres` may also be part of a name, or stand in the user's own spec.
    shown = set(DIGEST.findall(" ".join(request.path for request in history.of(Request))))
    made = {change.uid for change in history.created()}
    for change in history.of(Change):
        if change.resource not in ("secrets", "events") and change.uid not in made:
            own = [change.object.get("spec"), change.object["metadata"].get("labels")]
            shown.update(DIGEST.findall(json.dumps(own)))
    by_digest = defaultdict(list)
    for value in (each for each in values if each.digest not in shown):
        by_digest[value.digest].append(value)
    for write in (each for each in history.of(Request) if each.verb in WRITES and not each.dry_run):
        for field in leaves(_published(write)):
            for digest in DIGEST.findall(str(field.value)):
                yield from ((write, field.path, value) for value in by_digest[digest])


def _published(write: Request) -> Any:
    """The part of a write that those who may not read Secrets commonly see."""
    if write.resource == "events":
        return write.body
    if isinstance(write.body, list):
        operations = (each for each in write.body if isinstance(each, dict))
        return {
            "status": [
                o.get("value") for o in operations if str(o.get("path")).startswith("/status")
            ]
        }
    return {"status": write.body.get("status")} if isinstance(write.body, dict) else None
