"""What a fault can do to a real pod."""

from collections.abc import Callable, Collection
from typing import Literal, Protocol

from reconverge.kube.resources import Object

CutFrom = Literal["peers", "operator", "api"]
Undo = Callable[[], None]


class PodControls(Protocol):
    """Its methods block. Whatever is not undone by the end of the trial is undone then."""

    def await_use(self) -> None:
        """Wait for a while until the store, if any, has taken a write and shown its primary."""

    def kill(self, pod: Object) -> bool:
        """Return whether any container was still there to be killed."""

    def delete(self, pod: Object) -> None:
        """With no grace period."""

    def delete_claims(self, pod: Object) -> None: ...

    def freeze(self, pod: Object) -> Undo | None:
        """None if no container was still there."""

    def lose_node(self, pod: Object) -> Undo: ...

    def cut_off(self, pod: Object, sides: Collection[CutFrom]) -> Undo: ...
