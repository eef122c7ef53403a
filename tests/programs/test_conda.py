"""Programs from conda-forge."""

from pathlib import Path

import pytest

from reconverge.base.errors import HarnessError
from reconverge.programs import conda

pytestmark = pytest.mark.programs


def test_a_query_leaves_no_thread_that_could_crash_this_process_as_it_exits():
    assert "1.7.12" in conda.versions("actionlint")
    threads = [thread.read_text() for thread in Path("/proc/self/task").glob("*/comm")]
    assert not [name for name in threads if name.startswith("tokio")]


def test_a_version_that_the_channel_lacks_is_named():
    with pytest.raises(HarnessError, match=r"did not deliver actionlint ==0\.0\.1: .*actionlint"):
        conda.install("no such actionlint", ["actionlint ==0.0.1"])
