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
    for name in ("same-end-state", "quiesces", "keeps-listening", "restores")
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

EDIT_UNDONE = {"inject": "revert", "object": "stores/shop", "with": {"spec": {"size": 2}}}
CREATED_AGAIN = {"inject": "recreate", "object": "stores/shop"}
GROWN_BY_A_FAULT = {"inject": "user", "do": [GROW], "start": "done"}
LATER_ERROR = error(verb="patch", resource="deployments")
THROTTLED = error({"duration": "3s"}) | {"status": 429, "retry_after": 1}
OUTAGE = {"inject": "outage", "end": {"duration": "4s"}} | AT_THE_FIRST_WRITE
AT_THE_START = error(start="startup", verb="list")
REFUSED = {"inject": "refuse", "match": {"verb": "create", "resource": "configmaps"}}
CHILD_DELETED = {"inject": "tamper", "object": "configmaps/shop-settings", "quiet": 1}
CHILD_EDITED = CHILD_DELETED | {"with": {"data": {"size": "9"}}}
DSN = {
    "apply": {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "db"},
        "stringData": {"url": "postgres://app:FAKE-7@db.invalid/app"},
    }
}
CHILDREN = (
    *("owner", "host", "roles", "expiry", "token", "version"),
    *("containers", "policy", "admin", "copy", "shards"),
)
"""The kinds of content in verdicts/contents.py. One sound twin has them all."""
ALL_CHILDREN = " ".join(CHILDREN)

ON_THE_STORE = {"object": "stores/shop"}
DENIED = {"inject": "webhook-denies", "match": {"resource": "secrets"}, "end": {"duration": 1}}
LABELLED = {"inject": "webhook-adds", "of": ["replicasets", "configmaps", "deployments"]}
WITH_A_SIDECAR = {"inject": "webhook-adds", "adds": "sidecar", "of": "deployments"}
PAST_ITS_TRIES = {"inject": "long-error", "match": {"verb": "write"}, "end": {"duration": 5}}
MULTIPLIED = {"inject": "multiply", "to": 15} | ON_THE_STORE
NAMESPACE_DELETED = [
    {
        "inject": "watch-hold",
        "match": {"resource": "stores"},
        "start": "done",
        "end": {"duration": 10},
    },
    {"inject": "delete-namespace"} | ON_THE_STORE,
]
LATE_CRD = {"inject": "crd-missing", "crd": "stores.example.test", "start": "startup"}
SECOND = {"apply": STORE["apply"] | {"metadata": {"name": "stall"}}}
IN_PAGES = {
    "setup": [{"apply": CRD}, STORE, SECOND],
    "steps": [{"wait": "stores", "for": "condition=Ready", "timeout": "6s"}],
}
EXPIRED = {"inject": "list-expires", "start": "startup", "end": {"count": 1}}
DEAF_TO_CHILDREN = "owns watches-children-once lists-children"

