"""Notice each attempt to connect to a pod or a Service, where there are none to answer."""

import asyncio
import contextlib
import ctypes
import ipaddress
import socket
import struct
from collections.abc import Callable, Iterator

from reconverge.sandbox import addresses
from reconverge.sandbox.sandbox import Sandbox

_NETWORKS = [ipaddress.ip_network(text) for text in (addresses.ANY_POD, addresses.SERVICES)]
_ATTACH_FILTER = 26
_DESTINATION = 16
_HEADERS = 80
_SYN, _ACK = 0x02, 0x10
# The instructions of a classic BPF program.
_LOAD_WORD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06


@contextlib.contextmanager
def noticing(sandbox: Sandbox, hear: Callable[[str, int], None]) -> Iterator[None]:
    """`hear` is called on the sandbox's loop, with the address and the port of each attempt."""
    with sandbox.new_raw_socket() as packets:
        packets.setblocking(False)
        _keep_only_ours(packets)

        def read() -> None:
            with contextlib.suppress(BlockingIOError):
                if attempt := _attempt_in(packets.recv(_HEADERS)):
                    hear(*attempt)

        async def begin() -> None:
            asyncio.get_running_loop().add_reader(packets, read)

        async def end() -> None:
            asyncio.get_running_loop().remove_reader(packets)

        sandbox.loop.run(begin())
        try:
            yield
        finally:
            sandbox.loop.run(end())


def _keep_only_ours(packets: socket.socket) -> None:
    """Have the kernel drop the copies of all other traffic. Both networks have the same mask."""
    first, second = (int(network.network_address) for network in _NETWORKS)
    program = (
        (_LOAD_WORD, 0, 0, _DESTINATION),
        (_AND, 0, 0, int(_NETWORKS[0].netmask)),
        (_JUMP_IF_EQUAL, 1, 0, first),
        (_JUMP_IF_EQUAL, 0, 1, second),
        (_RETURN, 0, 0, _HEADERS),
        (_RETURN, 0, 0, 0),
    )
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    pointer = struct.pack("HP", len(program), ctypes.addressof(code))
    packets.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, pointer)


def _attempt_in(packet: bytes) -> tuple[str, int] | None:
    """Some packets may have come before the filter did."""
    address = ipaddress.ip_address(packet[_DESTINATION : _DESTINATION + 4])
    port, flags = struct.unpack_from("!2xH9xB", packet, 4 * (packet[0] & 0x0F))
    is_ours = any(address in network for network in _NETWORKS)
    return (str(address), port) if is_ours and flags & (_SYN | _ACK) == _SYN else None
