"""What a server-side apply is about to do, which its request alone does not say."""

from typing import Any

from reconverge.history.records import Backdrop, Change, Identity, Record, Reply, Request

# The keys by which the items of most lists are told apart.
_ITEM_KEYS = ("name", "type")


class Applies:
    """Is shown each record in order, and fills in `creates` and `overwrites` of each Request."""

    def __init__(self) -> None:
        self._existing: set[Identity] = set()
        self._under_way: dict[int, Request] = {}
        self._last: dict[Identity, dict[tuple[str, str], Any]] = {}
        """For each object, the body that each manager last applied to each subresource."""

    def see(self, record: Record) -> None:
        if isinstance(record, Request):
            self._label(record)
        elif isinstance(record, Reply) and (request := self._under_way.pop(record.id, None)):
            if 200 <= record.stored < 300:
                self._existing.add(request.identity)
                bodies = self._last.setdefault(request.identity, {})
                bodies[request.manager, request.subresource] = request.body
        elif isinstance(record, Change) and record.event == "DELETED":
            self._existing.discard(record.identity)
            self._last.pop(record.identity, None)
        elif isinstance(record, Change):
            self._existing.add(record.identity)
        elif isinstance(record, Backdrop):
            for resource, obj in record.objects:
                meta = obj.get("metadata", {})
                self._existing.add((resource, meta.get("namespace", ""), meta.get("name", "")))

    def _label(self, request: Request) -> None:
        request.creates = request.verb == "create" and not request.subresource
        if not request.manager or request.dry_run:
            return
        request.creates = not request.subresource and request.identity not in self._existing
        earlier = self._last.get(request.identity, {}).get((request.manager, request.subresource))
        request.overwrites = _gives_another_value(earlier, request.body)
        self._under_way[request.id] = request


def _gives_another_value(old: Any, new: Any) -> bool:
    """Whether a field that both have differs. To add or to drop a field never conflicts."""
    if isinstance(old, list) and isinstance(new, list):
        old, new = _by_key(old), _by_key(new)
    if isinstance(old, dict) and isinstance(new, dict):
        shared = (old.keys() & new.keys()) - {"resourceVersion"}
        return any(_gives_another_value(old[key], new[key]) for key in shared)
    return old is not None and new is not None and old != new


def _by_key(items: list[Any]) -> dict[str, Any]:
    """Only the schema says how other items merge, so they are left out."""
    mappings = [item for item in items if isinstance(item, dict)]
    return {f"{key}={item[key]}": item for item in mappings for key in _ITEM_KEYS if key in item}
