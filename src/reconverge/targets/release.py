"""One version of a target, fetched and built."""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reconverge.base import settings
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.images import conda_layer, oci, pull
from reconverge.kube.resources import Object
from reconverge.programs import checkout, conda, go, kubernetes, pypi
from reconverge.targets import build, code, deployment, own_code
from reconverge.targets.deployment import Deployment
from reconverge.targets.image_spec import ImageSpec, stand_in_for
from reconverge.targets.own_code import OwnCode
from reconverge.targets.sources import ComponentSources
from reconverge.targets.spec import Component
from reconverge.targets.target import Target
from reconverge.workload.placeholders import fill, go_modules_in

_log = logging.getLogger(__name__)

# Dummy values for the placeholders, so that manifests can be checked before any trial.
_EARLY = {
    "namespace": "default",
    "kubeconfig": "kubeconfig",
    "registry": "trial.invalid",
    "port": "1",
}


@dataclass(frozen=True)
class Release:
    target: Target
    version: str
    built: tuple[go.Built, ...]
    installed: tuple[Path, ...]
    output: Path
    """The folder that its `build` command may fill."""
    required: Mapping[str, Path] = field(default_factory=dict)
    """The folders of the modules that it names, and that the go.mod beside its file requires."""
    resolved: tuple[str, ...] = ()
    """What Go, pip and conda made of all that is not pinned."""
    code: str = ""
    """The digest of what it runs."""
    own: OwnCode | None = None
    """None if it is not to be instrumented."""

    @property
    def source(self) -> str:
        return self.own.source if self.own else ""

    @property
    def go_modules(self) -> dict[str, Path]:
        """The folder of each Go module whose coverage is measured."""
        return self.own.go_modules if self.own else {}

    @property
    def key(self) -> str:
        """A name for it that is safe anywhere."""
        return self.output.name

    @property
    def own_folders(self) -> list[Path]:
        """Those with its programs. All but the first are in the cache."""
        return [self.output, *(built.bin for built in self.built), *self.installed]

    @property
    def search_path(self) -> str:
        return os.pathsep.join([*map(str, self.own_folders), os.environ.get("PATH", os.defpath)])

    @property
    def values(self) -> dict[str, str]:
        """What {build} and each {go:MODULE} stand for."""
        built = {name: f for built in reversed(self.built) for name, f in built.modules.items()}
        modules = {**self.required, **built}
        return {"build": str(self.output)} | {f"go:{name}": str(f) for name, f in modules.items()}

    def arguments(self, component: str) -> tuple[str, ...]:
        """Those that this version adds to a component's."""
        return self.target.spec.versions[self.version].args.get(component, ())

    def program(self, name: str) -> Path:
        name = fill(name, self.values)
        found = shutil.which(
            self.target.folder / name if "/" in name else name, path=self.search_path
        )
        if not found:
            raise BadInputError(
                f"{shown(self.target.path)}: the program {name!r} is missing or not executable. "
                "Install it, or list it under `versions`."
            )
        return Path(found)

    def is_pod(self, component: Component, *, go_too: bool) -> bool:
        go_too = go_too and component.network != "host"
        return component.is_pod or (go_too and bool(_among(self.built, component.command[0])))

    def sources(self, values: Mapping[str, str]) -> Iterator[ComponentSources]:
        """Where each component's objects come from."""
        target = self.target
        for name, spec in target.spec.components.items():
            yield ComponentSources(name, spec, target.folder, values, target.spec.literal)

    def without_a_cluster(
        self, values: Mapping[str, str], kubernetes: str = ""
    ) -> dict[str, list[Object]]:
        """Each component's objects. A chart may render otherwise on a cluster."""
        return {own.name: own.without_a_cluster(kubernetes) for own in self.sources(values)}

    def parts(
        self, objects: Mapping[str, list[Object]], namespace: str
    ) -> Iterator[tuple[str, Component, Deployment | None]]:
        """The components with these objects. Several workloads make a component each."""
        for name, own in objects.items():
            spec = self.target.spec.components[name]
            if not spec.manifests and not spec.helm:
                yield name, spec, None
                continue
            try:
                found = deployment.split(own, namespace, spec.workload, spec.container)
            except BadInputError as error:
                raise BadInputError(f"{shown(self.target.path)}: {name}: {error}") from None
            if not found or (found[1:] and (spec.command or spec.image)):
                names = ", ".join(other.name for other in found)
                raise BadInputError(
                    f"{shown(self.target.path)}: the manifests of {name} hold {len(found)} "
                    + (
                        f"workloads. Name one with `workload`: {names}."
                        if found
                        else f"workloads. Give it one {' or '.join(deployment.WORKLOADS)}."
                    )
                )
            for candidate in found:
                title = candidate.name if found[1:] else name
                yield title, spec, candidate.with_certificates(spec.certificate)

    def image(self, spec: ImageSpec, architecture: str) -> oci.Image:
        if spec.source:
            return pull.image(spec.source, architecture)
        for_nodes = _build(self.target, self.version, self.output.parent, architecture)
        files = {
            f"/bin/{Path(n).name}": _among(for_nodes, n) or self.program(n) for n in spec.programs
        }
        command = spec.command or list(files)[:1]
        for inside, name in spec.files.items():
            files[inside] = self.target.folder / fill(name, self.values)
            if not files[inside].exists():
                raise BadInputError(f"{shown(self.target.path)}: images: {name} does not exist.")
        setting = oci.Setting(spec.user, spec.workdir, spec.env)
        base = conda_layer.of(spec.conda, architecture) if spec.conda else None
        return oci.build(files, command, architecture, setting, base)

    def fetch_images(self, architecture: str | None, kubernetes: str) -> list[str]:
        """Build and pull the target's images before any trial. With None, only check manifests.

        Return the manifests of those that it pulled.
        """
        references = [spec.source for spec in self.target.spec.images.values()]
        references += [spec.image for spec in self.target.spec.services.values()]
        pulled = self._pull(references, architecture)
        for sources in self.sources(self.values | _EARLY):
            pulled += self._check_early(sources, architecture, kubernetes)
        if architecture:
            _build(self.target, self.version, self.output.parent, architecture)
            for spec in self.target.spec.images.values():
                if spec.conda:
                    pulled.append(conda_layer.of(spec.conda, architecture).digest)
        return pulled

    def _check_early(
        self, sources: ComponentSources, architecture: str | None, kubernetes: str
    ) -> list[str]:
        """A chart that asks the cluster is refused only for what no cluster could change."""
        spec = sources.spec
        sources.from_files()
        for chart in spec.helm:
            sources.crds_of(chart)
        pulled = self._pull([spec.image], architecture)
        try:
            objects = {sources.name: sources.without_a_cluster(kubernetes)}
            for _, _, deployed in self.parts(objects, _EARLY["namespace"]):
                if deployed and spec.is_pod:
                    pulled += self._pull(deployed.images[bool(spec.image) :], architecture)
        except BadInputError:
            if not any(sources.release_of(chart).asks_the_cluster for chart in spec.helm):
                raise
            _log.info("the chart of %s cannot be checked without a cluster", sources.name)
        return pulled

    def _pull(self, references: Sequence[str], architecture: str | None) -> list[str]:
        """Return the manifests of those that come from beyond the trial."""
        if not architecture:
            return []
        named = (name for name in fill(references, _EARLY) if name and not self.stand_in(name))
        pulled = (name for name in named if not name.startswith(_EARLY["registry"]))
        return [pull.image(name, architecture).manifest.decode() for name in pulled]

    def stand_in(self, reference: str) -> ImageSpec | None:
        return stand_in_for(reference, self.target.spec.images)

    def identified(self, manifests: Sequence[str]) -> "Release":
        """With the digest of its code. An image that a `build` makes goes by its sources."""
        is_built = self.target.spec.build or self.target.spec.versions[self.version].build
        resolved = list(self.resolved) if is_built else [*self.resolved, *manifests]
        found = code.digest(self.target, self.version, resolved, self.output.parent)
        return replace(self, code=found)


