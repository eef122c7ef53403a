import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.base.durations import seconds


@pytest.mark.parametrize(("text", "value"), [(30, 30), ("30", 30), ("300ms", 0.3), ("1m30s", 90)])
def test_durations(text, value):
    assert seconds(text) == pytest.approx(value)


@pytest.mark.parametrize("text", ["", "-1s", "1d", True, None, float("nan"), "s"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        seconds(text)


@given(st.text("019.hms -e", max_size=9) | st.floats() | st.integers())
def test_any_duration_is_refused_or_is_a_time(text):
    with contextlib.suppress(ValueError):
        assert 0 <= seconds(text) < math.inf
