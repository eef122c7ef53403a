"""The kinds of record in a history. Their names and fields are the saved format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import Object, ref_of, resource_key

FORMAT = 1
Identity = tuple[str, str, str]
"""An object's resource, namespace and name."""
WRITES = ("create", "update", "patch", "delete", "deletecollection")
READS = ("get", "list", "watch")
# A healthy controller writes these for ever, and a review stores nothing.
_BACKGROUND = ("leases", "events")
_REVIEWS = ("authentication.k8s.io", "authorization.k8s.io")


@dataclass(kw_only=True)
class Record:
    t: float = 0.0
    """Seconds since the trial began."""


@dataclass(kw_only=True)
class Header(Record):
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


@dataclass(kw_only=True)
class Phase(Record):
    """The beginning of a part of the trial. A history without `end` was cut short."""

    name: Literal["start", "work", "rest", "end"]


@dataclass(kw_only=True)
class Request(Record):
    """A request of the target's to the API server."""

    id: int
    component: str = ""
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

    @property
    def key(self) -> str:
        return resource_key(self.group, self.resource)

    @property
    def background(self) -> bool:
        return self.resource in _BACKGROUND or self.group in _REVIEWS

    @property
    def writes(self) -> bool:
        """Whether it is a write that is part of the target's work."""
        return self.verb in WRITES and not self.background

    @property
    def identity(self) -> Identity:
        return self.key, self.namespace, self.name

    def describe(self) -> str:
        parts = filter(None, (self.resource, self.name, self.subresource))
        return f"{self.verb} {'/'.join(parts) or self.path}"


@dataclass(kw_only=True)
class Pull(Record):
    """A request to the registry, from the target or from the node."""

    id: int
    endpoint: Literal["ping", "token", "manifest", "blob", "other"]
    method: str = "GET"
    repository: str = ""
    reference: str = ""
    agent: str = ""

    def describe(self) -> str:
        return f"{self.method} {self.endpoint} {self.repository} {self.reference[:19]}".strip()


@dataclass(kw_only=True)
class Reply(Record):
    """How a Request or a Pull ended. For a watch, how it began."""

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


@dataclass(kw_only=True)
class Delivery(Record):
    """A watch event, at the moment that it was given to the target."""

    id: int
    """The watch's Request."""
    happened: float
    event: str
    namespace: str = ""
    name: str = ""
    resource_version: str = ""


@dataclass(kw_only=True)
class Change(Record):
    """An object's new state, as the observer saw it. EXISTING is its state from before."""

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
        return self.resource.partition(".")[0] in (*_BACKGROUND, "nodes")


@dataclass(kw_only=True)
class Step(Record):
    number: int
    action: Literal["apply", "patch", "delete", "wait", "run"]
    text: str
    expects: Expectation | None = None
    timeout: float = 0.0
    during_fault: bool = False


@dataclass(kw_only=True)
class StepEnd(Record):
    number: int
    outcome: Literal["done", "expired", "abandoned"]
    """A wait is abandoned when a fault that never ends makes it hopeless."""


@dataclass(kw_only=True)
class Promise(Record):
    """A contract that the trial is judged by, from this moment on."""

    contract: str
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(kw_only=True)
class Waiver(Record):
    """A scenario's word that a contract does not apply to it."""

    contract: str
    reason: str


@dataclass(kw_only=True)
class Armed(Record):
    """A fault that is meant to fire in this trial."""

    fault: str
    family: str
    text: str
    spec: dict[str, Any] = field(default_factory=dict)
    bounded: bool = True
    """Whether it is over once the target stops running into it."""
    lasting: bool = False
    """Whether it is meant never to heal."""


@dataclass(kw_only=True)
class Switch(Record):
    """A fault turning on or off."""

    fault: str
    on: bool


@dataclass(kw_only=True)
class Hit(Record):
    """A fault touching a request. This is what tells an injected error from a real one."""

    fault: str
    id: int
    uid: str = ""
    """The object that it deleted or edited, if it touched no request."""


@dataclass(kw_only=True)
class Lifecycle(Record):
    component: str
    event: Literal["started", "ready", "exited"]
    code: int | None = None


@dataclass(kw_only=True)
class Starved(Record):
    """The end of a stretch in which the machine had next to no time for the trial."""

    since: float


@dataclass(kw_only=True)
class Objection(Record):
    """An `assert` in a scenario that did not hold."""

    message: str


@dataclass(kw_only=True)
class Trouble(Record):
    """Something wrong with the harness, which makes the trial inconclusive."""

    message: str
    bad_input: bool = False
    """Whether the cause is a mistake in one of the user's files."""
