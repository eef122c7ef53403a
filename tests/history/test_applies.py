"""What an apply is about to do is known from the applies before it."""

import pytest

from reconverge.history import records as r
from reconverge.history.applies import Applies


def labelled(*steps):
    """Each step is a body's `data` and the server's status, or a record."""
    applies, requests = Applies(), []
    for number, step in enumerate(steps):
        if isinstance(step, r.Record):
            applies.see(step)
            continue
        where = {"resource": "configmaps", "namespace": "n", "name": "copy", "manager": "operator"}
        requests.append(r.Request(id=number, verb="patch", body={"data": step[0]}, **where))
        applies.see(requests[-1])
        applies.see(r.Reply(id=number, status=step[1], stored=step[1]))
    return [(request.creates, request.overwrites) for request in requests]


@pytest.mark.parametrize(
    ("later", "overwrites"),
    [
        ({"size": "2", "ports": [{"name": "web", "port": 80}]}, True),
        ({"size": "1", "ports": [{"name": "web", "port": 81}]}, True),
        ({"size": "1", "ports": [{"name": "admin", "port": 81}], "more": "yes"}, False),
        ({}, False),
    ],
)
def test_only_another_value_for_an_applied_field_overwrites(later, overwrites):
    first = {"size": "1", "ports": [{"name": "web", "port": 80}]}
    assert labelled((first, 201), (later, 200)) == [(True, False), (False, overwrites)]


def test_a_refused_apply_leaves_all_as_it_was():
    tries = [({"size": "1"}, 500), ({"size": "1"}, 201), *[({"size": "2"}, 409)] * 2]
    assert labelled(*tries) == [(True, False)] * 2 + [(False, True)] * 2


def test_after_a_deletion_it_creates_again():
    meta = {"namespace": "n", "name": "copy", "uid": "u"}
    gone = r.Change(event="DELETED", resource="configmaps", object={"metadata": meta})
    assert labelled(({"size": "1"}, 201), gone, ({"size": "2"}, 201)) == [(True, False)] * 2
