"""Why one plan is tried before another. A plan's rank is the sum of these that apply to it.

The lowest goes first. SAMPLE takes the place of the sum.
"""

PROMISED = -2
"""The target file says what must happen under it."""
CLEARS_TROUBLE = -2
"""It hits the write that takes back a report of trouble. No event follows that one to retry it."""
LOSES_STATE = -1
"""It comes just after a deletion, or hides a state. What is gone cannot be read again."""
IMPLIES_MANY = -1
"""It runs alone in a search that is short of time, and its pass decides three plans or more."""
MANY_EDITS = -1
"""It makes many edits at once."""
SAMPLE = -1
"""It is the one that tries an unusual error for all writes, and so may decide many plans."""

MIDDLE_WRITE = 1
"""Later work depends on the first write of a kind, and nothing repairs the last. It is neither."""
CHANGES_NOTHING = 1
"""The write stored nothing, so little depends on it."""
NOT_AWAITED = 1
"""It hits no create, and nothing that the workload waits for."""
ONLY_READ = 1
"""It hits something that the target reads and does not write."""
LIBRARY_HANDLES_IT = 1
"""Client libraries, or the kubelet, recover from this fault by themselves."""
BRIEF = 1
"""The same fault is also tried for longer."""
WHOLE_TARGET = 1
"""It is aimed at no one request, so its finding would say less of the cause."""
NOT_IN_THE_SAMPLE = 1
"""It edits a field that the workload leaves unset. It counts once for each level of such fields."""
UNUSUAL_ERROR = 2
"""Most code treats this error as it treats a 500."""
ONLY_DELAYS = 2
"""It makes nothing fail, and no user's step comes during it."""
MAY_BE_CHANCE = 2
"""It hits a write that only puts usual states in another order."""
THIRD_FAULT = 3
"""It needs three faults to meet."""
NO_REACTION = 3
"""It hits a resource whose events set off no write."""

TRIALS_A_STEP = 6
"""After so many trials of one kind, its plans go one step down."""
FIRST_OF_ITS_KIND = -2
"""A shared trial goes so far up if its kind has had none, so that each kind is tried early."""
PLANS_A_STEP = 3
"""A shared trial goes one step up for deciding so many times as many plans."""
