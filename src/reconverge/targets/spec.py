"""The keys of a target file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from reconverge.base.documents import Model, Text, Texts, as_list, mistake
from reconverge.base.errors import unknown
from reconverge.kube.expectation import Awaited
from reconverge.targets import image_spec
from reconverge.targets.clauses import Clause
from reconverge.targets.data_spec import DataSpec
from reconverge.targets.image_spec import ImageSpec
from reconverge.workload.placeholders import ManifestFiles
from reconverge.workload.steps import Steps

UNVERSIONED = "default"


def _label(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", name):
        raise ValueError(f"{name!r} cannot be a name. Use lower-case letters, digits and dashes")
    return name


Name = Annotated[Text, AfterValidator(_label)]


class Version(Model):
    go: Texts = ()
    """Each is package@version, or a module's ./folder: its own program and its `tool`s."""
    go_tags: Texts = ()
    conda: Texts = ()
    pypi: Texts = ()
    python: Text = Field("", pattern=r"^(3\.\d+)?$")
    """For its `pypi` packages, such as 3.12. By default, the one that runs reconverge."""
    kubernetes: Text | None = None
    build: tuple[Text, ...] = ()
    """A command that takes the place of the target's own `build`."""
    args: dict[str, Texts] = {}
    """More arguments, by component."""
    setup: Steps = ()
    """Steps that come before those that all versions share."""
    upgrades_from: Text = ""
    """The version on which a trial with the fault `upgrade` begins."""

    @field_validator("go")
    @classmethod
    def _pinned(cls, packages: tuple[str, ...]) -> tuple[str, ...]:
        for package in packages:
            if "@" not in package and not package.startswith("."):
                raise ValueError(f"{package!r} has no version. Write package@version, or ./folder")
        return packages


class ClusterSpec(Model):
    node: bool | Literal["simulated"] = False
    """On a simulated node, pods become Ready and no container runs."""
    workers: int = Field(0, ge=0, le=5)
    """Real nodes beside the control plane's, so that one can be lost. This takes kind."""
    without: Texts = ()
    """Built-in controllers to leave off, or `scheduler`."""
    feature_gates: dict[Annotated[str, Field(pattern=r"^\w+$")], bool] = {}
    """They are set for each of Kubernetes' programs."""
    apis: Texts = ()
    """Alpha or beta APIs to serve, such as `coordination.k8s.io/v1beta1`."""


class Chart(Model):
    chart: str
    release: str = ""
    """By default, the component's name."""
    namespace: str = ""
    templates: Texts = ()
    """The only ones to install. A name may hold `*`."""
    values: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        return {"chart": data} if isinstance(data, str) else data


class Component(Model):
    command: tuple[Text, ...] = ()
    image: Text = ""
    helm: Annotated[
        tuple[Chart, ...], BeforeValidator(as_list, json_schema_input_type=Chart | list[Chart])
    ] = ()
    manifests: ManifestFiles = ()
    """Its Deployment, as it is installed in production, and what goes with it."""
    workload: Text = ""
    """Which of the workloads in its manifests it is. The others are left out."""
    container: Text = ""
    """Which container of that workload it is. By default, the one that kubectl would take."""
    namespace: Text = ""
    """For the objects of its manifests that name none. By default, the trial's."""
    skip: Texts = ()
    """Kinds to leave out of its manifests."""
    certificate: Texts = ()
    """Secrets to make, each with a certificate for its Services. Their webhooks get the CA."""
    network: Literal["private", "host"] = "private"
    """With `host`, it can reach what this machine can."""
    env: dict[str, Text] = {}
    ready: tuple[Awaited, ...] = ()
    replicas: int = Field(1, ge=1, le=5)
    """With more than one, they elect a leader among themselves, and faults can fail it over."""
    release_locks: bool | None = None
    """Whether the locks of one that has exited are freed at once. By default, if it is alone."""

    @property
    def releases_locks(self) -> bool:
        return self.replicas == 1 if self.release_locks is None else self.release_locks

    @property
    def is_pod(self) -> bool:
        """Whether it cannot run as a process."""
        return bool(self.image or not self.command)

    @model_validator(mode="after")
    def _has_what_its_keys_concern(self) -> Self:
        for key in ("skip", "certificate", "workload", "container", "namespace"):
            if getattr(self, key) and not (self.manifests or self.helm):
                raise ValueError(f"`{key}` is about a component's manifests. Add manifests or helm")
        return self


