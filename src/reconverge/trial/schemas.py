"""The schemas of the custom objects that a workload writes. They are saved with its baseline."""

import json
from pathlib import Path

from reconverge.base.files import write_whole
from reconverge.clusters.observer import Observer
from reconverge.history.history import History
from reconverge.kube.resources import CRDS, Object
from reconverge.kube.schema import Schema
from reconverge.trial.environment.trial_objects import TrialObjects

FILE = "schemas.json"
# What lies deeper under a spec is mostly an embedded pod template, and is most of a CRD's size.
_DEPTH = 4


def save(history: History, objects: TrialObjects, observer: Observer, folder: Path) -> None:
    found = {}
    for identity in history.written_by_user():
        resource = identity[0]
        crd, manifest = observer.get(CRDS.key, resource), objects.manifests.get(identity)
        if not crd or not manifest:
            continue
        for version in crd["spec"]["versions"]:
            if manifest["apiVersion"].endswith(f"/{version['name']}"):
                found[resource] = Schema.of_version(version).field("spec").pruned(_DEPTH)
    write_whole(folder / FILE, json.dumps(found))


def read(folder: Path) -> dict[str, Object]:
    """The schema of the spec, by resource."""
    return json.loads((folder / FILE).read_bytes()) if (folder / FILE).exists() else {}
