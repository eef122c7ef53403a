"""Plans: faults in a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import PlainValidator, ValidationInfo, model_validator

from reconverge.base import bundled, documents
from reconverge.base.errors import BadInputError, unknown
from reconverge.base.files import shown
from reconverge.faults import (
    admission,
    conflict,
    crash,
    credentials,
    drift,
    errors,
    lasting,
    latency,
    lives,
    nodes,
    other_apis,
    pods,
    real_pods,
    refusal,
    registry,
    scale,
    service,
    stale_restart,
    tamper,
    undone,
    upgrade,
    user,
    watch,
)
from reconverge.faults.fault import Fault, RegistryFault, RequestFault
from reconverge.faults.rules import Count
from reconverge.history.history import History
from reconverge.kube.manifests import SUFFIXES

NONE = "none"
UNTOUCHED = "the baseline holds nothing"
_MODULES = (
    *(registry, latency, conflict, errors, watch, crash, stale_restart, drift, nodes),
    *(pods, real_pods, upgrade, user, undone, service, refusal, tamper),
    *(lasting, credentials, other_apis, admission, lives, scale),
)
KINDS: dict[str, type[Fault]] = {
    kind.inject: kind
    for module in _MODULES
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Fault) and hasattr(kind, "inject")
}


def read_fault(kind: str, keys: dict[str, Any]) -> Fault:
    """A fault from a test, which unlike one in a plan may last until the test heals it."""
    if kind not in KINDS:
        raise BadInputError(f"trial.inject: {unknown('fault', kind, KINDS)}")
    if kind == upgrade.Upgrade.inject:
        raise BadInputError(
            "trial.inject: the target has started. Put `upgrade` in the trial's plan."
        )
    return documents.build(KINDS[kind], keys, "trial.inject")


def _by_kind(data: Any, info: ValidationInfo) -> Fault:
    if isinstance(data, Fault):
        return data
    if not isinstance(data, dict) or "inject" not in data:
        raise ValueError(f"a fault needs the key 'inject'. Choose from: {', '.join(KINDS)}")
    fields = dict(data)
    kind = str(fields.pop("inject"))
    if kind not in KINDS:
        raise ValueError(unknown("fault", kind, KINDS))
    fault = KINDS[kind].model_validate(fields, context=info.context)
    if not fault.ends_itself:
        raise ValueError(
            "a fault in a plan needs an end. Add `end:` with count, duration, event or never"
        )
    return fault


class Plan(documents.Model):
    name: documents.Text = ""
    description: str = ""
    faults: tuple[
        Annotated[Fault, PlainValidator(_by_kind), documents.one_of_several("Fault")], ...
    ]
    last_step: Count | None = None
    """The workload stops after this step and comes to rest, so that no later step hides a bug."""
    _given_as: str = ""

    @property
    def given_as(self) -> str:
        """The name or path by which `find` gives this plan again."""
        return self._given_as or self.name

    def saved_at(self, name_or_path: str) -> Self:
        plan = self.model_copy()
        plan._given_as = name_or_path
        return plan

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        earlier: list[str] = []
        for index, fault in enumerate(self.faults):
            if fault.start.after and fault.start.after not in earlier:
                said = unknown("earlier fault", fault.start.after, earlier)
                raise documents.mistake(said, at=("faults", index, "start", "after"))
            if fault.name in earlier:
                said = f"two faults are named {fault.name!r}. Rename one"
                raise documents.mistake(said, at=("faults", index, "name"))
            earlier += [fault.name] if fault.name else []
        if sum(isinstance(fault, upgrade.Upgrade) for fault in self.faults) > 1:
            raise documents.mistake("a trial has one upgrade. Remove the other", at=("faults",))
        return self

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(family for fault in self.faults for family in fault.families))

    @property
    def lasting_subjects(self) -> set[str]:
        """The repositories and resources that its faults that never end are about."""
        lasting = [fault for fault in self.faults if fault.end.never]
        resources = {r for f in lasting if isinstance(f, RequestFault) for r in f.match.resource}
        return resources | {f.match.repository for f in lasting if isinstance(f, RegistryFault)}

    @property
    def names_a_resource(self) -> bool:
        return any(fault.with_resources(lambda _: "") != fault for fault in self.faults)

    def for_any_write(self) -> Self:
        """Without `for_workload`, for a target with no write that can be traced to the workload."""
        faults = tuple(
            fault.with_matches(lambda match: match.model_copy(update={"for_workload": False}))
            for fault in self.faults
        )
        return self.model_copy(update={"faults": faults})

    def why_untouched(self, baseline: History) -> str | None:
        """The reason that this plan cannot touch the workload of a baseline, if there is one."""
        for index, fault in enumerate(self.faults):
            # A fault that follows another, or an event, may match what no baseline does.
            by_body = index and isinstance(fault, RequestFault) and fault.match.body
            reactive = fault.start.after or fault.start.event or by_body
            if not reactive and sum(1 for _ in fault.would_touch(baseline)) < fault.nth:
                untouched = f'{UNTOUCHED} that "{fault.describe()}" would touch'
                return f"it needs {fault.needs}" if fault.needs else untouched
        return None


def load(path: Path) -> Plan:
    plan = documents.load(path, Plan)
    return plan if plan.name else plan.model_copy(update={"name": path.stem})


def _in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*")) if path.suffix.lower() in SUFFIXES}


def catalogue() -> list[Plan]:
    """The plans that fit any target, with `none` first."""
    return sorted(map(load, _in(bundled.FAULTS).values()), key=lambda plan: plan.name != NONE)


def find(name: str, folders: Sequence[Path] = (), near: Path = Path()) -> Plan:
    """A plan by its file's path, or by its name in `folders` or the catalogue."""
    if Path(name).suffix.lower() in SUFFIXES:
        path = (near / name).resolve()
        return load(path).saved_at(shown(path))
    known = {stem: path for f in (bundled.FAULTS, *folders) for stem, path in _in(f).items()}
    if name not in known:
        raise BadInputError(unknown("plan", name, known))
    return load(known[name]).saved_at(name)
