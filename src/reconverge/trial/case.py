"""What a trial is to do, before it is run."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from reconverge.base.files import slug
from reconverge.clusters.cluster import Needs
from reconverge.faults.lives import DeleteNamespace
from reconverge.faults.plan import NONE, Plan
from reconverge.faults.undone import Undone
from reconverge.faults.user import UserSteps
from reconverge.judge.contracts.no_duplicates import NoDuplicates
from reconverge.targets import clauses, image_spec
from reconverge.targets.target import Target
from reconverge.workload.steps import Delete, Settle, Steps, Suite


@dataclass(frozen=True)
class Case:
    target: Target
    version: str
    workload: str
    plan: Plan
    repeat: int = 1
    by_name: bool = True
    """Whether somebody asked for this very trial, so that it may not be left out quietly."""
    watch_for: float | None = None
    """Takes the place of the `watch_for` of `no-duplicates`, to keep an extra baseline short."""
    parameters: str = ""
    """Those of a parametrized scenario."""
    hold: Callable[[str], None] | None = None
    """Is told what broke, before the clean-up. It returns when the user has looked around."""
    attach: bool = False
    """Whether the user starts the first component."""
    ends_early: bool = False
    """Whether it ends once it is sure to fail. Other contracts may then be left unknown."""
    tells_slow_from_stuck: bool = True
    """Whether the target's clock is moved on after a missed deadline, to see if it recovers."""
    patience: float = 0.0
    """Seconds to add to each deadline."""
    own_steps: Steps = ()
    """For a control: the steps of a scenario, in place of the workload's."""
    is_moved: bool = False
    """Whether it runs on a real node in place of the simulated one that its target asks for."""

    def __repr__(self) -> str:
        """Allure shows this, and tells a test from its siblings by it."""
        name = f"{self.subject}-{self.plan.name}"
        return f"{name}-{self.repeat}" if self.repeat > 1 else name

    @property
    def steps(self) -> Steps:
        if self.own_steps:
            return self.own_steps
        steps = self.target.workload(self.workload)
        return (*steps[: self.plan.last_step], Settle()) if self.plan.last_step else steps

    @property
    def has_real_pods(self) -> bool:
        """Whether its workload is meant to have pods that run."""
        spec = self.target.spec
        return spec.cluster.node is True or bool(spec.data or spec.cluster.workers) or self.is_moved

    @property
    def needs(self) -> Needs:
        spec = self.target.spec
        components = spec.components.values()
        pods = any(component.is_pod for component in components)
        node = self.has_real_pods or pods or any(s.image for s in spec.services.values())
        release = spec.versions[self.version].kubernetes
        has_stand_ins = any(map(image_spec.stands_in, spec.images))
        return Needs(
            release,
            node,
            spec.cluster.without,
            simulated_node=spec.cluster.node == "simulated" and not self.is_moved,
            feature_gates=tuple(sorted(spec.cluster.feature_gates.items())),
            apis=spec.cluster.apis,
            workers=spec.cluster.workers,
            stand_ins=self.target.key(self.version) if node and has_stand_ins else "",
            pods=pods,
            images=node and bool(spec.images),
            outside=any(
                component.is_pod and component.network == "host" for component in components
            ),
            manifests=any(component.manifests or component.helm for component in components),
        )

    @property
    def before_upgrade(self) -> "Case | None":
        """The same trial on the version that it begins on, if it has an upgrade."""
        old, origin = self.target.spec.versions[self.version].upgrades_from, self.target.origin
        if not old or "upgrade" not in self.plan.families:
            return None
        return replace(self, target=origin.released if origin else self.target, version=old)

    @property
    def deletes_objects(self) -> bool:
        fired = (step for f in self.plan.faults if isinstance(f, UserSteps) for step in f.do)
        acts = (*self.steps, *fired, *self.plan.faults)
        return any(isinstance(act, Delete | Suite | Undone) for act in acts)

    @property
    def deletes_a_namespace(self) -> bool:
        return any(isinstance(fault, DeleteNamespace) for fault in self.plan.faults)

    @property
    def names(self) -> dict[str, str]:
        """As a result has them."""
        names = {"target": self.target.name, "version": self.version, "workload": self.workload}
        return names | {"fault": self.plan.name}

    @property
    def key(self) -> tuple[str, str, str]:
        """What tells it from the target's other trials, apart from its repeats."""
        return self.version, self.workload, self.plan.name

    @property
    def subject(self) -> str:
        """Its target, version and workload, as a file name."""
        return slug(f"{self.target.name}-{self.version}-{self.workload}")

    @property
    def contracts(self) -> clauses.Selection:
        spec = self.target.spec
        version = self.target.origin.base if self.target.origin else self.version
        keys = {
            "data": spec.data,
            "data.primary": spec.data and spec.data.primary,
            "a simulated node": self.needs.simulated_node,
        }
        selection = clauses.select(
            spec.contracts,
            spec.recreates,
            has=[key for key, value in keys.items() if value],
            plan=self.plan,
            workload=self.workload,
            version=version,
        )
        for name, settings in selection.chosen:
            if name == NoDuplicates.name and self.watch_for is not None:
                settings["watch_for"] = self.watch_for
        return selection

    def without_faults(self) -> "Case":
        """What its baselines do. Those of a control keep the faults that are the user's writes."""
        writes = (fault for fault in self.plan.faults if self.own_steps and fault.effect == "adds")
        return Case(
            self.target,
            self.version,
            self.workload,
            Plan.model_construct(name=NONE, faults=tuple(writes), last_step=self.plan.last_step),
            own_steps=self.own_steps,
            watch_for=self.watch_for,
            is_moved=self.is_moved,
        )
