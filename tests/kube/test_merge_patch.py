from hypothesis import given
from hypothesis import strategies as st

from reconverge.kube import merge_patch

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.integers(0, 2) | st.lists(KEYS), lambda inner: st.dictionaries(KEYS, inner)
)


@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES))
def test_the_patch_between_two_objects_makes_one_of_the_other(old, new):
    assert merge_patch.applied(old, merge_patch.between(old, new)) == new
