"""The `--cluster` option, and which kind of cluster it picks for each trial."""

import ipaddress
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import machine, settings
from reconverge.base.errors import BadInputError, unknown
from reconverge.clusters import kind, kubeconfig_cluster, node
from reconverge.clusters.cluster import Cluster, Needs
from reconverge.clusters.embedded import Embedded
from reconverge.clusters.simulated import Simulated
from reconverge.programs import kubernetes
from reconverge.sandbox.abilities import why_no_namespaces

_BORROWED = "kubeconfig:"
_KIND_FIRST = "kind,embedded"
_NAMES = ("auto", "embedded", "kind", _KIND_FIRST, f"{_BORROWED}PATH")
# The memory that an embedded cluster takes, with a target on it.
_MEMORY = 3 * 2**29


@dataclass(frozen=True)
class ClusterChoice:
    name: str = "auto"
    kind_image: str | None = None
    keep: bool = False
    host_address: str | None = None

    def __post_init__(self) -> None:
        if self.name not in _NAMES and not self.kubeconfig:
            raise BadInputError(f"--cluster: {unknown('cluster', self.name, _NAMES)}")
        if release := settings.kubernetes():
            try:
                kubernetes.minor(release)
            except BadInputError as error:
                raise BadInputError(f"--{error}") from None
        if self.host_address and not _is_one_interface(self.host_address):
            raise BadInputError(
                f"--host-address: {self.host_address!r} will not do. Give this machine's IPv4 "
                "address on the cluster's network."
            )

    @property
    def kubeconfig(self) -> Path | None:
        path = self.name.removeprefix(_BORROWED) if self.name.startswith(_BORROWED) else ""
        return Path(path).expanduser().resolve() if path else None

    def arguments(self) -> list[str]:
        """The options that make this choice."""
        named = {
            "--cluster": self.name != "auto" and self.name,
            "--kind-image": self.kind_image,
            "--kubernetes": settings.kubernetes(),
            "--host-address": self.host_address,
        }
        return [f"{flag}={value}" for flag, value in named.items() if value]

    def check(self) -> str | None:
        """Refuse at once a cluster that cannot be had. Return what the user should know of it."""
        if self.name.startswith("kind") and (reason := kind.why_none()):
            raise BadInputError(f"--cluster kind: {reason}")
        if not self.kubeconfig:
            lack = why_no_namespaces()
            return (
                lack and f"{lack}. So targets have this machine's network, and run one at a time."
            )
        return (
            f"using {kubeconfig_cluster.check(self.kubeconfig)}. Each trial creates a namespace, a "
            "ServiceAccount bound to cluster-admin unless the target brings its own, and the "
            f"objects in the target file, all labelled {kubeconfig_cluster.LABEL}. "
            "Those are removed, with what the target creates."
        )

    def notices(self, needs: Sequence[Needs]) -> Iterator[str]:
        """What to tell the user before trials with these needs."""
        if self.name == "auto":
            picks = (f"{self.pick(need).name}, {self.reason(need)}" for need in needs)
            said = "; for the rest, ".join(dict.fromkeys(picks))
            yield f"cluster: {said or 'none can serve here'}"
        yield from self.idle_flags(needs)

    def idle_flags(self, needs: Sequence[Needs]) -> Iterator[str]:
        """A notice for each option that was given and does nothing for trials with these needs."""
        yield from self._about_the_release(needs)
        if not any(isinstance(self.pick(need), kind.Kind) for need in needs):
            has_image = self.kind_image not in (None, os.environ.get("RECONVERGE_KIND_IMAGE"))
            if self.keep:
                yield (
                    "--keep-cluster does nothing, as no trial runs on kind. "
                    "To look around in a failed trial, use `check --hold`."
                )
            if has_image:
                yield "--kind-image does nothing, as no trial runs on kind. Add --cluster kind."
        if self.host_address and not self.kubeconfig:
            yield "--host-address does nothing without --cluster kubeconfig:PATH."

    def _about_the_release(self, needs: Sequence[Needs]) -> Iterator[str]:
        unnamed = [self.pick(need) for need in needs if not need.kubernetes]
        if any(isinstance(cluster, Embedded) for cluster in unnamed):
            yield from filter(None, [kubernetes.notice_of_default()])
        elif settings.kubernetes() and self.kubeconfig:
            yield "--kubernetes chooses only kubectl, as the cluster is your own."
        elif settings.kubernetes() and needs and not unnamed:
            yield "--kubernetes does nothing, as each version names its own release."

    def capacity(self) -> int:
        """How many trials can run side by side. They mostly wait, so it may exceed the cores."""
        return min(2 * machine.cores(), self.room())

    def room(self) -> int:
        """How many clusters there is room for."""
        # Without namespaces, the targets of two trials would take the same ports.
        if self.kubeconfig or why_no_namespaces():
            return 1
        room = max(1, machine.memory() // _MEMORY)
        may_take_kind = self.name.startswith("kind") or (self.name == "auto" and node.why_not())
        return kind.capacity() if may_take_kind and not kind.why_none() else room

    def pick(self, needs: Needs) -> Cluster:
        """Choose the cluster for a trial. It is not started yet."""
        if self.kubeconfig:
            return kubeconfig_cluster.KubeconfigCluster(
                needs, path=self.kubeconfig, address=self.host_address
            )
        embedded = (Simulated if needs.simulated_node else Embedded)(needs)
        on_kind = kind.Kind(needs, image=self.kind_image, keep=self.keep)
        if self.name == _KIND_FIRST:
            return embedded if on_kind.why_not() else on_kind
        falls_back = self.name == "auto" and embedded.why_not() and not on_kind.why_not()
        return on_kind if self.name == "kind" or falls_back else embedded

    def why_not(self, needs: Needs) -> str | None:
        reason = self.pick(needs).why_not()
        if reason and self.name == "auto":
            instead = kind.Kind(needs, image=self.kind_image, keep=False).why_not() or ""
            return f"{reason}. As for kind: {instead.rstrip('.')}"
        return reason

    def reason(self, needs: Needs) -> str:
        """Why `auto` picks as it does."""
        lack = Embedded(needs).why_not()
        return f"since {lack}" if lack else "the quickest that can serve"


def _is_one_interface(address: str) -> bool:
    try:
        return not ipaddress.IPv4Address(address).is_unspecified
    except ValueError:
        return False
