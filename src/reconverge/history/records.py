"""The kinds of record in a history. Their `saved_as` names and fields are the saved format."""

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from reconverge.base.printable import plain
from reconverge.kube import locks
from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import Object, ref_of, resource_key

FORMAT = 3
"""`migrations.py` brings the records of earlier formats up to this one."""
CANDIDATE = "candidate"
"""The version of a target that was built from a checkout, or given as an image."""
SIMULATED = "embedded+simulated-node"
"""The name of the cluster whose nodes run no container."""
BORROWED = "kubeconfig"
"""The name of a cluster of the user's own."""
IN_SERVICE = ".service"
"""What an outside service holds is recorded as objects of the resource NAME.service."""
TO_PODS = "pods"
"""The `service` of the target's calls to its pods."""
Identity = tuple[str, str, str]
"""An object's resource, namespace and name."""
Replica = tuple[str, int]
"""A component, and the number of one of its instances, from 0."""
Signal = Literal["SIGKILL", "SIGTERM", "SIGSTOP", "SIGCONT"]
Effect = Literal[
    "adds", "undoes", "disrupts", "hurries", "replaces", "blocks", "silences", "tampers", "alters"
]
"""What a fault does to the target's work. One with no effect only hinders the usual work.

adds: the user makes further writes, so the work and its end are not the workload's.
undoes: the user makes a change and takes it back, so there is more work and the same end.
disrupts: pods end or restart, so others may take their place, and on other nodes.
hurries: the workload's writes come sooner, so the target may not see each state.
replaces: another version does a part of the work.
blocks: requests may be held up or lost before they reach the proxy, so they are not on record.
silences: a watch delivers nothing more, and stays open.
alters: somebody else's webhook adds to what the target writes.
tampers: somebody spoils an object of the target's, which nobody has promised to restore.
"""
TokenSource = Literal["", "file", "kubeconfig", "old file", "old kubeconfig"]
"""Where a process has read its token. It is old once another has been put in that place."""
WRITES = ("create", "update", "patch", "delete", "deletecollection")
READS = ("get", "list", "watch")
# A healthy controller writes these for ever, and a review stores nothing.
_BACKGROUND = ("leases", "events")
_REVIEWS = ("authentication.k8s.io", "authorization.k8s.io")


def label_of(replica: Replica) -> str:
    """A replica's name in files and messages."""
    component, instance = replica
    return f"{component}-replica{instance + 1}" if instance else component


@dataclass(kw_only=True, slots=True)
class Record:
    saved_as: ClassVar[str]
    derived: ClassVar[tuple[str, ...]] = ()
    """The fields that are not saved, because a History works them out from earlier records."""

    t: float = 0.0
    """Seconds since the trial began."""


@dataclass(kw_only=True, slots=True)
class Header(Record):
    saved_as = "header"
    format: int = FORMAT
    target: str
    version: str
    cluster: str
    workload: str
    plan: str
    namespace: str = ""
    started: str = ""
    baselines: list[str] = field(default_factory=list)
    """The folders, within the run, of the histories that this one is compared with."""
    bugs: list[dict[str, Any]] = field(default_factory=list)
    """The target's known bugs, so that the history can be judged without the target."""
    code: str = ""
    """A digest of the target's file and sources."""
    source: str = ""
    """What the requests' `sites` are relative to, within the user's git checkout, or empty."""
    digest_key: str = ""
    """A fingerprint. Where two histories have the same one, equal secrets have equal digests."""
    patience: float = 0.0
    """Seconds that are added to each deadline, to tell a slow target from a stuck one."""


@dataclass(kw_only=True, slots=True)
class Backdrop(Record):
    """What the cluster and the harness had given out before the target started."""

    saved_as = "backdrop"

    kubernetes: str = ""
    """The release of its API server."""
    ports: dict[str, str] = field(default_factory=dict)
    """What listens on each port that the harness chose. The first lasts as long as the cluster."""
    objects: list[tuple[str, Object]] = field(default_factory=list)
    """The resource of each object, and its name, UID, resourceVersion and addresses."""


