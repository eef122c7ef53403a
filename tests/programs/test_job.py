"""What a long job says of itself."""

import os

from reconverge.programs.job import Job


def test_a_job_that_has_gone_silent_is_not_said_to_be_at_its_last_line(tmp_path):
    job = Job(tmp_path, tmp_path / "log")
    assert job.latest() == ""
    job.log.write_text("go: downloading one\ngo: downloading two\n")
    assert job.latest() == ", at go: downloading two"
    os.utime(job.log, (0, 0))
    assert job.latest() == ""
