"""For --changed-since: put first the plans that aim at functions that a change has touched."""

import dataclasses
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from reconverge.base import git, progress
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.faults.rules import Match
from reconverge.history.history import History
from reconverge.history.records import Request
from reconverge.targets.target import Target

_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@")
# With these, git knows where a method begins.
_LANGUAGES = "*.go diff=golang\n*.py diff=python\n"


class ChangedCode:
    """What differs between a revision and the files of a target's checkout, as they are now."""

    def __init__(self, target: Target, revision: str) -> None:
        folder = target.source or target.folder
        top = git.checkout_of(folder)
        if not top:
            raise BadInputError(
                f"--changed-since: {shown(folder)} is not in a git checkout. Leave the flag out."
            )
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        self._commit = git.ask(top, *asked).strip()
        if not self._commit:
            raise BadInputError(
                f"--changed-since: {shown(top)} has no commit {revision!r}. "
                "Fetch it, or name another."
            )
        self._top = top
        self._functions: dict[Path, list[range] | None] = {}

    def first(self, plans: Iterable[DerivedPlan], baseline: History) -> list[DerivedPlan]:
        """The same plans, with a better rank for those that the change bears on."""
        source = self._top / baseline.header.source
        touched = [
            request
            for request in baseline.of(Request)
            if baseline.header.source and any(self._has(source, s) for s in request.sites or ())
        ]
        ranked, count = [], 0
        for plan in plans:
            is_aimed = any(match(request) for match in _aims(plan) for request in touched)
            rank = plan.rank + ranks.CHANGED if is_aimed else plan.rank
            ranked.append(dataclasses.replace(plan, rank=rank))
            count += is_aimed
        said = f"{count} plans aim at functions that have changed, and go first"
        if not baseline.header.source or not any(r.sites for r in baseline.of(Request)):
            said = "--changed-since does nothing, since no request names a line of this checkout"
        progress.say(f"{baseline.header.workload}: {said}")
        return ranked

    def _has(self, source: Path, site: str) -> bool:
        name, _, line = site.rpartition(":")
        if source / name not in self._functions:
            self._functions[source / name] = self._changed_functions(source, name)
        functions = self._functions[source / name]
        return functions is None or any(int(line) in lines for lines in functions)

    def _changed_functions(self, source: Path, name: str) -> list[range] | None:
        """The lines of each. None if the whole file is new."""
        if not git.ask(source, "--literal-pathspecs", "ls-tree", self._commit, "--", name):
            return None if (source / name).exists() else []
        with tempfile.NamedTemporaryFile("w") as attributes:
            attributes.write(_LANGUAGES)
            attributes.flush()
            settings = ("--literal-pathspecs", "-c", f"core.attributesFile={attributes.name}")
            flags = ("--function-context", "--unified=0", "--no-color", "--no-ext-diff")
            patch = git.ask(source, *settings, "diff", *flags, self._commit, "--", name)
        hunks = ((int(first), int(count or 1)) for first, count in _HUNK.findall(patch))
        return [range(first, first + count) for first, count in hunks]


def _aims(derived: DerivedPlan) -> Iterator[Match]:
    """The requests that a plan is for. One that tampers with a child is for the child's create."""
    for spec, fault in zip(derived.faults, derived.plan.faults, strict=True):
        match = getattr(fault, "match", None)
        if isinstance(match, Match) and match.verb and match.resource:
            yield match
        elif fault.effect == "tampers":
            resource, _, name = spec["object"].partition("/")
            yield Match(verb=("create", "patch"), resource=(resource,), name=name)
