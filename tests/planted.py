"""Targets, workloads and faults for the operator in verdicts/stores.py."""

import sys
from pathlib import Path

import yaml

import support

HERE = Path(__file__).with_name("verdicts")
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "stores.example.test"},
    "spec": yaml.safe_load("""
        group: example.test
        scope: Namespaced
        names: {plural: stores, kind: Store}
        versions:
          - name: v1
            served: true
            storage: true
            subresources: {status: {}}
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    """),
}
BACKUP, CLAIM, STORE, READY, GROW, GROWN, PROBE = yaml.safe_load("""
    - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: backup, labels: {backup: b}},
              data: {rows: "7"}}
    - apply: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shop-data},
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
    - apply: {apiVersion: example.test/v1, kind: Store, metadata: {name: shop},
              spec: {size: 1, address: 198.51.100.1}}
    - {wait: stores/shop, for: condition=Ready, timeout: 6s}
    - {patch: stores/shop, with: {spec: {size: 2}}}
    - {wait: stores/shop, for: "jsonpath={.status.size}=2", timeout: 6s}
    - run: [kubectl, get, configmap, shop-settings]
""")
CREATE, RESIZE = [CLAIM, STORE, READY], [CLAIM, STORE, READY, GROW, GROWN]
SHORTER = [
    {"name": name, "within": "4s", "reason": "It reacts within milliseconds."}
    for name in ("same-end-state", "quiesces", "keeps-listening")
]
NOT_LATE = {"name": "no-duplicates", "watch_for": "1s", "reason": "It has no timers."}


def error(end=None, start=None, **match):
    fault = {"inject": "error", "status": 500, "match": {"verb": "write"} | match}
    return fault | {"end": end or {"count": 1}} | ({"start": start} if start else {})


FIRST_WRITE = error()
HALF_WAY = error(resource="deployments")
IN_THE_RESIZE = error(resource="stores", start={"step": 4})
FOR_GOOD = error("never", resource="deployments")
DEGRADED = {"name": "reports-trouble", "of": "stores/shop", "for": "condition=Degraded"}


AT_THE_FIRST_WRITE = {"start": {"request": {"verb": "write", "resource": "secrets"}}}
ON_THE_LEADER = {"match": {"leader": True}} | AT_THE_FIRST_WRITE
KILLED, FROZEN, CUT_OFF = (
    {"inject": inject} | ON_THE_LEADER | ({} if inject == "kill" else {"end": {"duration": "4s"}})
    for inject in ("kill", "freeze", "isolate")
)
MID_UPGRADE = {"inject": "upgrade", "start": {"request": {"resource": "deployments"}}}
SERVICE = [sys.executable, str(HERE / "databases.py")]
DB = {"command": [*SERVICE, "{port}"], "protocol": "http", "state": [*SERVICE, "{service:db}"]}
OUTSIDE = {
    "services": {"db": DB},
    "run": {"env": {"DB": "{service:db}"}},
    "steps": [STORE, READY, {"wait": "db/shop", "for": "create"}],
    "contracts": [NOT_LATE, {"name": "no-orphans", "within": "4s", "reason": "It has no timers."}],
}
DELETED = OUTSIDE | {
    "steps": [
        *OUTSIDE["steps"],
        {"delete": "stores/shop"},
        {"wait": "stores/shop", "for": "delete"},
    ]
}
PAIR = {
    "run": {"replicas": 2},
    "contracts": [
        NOT_LATE,
        {"name": "ex-leader-stops", "within": "3s", "reason": "A short lease."},
    ],
}


def write_target(
    folder,
    behaviours,
    *,
    steps=CREATE,
    contracts=(NOT_LATE,),
    bugs=(),
    run=None,
    **keys,
):
    """`behaviours` are those of the new version. The old one, for an upgrade, has none."""
    folder.mkdir(exist_ok=True)
    program = HERE / "stores.py"
    spec = {
        "name": "stores",
        "setup": [{"apply": CRD}, BACKUP],
        "versions": {
            "old": {},
            "default": {"args": {"stores": behaviours.split()}, "upgrades_from": "old"},
        },
        "run": {"command": [sys.executable, str(program)]} | (run or {}),
        "workloads": {"main": steps},
        "contracts": [*SHORTER, *contracts],
    }
    (folder / "target.yaml").write_text(yaml.safe_dump(spec | keys, sort_keys=False))
    (folder / "known-bugs.yaml").write_text(yaml.safe_dump({"bugs": list(bugs)}))
    return folder


def trial(runner, folder, behaviours, faults, **keys):
    plan = support.plan(*faults) if type(faults) is list else faults
    return runner.run(support.case(write_target(folder, behaviours, **keys), plan))
