from hypothesis import given
from hypothesis import strategies as st

from reconverge.trial import shards


@given(st.lists(st.floats(0.1, 100), min_size=5, max_size=60), st.integers(1, 5))
def test_shards_are_stretches_that_are_level_to_within_one_trial(weights, count):
    owners = shards.divide(weights, count)
    assert owners == sorted(owners)
    assert set(owners) == set(range(1, count + 1))
    for number in set(owners):
        load = sum(w for w, owner in zip(weights, owners, strict=True) if owner == number)
        assert load <= sum(weights) / count + max(weights) + 1e-6
