"""`hides-secrets`: the target puts no Secret's value into an Event or a status."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reconverge.base.documents import Texts
from reconverge.history import passwords
from reconverge.history.history import History
from reconverge.history.records import WRITES, Change, Request, SecretValue
from reconverge.history.secrets import DIGEST
from reconverge.judge.compare.authorship import owners_of
from reconverge.judge.compare.excuses import Excuse, matcher
from reconverge.judge.compare.fields import leaves
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, shown_at

_CONFIDENTIAL = re.compile(
    r"pass|pwd|token|secret|private|credential|(?<!pub)(?<!public)[._-]?key$", re.I
)

CANNOT_TELL = "is a short word, or is in a name or a spec, so a leak would not show. Change it."

_Leak = tuple[Request, str, SecretValue]
"""A write, the path in it, and the value that is there."""


class HidesSecrets(Contract):
    name = "hides-secrets"
    by_default = True
    judges_tampering = True
    ignore: Texts = ()
    """Keys of Secrets whose values may be shown. `*` is any text."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        usual = {value.key for baseline in baselines for _, _, value in _leaks(baseline)}
        found, excused = [], []
        for write, path, value in _leaks(history):
            violation = self._violation(history, write, path, value)
            # Only the baseline can tell whether a key such as `endpoint` is meant to be shown.
            if _is_confidential(value) or (baselines and value.key not in usual):
                found.append(((write.resource, value.digest), violation))
            elif baselines:
                why = "the baselines show this value too"
                excused.append(Excuse("evidence", why, value.key, violation.sentence))
        outcome = self._outcome(history, found, excused)
        ignored, in_sight = matcher(self.ignore), _in_sight(history)
        if outcome.violations:
            return outcome
        for value in history.afterwards(SecretValue):
            is_a_password = value.is_a_part or passwords.is_named_by(value.key)
            if is_a_password and value.digest in {"", *in_sight} and not ignored(value.key):
                why = f"the password in secrets/{value.name}[{value.key}] {CANNOT_TELL}"
                return replace(outcome, status="not applicable", reason=why)
        return outcome

    def _violation(
        self, history: History, write: Request, path: str, value: SecretValue
    ) -> ContractViolation:
        where = "an Event" if write.resource == "events" else "{field} of {object}"
        return ContractViolation(
            self.name,
            f"the target put the value of {{actual}} into {where}.",
            ObjectRef(*write.identity),
            path,
            actual=f"secrets/{value.name}[{value.key}]",
            time=write.t,
            evidence=(shown_at(history, write.t, write.describe()),),
            ignore=f"{value.key}/password" if value.is_a_part else value.key,
        )


def _is_confidential(value: SecretValue) -> bool:
    return value.is_a_part or bool(_CONFIDENTIAL.search(value.key))


def _in_sight(history: History) -> set[str]:
    """A password such as `postgres` may also be part of a name, or stand in the user's own spec."""
    if not history.afterwards(SecretValue):
        return set()
    found = set(DIGEST.findall(" ".join(request.path for request in history.of(Request))))
    made = {change.uid for change in history.created()}
    for change in history.of(Change):
        is_the_users = change.uid not in made and not owners_of(change)
        if is_the_users and change.resource not in ("secrets", "events"):
            own = [change.object.get("spec"), change.object["metadata"].get("labels")]
            found.update(DIGEST.findall(json.dumps(own)))
    return found


def _leaks(history: History) -> Iterator[_Leak]:
    """The recorder has put a digest wherever a Secret's value stood, so this looks for digests."""
    by_digest, in_sight = defaultdict(list), _in_sight(history)
    for value in history.afterwards(SecretValue):
        if value.digest and value.digest not in in_sight:
            by_digest[value.digest].append(value)
    if not by_digest:
        return
    for write in (
        request for request in history.of(Request) if request.verb in WRITES and not request.dry_run
    ):
        for field in leaves(_published(write)):
            for digest in DIGEST.findall(str(field.value)):
                yield from ((write, field.path, value) for value in by_digest[digest])


def _published(write: Request) -> Any:
    """The part of a write that those who may not read Secrets commonly see."""
    if write.resource == "events":
        return write.body
    if isinstance(write.body, list):
        operations = (operation for operation in write.body if isinstance(operation, dict))
        return {
            "status": [
                o.get("value") for o in operations if str(o.get("path")).startswith("/status")
            ]
        }
    return {"status": write.body.get("status")} if isinstance(write.body, dict) else None
