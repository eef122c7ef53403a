"""`no-duplicates`: the target creates no more objects than in the baseline, per kind and owner."""

import bisect
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from reconverge.base.documents import Texts
from reconverge.base.durations import Duration
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, Hit, Reply, UserWrite
from reconverge.judge.compare import disruption
from reconverge.judge.compare.authorship import Authorship, Role, Roles, owners_of
from reconverge.judge.contracts.contract import ComparingContract
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, first_shown

_Group = tuple[str, str]
_NAMED = 10
# So many times the usual number is no chance, and no single mistake.
_RUNNING_AWAY = 10
# Nor are so many more than a number on which all baselines agree.
_BEYOND_CHANCE = 10
_COSTLY = ("jobs.batch", "persistentvolumeclaims", "persistentvolumes")


class NoDuplicates(ComparingContract):
    name = "no-duplicates"
    under_a_lasting_fault = "skipped"
    ignore: Texts = ()
    """Resources that the target may create any number of."""
    watch_for: Duration = 6.0
    """How long to go on recording after a fault made a request fail. A retry may come late."""

    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        found = [*self._duplicates(history, baselines)]
        if not history.fired("undoes", "replaces"):
            found += self._in_services(history, baselines)
        return self._outcome(history, enumerate(found))

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        if not baselines:
            # A baseline has to show what the target does that late by itself.
            return lambda: history.rest_began + self.watch_for
        hit = {hit.id for hit in history.of(Hit)}
        failures = (r.t for r in history.of(Reply) if r.id in hit and not 0 < r.status < 400)
        until = max((moment + self.watch_for for moment in failures), default=0.0)
        return lambda: until

    def _in_services(
        self, history: History, baselines: Sequence[History]
    ) -> Iterator[ContractViolation]:
        """It must have held more things at once, and more things in all.

        A service is only looked at now and then. So a baseline may not show the moment at which
        it held both an old thing and its successor, nor a thing that lived for a moment.
        """
        for service, held in _fullest(history).items():
            allowed = max(len(_fullest(baseline).get(service, ())) for baseline in baselines)
            made_more = all(
                _ever(history, service) > _ever(baseline, service) for baseline in baselines
            )
            if len(held) > allowed and made_more:
                names = ", ".join(change.identity[2] for change in held)
                yield ContractViolation(
                    self.name,
                    "{service} came to hold {actual} things, and {expected} in the baseline.",
                    ObjectRef.of(held[-1]),
                    expected=str(allowed),
                    actual=str(len(held)),
                    time=held[-1].t,
                    evidence=(("it held", plain(names)), first_shown(history, held[-1])),
                    details={"service": service},
                    may_be_chance=True,
                    ignore=service,
                )

    def _duplicates(
        self, history: History, baselines: Sequence[History]
    ) -> Iterator[ContractViolation]:
        # An owner whose name is generated in each run is known only by its kind.
        named = set.intersection(*({_owner(b, c) for c in b.created()} for b in baselines))
        usual = [_grouped(baseline, baseline.created(), named) for baseline in baselines]
        counting = _Counting(history, baselines)
        for (resource, owner), changes in _grouped(
            history, _uncalled_for(history, baselines), named
        ).items():
            numbers = {len(counts.get((resource, owner), ())) for counts in usual}
            allowed = max(numbers)
            plural = resource.partition(".")[0]
            if len(changes) <= allowed:
                continue
            counted = list(counting.counted(changes))
            if len(counted) > allowed:
                names = ", ".join(change.identity[2] for change in counted[:_NAMED])
                names += ", ..." if counted[_NAMED:] else ""
                runs_away = len(counted) >= _RUNNING_AWAY * max(allowed, 1)
                is_far_over = len(numbers) == 1 and len(counted) >= allowed + _BEYOND_CHANCE
                details: dict[str, object] = {"runs_away": True} if runs_away else {}
                yield ContractViolation(
                    self.name,
                    f"the target {'ran away: it ' * runs_away}created "
                    "{actual} {plural}{whose}, and {expected} in the baseline.",
                    ObjectRef.of(counted[allowed]),
                    expected=str(allowed),
                    actual=str(len(counted)),
                    time=counted[allowed].t,
                    evidence=(("created", names), first_shown(history, counted[allowed])),
                    details=details | {"plural": plural, "whose": f" for {owner}" if owner else ""},
                    may_be_chance=not (runs_away or is_far_over),
                    ignore=plural,
                )


