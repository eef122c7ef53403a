"""What stands for an address that the cluster gave out."""

import pytest

from reconverge.comparison.fields import ARBITRARY, Normaliser
from reconverge.history import records as r
from reconverge.history.history import History

from stories import obj
from support import Story

IP = "10.0.0.7"
POD = ("pods", obj("p", status={"podIP": IP, "hostIP": "10.1.0.1"}))
NODE = ("nodes", obj("n", status={"addresses": [{"address": IP}]}))
OTHER = ("configmaps", obj("c"))


@pytest.mark.parametrize(
    ("objects", "meant"),
    [
        ([("services", obj("db", spec={"clusterIP": IP}))], "{address of services/db}"),
        ([POD], "{address of a pod}"),
        ([OTHER, OTHER, POD], "{address of a pod}"),
        ([POD, NODE], "{address of a pod}"),
        ([NODE], ARBITRARY),
        ([("pods", obj("p", status={"podIP": IP, "hostIP": IP}))], ARBITRARY),
        ([("pods", obj("p", status={"hostIP": IP}))], ARBITRARY),
        ([OTHER], IP),
    ],
)
@pytest.mark.parametrize("asked_after", [0, 1])
def test_an_address_stands_for_what_has_it_as_the_history_grows(objects, meant, asked_after):
    history = History(Story().records)
    normaliser = Normaliser(history)
    naming = r.Change(event="ADDED", resource="configmaps", object=obj("a", host=IP))
    for number, (resource, each) in enumerate([*objects, OTHER]):
        if number == asked_after:
            normaliser.fields(naming)
        history._append(r.Change(event="ADDED", resource=resource, object=each))
    assert [f.value for f in normaliser.fields(naming) if f.path == ".host"] == [meant]
