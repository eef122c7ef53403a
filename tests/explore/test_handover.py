import pytest

from reconverge.explore import handover, state


@pytest.mark.parametrize(
    ("message", "title"),
    [
        (
            "same-end-state: they differ.\n  differs      pods/a is gone\n  faults  x",
            "pods/a is gone",
        ),
        ("same-end-state: they differ.\n  faults       x", "they differ."),
    ],
)
def test_a_draft_is_headed_by_the_first_difference_if_there_is_one(message, title):
    finding = state.Finding.model_construct(contract="same-end-state", message=message)
    assert handover._title(finding) == title