@dataclass(kw_only=True, slots=True)
class Phase(Record):
    """The beginning of a part of the trial. A history without `end` was cut short."""

    saved_as = "phase"

    name: Literal["start", "work", "rest", "end", "look ahead", "wait on", "looked ahead", "probed"]
    """After `end`, the target's clock is moved on, to `look ahead` or to `wait on` for what a
    deadline missed. At `looked ahead` either is over, and at `probed` the probe of
    `keeps-listening` is.
    """


@dataclass(kw_only=True, slots=True)
class Request(Record):
    """A request of the target's to the API server."""

    saved_as = "request"

    id: int
    component: str = ""
    instance: int = 0
    verb: str
    path: str = ""
    group: str = ""
    version: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    body: Any = None
    timeout: int = 0
    """After how many seconds it asks the server to end a watch."""
    view: str = ""
    """A watch's selectors, and whether it asks only for metadata."""
    dry_run: bool = False
    manager: str = ""
    """For a server-side apply, its field manager."""
    forces: bool = False
    """Whether such an apply takes fields from other managers."""
    may_be_stale: bool = False
    """Whether it asks for a first state that a lagging server could make the client settle for."""
    streams: bool = False
    """Whether it is a watch that begins with the first state, in place of a list."""
    in_pages: bool = False
    """Whether it is a list that the server may answer in parts."""
    token: TokenSource = ""
    """Empty for a pod's."""
    sites: tuple[str, ...] | None = None
    """The target's own `file:line`s on the stack, innermost first. None if not instrumented."""

    derived = ("on_lock", "by_leader", "for_workload", "changes", "steps", "creates", "overwrites")
    by_leader: bool = False
    """Whether its sender was the last to take or renew a leader lock."""
    on_lock: bool = False
    """Whether it is about a leader lock that is kept in a ConfigMap or Endpoints."""
    for_workload: bool = False
    """Whether it is a write that the workload caused, and not the target's own housekeeping."""
    changes: tuple[str, ...] = ()
    """For an update or a patch, each part that it changes, such as `.size` or `Ready=True`."""
    steps: tuple[int, ...] = ()
    """For a write, the last steps that changed something, with no wait between them."""
    creates: bool = False
    """Whether it is a create, or an apply of an object that is not known to exist."""
    overwrites: bool = False
    """Whether it is an apply that changes a value which its manager has applied before."""

    @property
    def kinds(self) -> tuple[str, ...]:
        """For a write, each thing that it does, such as `update widgets/status .size`."""
        if not self.writes:
            return ()
        what = "/".join(filter(None, (self.resource, self.subresource)))
        return tuple(f"{self.verb} {what} {part}".strip() for part in self.changes or [""])

    @property
    def key(self) -> str:
        return resource_key(self.group, self.resource)

    @property
    def background(self) -> bool:
        """Whether it is no part of the target's work: a Lease, lock, Event, review or dry run."""
        return (
            self.resource in _BACKGROUND or self.group in _REVIEWS or self.on_lock or self.dry_run
        )

    @property
    def replica(self) -> Replica:
        return self.component, self.instance

    @property
    def claims_lock(self) -> bool:
        """Whether it tries to take or renew a leader lock."""
        is_lock = self.on_lock or self.resource == "leases"
        return is_lock and self.verb in ("create", "update", "patch") and not self.dry_run

    @property
    def writes(self) -> bool:
        """Whether it is a write that is part of the target's work."""
        return self.verb in WRITES and not self.background

    @property
    def identity(self) -> Identity:
        return self.key, self.namespace, self.name

    @property
    def name_asked(self) -> str:
        """Its object's name, or the prefix for which it asks the server to generate one."""
        meta = self.body.get("metadata") if isinstance(self.body, dict) else None
        return self.name or (str(meta.get("generateName", "")) if isinstance(meta, dict) else "")

    def describe(self) -> str:
        parts = filter(None, (self.resource, self.name, self.subresource))
        return f"{self.verb} {'/'.join(parts) or self.path}"


