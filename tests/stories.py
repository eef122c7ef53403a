"""Written histories in which a target makes objects, for the tests of contracts."""

import copy
import uuid

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.judge.contracts import catalogue
from reconverge.judge.verdict import judge

from support import Story, violation

CHILD = {"group": "", "resource": "configmaps"}


def obj(name, uid=None, owner=None, meta=None, **fields):
    owners = {"ownerReferences": [{"kind": "Widget", "name": owner, "uid": owner}]} if owner else {}
    return {
        "metadata": {
            "name": name,
            "namespace": "trial-0",
            "uid": uid or name,
            **owners,
            **(meta or {}),
        },
        **fields,
    }


def making(*objects, at=1, story=None):
    story = story or Story()
    for given in objects:
        story.write(at, "create", 201, **CHILD, name=given["metadata"]["name"])
        story.records[-1].uid = given["metadata"]["uid"]
        story.change(at, given, "ADDED", "configmaps")
    return story


def ending(*objects):
    return making(*objects).until(40, rest=2)


WIDGETS = Story.READY.resource
READY = {"type": "Ready", "status": "True"}
DIGEST = "redacted:0123456789ab"


class Run:
    """A whole trial under the default contracts, one event after another.

    It begins with the user's claim and Widget applied, and a wait for the Widget to be Ready.
    """

    def __init__(self):
        self.story = Story(
            **{name: {} for name, kind in catalogue.KINDS.items() if kind.by_default}
        )
        self.now, self.version, self.objects, self.after = 0.0, 0, {}, []
        self.story.add(r.Request(id=0, verb="watch", group="example.test", resource="widgets"))
        self.story.add(
            r.Step(number=1, action="apply", text="apply", objects=[(WIDGETS, "trial-0", "one")])
        )
        self.store("persistentvolumeclaims", obj("data", spec={"size": "1Gi"}), "ADDED")
        self.store(WIDGETS, obj("one", spec={"size": 2}), "ADDED")
        self.add(r.StepEnd(number=1, outcome="done"))
        self.add(r.Step(number=2, action="wait", text="wait", expects=Story.READY, timeout=30))

    def add(self, record, pause=0.125):
        record.t = self.now = self.now + pause
        self.story.add(record)
        return self

    def store(self, resource, thing, event):
        """A change by anybody."""
        self.version += 1
        thing = copy.deepcopy(thing)
        thing["metadata"]["resourceVersion"] = str(self.version)
        self.objects[resource, thing["metadata"]["name"]] = thing
        return self.add(r.Change(event=event, resource=resource, object=thing))

    def ask(self, verb, resource, name="", *, status=200, pause=0.125, uid="", said=None, **keys):
        """A request of the target's, and its reply. `said` are more fields of the reply."""
        plural, _, group = resource.partition(".")
        number, where = len(self.story.records), {"namespace": "trial-0", "component": "c"}
        self.add(
            r.Request(
                id=number, verb=verb, group=group, resource=plural, name=name, **where, **keys
            ),
            pause,
        )
        said = {"uid": uid, "resource_version": str(self.version + 1)} | (said or {})
        return self.add(r.Reply(id=number, status=status, stored=status, name=name, **said), 0)

    def create(self, resource, name, owner="one", meta=None, **fields):
        thing = obj(name, str(uuid.UUID(int=self.version)), owner, meta, **fields)
        self.ask("create", resource, name, status=201, uid=thing["metadata"]["uid"], body=thing)
        return self.store(resource, thing, "ADDED")

    def update(self, resource, name, **fields):
        thing = self.objects[resource, name] | fields
        self.ask("update", resource, name, uid=thing["metadata"]["uid"], body=thing)
        return self.store(resource, thing, "MODIFIED")

    def delete(self, resource, name, verb="delete"):
        self.ask(verb, resource, name if verb == "delete" else "")
        return self.store(resource, self.objects[resource, name], "DELETED")

    def set_up(self):
        self.create("secrets", "one-login", data={"password": DIGEST})
        return self.create("deployments.apps", "one-server", spec={"replicas": 2, "image": "a:1"})

    def scale(self, replicas, image="a:1"):
        return self.update(
            "deployments.apps", "one-server", spec={"replicas": replicas, "image": image}
        )

    def report(self, *conditions, **status):
        return self.update(WIDGETS, "one", status={"conditions": list(conditions), **status})

    def ready(self, *conditions, says=None, **status):
        self.report(READY | (says or {}), *conditions, **status)
        return self.add(r.StepEnd(number=2, outcome="done"))

    def fail(self, times=1, every=0.5, family="errors", **keys):
        """A fault refuses one write."""
        self.add(r.Armed(fault="f", family=family, text="500"))
        for _ in range(times):
            self.ask("create", "secrets", "one-login", status=500, pause=every, **keys)
            self.add(r.Hit(fault="f", id=self.story.records[-1].id), 0)
        return self

    def exit(self, code, message=""):
        self.add(r.Lifecycle(component="c", event="exited", code=code, message=message))
        return self.add(r.Lifecycle(component="c", event="started"))

    def tell(self, key, **keys):
        """It puts the value of a Secret's key into an Event."""
        self.after.append(
            r.SecretValue(digest=DIGEST, namespace="trial-0", name="one-login", key=key, **keys)
        )
        return self.ask("create", "events", body={"message": f"cannot log in with {DIGEST}"})

    def probe(self, *, hears=True, acts=True):
        where = {"resource": WIDGETS, "namespace": "trial-0", "began": 0}
        self.after += [r.Probe(action="annotate", name="one", **where)]
        self.after += [r.Probe(action="copy", name="probe", **where)]
        self.after += [r.Delivery(id=0, happened=0, event="MODIFIED", name="one")] * hears
        self.after += [r.Request(id=-1, verb="get", name="probe")] if hears and acts else []
        return self

    def end(self, after=50):
        records = self.story.until(self.now + after, rest=self.now).records
        for record in self.after:
            record.t = self.now + after
            if isinstance(record, r.Probe):
                record.began = record.t
        return History([*records, *self.after])


