"""The programs that the engine itself runs, and their pins."""

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.programs import conda, go, kubernetes, maven
from reconverge.programs.conda_client import Package

PINS = Path(__file__).parent / "pins"
_RUNTIME = ["runc ==1.4.1", "cni-plugins ==1.3.0"]
_HELM = ["kubernetes-helm ==4.2.0"]
_OLDEST_ETCD = (3, 5, 13)
_CHAINSAW = "github.com/kyverno/chainsaw@v0.2.12"
_PROTOC = ["libprotobuf ==7.35.1"]
_JACOCO = {
    "org.jacoco:org.jacoco.agent:0.8.15:jar:runtime": (
        "fb5b0036a0899ea97edfa0fc2c7985b55f3f7c5695028163e5e60d4f3cf6075d"
    ),
    "org.jacoco:org.jacoco.cli:0.8.15:jar:nodeps": (
        "d2b74b20b415163c1f53261e7c5ef4445b788327094208ff821e0c2baf9bc8f1"
    ),
}


def kubectl() -> Path:
    return kubernetes.install(kubernetes.default()) / "kubectl"


def helm() -> Path:
    return conda.install("Helm", _HELM) / "helm"


def kind() -> Path:
    return go.build("kind", module=PINS / "kind").bin / "kind"


def kwok() -> go.Built:
    return go.build("kwok", module=PINS / "kwok")


def chainsaw() -> Path:
    # It implements an interface of Go's `testing` package, to which Go 1.26 has added a method.
    how = go.Settings(toolchain="go-nocgo ==1.24.13")
    return go.build("Chainsaw", [_CHAINSAW], how=how).bin / "chainsaw"


def crane() -> Path:
    return go.build("crane", module=PINS / "crane").bin / "crane"


def tunnel(architecture: str) -> Path:
    return (
        go.build(
            "the tunnel", module=PINS / "tunnel", how=go.Settings(for_linux_on=architecture)
        ).bin
        / "tunnel"
    )


def runtime() -> Path:
    """The folder with runc and the CNI plugins."""
    return conda.install("runc and the CNI plugins", _RUNTIME)


def protoc() -> Path:
    return conda.install("protoc", _PROTOC) / "protoc"


def containerd() -> Path:
    """The folder with containerd and its shim."""
    return go.build("containerd", module=PINS / "containerd").bin


def etcd() -> Path:
    return _envtests_etcd() or go.build("etcd", module=PINS / "etcd").bin / "server"


@functools.cache
def _envtests_etcd() -> Path | None:
    """The user's, if it can serve streaming lists. conda-forge's is too old for that."""
    folder = os.environ.get("KUBEBUILDER_ASSETS")
    if not folder or not (found := shutil.which("etcd", path=folder)):
        return None
    said = subprocess.run([found, "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"etcd Version: (\d+)\.(\d+)\.(\d+)", said)
    fits = version and tuple(map(int, version.groups())) >= _OLDEST_ETCD
    return Path(found).resolve() if fits else None


def toxiproxy() -> Path:
    return go.build("toxiproxy", module=PINS / "toxiproxy").bin / "server"


def registry() -> Path:
    return go.build("the registry", module=PINS / "registry").bin / "registry"


def coredns() -> Path:
    return go.build("CoreDNS", module=PINS / "coredns").bin / "coredns"


def pause() -> Path:
    return go.build("pause", module=PINS / "pause").bin / "pause"


@functools.cache
def covdata() -> Path:
    """Go's reader of coverage counters. Go ships only its source."""
    return go.build_command("covdata")


def branch_finder() -> Path:
    return go.build("the finder of error branches", module=PINS / "branches").bin / "branches"


@functools.cache
def jacoco() -> Path:
    """The jar that reads its counters."""
    return maven.fetch("JaCoCo", _JACOCO) / "org.jacoco.cli-nodeps.jar"


def jacoco_agent() -> Path:
    return jacoco().with_name("org.jacoco.agent-runtime.jar")


def api_sources() -> dict[str, Path]:
    """The modules that define Kubernetes' built-in types."""
    return go.build("the Kubernetes API types", module=PINS / "api").modules


def relock() -> None:
    """Rewrite the conda lock file. A platform that lacks a package is left out, and named."""
    lock: dict[str, dict[str, list[Package]]] = {}
    packaged = kubernetes.specs(kubernetes.LAST_PACKAGED)
    for specs in (packaged, _RUNTIME, _PROTOC, _HELM, go.TOOLCHAIN):
        for platform in ("linux-64", "linux-aarch64", "osx-64", "osx-arm64"):
            try:
                lock.setdefault(" ".join(specs), {})[platform] = conda.pin(specs, platform)
            except HarnessError as error:
                print(f"left out {specs} on {platform}: {str(error).splitlines()[0]}")
    conda.LOCK.write_text(json.dumps(lock, indent=1) + "\n")
