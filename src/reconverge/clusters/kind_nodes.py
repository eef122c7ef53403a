"""The containers that are a kind cluster's nodes: commands in them, and a tunnel into each."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from reconverge.images import engine
from reconverge.programs import pinned
from reconverge.sandbox import addresses
from reconverge.sandbox.tunnel import Tunnel

_TUNNEL = "/usr/local/bin/reconverge-tunnel"
_LOST = "table inet reconverge-lost"
# A paused container's kernel would still answer for it.
_DROP_EVERYTHING = (
    "chain incoming { type filter hook prerouting priority -400; iifname eth0 drop; }; "
    "chain outgoing { type filter hook postrouting priority 400; oifname eth0 drop; };"
)


def names(cluster: str, workers: int) -> list[str]:
    """As kind gives them, with the control plane first."""
    numbers = ("" if number == 1 else number for number in range(1, workers + 1))
    return [f"{cluster}-control-plane", *(f"{cluster}-worker{number}" for number in numbers)]


def run(node: str, *argv: str, given: bytes = b"") -> None:
    engine.find().run("exec", "-i", node, *argv, given=given)


def prepare_tunnel(node: str, log: Path, on_end: Callable[[str], None]) -> Tunnel:
    run(node, "rm", "-f", _TUNNEL)
    run(node, "dd", f"of={_TUNNEL}", given=pinned.tunnel(engine.find().architecture).read_bytes())
    run(node, "chmod", "755", _TUNNEL)
    # Pods reach this address through their node, and nothing beyond the node can.
    run(node, "ip", "address", "replace", f"{addresses.HOST}/32", "dev", "lo", "scope", "host")
    argv = [engine.find().name, "exec", "-i", node, _TUNNEL, addresses.HOST, "127.0.0.1"]
    return Tunnel(argv, log, on_end)


def lose(node: str, undo: contextlib.ExitStack) -> None:
    """Nothing runs on it, and no packet gets in or out."""
    run(node, "nft", f"{_LOST} {{ {_DROP_EVERYTHING} }}")
    undo.callback(run, node, "nft", f"delete {_LOST}")
    engine.find().run("pause", node)
    undo.callback(engine.find().run, "unpause", node)
