"""Histories on either side of each contract's rules. contracts/test_examples.py judges them."""

from examples import ahead, chosen, objects, on_data, processes, restoring, states, waits

EXAMPLES = {
    "converges": waits.CONVERGES,
    "no-duplicates": objects.NO_DUPLICATES,
    "no-orphans": objects.NO_ORPHANS,
    "keeps-data": objects.KEEPS_DATA,
    "no-harmful-states": states.NO_HARMFUL_STATES,
    "same-end-state": states.SAME_END_STATE,
    "backs-off": processes.BACKS_OFF,
    "quiesces": processes.QUIESCES,
    "stays-up": processes.STAYS_UP,
    "hides-secrets": processes.HIDES_SECRETS,
    "keeps-listening": processes.KEEPS_LISTENING,
    "stays-settled": ahead.STAYS_SETTLED,
    "restores": restoring.RESTORES,
    **chosen.EXAMPLES,
    **on_data.EXAMPLES,
}
