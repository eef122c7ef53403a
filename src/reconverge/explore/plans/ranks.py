"""Why one plan is tried before another. The lowest rank goes first, and the kinds take turns.

A plan's rank is one of these, and one more for each reason to doubt that it shows a bug.
"""

LIKELY = -2
"""Most bugs of their sort show under it, or the target file says what must happen under it."""
USUAL = 0
REPEATED = 3
"""Another plan runs much the same code of the target's."""
LAST = 1000
"""If certain other plans pass, it very probably passes too. It runs when no other plan is left."""

REPLAYED = -1000
"""It broke a contract in an earlier run."""
CHANGED = -100
"""It is added for a plan that aims at a function that the user has changed."""

TRIALS_A_RANK = 6
"""After so many trials of one kind, its plans go one rank back."""


def penalty(*reasons_to_doubt: object) -> int:
    """One rank for each reason that is true."""
    return sum(map(bool, reasons_to_doubt))
