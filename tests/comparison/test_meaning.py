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
