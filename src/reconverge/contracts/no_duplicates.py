"""`no-duplicates`: the target creates no more objects than in the baseline, per kind and owner."""

from collections import defaultdict
from collections.abc import Sequence

from reconverge.base.documents import Texts
from reconverge.contracts.contract import Break, Contract, first_shown
from reconverge.history.history import History
from reconverge.history.records import Change, Hit

_Group = tuple[str, str]


class NoDuplicates(Contract):
    name = "no-duplicates"
    is_timed = False
    by_default = True
    under_a_lasting_fault = "silent"
    ignore: Texts = ()
    """Resources that the target may create any number of."""

    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        if not history.did_the_work_of(baselines, even_in_part=True):
            return None
        # An owner whose name is made up afresh in each run is known only by its kind.
        named = set.intersection(*({_owner(b, c) for c in b.created()} for b in baselines))
        usual = [_grouped(baseline, named) for baseline in baselines]
        removed = {hit.uid for hit in history.of(Hit)}
        for group, changes in _grouped(history, named).items():
            allowed = max(len(each.get(group, ())) for each in usual)
            counted = [change for change in changes if not _was_removed(change, removed)]
            if len(counted) > allowed and group[0] not in self.ignore:
                whose = f" for {group[1]}" if group[1] else ""
                sentence = (
                    f"the target created {len(counted)} {group[0]}{whose}, "
                    f"and {allowed} in the baseline."
                )
                names = ("created", ", ".join(change.identity[2] for change in counted))
                return Break(self.name, sentence, (names, first_shown(history, counted[allowed])))
        return None


def _was_removed(change: Change, removed: set[str]) -> bool:
    """By a fault, or with an owner that a fault removed."""
    meta = change.object["metadata"]
    return any(each["uid"] in removed for each in (meta, *meta.get("ownerReferences", ())))


def _owner(history: History, change: Change) -> str:
    owners = change.object["metadata"].get("ownerReferences", ())
    owner = next((f"{each['kind']}/{each['name']}" for each in owners), "")
    return owner.replace(history.header.namespace, "{namespace}")


def _grouped(history: History, named: set[str]) -> dict[_Group, list[Change]]:
    groups = defaultdict(list)
    for change in history.created():
        owner = _owner(history, change)
        key = owner if owner in named else owner.partition("/")[0]
        groups[change.resource.partition(".")[0], key].append(change)
    return groups
