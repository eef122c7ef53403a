"""The lines of the target's source that sent its requests."""

from collections import defaultdict

from reconverge.history.history import History
from reconverge.history.records import Request


class CallSites:
    """Passes over a target's own HTTP helpers, through which requests of any verb go."""

    def __init__(self, history: History) -> None:
        self._verbs: dict[str, set[str]] = defaultdict(set)
        for request in history.of(Request):
            for site in request.sites or ():
                self._verbs[site].add(request.verb)

    def of(self, request: Request) -> tuple[str, ...]:
        """The line that sent it, and then its callers. Empty if none is known."""
        sites = request.sites or ()
        for depth, site in enumerate(sites):
            if len(self._verbs[site]) == 1:
                return sites[depth:]
        # A call such as CreateOrUpdate has several verbs too.
        return sites