def _ever(history: History, service: str) -> int:
    return sum(c.plural == service and c.event == "ADDED" for c in history.in_services())


def _fullest(history: History) -> dict[str, list[Change]]:
    """For each service, what it held when it held most."""
    now, most = defaultdict[str, dict[str, Change]](dict), dict[str, list[Change]]()
    for change in history.in_services():
        held = now[change.plural]
        held.setdefault(change.uid, change)
        if change.event == "DELETED":
            del held[change.uid]
        if len(held) > len(most.setdefault(change.plural, [])):
            most[change.plural] = [*held.values()]
    return most


class _Counting:
    """Most trials create no more than their baselines, so each part is worked out when needed."""

    def __init__(self, history: History, baselines: Sequence[History]) -> None:
        self._history = history
        self._baselines = baselines
        self._removed = {hit.uid for hit in history.of(Hit)} | disruption.lost_claims(history)

    @functools.cached_property
    def _roles(self) -> Roles:
        return Roles(self._baselines)

    @functools.cached_property
    def _authorship(self) -> Authorship:
        return Authorship(self._history)

    @functools.cached_property
    def _lasting(self) -> set[Role]:
        return {
            self._roles.of(baseline, change)
            for baseline, gone in (
                (baseline, Authorship(baseline).deleted) for baseline in self._baselines
            )
            for change in baseline.created()
            if change.uid not in gone
        }

    def counted(self, made: list[Change]) -> Iterator[Change]:
        """Without what a fault removed, scratch objects, unused rollbacks, and late comers."""
        history, authorship, alike = self._history, self._authorship, defaultdict(list)
        for change in made:
            alike[self._roles.of(history, change)].append(change)
        for change in made:
            if self._removed.intersection((change.uid, *owners_of(change))):
                continue
            if authorship.came_too_late(change.uid) or self._went_with_a_pod(change):
                continue
            role = self._roles.of(history, change)
            if change.uid not in authorship.deleted:
                # A trial that was cut short gave the target no time to remove a scratch object.
                if role in self._lasting or not history.is_cut_short:
                    yield change
            elif role in self._lasting:
                ended, published = self._end_of(change), authorship.published_at(change.uid)
                twins = (other for other in alike[role] if other is not change)
                overlaps = any(twin.t < ended and self._end_of(twin) > change.t for twin in twins)
                was_twin = overlaps and role[1] != change.identity[2]
                if was_twin or (published is not None and published < ended):
                    yield change

    def _went_with_a_pod(self, change: Change) -> bool:
        """A target may answer the loss of one pod by making its whole group again."""
        if not (span := disruption.span(self._history)) or change.resource in _COSTLY:
            return False
        last = self._history.lives[change.uid][-1]
        return last.event == "DELETED" and change.t < span[1] and last.t > span[0]

    def _end_of(self, change: Change) -> float:
        deletion = self._authorship.deleted.get(change.uid)
        return deletion[0].t if deletion else float("inf")


def _owner(history: History, change: Change) -> str:
    owners = change.object["metadata"].get("ownerReferences", ())
    owner = next((f"{owner['kind']}/{owner['name']}" for owner in owners), "")
    return history.without_namespaces(owner)


def _uncalled_for(history: History, baselines: Sequence[History]) -> Iterator[Change]:
    """What it created, without what an undone change or another version may have called for.

    They call for no Job or volume that is just like the last one of its name and owner.
    """
    since = min((firing.hits[0] for firing in history.fired("undoes")), default=math.inf)
    since = 0.0 if history.fired("replaces") else since
    deletions = [write.t for write in history.of(UserWrite) if write.verb == "delete"]
    roles, last = Roles(baselines), dict[object, object]()
    for change in history.created():
        is_repeated, spec = False, change.object.get("spec", {})
        if change.resource in _COSTLY:
            # A Job's selector and labels hold its own UID. A volume's number tells it from others.
            is_a_job = change.resource == "jobs.batch"
            name = roles.of(history, change) if is_a_job else change.identity, *owners_of(change)
            content = (
                spec["template"]["spec"] if is_a_job else spec,
                bisect.bisect(deletions, change.t),
            )
            is_repeated = last.get(name, None if since else content) == content
            last[name] = content
        if change.t < since or is_repeated:
            yield change


def _grouped(
    history: History, made: Iterable[Change], named: set[str]
) -> dict[_Group, list[Change]]:
    groups = defaultdict(list)
    for change in made:
        owner = _owner(history, change)
        groups[change.resource, owner if owner in named else owner.partition("/")[0]].append(change)
    return groups
