"""What a failure says of the next 24 hours."""

from types import SimpleNamespace

import pytest

from reconverge.history.history import History
from reconverge.history.records import Later, Phase
from reconverge.reports import later


@pytest.mark.parametrize(
    ("broken", "word", "ending"),
    [
        (["converges"], "slow: 1 hour", "at its own retry"),
        (["converges", "no-orphans"], "slow for converges: 1 hour", "as far as converges goes"),
    ],
)
def test_a_recovery_is_not_claimed_for_another_contract_that_broke(broken, word, ending):
    history = History(
        [Phase(name="end"), Later(contract="converges", seconds=3600, recovered=True)]
    )
    violations = [SimpleNamespace(contract=name, details={}) for name in broken]
    found = later.of(history, SimpleNamespace(unexplained=violations))
    assert found.word == word
    assert found.sentence.endswith(ending)
