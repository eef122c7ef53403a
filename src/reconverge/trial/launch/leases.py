"""A dead leader's Leases. To have its successor wait them out would test only a clock."""

import contextlib

from reconverge.base.errors import HarnessError
from reconverge.history.records import WRITES, Reply, Request
from reconverge.kube.resources import Object, Resource, ref_of
from reconverge.trial.scene import Scene

_LEASES = Resource("coordination.k8s.io", "v1", "leases", "Lease", namespaced=True)
_HOLDER = "/spec/holderIdentity"


def held_by(scene: Scene, component: str) -> list[Object]:
    history = scene.history
    stored = {reply.id for reply in history.of(Reply) if reply.stored in (200, 201)}
    writes = (r for r in history.of(Request) if r.verb in WRITES and r.id in stored)
    mine = {
        (w.name, w.namespace) for w in writes if (w.component, w.key) == (component, _LEASES.key)
    }
    found = (scene.cluster.observer.get(_LEASES.key, *each) for each in mine)
    return [lease for lease in found if lease and lease["spec"].get("holderIdentity")]


def release(scene: Scene, leases: list[Object]) -> None:
    for lease in leases:
        patch = [
            {"op": "test", "path": _HOLDER, "value": lease["spec"]["holderIdentity"]},
            {"op": "replace", "path": _HOLDER, "value": ""},
        ]
        # It is refused if the successor holds it already. A dead cluster is reported elsewhere.
        with contextlib.suppress(HarnessError):
            scene.cluster.client.patch(_LEASES.path(*ref_of(lease)), patch)
