"""One version of a target, fetched and built."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.targets.spec import ImageSpec
from reconverge.targets.target import Target
from reconverge.tools import conda, go, oci, programs, pypi


@dataclass(frozen=True)
class Release:
    target: Target
    version: str
    bins: tuple[Path, ...]
    modules: dict[str, Path]

    @property
    def key(self) -> str:
        """A name for it that is safe anywhere."""
        identity = f"{self.target.path}\0{self.version}".encode()
        return f"{self.target.name}-{hashlib.sha256(identity).hexdigest()[:8]}"

    @property
    def search_path(self) -> str:
        return os.pathsep.join([*map(str, self.bins), os.environ.get("PATH", os.defpath)])

    def arguments(self, component: str) -> tuple[str, ...]:
        """Those that this version adds to a component's."""
        return self.target.spec.versions[self.version].args.get(component, ())

    def program(self, name: str) -> Path:
        found = shutil.which(
            self.target.folder / name if "/" in name else name, path=self.search_path
        )
        if not found:
            raise BadInputError(
                f"{shown(self.target.path)}: the program {name!r} is missing or not executable. "
                "Install it, or list it under `versions`."
            )
        return Path(found)

    def image(self, spec: ImageSpec) -> oci.Image:
        programs = {f"/bin/{Path(name).name}": self.program(name) for name in spec.programs}
        files = {inside: self.target.folder / source for inside, source in spec.files.items()}
        for source in files.values():
            if not source.exists():
                raise BadInputError(
                    f"{shown(self.target.path)}: images: {shown(source)} does not exist."
                )
        return oci.build(programs | files, spec.command or list(programs)[:1])


def fetch(target: Target, version: str) -> Release:
    spec, title = target.spec.versions[version], f"{target.name} {version}"
    built = [
        go.build(
            f"{target.name} {Path(folder).name}", module=target.folder / folder, tags=spec.go_tags
        )
        for folder in spec.go
        if folder.startswith(".")
    ]
    if packages := [package for package in spec.go if not package.startswith(".")]:
        built.append(go.build(title, packages, tags=spec.go_tags))
    bins = [each.bin for each in built]
    if spec.conda:
        bins.append(conda.install(title, spec.conda))
    if spec.pypi:
        bins.append(pypi.install(title, spec.pypi))
    bins.append(programs.kubernetes(spec.kubernetes or programs.KUBERNETES))
    modules = {path: folder for each in built for path, folder in each.modules.items()}
    release = Release(target, version, tuple(bins), modules)
    for component in target.spec.components.values():
        release.program(component.command[0])
    return release
