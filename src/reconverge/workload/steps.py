"""The steps of a workload, or of a target's set-up."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reconverge.base.documents import Model, Text, Texts, folder_of, mistake, one_of_several
from reconverge.base.durations import Duration
from reconverge.base.errors import unknown
from reconverge.base.files import shown
from reconverge.kube import manifests
from reconverge.kube.conditions import Selector
from reconverge.kube.expectation import Awaited
from reconverge.kube.resources import Object
from reconverge.workload.placeholders import check_manifests

TIMEOUT = 30.0


def one_object(reference: str) -> str:
    if not all(reference.partition("/")):
        raise ValueError(f"{reference!r} names no object. Write resource/name")
    return reference


class Apply(Model):
    apply: Any
    """File names, or one object."""
    only: Texts = ()
    """What to take from the files: each is a kind, or Kind/name."""
    namespace: str = ""
    """Where its objects go, whatever they name."""

    @field_validator("apply")
    @classmethod
    def _files_or_object(cls, value: Any, info: ValidationInfo) -> tuple[str, ...] | Object:
        if isinstance(value, dict):
            manifests.check(value)
            return value
        names = value if isinstance(value, list | tuple) else [value]
        if not names or not all(isinstance(name, str) for name in names):
            raise ValueError("give a file, a folder, a list of them, or one object")
        return check_manifests(tuple(names), info)

    def describe(self) -> str:
        if isinstance(self.apply, dict):
            return f"apply {self.apply['kind']}/{self.apply['metadata'].get('name', '')}"
        return f"apply {', '.join(self.apply)}"


class Patch(Model):
    patch: str
    changes: Object = Field(alias="with")
    subresource: str = ""
    namespace: str = ""

    _check = field_validator("patch")(one_object)

    def describe(self) -> str:
        return f"patch {self.patch} {self.subresource}".strip()


class Delete(Model):
    delete: str
    """One object; or with `selector`, a resource."""
    namespace: str = ""
    selector: Selector = ""
    propagation: Literal["background", "foreground", "orphan"] = "background"

    @field_validator("delete")
    @classmethod
    def _names_something(cls, reference: str) -> str:
        return one_object(reference) if "/" in reference else reference

    @model_validator(mode="after")
    def _has_a_name_or_a_selector(self) -> Self:
        if ("/" in self.delete) == bool(self.selector):
            said = f"{self.delete!r} names no object" if not self.selector else "it has both"
            raise mistake(
                f"{said}. Write resource/name, or a resource and a `selector`", at=("delete",)
            )
        return self

    def describe(self) -> str:
        how = (self.selector, "" if self.propagation == "background" else self.propagation)
        return f"delete {self.delete}" + "".join(f" ({text})" for text in how if text)


class Pause(Model):
    pause: Duration

    def describe(self) -> str:
        return f"pause {self.pause:g} s"


class Wait(Awaited):
    timeout: Duration = TIMEOUT
    during_fault: bool = False

    def describe(self) -> str:
        chosen = "".join(f" ({text})" for text in (self.selector, self.fields) if text)
        return f"wait for {self.wait}{chosen}: {self.condition}"


class Settle(Model):
    settle: Duration = 3.0
    """How long nothing may change, for the target to be at rest."""
    timeout: Duration = TIMEOUT

    def describe(self) -> str:
        return "settle"


class Run(Model):
    run: tuple[Text, ...] = Field(min_length=1)
    timeout: Duration = TIMEOUT

    def describe(self) -> str:
        return f"run {' '.join(self.run)}"


class Suite(Model):
    suite: str
    """The folder of tests that the project already has."""
    runner: Literal["chainsaw", "kuttl", "ginkgo", "pytest"]
    args: tuple[Text, ...] = ()
    """More arguments for the runner."""
    timeout: Duration = 600.0

    @field_validator("suite")
    @classmethod
    def _exists(cls, name: str, info: ValidationInfo) -> str:
        if (folder := folder_of(info)) and not (folder / name).exists():
            raise ValueError(f"{shown(folder / name)} does not exist. Correct the path")
        return name

    def describe(self) -> str:
        return " ".join(("suite", self.suite, *self.args))


AnyStep = Apply | Patch | Delete | Wait | Settle | Run | Suite | Pause
KINDS: dict[str, type[AnyStep]] = {
    "apply": Apply,
    "patch": Patch,
    "delete": Delete,
    "wait": Wait,
    "settle": Settle,
    "run": Run,
    "suite": Suite,
    "pause": Pause,
}


def _by_action(data: Any, info: ValidationInfo) -> AnyStep:
    if isinstance(data, AnyStep):
        return data
    data = {"settle": None} if data == "settle" else data
    keys = list(data) if isinstance(data, dict) else [str(data)]
    actions = [key for key in keys if key in KINDS]
    if not actions:
        raise ValueError(unknown("step", "".join(keys[:1]), KINDS))
    if len(actions) > 1:
        raise ValueError(f"one step does one thing. Put a dash before `{actions[1]}`")
    return KINDS[actions[0]].model_validate(data, context=info.context)


def _as_written(step: AnyStep) -> Object:
    return step.model_dump(mode="json", by_alias=True, exclude_defaults=True)


Steps = tuple[
    Annotated[
        AnyStep, PlainValidator(_by_action), PlainSerializer(_as_written), one_of_several("Step")
    ],
    ...,
]


def need_not_wait(steps: Sequence[AnyStep], index: int) -> bool:
    """Whether a step is a wait that a user could leave out on the way to the next write."""
    step, ahead = steps[index], (s for s in steps[index:] if not isinstance(s, Wait | Settle))
    # An object cannot be made again before it has gone.
    is_optional = isinstance(step, Settle) or (
        isinstance(step, Wait) and step.condition != "delete"
    )
    return is_optional and isinstance(next(ahead, None), Apply | Patch | Delete)
