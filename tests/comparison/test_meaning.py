import pytest

from reconverge.comparison import meaning
from reconverge.comparison.fields import Field


@pytest.mark.parametrize(
    ("path", "expected", "actual", "is_of_the_past"),
    [
        (".metadata.annotations.deployment.kubernetes.io/revision", "1", "3", True),
        (".status.history[1].reason", "absent", "Scaled", True),
        (".status.lastScaleTime", "absent", "*", True),
        (".status.lastAppliedRevision", "main@1a", "other@2b", False),
        (".status.observedGeneration", "current", "behind", False),
        (".status.replicas", "1", "2", False),
        (".status.serial", "2", "02", False),
        (".status.conditions[Odd].status", "absent", "True", False),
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
        ("Reconciling", "True", None),
    ],
)
def test_whether_a_condition_is_good_news(kind, status, well):
    assert meaning.is_well({"type": kind, "status": status}) is well


@pytest.mark.parametrize(
    ("value", "usual", "departs"),
    [("new", [], False), ("DOWN 3", ["LIVE 1", "LIVE 2"], True), ("LIVE 3", ["LIVE 1"], False)],
)
def test_a_value_departs_if_it_lacks_the_words_that_the_baselines_share(value, usual, departs):
    assert meaning.departs_from(value, usual) == departs


def test_a_condition_of_unknown_sense_is_cleared_once_it_has_turned():
    assert meaning.is_cleared([{"type": "Odd", "status": each} for each in ("False", "True")])


def test_only_the_last_part_of_an_annotations_key_says_what_it_counts():
    field = Field((".metadata", ".annotations", ".max.example/retries"), "", "2")
    assert meaning.counts_attempts(field)


def test_error_words_are_given_in_lower_case():
    assert meaning.error_words("Denied") == {"denied"}