def _among(built: tuple[go.Built, ...], name: str) -> Path | None:
    return next(
        (made.bin / name for made in built if "/" not in name and (made.bin / name).is_file()),
        None,
    )


def _build(
    target: Target, version: str, builds: Path, for_linux_on: str | None = None
) -> tuple[go.Built, ...]:
    spec = target.spec.versions[version]
    how = go.Settings(spec.go_tags, for_linux_on, is_instrumented=settings.instruments())
    folders = [target.folder / folder for folder in spec.go if folder.startswith(".")]
    packages = [package for package in spec.go if not package.startswith(".")]
    built = []
    if (source := target.source) and (module := checkout.go_module(source)):
        # Only the first module that requires the checkout is built with it. Helpers stay pinned.
        pinned = next((folder for folder in folders if checkout.pins(folder, module)), None)
        own = checkout.programs_of(pinned, module) if pinned else _commands_in(target, source)
        name = f"{target.name} from {shown(source)}"
        built.append(checkout.build(name, source, own, wrapper=pinned, how=how, home=builds))
        folders = [folder for folder in folders if folder != pinned]
    reads = go_modules_in(repr(target.spec))
    for folder in folders:
        title = f"{target.name} {folder.name}"
        built.append(go.build(title, module=folder, how=how, reads=reads, home=builds))
    if packages:
        title = f"{target.name} {version}"
        built.append(go.build(title, packages, how=how, reads=reads, home=builds))
    return tuple(built)


