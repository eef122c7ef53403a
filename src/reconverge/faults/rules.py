"""Which requests a fault matches, when it starts and when it ends."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from reconverge.base.documents import Model, Text, Texts
from reconverge.base.durations import Duration
from reconverge.base.errors import unknown
from reconverge.history.history import History
from reconverge.history.records import READS, WRITES, Pull, Replica, Request, ServiceCall
from reconverge.kube import conditions
from reconverge.kube.expectation import Awaited
from reconverge.kube.resources import Object

Count = Annotated[int, Field(ge=1)]
_VERBS = {"write": WRITES, "read": READS} | {verb: (verb,) for verb in (*WRITES, *READS)}


class Match(Model):
    """Requests to the API server. What is left out matches anything."""

    verb: Texts = ()
    resource: Texts = ()
    subresource: str | None = None
    name: Text = "*"
    namespace: Text = "*"
    component: str = ""
    leader: bool = False
    """Only from the replica that holds its component's leader lock."""
    body: conditions.Condition | None = None
    for_workload: bool = False
    """Only the writes that the workload causes, and not the target's own housekeeping."""
    step: Count | None = None
    """Only writes from this step on, until the workload has waited and begins another write."""
    changes: Text = ""
    """Only the writes that change this part of an object: `.finalizers`, `.spec`, `Ready=True`."""
    site: Text = ""
    """Only requests that this source line sends, or that pass through it: `main.go:92`."""
    nth: Count = 1
    """The number of the first match that counts. Earlier matches are let through."""

    @field_validator("verb")
    @classmethod
    def _known_verbs(cls, verbs: tuple[str, ...]) -> tuple[str, ...]:
        for verb in verbs:
            if verb not in _VERBS:
                raise ValueError(unknown("verb", verb, _VERBS))
        return verbs

    def __call__(self, request: Request) -> bool:
        return (
            self._fits_resource(request)
            and (request.for_workload or not self.for_workload)
            and (not self.verb or any(request.verb in _VERBS[verb] for verb in self.verb))
            and self.subresource in (None, request.subresource)
            and fnmatchcase(request.name_asked, self.name)
            and fnmatchcase(request.namespace, self.namespace)
            and self.component in ("", request.component)
            and (request.by_leader or not self.leader)
            and (self.step is None or self.step in request.steps)
            and (not self.changes or self.changes in request.changes)
            and (not self.site or self.site in (request.sites or ()))
            and (self.body is None or _body_shows(request.body, self.body))
        )

    def _fits_resource(self, request: Request) -> bool:
        if not self.resource:
            return not request.background
        # A leader lock in a ConfigMap is matched only by its name.
        if request.dry_run or (request.on_lock and self.name == "*"):
            return False
        return request.resource in self.resource or request.key in self.resource

    def describe(self, unnarrowed: str = "any request") -> str:
        what = "/".join(filter(None, ("|".join(self.resource), self.subresource)))
        name = "" if self.name == "*" else self.name
        said = " ".join(filter(None, ("|".join(self.verb), what, name))) or unnarrowed
        if self.namespace != "*":
            said += f" in {self.namespace}"
        if self.changes:
            said += f" that changes {self.changes}"
        if self.site:
            said += f" from {self.site}"
        if self.step:
            said += f" after step {self.step}"
        return f"{said} of the leader" if self.leader else said


class ReplicaMatch(Match):
    """Running parts of the target: by `component` and `leader`, or else all."""

    @model_validator(mode="after")
    def _names_no_request(self) -> Self:
        for key in self.model_fields_set - {"component", "leader", "for_workload"}:
            raise ValueError(f"`{key}` picks a request. Put it under `start: {{request: ...}}`")
        return self

    def among(self, history: History) -> list[Replica]:
        """A leader counts only if another replica could take over."""
        found = [replica for replica in history.replicas if self.component in ("", replica[0])]
        if self.leader:
            return [
                replica
                for replica in found
                if replica in history.leaders and (replica[0], 1) in found
            ]
        return found

    def describe(self, unnarrowed: str = "the target") -> str:
        leader = "the leader" if self.leader else ""
        return " of ".join(filter(None, (leader, self.component))) or unnarrowed


def _body_shows(body: Any, condition: str) -> bool:
    return isinstance(body, dict) and conditions.parse(condition)({"metadata": {}} | body)


class PullMatch(Model):
    """Requests to the registry."""

    endpoint: Literal["token", "manifest", "blob"] = "manifest"
    repository: Text = "*"
    nth: Count = 1
    """The number of the first match that counts. Earlier matches are let through."""

    def __call__(self, pull: Pull) -> bool:
        return pull.endpoint == self.endpoint and fnmatchcase(pull.repository, self.repository)


class CallMatch(Model):
    """HTTP calls to outside services."""

    service: Text = "*"
    method: Texts = ()
    """Each is such as POST; or `write`, for any but GET, HEAD and OPTIONS."""
    path: Text = "*"
    nth: Count = 1
    """The number of the first match that counts. Earlier matches are let through."""

    def __call__(self, call: ServiceCall) -> bool:
        methods = {method.upper() for method in self.method} or {call.method}
        return (
            bool(call.method)
            and (call.method in methods or ("WRITE" in methods and call.writes))
            and fnmatchcase(call.service, self.service)
            and fnmatchcase(call.path, self.path)
        )

    def describe(self) -> str:
        path = "" if self.path == "*" else f" {self.path}"
        return f"{'|'.join(self.method) or 'a call'}{path} to {named_service(self.service)}"


def named_service(pattern: str) -> str:
    return "a service" if pattern == "*" else pattern


class PodMatch(Model):
    """Pods that have been placed on a node."""

    name: Text = "*"
    selector: conditions.Selector = ""

    def __call__(self, pod: Object) -> bool:
        return (
            bool(pod["spec"].get("nodeName"))
            and fnmatchcase(pod["metadata"]["name"], self.name)
            and conditions.selector(self.selector)(pod)
        )

    def describe(self) -> str:
        name = "" if self.name == "*" else self.name
        return " ".join(filter(None, ("pods", name, self.selector)))


class Start(Model):
    """When a fault turns on. With nothing given: at the first step, or at once during a test."""

    startup: bool = False
    done: bool = False
    """When the workload's steps are done."""
    step: Count | None = None
    change: Count | None = None
    """At the step with this number, not counting `wait`, `settle` and `pause`."""
    after: Text | None = None
    event: Awaited | None = None
    request: Match | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        return {data: True} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        if sum(map(bool, dict(self).values())) > 1:
            raise ValueError(
                "give only one of startup, done, step, change, after, event and request"
            )
        return self


class End(Model):
    """When a fault turns off: at whichever comes first. With nothing given: when it is healed."""

    count: Count | None = None
    """The fault heals after this many hits."""
    per: Literal["resource", "kind"] | None = None
    """Count for each resource, or for each kind of write: a verb, a resource and a field."""
    duration: Annotated[Duration, Field(gt=0)] | None = None
    """The fault heals this long after its first hit."""
    event: Awaited | None = None
    never: bool = False

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        return {data: True} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.never and (self.count or self.duration or self.event):
            raise ValueError("a fault that never ends has no other end. Remove one")
        if self.per and not self.count:
            raise ValueError("`per` needs a `count`. Add one")
        return self

    @property
    def given(self) -> bool:
        return bool(self.count or self.duration or self.event or self.never)
