"""The programs of a Kubernetes release: its own binaries, conda-forge's, or a build."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from reconverge.base import settings
from reconverge.base.downloads import StalledError
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import cache, conda, go, official
from reconverge.programs.job import Job

NEWEST = "1.37.2"
LAST_PACKAGED = "1.34.3"
"""The newest release on conda-forge. It is past its end of life."""
OLDEST = 23
_SERVER = "kubernetes-server"
_MODULE = "k8s.io/kubernetes"
# The minor versions that conda-forge lacks, and the release that each stands for.
_UNPACKAGED = {26: "1.26.15", 27: "1.27.16", 28: "1.28.15", 35: "1.35.11", 36: "1.36.7", 37: NEWEST}
_CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
_NODE = ("kubelet", "kube-proxy")
# The first minor version whose kubelet has been seen to work when it is built without cgo.
_FIRST_BUILT_NODE = 35
# For builds of 1.26 to 1.28. Kubernetes allows a kubelet that is this much older.
_OLDER_KUBELET = "1.25.3"
# The first kube-proxy whose nftables mode needs no feature gate. It works with older servers.
_FIRST_NFTABLES = "1.31.4"
_DEFAULT = "_RECONVERGE_DEFAULT_RELEASE"


def default() -> str:
    """The release for a version that names none: the newest, unless that takes a long compile.

    Workers inherit the answer, so a command asks for it before it starts any.
    """
    if chosen := settings.kubernetes():
        return chosen
    if _DEFAULT not in os.environ:
        has_a_package = conda.is_locked(specs(LAST_PACKAGED))
        is_old = has_a_package and not _at_hand(NEWEST) and official.why_not(NEWEST)
        os.environ[_DEFAULT] = LAST_PACKAGED if is_old else NEWEST
    return os.environ[_DEFAULT]


def notice_of_default() -> str | None:
    """What the user should know if the default is a release that nobody supports."""
    if settings.kubernetes() or default() == NEWEST:
        return None
    newest = f"1.{minor(NEWEST)}"
    return (
        f"using Kubernetes {default()}, which is past its end of life, because the binaries of "
        f"{newest} cannot be downloaded. `--kubernetes {newest}` builds them once."
    )


def specs(release: str) -> list[str]:
    return [f"{_SERVER} ={release}", f"kubernetes-client ={release}"]


def minor(release: str) -> int:
    """For `1.33` or `1.33.4`. Raises BadInputError if it is no release that we can run."""
    found = re.fullmatch(r"1\.(\d+)(\.(\d+|\*))?", release)
    if not found or int(found[1]) < OLDEST:
        raise _refusal(release, _packaged() or [])
    return int(found[1])


def whole(release: str) -> str:
    """`1.37.2` for `1.37`. For a minor version that conda-forge has, that is left to choose."""
    return release if _is_whole(release) else _UNPACKAGED.get(minor(release), release)


def install(release: str) -> Path:
    """The folder with the control plane and kubectl."""
    release = whole(release)
    if folder := _at_hand(release):
        return folder
    if minor(release) not in _UNPACKAGED and (folder := _from_conda(release)):
        return folder
    if not _is_whole(release):
        raise _refusal(release, _packaged() or [])
    if not (obstacle := official.why_not(release)):
        return _download(release)
    is_known = release in _UNPACKAGED.values() or settings.is_offline()
    if not is_known and not go.is_published(f"{_MODULE}@v{release}"):
        raise _refusal(release, _packaged() or [])
    announcement = f"building Kubernetes {release}, once. As for its own binaries, {obstacle}"
    return build(release, _built_commands(release), announcement)


def kubelet(release: str) -> Path:
    return _node_program(release, "kubelet")


def kube_proxy(release: str) -> Path:
    is_too_old = minor(release) < minor(_FIRST_NFTABLES)
    return _node_program(_FIRST_NFTABLES if is_too_old else release, "kube-proxy")


def _node_program(release: str, name: str) -> Path:
    if (own := install(release) / name).exists():
        return own
    number = minor(release)
    return install(_OLDER_KUBELET if number in _UNPACKAGED else f"1.{number}") / name


def _is_whole(release: str) -> bool:
    return bool(re.fullmatch(r"1\.\d+\.\d+", release))


def _from_conda(release: str) -> Path | None:
    """None if it lacks the release. It has no server for Linux on Arm or for Intel Macs."""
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
    return None


def _packaged() -> list[str] | None:
    """The releases on conda-forge that we can run. None, if it cannot be reached."""
    if (versions := conda.versions(_SERVER)) is None:
        return None
    return [release for release in filter(_is_whole, versions) if _numbers(release)[1] >= OLDEST]


def _numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]


def _refusal(release: str, packaged: list[str]) -> BadInputError:
    known = sorted({LAST_PACKAGED, *_UNPACKAGED.values(), *packaged}, key=_numbers)
    return BadInputError(
        f"kubernetes: the release {release!r} cannot be had. It takes 1.{OLDEST} or later. "
        f"Choose from: {', '.join(known)}. Another whole release number is downloaded or built."
    )


def _at_hand(release: str) -> Path | None:
    """The programs of a release that has been downloaded or built already."""
    for inputs in (_download_inputs(release), _build_inputs(release, _built_commands(release))):
        if folder := cache.held(f"Kubernetes {release}", inputs):
            return folder / "bin"
    return None


def _download_inputs(release: str) -> list[str]:
    return [release, "official", *go.Settings().system]


def _download(release: str) -> Path:
    def make(job: Job) -> None:
        official.download(job, release, (*_CONTROL_PLANE, *_NODE))

    name = f"Kubernetes {release}"
    return cache.entry(name, _download_inputs(release), make, room=official.ROOM) / "bin"


def _built_commands(release: str) -> tuple[str, ...]:
    has_a_node = sys.platform == "linux" and minor(release) >= _FIRST_BUILT_NODE
    return (*_CONTROL_PLANE, *_NODE) if has_a_node else _CONTROL_PLANE


def _build_inputs(release: str, commands: Sequence[str]) -> list[str]:
    return [release, *commands, *go.Settings().words]


def write_module(job: Job, release: str, commands: Sequence[str] = _CONTROL_PLANE) -> list[str]:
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
    return [f"{_MODULE}/cmd/{command}" for command in commands]


def build(release: str, commands: Sequence[str], announcement: str = "") -> Path:
    """The folder with some programs of a whole release, built from its Go module."""

    def make(job: Job) -> None:
        stamp = {"gitVersion": f"v{release}", "gitMajor": 1, "gitMinor": minor(release)}
        linker = " ".join(f"-X k8s.io/component-base/version.{k}={v}" for k, v in stamp.items())
        go.compile_into(
            job,
            job.folder,
            write_module(job, release, commands),
            go.Settings(["providerless"]),
            ["-mod=mod", f"-ldflags=-s -w {linker}"],
        )

    name, inputs = f"Kubernetes {release}", _build_inputs(release, commands)
    return cache.entry(name, inputs, make, room=2 * go.ROOM, announcement=announcement) / "bin"
