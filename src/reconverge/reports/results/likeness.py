"""What stays the same about a violation from one run to the next."""

import re

from reconverge.reports.results.result import Result, SavedViolation

Likeness = tuple[tuple[str, str], ...]
"""The keys and values of a known bug's `match`."""

_VARYING = re.compile(
    r"""reconverge-[0-9a-f]{8}  # the trial's namespace
    | (?<=-)[bcdfghjklmnpqrstvwxz2456789]{5,10}\b  # what Kubernetes adds to a name
    | \b(?=[a-zA-Z]*\d)\w{6,} | \d+  # a digest, and any number
    | \s{2,} | \.\.\.$  # what was changed or cut when it was saved
    """,
    re.VERBOSE,
)
_LONGEST = 80


def of(contract: str, violation: SavedViolation) -> Likeness:
    fields = {
        "contract": contract,
        "resource": violation.resource.partition(".")[0],
        "name": _general(violation.name),
        "field": _general(violation.field),
        "expected": _general(violation.expected),
        "reason": _general(min(violation.reason.split(), default="")),
    }
    # Beside a reason, this would repeat the words of the fault, which differ from plan to plan.
    if not violation.reason:
        fields["actual"] = _general(violation.actual)
    return tuple((key, value) for key, value in fields.items() if value.strip("*"))


def among(result: Result, *, with_known_bugs: bool) -> set[Likeness]:
    return {
        of(contract.name, violation)
        for contract in result.contracts
        if contract.outcome == "broken"
        for violation in contract.violations
        if with_known_bugs or not violation.known_bug
    }


def _general(text: str) -> str:
    general = _VARYING.sub("*", text)
    if len(general) > _LONGEST:
        general = general[:_LONGEST] + "*"
    return re.sub(r"\*(?:[-:.]?\*)+", "*", general)
