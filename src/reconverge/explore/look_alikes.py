"""A failure that looks like a finding probably has its cause, so every plan is tried first."""

import asyncio

from reconverge.explore.findings import SuspectedBug


class LookAlikes:
    def __init__(self) -> None:
        self.swept = asyncio.Event()
        """Set it once no plan is left, or no time."""
        self._looked_into: dict[SuspectedBug, asyncio.Event] = {}

    async def wait_for_turn(self, suspect: SuspectedBug) -> bool:
        """Return whether it looks like a finding. Call `note_done` once it has been looked into."""
        earlier = [each for each in self._looked_into if _is_like(suspect, each)]
        self._looked_into[suspect] = asyncio.Event()
        # It waits only for the first, so that the others need not go one at a time.
        if not earlier:
            return False
        await self._looked_into[earlier[0]].wait()
        if is_found := any(map(self._is_a_finding, earlier)):
            await self.swept.wait()
        return is_found

    def note_done(self, suspect: SuspectedBug) -> None:
        self._looked_into[suspect].set()

    def _is_a_finding(self, suspect: SuspectedBug) -> bool:
        is_done = self._looked_into[suspect].is_set()
        return is_done and bool(suspect.confirmed) and not suspect.why_not_counted


def _is_like(suspect: SuspectedBug, earlier: SuspectedBug) -> bool:
    """Whether it shows nothing new, under the same kind of fault in any place."""
    is_alike = all(any(map(each.is_within, earlier.companions)) for each in suspect.companions)
    return is_alike and suspect.derived.injected == earlier.derived.injected
