import pytest

from reconverge.programs import pypi


@pytest.mark.parametrize(
    ("listed", "is_pinned"),
    [
        ("# A note\nkopf==1.44.0 \\\n  --hash=sha256:00\n", True),
        ("kopf", False),
        ("-r a.txt", False),
    ],
)
def test_a_requirements_file_of_releases_needs_no_index_to_be_resolved(tmp_path, listed, is_pinned):
    (tmp_path / "requirements.txt").write_text(listed)
    assert pypi._is_pinned("-rrequirements.txt", tmp_path) == is_pinned
