"""What a fault can do to the simulated nodes."""

from typing import Literal, Protocol

from reconverge.kube.resources import Object

Eviction = Literal["evicted", "over budget", "not evicted"]


class NodeControls(Protocol):
    """Its methods block. Whatever is not undone by the end of the trial is undone then."""

    def pods_on(self, name: str) -> list[Object]:
        """Those that have not ended, and are not being deleted."""

    def silence(self, name: str) -> None:
        """Stop its kubelet, and mark the node and its pods as the control plane then does."""

    def delete_intolerant_pods(self, name: str) -> list[Object]:
        """Return those that would not have stayed on an unreachable node for good."""

    def wake(self, name: str, *, has_rebooted: bool) -> None: ...

    def cordon(self, name: str) -> None: ...

    def evict(self, pod: Object) -> Eviction:
        """Ask the Eviction API."""

    def uncordon(self, name: str) -> None: ...

    def delete(self, name: str) -> None:
        """Its pods stay as they are."""

    def replace(self, name: str) -> None:
        """Collect the pods of a deleted node, and register a new node of that name."""

    def fill_up(self) -> None:
        """Leave no node with room for another pod."""

    def make_room(self) -> None: ...