@dataclass(kw_only=True, slots=True)
class Pull(Record):
    """A request to the registry, from the target or from the node."""

    saved_as = "pull"

    id: int
    endpoint: Literal["ping", "token", "manifest", "blob", "other"]
    method: str = "GET"
    repository: str = ""
    reference: str = ""
    agent: str = ""

    def describe(self) -> str:
        return f"{self.method} {self.endpoint} {self.repository} {self.reference[:19]}".strip()


@dataclass(kw_only=True, slots=True)
class ServiceCall(Record):
    """A call to a service or a pod, without its headers, query and body, which hold credentials."""

    saved_as = "servicecall"

    id: int
    service: str
    method: str = ""
    """Empty for data that is sent over plain TCP."""
    path: str = ""
    pod: str = ""
    """For a call to a pod, its name, with the port unless the method is EXEC."""

    @property
    def key(self) -> str:
        return self.service

    @property
    def writes(self) -> bool:
        """Targets poll their pods for ever, so what cannot be read there counts as a poll."""
        return self.method not in ("GET", "HEAD", "OPTIONS") and bool(self.method or not self.pod)

    @property
    def pattern(self) -> str:
        """Its path, with `*` for each part that may be an identifier."""
        return re.sub(r"(?<=/)(?!v\d+(/|$))[^/]*\d[^/]*", "*", self.path)

    @property
    def kinds(self) -> tuple[str, ...]:
        return (f"{self.method} {self.service}{self.pattern}",)

    def describe(self) -> str:
        callee = f"{self.service}/{self.pod}" if self.pod else self.service
        return f"{self.method} {callee}{self.path}" if self.method else f"data to {callee}"


@dataclass(kw_only=True, slots=True)
class Reply(Record):
    """How a Request, a Pull or a ServiceCall ended. For a watch, how it began."""

    saved_as = "reply"

    id: int
    status: int
    """What the caller got. 0 if it got nothing."""
    stored: int = 0
    """What the server answered. 0 if the request never reached it."""
    message: str = ""
    name: str = ""
    uid: str = ""
    resource_version: str = ""
    webhook: bool = False
    """Whether the API server called one of the target's webhooks meanwhile."""
    retry_after: int = 0
    """How many seconds it asks the caller to wait."""
    stays_open: bool = False
    """Whether it begins a watch, which lasts until a WatchEnd."""


@dataclass(kw_only=True, slots=True)
class WatchEnd(Record):
    """Either side has closed a watch."""

    saved_as = "watchend"

    id: int


@dataclass(kw_only=True, slots=True)
class Delivery(Record):
    """A watch event, at the moment that it was given to the target."""

    saved_as = "delivery"

    id: int
    """The watch's Request."""
    happened: float
    event: str
    namespace: str = ""
    name: str = ""
    resource_version: str = ""
    is_first_state: bool = False
    """Whether it stands for an item of a list, and so is no change."""

    @property
    def is_a_change(self) -> bool:
        return not self.is_first_state and self.event not in ("BOOKMARK", "ERROR")


@dataclass(kw_only=True, slots=True)
class Change(Record):
    """An object's new state, as the observer saw it. EXISTING is its state from before."""

    saved_as = "change"

    event: Literal["EXISTING", "ADDED", "MODIFIED", "DELETED"]
    resource: str
    object: Object

    @property
    def identity(self) -> Identity:
        return (self.resource, *ref_of(self.object))

    @property
    def uid(self) -> str:
        return str(self.object["metadata"]["uid"])

    @property
    def background(self) -> bool:
        """Whether such an object changes by itself, as a Node does with its heartbeat."""
        return self.plural in (*_BACKGROUND, "nodes") or locks.is_lock(self.resource, self.object)

    @property
    def in_service(self) -> bool:
        return self.resource.endswith(IN_SERVICE)

    @property
    def plural(self) -> str:
        return self.resource.partition(".")[0]

    @property
    def version(self) -> str:
        return str(self.object["metadata"].get("resourceVersion", ""))