def child_with(version, **fields):
    return obj("a", meta={"resourceVersion": version, "generation": 2}, **fields)


FINE = {"type": "Fine", "status": "True"}


STATUS = {"conditions": [READY, FINE], "observedGeneration": 2, "at": "2030-01-01T12:00:00Z"}


SALTED_BASELINES = [
    ending(child_with("1", status=STATUS, data={"salt": s})) for s in ("4f1c", "9be0")
]


NEVER_THERE = {"of": Story.READY.resource, "namespace": "trial-0", "for": "create"}


def stuck(**keys):
    return Story(converges={}, **keys).fault([1], 2).widget(1, False).wait(0, 33, "expired")


ONE = {"of": "widgets.example.test/one", "namespace": "trial-0"}


def contract(name, **keys):
    return catalogue.KINDS[name].model_validate(keys)


def breaks(promise, story, baselines=(), end=70):
    return bool(violation(promise, story.until(end, rest=4), baselines))


NOT_READY = {"for": "condition=Ready=False"}


BASELINES = [Run().set_up().ready().probe().end()] * 2


def sound_run():
    return Run().fail().set_up().ready().probe()


def stuck_run(run=None):
    run = run or Run().fail()
    return run.add(r.StepEnd(number=2, outcome="expired"), 31)


def outcomes(history, baselines=BASELINES):
    return {contract.name: contract.outcome for contract in judge(history, baselines, []).contracts}


def verdict(run, *bugs, baselines=BASELINES):
    return judge(run.end(), baselines, bugs).verdict


def deposed(last_write, story=None):
    """The second replica takes the first one's Lease at 2 s. That one makes one more write."""
    lease = {"group": "coordination.k8s.io", "resource": "leases", "name": "leader"}
    story = (story or Story()).wait(0, 0.5).write(1, **lease).write(2, instance=1, **lease)
    return story.write(last_write)