class ServiceSpec(Model):
    """Something outside the cluster that the target manages or calls."""

    command: tuple[Text, ...] = ()
    """It must listen on {port}. TMPDIR is an empty folder."""
    image: Text = ""
    port: int = Field(0, ge=0, le=65535)
    """The one that its image listens on."""
    address: Text = Field("", pattern=r"^([^\s/]+:\d+)?$")
    """The host and port of one that runs already."""
    env: dict[str, Text] = {}
    protocol: Literal["http", "https", "tcp"] = "tcp"
    state: tuple[Text, ...] = ()
    """A command that prints what it holds, as JSON or as lines."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.command, self.image, self.address))) != 1:
            raise ValueError("give a service one of `command`, `image` and `address`")
        if bool(self.image) != bool(self.port):
            raise ValueError("`image` and `port` go together. A command gets its port as {port}")
        return self


class RunSpec(Component):
    components: dict[Name, Component] = {}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.components and self.model_fields_set != {"components"}:
            raise ValueError("with `components`, the other keys go under each component")
        for name, component in (self.components or {"it": self}).items():
            if not (component.command or component.image or component.manifests or component.helm):
                raise ValueError(
                    f"{name} has nothing to run. Add command, image, manifests or helm"
                )
        return self


class TargetSpec(Model):
    name: Name
    versions: dict[str, Version] = Field(default={UNVERSIONED: Version()}, min_length=1)
    build: tuple[Text, ...] = ()
    """A command to run once in each run, before any trial. It may fill the folder {build}."""
    pass_env: Texts = ()
    """Variables of yours that the target, steps, suites and services get. No others reach them."""
    literal: bool = False
    """Whether manifest files and charts reach the cluster as written, with no placeholders."""
    nightly_only: bool = False
    """Whether the markers `smoke` and `release` leave it out, unless `--target` names it."""
    cluster: ClusterSpec = ClusterSpec()
    images: dict[str, ImageSpec] = {}
    """One whose name begins with a registry's host stands in for that image, with any tag."""
    services: dict[Name, ServiceSpec] = {}
    setup: Steps = ()
    run: RunSpec
    workloads: dict[str, Annotated[Steps, Field(min_length=1)]] = Field(min_length=1)
    data: DataSpec | None = None
    """For a target that looks after a store, which then runs in real pods."""
    recreates: Texts = ()
    """What the target brings back if it is deleted."""
    contracts: tuple[Clause, ...] = ()

    @property
    def components(self) -> dict[str, Component]:
        return self.run.components or {self.name: self.run}

    @property
    def shares_the_machine(self) -> bool:
        """Whether two of its trials would meet: on the machine's ports, or in one service."""
        has_ports = any(component.network == "host" for component in self.components.values())
        return has_ports or any(service.address for service in self.services.values())

    @field_validator("pass_env")
    @classmethod
    def _variables(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
                raise ValueError("give each variable's whole name, with no value and no wildcard")
            if name == "KUBECONFIG" or name.startswith("KUBERNETES_SERVICE_"):
                raise ValueError(f"{name} would lead the target to another cluster. Leave it out")
        return names

    @field_validator("images")
    @classmethod
    def _tagged(cls, images: dict[str, ImageSpec]) -> dict[str, ImageSpec]:
        for reference in images:
            image_spec.check_name(reference)
        return images

    @model_validator(mode="after")
    def _contracts_apply_somewhere(self) -> Self:
        for index, clause in enumerate(self.contracts):
            for what, given, known in (
                ("workload", clause.scope.workloads, self.workloads),
                ("version", clause.scope.versions, self.versions),
            ):
                for name in set(given) - set(known):
                    raise mistake(unknown(what, name, known), at=("contracts", index, f"{what}s"))
        return self

    @model_validator(mode="after")
    def _pods_have_a_real_node(self) -> Self:
        if self.cluster.node == "simulated" and self.cluster.workers:
            said = "workers are real nodes. Remove them, or write `node: true`"
            raise mistake(said, at=("cluster", "workers"))
        if self.cluster.node == "simulated" and self.data:
            said = "a simulated node holds no data. Write `node: true`"
            raise mistake(said, at=("cluster", "node"))
        if self.cluster.node == "simulated" and any(s.image for s in self.services.values()):
            said = "a simulated node runs no image. Give the service a `command`"
            raise mistake(said, at=("cluster", "node"))
        if self.cluster.node == "simulated" and any(c.is_pod for c in self.components.values()):
            said = "a simulated node runs no image. Give the target a `command` and no `image`"
            raise mistake(said, at=("cluster", "node"))
        return self

    @model_validator(mode="after")
    def _upgrades_are_on_one_cluster(self) -> Self:
        for label, version in self.versions.items():
            others = {name: version for name, version in self.versions.items() if name != label}
            old, at = version.upgrades_from, ("versions", label, "upgrades_from")
            if old and old not in others:
                raise mistake(unknown("earlier version", old, others), at=at)
            if old and others[old].kubernetes != version.kubernetes:
                raise mistake("the cluster is not upgraded. Give both one `kubernetes`", at=at)
        return self

    @model_validator(mode="after")
    def _args_have_components(self) -> Self:
        for label, version in self.versions.items():
            for name in version.args.keys() - self.components.keys():
                said = unknown("component", name, self.components)
                raise mistake(said, at=("versions", label, "args", name))
        return self