@dataclass(kw_only=True, slots=True)
class Step(Record):
    saved_as = "step"
    number: int
    action: Literal["apply", "patch", "delete", "wait", "settle", "run", "suite", "pause"]
    text: str
    expects: Expectation | None = None
    timeout: float = 0.0
    during_fault: bool = False
    objects: list[Identity] = field(default_factory=list)
    """The objects that it writes. A `run` step's are not known, and a suite's are UserWrites."""

    @property
    def only_waits(self) -> bool:
        return self.action in ("wait", "settle", "pause")


@dataclass(kw_only=True, slots=True)
class StepEnd(Record):
    saved_as = "stepend"
    number: int
    outcome: Literal["done", "expired", "abandoned", "failed"]
    """A wait may expire, and a command may fail. A fault that never ends abandons either."""
    message: str = ""
    """How the command failed."""
    skipped: bool = False
    """Whether a fault had the user go on without waiting."""
    compared: bool = False
    """Whether a `settle` waited for the objects to be as in the baselines."""
    unsettled: bool = False
    """Whether a `settle` ran out while the objects were not as in the baselines."""
    webhook: bool = False
    """Whether the API server called one of the target's webhooks meanwhile."""


@dataclass(kw_only=True, slots=True)
class UserWrite(Record):
    """A write by the user's own suite, or by a step that a fault fired."""

    saved_as = "userwrite"

    verb: str
    resource: str
    namespace: str
    name: str

    @property
    def identity(self) -> Identity:
        return self.resource, self.namespace, self.name

    @property
    def creates_a_namespace(self) -> bool:
        return (self.verb, self.resource) == ("create", "namespaces")

    def describe(self) -> str:
        return f"{self.verb} {self.resource.partition('.')[0]}/{self.name or '*'}"


@dataclass(kw_only=True, slots=True)
class ContractAdded(Record):
    """A contract that the trial is judged by, from this moment on."""

    saved_as = "promise"

    contract: str
    settings: dict[str, Any] = field(default_factory=dict)
    reason: str = ""
    """Why the user tuned it."""


@dataclass(kw_only=True, slots=True)
class Waiver(Record):
    """A scenario or the target file has dropped a contract."""

    saved_as = "waiver"

    contract: str
    reason: str


@dataclass(kw_only=True, slots=True)
class Armed(Record):
    """A fault that is meant to fire in this trial."""

    saved_as = "armed"

    fault: str
    family: str
    text: str
    spec: dict[str, Any] = field(default_factory=dict)
    bounded: bool = True
    """Whether it is over once the target stops running into it."""
    lasting: bool = False
    """Whether it is meant never to heal."""
    effect: Effect | None = None
    duration: float = 0.0
    """How long after its first hit it ends at the latest, if that is given."""
    back_off: float = 1.0
    """Deadlines grow by so many times the time that it lasted."""
    most_hits: int | None = None
    """After so many it ends, however fast the target is."""

    @property
    def title(self) -> str:
        """What it does, after the name that the user gave it, if any."""
        return plain(f"{self.fault}: {self.text}") if self.spec.get("name") else self.text

    @property
    def inject(self) -> str:
        return str(self.spec.get("inject", ""))


@dataclass(kw_only=True, slots=True)
class Switch(Record):
    """A fault turning on or off."""

    saved_as = "switch"

    fault: str
    on: bool


@dataclass(kw_only=True, slots=True)
class Hit(Record):
    """A fault touching a request. This is what tells an injected error from a real one."""

    saved_as = "hit"

    fault: str
    id: int
    uid: str = ""
    """The object that it deleted or edited, if it touched no request."""


@dataclass(kw_only=True, slots=True)
class Deed(Record):
    """What a fault does to a node or a pod, for the timeline."""

    saved_as = "deed"

    text: str