TWINS = [
    # The contract, the bug, its sound twin, the fault, and what else the trial needs.
    ("keeps-data", "deletes-claim", "", FIRST_WRITE, {}),
    ("keeps-data", "deletes-collection", "rolls-back", HALF_WAY, {}),
    ("keeps-data", "overwrites", "", FIRST_WRITE, {}),
    ("keeps-data", "new-password", "", IN_THE_RESIZE, {"steps": RESIZE}),
    ("keeps-data", "always-rolls-back", "rolls-back", IN_THE_RESIZE, {"steps": RESIZE}),
    ("same-end-state", "leaks", "scratch", HALF_WAY, {}),
    ("no-duplicates", "late-duplicate", "", FIRST_WRITE, {"contracts": ()}),
    ("same-end-state", "address wrong-address", "address shuffles", FIRST_WRITE, {}),
    ("same-end-state", "timed-message stale-message", "timed-message", FIRST_WRITE, {}),
    ("same-end-state", "peers loses-condition", "peers", FIRST_WRITE, {}),
    ("same-end-state", "peers reports-trouble stays-degraded", "reports-trouble", HALF_WAY, {}),
    ("same-end-state", "miscounts", "counts-attempts", FIRST_WRITE, {}),
    ("same-end-state", "wrong-size", "takes-turns", FIRST_WRITE, {}),
    *(("same-end-state", f"{kind} errs", ALL_CHILDREN, FIRST_WRITE, {}) for kind in CHILDREN),
    ("same-end-state", "says-it-failed", "", FIRST_WRITE, {}),
    ("same-end-state", "upgrades for-good", "upgrades", EDIT_UNDONE, {}),
    ("same-end-state", "inits by-name", "inits", CREATED_AGAIN, {}),
    ("same-end-state", "keeps-old-size", "", [GROWN_BY_A_FAULT, LATER_ERROR], {}),
    ("keeps-data", "remakes-claim", "", FIRST_WRITE, {}),
    ("keeps-data", "remakes-claim", "", EDIT_UNDONE, {}),
    ("keeps-data", "remakes-claim", "", GROWN_BY_A_FAULT, {}),
    ("backs-off", "no-back-off", "", THROTTLED, {}),
    ("quiesces", "leaks-watches", "", FIRST_WRITE, {}),
    ("hides-secrets", "tells-part", "tells-error", FIRST_WRITE, {"steps": [DSN, *CREATE]}),
    ("stays-up", "elects long-lease", "elects", OUTAGE, {}),
    ("stays-up", "exits-on-any-list", "fails-fast", [AT_THE_START, OUTAGE], {}),
    ("no-harmful-states", "scales-to-zero", "reverts", IN_THE_RESIZE, {"steps": RESIZE}),
    ("no-harmful-states", "ready-too-soon", "", FIRST_WRITE, {}),
    ("backs-off", "no-back-off", "", "write-error", {}),
    ("quiesces", "hot-list", "polls", FIRST_WRITE, {}),
    ("hides-secrets", "tells-password", "tells-error", FIRST_WRITE, {}),
    ("hides-secrets", "password-in-status", "", HALF_WAY, {}),
    ("stays-up", "exits", "", FIRST_WRITE, {}),
    ("stays-up", "panics", "", FIRST_WRITE, {}),
    ("keeps-listening", "watches-once", "", "api-outage", {}),
    ("keeps-listening", "stops-working", "", FIRST_WRITE, {}),
    ("keeps-listening", DEAF_TO_CHILDREN, "owns lists-children", "api-outage", {}),
    ("keeps-listening", DEAF_TO_CHILDREN, f"{DEAF_TO_CHILDREN} resyncs", "api-outage", {}),
    ("converges", "websocket watches-once", "websocket", "watch-cut", {}),
    ("converges", "websocket watches-once", "websocket", "watch-expired", {}),
    ("converges", "watches-once", "", "startup-read-error", {}),
    ("converges", "dry-runs hangs", "dry-runs", "write-throttled", {}),
    ("converges", "skips-config", "", FIRST_WRITE, {"steps": [*CREATE, PROBE]}),
    ("converges", "gives-up", "", [FIRST_WRITE, error(subresource="status")], {}),
    ("converges", "rotates gives-up", "rotates", "write-throttled", {}),
    ("reports-trouble", "", "reports-trouble", FOR_GOOD, {"contracts": [DEGRADED]}),
    ("converges", "elects cold-standby", "elects", KILLED, PAIR),
    ("ex-leader-stops", "elects signs clings", "elects signs", FROZEN, PAIR),
    ("ex-leader-stops", "elects signs clings", "elects signs", CUT_OFF, PAIR),
    ("same-end-state", "renames", "renames migrates", "upgrade", {}),
    ("same-end-state", "renames", "renames migrates", MID_UPGRADE, {}),
    ("keeps-data", "own-password", "", "upgrade", {}),
    ("no-duplicates", "never-looks", "", "service-lost-reply", OUTSIDE),
    ("no-duplicates", "never-looks", "", error(resource="stores", nth=2), OUTSIDE),
    ("no-orphans", "lets-go", "", "service-error", DELETED),
    ("converges", "gives-up", "", "service-outage", OUTSIDE),
    ("same-end-state", "swallows", "", REFUSED, {}),
    ("same-end-state", "swallows client-retries", "client-retries", REFUSED, {}),
    ("same-end-state", "swallows looks-again", "looks-again", REFUSED, {}),
    ("converges", "discovers needs-every-api", "discovers", {"inject": "api-service-down"}, {}),
    ("converges", "watches-once", "", LATE_CRD, {}),
    ("converges", "takes-400-for-good", "", DENIED, {}),
    ("converges", "gives-up", "", DENIED | {"inject": "quota-exceeded"}, {}),
    ("no-duplicates", "revisions exactly", "revisions", LABELLED, {}),
    ("same-end-state", "wrong-size", "", [WITH_A_SIDECAR, FIRST_WRITE], {}),
    ("converges", "token-file", "token-file rereads-token", "token-expired", {}),
    ("converges", "gives-up", "rereads-token", "token-expired", {}),
    ("converges", "tries-ten-times", "", PAST_ITS_TRIES, {}),
    ("converges", "small-queue", "", MULTIPLIED, {}),
    ("converges", "pages keeps-first-page", "pages", EXPIRED, IN_PAGES),
    ("converges", "reports-once", "", {"inject": "restore"} | ON_THE_STORE, {}),
    ("same-end-state", "", "adopts", CREATED_AGAIN | {"orphan": True}, {}),
    ("converges", "finalizes children-first", "finalizes", NAMESPACE_DELETED, {}),
    ("restores", "", "owns", CHILD_DELETED, {}),
    ("restores", "", "owns", CHILD_EDITED, {}),
    ("restores", "looks-again", "looks-again owns", CHILD_DELETED | {"quiet": 6}, {}),
]
SOUND = [
    *{repr(twin[2:]): twin[2:] for twin in TWINS}.values(),
    ("leads", "crash-after-write", {}),
]
"""Each sound twin, once: its behaviours, the fault, and what else the trial needs."""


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
