"""A state that is waited for, on one object or on all of a kind."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pydantic import Field, ValidationInfo, field_validator

from reconverge.base.documents import Model
from reconverge.kube import conditions, pods
from reconverge.kube.resources import Object, Resources


@dataclass(frozen=True)
class Expectation:
    resource: str
    """The resource's key, such as `deployments.apps`."""
    condition: str
    namespace: str = ""
    name: str = ""
    selector: str = ""
    fields: str = ""

    def concerns(self, obj: Object) -> bool:
        meta = obj["metadata"]
        return (
            self.namespace == meta.get("namespace", "")
            and (self.name == meta["name"] if self.name else not pods.is_of_a_process(obj))
            and conditions.selector(self.selector)(obj)
            and conditions.selector(self.fields, fields=True)(obj)
        )

    def unmet_by(self, objects: Iterable[Object]) -> list[Object]:
        test = conditions.parse(self.condition)
        return [obj for obj in objects if not test(obj)]

    def holds(self, objects: list[Object]) -> bool:
        """Whether it is true, given all the objects that it concerns."""
        return not self.unmet_by(objects) and bool(objects or self.condition == "delete")

    @property
    def subject(self) -> str:
        plural = self.resource.partition(".")[0]
        chosen = ",".join(filter(None, (self.selector, self.fields)))
        subject = f"{plural}/{self.name}" if self.name else plural
        return f"{subject} ({chosen})" if chosen else subject


class Awaited(Model):
    """An expectation as a file gives it, before a cluster has resolved its names."""

    wait: str
    condition: conditions.Condition = Field(alias="for")
    namespace: str = ""
    selector: str = ""
    fields: str = ""

    @field_validator("selector", "fields")
    @classmethod
    def _is_selector(cls, text: str, info: ValidationInfo) -> str:
        conditions.selector(text, fields=info.field_name == "fields")
        return text

    def resolve(self, resources: Resources, namespace: str) -> Expectation:
        kind, _, name = self.wait.partition("/")
        resource = resources.named(kind)
        scope = (self.namespace or namespace) if resource.namespaced else ""
        return Expectation(resource.key, self.condition, scope, name, self.selector, self.fields)

    @classmethod
    def of(cls, found: Expectation) -> "Awaited":
        """One that a saved history can use without a cluster, through `as_resolved`."""
        what = "/".join(filter(None, (found.resource, found.name)))
        where = {"namespace": found.namespace, "selector": found.selector, "fields": found.fields}
        return cls(wait=what, condition=found.condition, **where)

    def as_resolved(self) -> Expectation:
        resource, _, name = self.wait.partition("/")
        return Expectation(
            resource, self.condition, self.namespace, name, self.selector, self.fields
        )


Resolve = Callable[[Awaited], Expectation]