@dataclass(kw_only=True, slots=True)
class Lifecycle(Record):
    saved_as = "lifecycle"
    component: str
    instance: int = 0
    event: Literal["started", "ready", "exited", "replaced", Signal]
    """`replaced` is its end in an upgrade."""
    code: int | None = None
    message: str = ""
    """For an exit, the end of its log."""
    was_unhealthy: bool = False
    """For the exit of a process, whether it was ended for failing its liveness probe."""

    @property
    def replica(self) -> Replica:
        return self.component, self.instance


@dataclass(kw_only=True, slots=True)
class NotReady(Record):
    """A component that met a fault at its start did not become ready in time."""

    saved_as = "notready"

    component: str
    timeout: float
    message: str


@dataclass(kw_only=True, slots=True)
class HookNotRun(Record):
    """A hook of a Helm chart was left out, because its pod cannot run here."""

    saved_as = "hooknotrun"

    hook: str
    reason: str

    def describe(self) -> str:
        return f"{self.hook} was not run: {self.reason}"


@dataclass(kw_only=True, slots=True)
class Starved(Record):
    """The end of a stretch in which the machine had next to no time for the trial."""

    saved_as = "starved"

    since: float


@dataclass(kw_only=True, slots=True)
class AssertionFailed(Record):
    """An `assert` in a scenario that did not hold."""

    saved_as = "objection"

    message: str


@dataclass(kw_only=True, slots=True)
class Trouble(Record):
    """Something wrong with the harness, which makes the trial inconclusive."""

    saved_as = "trouble"

    message: str
    bad_input: bool = False
    """Whether the cause is a mistake in one of the user's files."""


@dataclass(kw_only=True, slots=True)
class FailedBaseline(Record):
    """The trial has no baseline, because that broke a contract. So it cannot pass."""

    saved_as = "failedbaseline"

    message: str


@dataclass(kw_only=True, slots=True)
class Probe(Record):
    """A change that the harness made after the end, to see whether the target still listens."""

    saved_as = "probe"

    action: Literal["annotate", "copy"]
    resource: str
    namespace: str
    name: str
    began: float
    refusal: str = ""
    """The API server's words, if the change could not be made because a webhook never answered."""


@dataclass(kw_only=True, slots=True)
class Panic(Record):
    """A line in a component's log that reports a panic or an unhandled exception."""

    saved_as = "panic"

    component: str
    happened: float
    message: str


@dataclass(kw_only=True, slots=True)
class SecretValue(Record):
    """The Secret and key that a digest in this history stands for."""

    saved_as = "secretvalue"

    digest: str
    """Empty for a password that is too short and too plain to be recognised in other text."""
    namespace: str
    name: str
    key: str
    is_a_part: bool = False
    """Whether it is a password inside the key's value, as in a URL or a file."""


@dataclass(kw_only=True, slots=True)
class ExtraBaseline(Record):
    """One more baseline: the first ones may agree by chance, or lack the trial's own writes."""

    saved_as = "extrabaseline"

    folder: str


@dataclass(kw_only=True, slots=True)
class Skip(Record):
    """The end of a stretch in which the target's monotonic clock was moved on.

    A history's own times are real ones, like those of the cluster and of the logs.
    """

    saved_as = "skip"

    since: float
    seconds: float
    slept: float = 0.0
    """For so many of those, from the first on, none of the target's own code was seen to run."""

    @property
    def slept_through(self) -> bool:
        return self.slept >= self.seconds


@dataclass(kw_only=True, slots=True)
class Later(Record):
    """What a look ahead showed of the first deadline that the trial missed."""

    saved_as = "later"

    contract: str
    seconds: float
    """How far the target's clock had been moved on."""
    recovered: bool
    leaves_a_doubt: bool = False
    """Whether steps were left untried, or another contract broke during the look ahead."""


@dataclass(kw_only=True, slots=True)
class ErrorBranches(Record):
    """What the coverage counters say of the calls through which faulted requests were sent."""

    saved_as = "errorbranches"

    ran: dict[str, bool]
    """For each `file:line` whose error is tested, whether a branch for that ran in this trial."""


@dataclass(kw_only=True, slots=True)
class Closed(Record):
    """The last record of a whole file."""

    saved_as = "closed"

    records: int
    """How many come before it."""
