"""A failure that looks like a finding probably has its cause, so every plan is tried first."""

import asyncio

from reconverge.explore.findings import SuspectedBug


class LookAlikes:
    def __init__(self) -> None:
        self.swept = asyncio.Event()
        """Set it once no plan is left, or no time."""
        self._looked_into: dict[SuspectedBug, asyncio.Event] = {}

    async def wait_for_turn(self, suspect: SuspectedBug) -> None:
        """Call `note_done` once it has been looked into."""
        earlier = [each for each in self._looked_into if _is_like(suspect, each)]
        self._looked_into[suspect] = asyncio.Event()
        for other in earlier:
            await self._looked_into[other].wait()
            if other.confirmed and not other.why_not_counted:
                await self.swept.wait()

    def note_done(self, suspect: SuspectedBug) -> None:
        self._looked_into[suspect].set()


def _is_like(suspect: SuspectedBug, earlier: SuspectedBug) -> bool:
    """Whether it shows nothing new, under the same kind of fault in any place."""
    is_alike = all(any(map(each.is_within, earlier.companions)) for each in suspect.companions)
    return is_alike and suspect.derived.injected == earlier.derived.injected
