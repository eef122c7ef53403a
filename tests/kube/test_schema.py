import pytest

from reconverge.kube.schema import Schema


def with_rule(rule):
    return {"x-kubernetes-validations": [{"rule": rule}]} if rule else {}


@pytest.mark.parametrize(
    ("on_the_spec", "on_size", "mutable"),
    [
        ("", "", ["extra", "size", "sizes"]),
        ("", "self > 0", ["extra", "size", "sizes"]),
        ("", "self == oldSelf", ["extra", "sizes"]),
        ("", "oldSelf <= self", ["extra", "sizes"]),
        ("self.size == oldSelf.size", "", ["extra", "sizes"]),
        ("self.sizes == oldSelf.sizes", "", ["extra", "size"]),
        ("self == oldSelf", "", []),
        ("oldSelf == self", "", []),
        ("!self.locked || self == oldSelf", "", ["extra", "size", "sizes"]),
    ],
)
def test_a_field_whose_change_a_rule_refers_to_is_not_mutable(on_the_spec, on_size, mutable):
    fields = {"size": with_rule(on_size), "sizes": {}}
    schema = Schema({"properties": fields} | with_rule(on_the_spec))
    assert [name for name, _ in schema.mutable_fields({"extra": 1})] == mutable


def test_a_field_that_is_not_described_has_an_empty_schema():
    assert Schema.of_version({"name": "v1"}).field("spec").items.field("x").field_names == []
