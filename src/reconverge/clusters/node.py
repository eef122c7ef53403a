"""The embedded node: containerd, the kubelet and kube-proxy."""

import json
import os
import re
import resource
from pathlib import Path

from reconverge.base import machine
from reconverge.clusters import dns, hosts
from reconverge.clusters.control_plane import Command, ControlPlane
from reconverge.images import oci
from reconverge.images.registry import Registry
from reconverge.programs import kubernetes, pinned, system
from reconverge.sandbox import addresses
from reconverge.sandbox.abilities import why_no_node
from reconverge.sandbox.sandbox import Sandbox

_PAUSE = "pause:1"
# The node's programs keep our own OOM score: to lower it takes a capability that we may lack.
_OOM_SCORE = Path("/proc/self/oom_score_adj")

_CONTAINERD = """\
version = 3
imports = []
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri"]
[plugins."io.containerd.cri.v1.images"]
use_local_image_pull = true
pinned_images.sandbox = {pause}
registry.config_path = {hosts}
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_apparmor = true
enable_cdi = false
cni.bin_dirs = [{plugins}]
cni.conf_dir = {networks}
"""


def why_not() -> str | None:
    if reason := why_no_node():
        return reason
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (5, 13):
        return "the embedded node needs Linux 5.13, for kube-proxy's nftables mode"
    return system.NFT.why_not()


def fetch(release: str) -> None:
    kubernetes.kubelet(release)
    kubernetes.kube_proxy(release)
    for program in (
        pinned.runtime,
        pinned.containerd,
        pinned.coredns,
        pinned.pause,
        pinned.registry,
        system.NFT.install,
    ):
        program()


class Node:
    def __init__(self, sandbox: Sandbox, plane: ControlPlane, registry: Registry) -> None:
        self._sandbox = sandbox
        self._plane = plane
        self._registry = registry
        self._hosts = sandbox.folder / "hosts"
        nft = system.NFT.install().parent
        folders = (pinned.containerd(), pinned.runtime(), nft, "/usr/sbin", "/sbin")
        self.env = {"PATH": ":".join([*map(str, folders), os.environ.get("PATH", os.defpath)])}

    def push_pause(self) -> None:
        self._registry.ensure(
            _PAUSE,
            lambda: oci.build({"/pause": pinned.pause()}, ["/pause"], machine.architecture()),
        )

    def trust_registry(self, address: str, serving: str) -> None:
        (self._hosts / serving).mkdir(parents=True, exist_ok=True)
        (self._hosts / serving / hosts.FILE).write_text(hosts.plain_http(address))

    def containerd(self) -> Command:
        ipam = {
            "type": "host-local",
            "ranges": [[{"subnet": addresses.PODS}]],
            "routes": [{"dst": "0.0.0.0/0"}],
        }
        # With a bridge, a pod could call a Service only if the kernel had br_netfilter loaded.
        network = {
            "cniVersion": "1.0.0",
            "name": "pods",
            "plugins": [{"type": "ptp", "ipam": ipam}],
        }
        networks = self._write("cni/pods.conflist", json.dumps(network)).parent
        registry = f"127.0.0.1:{self._registry.port}"
        self.trust_registry(registry, registry)
        values = {
            "pause": f"{registry}/{_PAUSE}",
            "hosts": self._hosts,
            "plugins": pinned.runtime().parent / "lib" / "cni",
            "networks": networks,
        }
        config = _CONTAINERD.format(
            **{k: json.dumps(str(v), ensure_ascii=False) for k, v in values.items()}
        )
        return [
            pinned.containerd() / "containerd",
            "--config",
            self._write("containerd.toml", config),
        ]

    def kubelet(self) -> Command:
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failCgroupV1": False,
            "failSwapOn": False,
            "oomScoreAdj": int(_OOM_SCORE.read_text()),
            "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
            "evictionHard": {},
            "imageGCHighThresholdPercent": 100,
            "registryPullQPS": 0,
            "serializeImagePulls": False,
            "resolvConf": "",
            "clusterDNS": [addresses.HOST],
            "clusterDomain": dns.DOMAIN,
            "makeIPTablesUtilChains": False,
            "volumePluginDir": str(self._sandbox.folder / "flex"),
            "tlsCertFile": str(self._plane.keys.certificate),
            "tlsPrivateKeyFile": str(self._plane.keys.key),
            "authentication": {
                "x509": {"clientCAFile": str(self._plane.ca)},
                "webhook": {"enabled": False},
            },
            "authorization": {"mode": "AlwaysAllow"},
        }
        gates = {}
        if kubernetes.minor(self._plane.release) in (33, 34):
            # With no cgroup for each pod, a resize makes the kubelet panic. It may take a pod that
            # is deleted as it starts for one that is being resized.
            gates["InPlacePodVerticalScaling"] = False
        config["featureGates"] = gates | self._plane.feature_gates
        command: list[str | Path] = [
            kubernetes.kubelet(self._plane.release),
            "--container-runtime-endpoint=unix:///run/containerd/containerd.sock",
            f"--config={self._write('kubelet.json', json.dumps(config))}",
            f"--kubeconfig={self._plane.kubeconfig}",
            f"--node-ip={addresses.HOST}",
        ]
        if kubernetes.minor(self._plane.release) < 24:
            # Up to 1.23 the default is Docker.
            command.append("--container-runtime=remote")
        return command

    def kube_proxy(self) -> Command:
        return [
            kubernetes.kube_proxy(self._plane.release),
            f"--kubeconfig={self._plane.kubeconfig}",
            "--proxy-mode=nftables",
            f"--cluster-cidr={addresses.PODS}",
            "--conntrack-max-per-core=0",
            f"--oom-score-adj={int(_OOM_SCORE.read_text())}",
        ]

    def _write(self, name: str, text: str) -> Path:
        path = self._sandbox.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path
