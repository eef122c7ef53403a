"""What a fault is given to act with: the request in its hands, and the trial around it."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from reconverge.faults.node_controls import NodeControls
from reconverge.faults.pod_controls import PodControls
from reconverge.faults.surroundings import Credentials, Lives, Neighbours
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Replica, Request, Signal
from reconverge.kube.expectation import Resolve
from reconverge.workload.steps import AnyStep

PodState = Literal[
    "starting",
    "unready",
    "ready",
    "failed",
    "evicted",
    "shut down",
    "shut down cleanly",
    "crashed",
    "restarted",
    "ended",
]


@dataclass
class Answer:
    """An HTTP reply. Status 0 stands for a connection that is dropped instead."""

    status: int
    body: bytes = b""
    headers: list[tuple[str, str]] = field(default_factory=list)


class FaultClaim(Protocol):
    """What a fault is given with each request that it may act on."""

    over: asyncio.Event
    """Set when the fault ends."""

    def hit(self, uid: str = "") -> None:
        """Say that the fault has really touched the request, or has spoilt the object `uid`."""


class Rival(Protocol):
    """Another client, which works on the object of a request."""

    async def read(self) -> dict[str, Any] | None: ...

    async def patch(self, patch: list[dict[str, Any]]) -> bool:
        """Return whether the server has taken it."""

    async def give_up_fields(self, stored: dict[str, Any], manager: str) -> None:
        """Apply nothing as `manager`, which then owns no field."""


class ApiCall(Protocol):
    """A request that the API proxy has read, and not yet answered."""

    request: Request

    @property
    def user(self) -> str:
        """Who sent it, as the API server would name them."""

    @property
    def rival(self) -> Rival: ...

    @property
    def continue_token(self) -> str: ...

    async def list_with(self, query: dict[str, str]) -> Answer:
        """Have the server answer a list, with these parameters in place of its own."""

    async def proceed(self) -> Answer:
        """Let it go on, through the other faults, to the server."""

    async def duplicate(self) -> Answer:
        """Send the server a copy, as another replica of the target would."""

    async def kill_caller(self) -> None:
        """Kill the replica that sent it."""


class FaultActions(Protocol):
    """Acts on the cluster and on the target. Its methods block."""

    @property
    def credentials(self) -> Credentials: ...

    @property
    def neighbours(self) -> Neighbours: ...

    @property
    def lives(self) -> Lives: ...

    def skip(self, seconds: float) -> None:
        """Move the target's clock on, if it has one and is idle."""

    def delete(self, change: Change) -> None: ...

    def patch(self, change: Change, changes: dict[str, Any]) -> None: ...

    def signal(self, replica: Replica, signal: Signal) -> None: ...

    def await_exit(self, replica: Replica) -> None:
        """After SIGTERM. It is killed if it outlasts its grace period."""

    def stop_old_version(self) -> None: ...

    def start_new_version(self) -> None: ...

    def do(self, step: AnyStep) -> None: ...

    def edit_and_revert(self, subject: str, changes: dict[str, Any]) -> None: ...

    def recreate(self, subject: str, *, orphan: bool) -> None: ...

    def tamper(
        self, subject: str, changes: dict[str, Any] | None, quiet: float, run: "FaultRun"
    ) -> None: ...

    def set_pod(self, pod: dict[str, Any], state: PodState) -> bool: ...

    @property
    def nodes(self) -> NodeControls: ...

    @property
    def real_pods(self) -> PodControls: ...


class FaultRun(Protocol):
    """What a fault is given as it turns on and off."""

    history: Recorder
    actions: FaultActions
    resolve: Resolve
    fired: asyncio.Event
    """Set at its first hit."""
    over: asyncio.Event

    def record_hit(self, request: int = 0, uid: str = "") -> None: ...

    async def turn_off(self) -> None:
        """End it before its time."""
