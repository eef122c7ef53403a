"""Lead the connections that are meant for pods and Services to a port of ours."""

import socket
import struct

from reconverge.sandbox import addresses

_ORIGINAL_DESTINATION = 80
_TO_THE_CLUSTER = (
    f"ip daddr {{ {addresses.ANY_POD}, {addresses.SERVICES} }} ip daddr != {addresses.API_SERVICE} "
    "meta l4proto tcp"
)


def of_guests(port: int) -> str:
    """The words for `nft`, for the processes with a network of their own. It beats kube-proxy."""
    return _table("guests", "prerouting", f'iifname "guest*" {_TO_THE_CLUSTER}', port)


def of_the_sandbox(port: int) -> str:
    """The same, for those in the sandbox's own network."""
    return _table("own", "output", _TO_THE_CLUSTER, port)


def _table(name: str, hook: str, match: str, port: int) -> str:
    chain = f"type nat hook {hook} priority -110; {match} dnat to {addresses.HOST}:{port};"
    return f"table ip reconverge-{name} {{ chain redirect-it {{ {chain} }}; }}"


def meant_for(connection: socket.socket) -> tuple[str, int]:
    """The address and the port that the caller has dialled."""
    found = connection.getsockopt(socket.IPPROTO_IP, _ORIGINAL_DESTINATION, 16)
    port, address = struct.unpack_from("!2xH4s", found)
    return socket.inet_ntoa(address), port
