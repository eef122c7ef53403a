import pytest

from reconverge.comparison import meaning


@pytest.mark.parametrize(
    ("path", "expected", "actual", "is_of_the_past"),
    [
        (".metadata.annotations.deployment.kubernetes.io/revision", "1", "3", True),
        (".status.history[1].reason", "absent", "Scaled", True),
        (".status.lastScaleTime", "absent", "*", True),
        (".status.lastAppliedRevision", "main@1a", "other@2b", False),
        (".status.observedGeneration", "current", "behind", False),
        (".status.replicas", "1", "2", False),
        (".status.lastError", "absent", "no such class", False),
        (".status.conditions[Degraded].status", "absent", "True", False),
        (".spec.revisionHistoryLimit", "1", "2", False),
    ],
)
def test_what_a_sound_target_may_keep_of_an_undone_change(path, expected, actual, is_of_the_past):
    excuses = (meaning.counts_changes, meaning.notes_an_update)
    assert any(excuse(path, expected, actual) for excuse in excuses) == is_of_the_past


@pytest.mark.parametrize(
    ("kind", "status", "well"),
    [
        ("Ready", "True", True),
        ("Ready", "False", False),
        ("Ready", "Unknown", None),
        ("Degraded", "True", False),
        ("Degraded", "False", True),
        ("Progressing", "True", None),
    ],
)
def test_whether_a_condition_is_good_news(kind, status, well):
    assert meaning.is_well({"type": kind, "status": status}) is well
