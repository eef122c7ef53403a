import pytest

from reconverge.base.errors import BadInputError
from reconverge.faults import plan as plans


def test_the_catalogue_begins_with_the_baseline_and_describes_each_plan():
    catalogue = plans.catalogue()
    assert (catalogue[0].name, catalogue[0].faults) == ("none", ())
    assert all(plan.description for plan in catalogue)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("{inject: eror}", "Did you mean 'error'"),
        ("{inject: error, status: 500}", "needs an end"),
        ("{inject: error, status: 418, end: {count: 1}}", r"faults\[0\].status"),
        ("{inject: stall, match: {verb: post}, end: {count: 1}}", "unknown verb 'post'"),
        ("{inject: stall, start: {after: x}, end: {count: 1}}", "after: unknown earlier fault"),
        ("&a {name: a, inject: stall, end: {count: 1}}\n  - *a", r"\[1\].name: two faults are"),
    ],
)
def test_a_mistake_in_a_plan_is_located(tmp_path, fault, said):
    (tmp_path / "p.yaml").write_text(f"faults:\n  - {fault}\n")
    with pytest.raises(BadInputError, match=rf"p.yaml:2: .*{said}"):
        plans.load(tmp_path / "p.yaml")