def _commands_in(target: Target, source: Path) -> list[str]:
    programs = (
        component.command[0] for component in target.spec.components.values() if component.command
    )
    if found := [f"./cmd/{name}" for name in programs if (source / "cmd" / name).is_dir()]:
        return found
    raise BadInputError(
        f"--source: {target.name} does not take the module {checkout.go_module(source)}, and none "
        f"of its programs is in {shown(source / 'cmd')}. Name a checkout of the target."
    )


def _python(target: Target, version: str, builds: Path) -> pypi.Installed | None:
    spec, title = target.spec.versions[version], f"{target.name} {version}"
    wanted = list(spec.pypi)
    if target.source and not checkout.go_module(target.source):
        project = checkout.python_project(target.source)
        others = [
            requirement
            for requirement in wanted
            if pypi.name_of(requirement) != pypi.name_of(project)
        ]
        if len(others) == len(wanted):
            raise BadInputError(
                f"--source: {target.name} does not take the package {project}. "
                "Name a checkout of it."
            )
        wanted = [str(target.source), *others]
    if not wanted:
        return None
    return pypi.install(title, wanted, folder=target.folder, home=builds, python=spec.python)


def build_size(target: Target) -> int:
    """A rough measure of the work to fetch it: the bytes of its default version's go.sum files."""
    folders = target.spec.versions[target.default_version].go
    sums = (target.folder / folder / "go.sum" for folder in folders)
    return sum(path.stat().st_size for path in sums if path.is_file())


def _required(target: Target) -> dict[str, Path]:
    if not checkout.go_module(target.folder):
        return {}
    named = (m for m in go_modules_in(repr(target.spec)) if checkout.pins(target.folder, m))
    return {module: go.folder_of(module, target.folder) for module in named}


def kubernetes_of(target: Target, version: str) -> Path:
    """The programs of a version's Kubernetes release."""
    try:
        return kubernetes.install(target.spec.versions[version].kubernetes or kubernetes.default())
    except BadInputError as error:
        raise BadInputError(f"{shown(target.path)}: versions.{version}.{error}") from None


def fetch(target: Target, version: str, builds: Path) -> Release:
    """`builds` is a folder that the workers of one run share."""
    spec, title = target.spec.versions[version], f"{target.name} {version}"
    cluster_programs = kubernetes_of(target, version)
    installed, resolved = [], []
    if spec.conda:
        resolved.append(conda.present_state(title, spec.conda, builds))
        installed.append(conda.install(title, spec.conda, resolved[-1]))
    if packages := _python(target, version, builds):
        resolved.append(packages.state)
        installed.append(packages.bin)
    installed.append(cluster_programs)
    output, command = builds / target.key(version), spec.build or target.spec.build
    if command[:1] == ("go",) and not shutil.which("go"):
        installed.append(go.for_users().parent)
    built = _build(target, version, builds)
    resolved += [made.state for made in built]
    release = Release(
        target, version, built, tuple(installed), output, _required(target), tuple(resolved)
    )
    if settings.instruments():
        release = replace(release, own=own_code.of(target, version, built))
    if command:
        argv = [str(release.program(command[0])), *fill(command[1:], release.values)]
        crates = release.own.folder if release.own and release.own.language == "Rust" else None
        path = release.search_path
        build.once(title, argv, folder=target.folder, path=path, output=output, crates=crates)
    processes = (component for component in target.spec.components.values() if not component.is_pod)
    programs = [release.program(component.command[0]) for component in processes]
    if not go_modules_in(" ".join(command)):
        _check_that_the_source_runs(release, programs)
    return release


def _check_that_the_source_runs(release: Release, programs: list[Path]) -> None:
    """A `build` command runs beside the target file, so what it makes is not of a candidate."""
    target = release.target
    if not target.source or target.folder.is_relative_to(target.source):
        return
    old = [program for program in programs if program.is_relative_to(release.output)]
    if old and (old == programs or any(_among(release.built[:1], program.name) for program in old)):
        raise BadInputError(
            f"--source: {shown(target.path)} makes {old[0].name} with its `build` command, which "
            f"does not read {shown(target.source)}. Put the target file there, and check that."
        )
