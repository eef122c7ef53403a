"""The programs of a Kubernetes release: from conda-forge, or built from its Go module."""

import json
import re
from pathlib import Path

from reconverge.base.downloads import StalledError
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import cache, conda, go
from reconverge.programs.job import Job

DEFAULT = "1.34.3"
OLDEST = 23
_SERVER = "kubernetes-server"
_MODULE = "k8s.io/kubernetes"
# conda-forge lacks these, so they are built. Each is the last patch release of its minor version.
_BUILT = {26: "1.26.15", 27: "1.27.16", 28: "1.28.15"}
_COMMANDS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
# A built release has no kubelet, which needs cgo. Kubernetes allows one that is this much older.
_OLDER_KUBELET = "1.25.3"
# The first kube-proxy whose nftables mode needs no feature gate. It works with older servers.
_FIRST_NFTABLES = "1.31.4"


def specs(release: str) -> list[str]:
    return [f"{_SERVER} ={release}", f"kubernetes-client ={release}"]


def minor(release: str) -> int:
    """For `1.33` or `1.33.4`. Raises BadInputError if it is no release that we can run."""
    found = re.fullmatch(r"1\.(\d+)(\.(\d+|\*))?", release)
    if not found or int(found[1]) < OLDEST:
        raise _refusal(release, _packaged() or [])
    return int(found[1])


def install(release: str) -> Path:
    """The folder with the control plane and kubectl."""
    if _is_built_already(release):
        return _build(release)
    if (number := minor(release)) in _BUILT:
        return _build(release if re.fullmatch(r"1\.\d+\.\d+", release) else _BUILT[number])
    try:
        return conda.install(f"Kubernetes {release}", specs(release))
    except StalledError:
        raise
    except HarnessError:
        packaged = _packaged()
        if packaged is None or any(
            f"{p}.".startswith(f"{release.rstrip('.*')}.") for p in packaged
        ):
            raise
    # conda-forge lacks the newest releases, and has no server for Linux on Arm or for Intel Macs.
    if not re.fullmatch(r"1\.\d+\.\d+", release) or not go.is_published(f"{_MODULE}@v{release}"):
        raise _refusal(release, packaged)
    return _build(release)


def kubelet(release: str) -> Path:
    return install(_OLDER_KUBELET if minor(release) in _BUILT else release) / "kubelet"


def kube_proxy(release: str) -> Path:
    return (
        install(release if minor(release) >= minor(_FIRST_NFTABLES) else _FIRST_NFTABLES)
        / "kube-proxy"
    )


def _packaged() -> list[str] | None:
    """The releases on conda-forge that we can run. None, if it cannot be reached."""
    if (versions := conda.versions(_SERVER)) is None:
        return None
    releases = (version for version in versions if re.fullmatch(r"1\.\d+\.\d+", version))
    return [release for release in releases if int(release.split(".")[1]) >= OLDEST]


def _refusal(release: str, packaged: list[str]) -> BadInputError:
    known = sorted({DEFAULT, *_BUILT.values(), *packaged}, key=lambda r: [*map(int, r.split("."))])
    return BadInputError(
        f"kubernetes: the release {release!r} cannot be had. It takes 1.{OLDEST} or later. "
        f"Choose from: {', '.join(known)}. Another whole release number is built from source."
    )


def _is_built_already(release: str) -> bool:
    return any((cache.root() / "programs").glob(f"Kubernetes-{release}-*/go.mod"))


def write_module(job: Job, release: str) -> list[str]:
    """Write a go.mod that builds a release into the job's folder. Return the programs' packages."""

    def run(*arguments: str) -> str:
        return go.run(job, job.folder, *arguments)

    run("mod", "init", "pins")
    upstream = json.loads(run("mod", "download", "-json", f"{_MODULE}@v{release}"))["GoMod"]
    module = json.loads(run("mod", "edit", "-json", upstream))
    # Its go.mod takes k8s.io/api and the like from its own folders. They are published as v0.
    staged = [
        replacement["Old"]["Path"]
        for replacement in module["Replace"]
        if "Version" not in replacement["New"]
    ]
    replacements = [f"-replace={path}={path}@v0{release[1:]}" for path in staged]
    run("mod", "edit", f"-require={_MODULE}@v{release}", *replacements)
    return [f"{_MODULE}/cmd/{command}" for command in _COMMANDS]


def _build(release: str) -> Path:
    def make(job: Job) -> None:
        stamp = {"gitVersion": f"v{release}", "gitMajor": 1, "gitMinor": minor(release)}
        linker = " ".join(f"-X k8s.io/component-base/version.{k}={v}" for k, v in stamp.items())
        go.compile_into(
            job,
            job.folder,
            write_module(job, release),
            go.Settings(["providerless"]),
            ["-mod=mod", f"-ldflags=-s -w {linker}"],
        )

    def intact(folder: Path) -> bool:
        return all((folder / "bin" / command).exists() for command in _COMMANDS)

    inputs = [release, *_COMMANDS, *go.Settings().words]
    return cache.entry(f"Kubernetes {release}", inputs, make, intact=intact, room=go.ROOM) / "bin"
