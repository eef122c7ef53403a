"""The sandbox's network. It has no default route, so nothing in it can dial out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyroute2 import IPRoute

from reconverge.sandbox import addresses, linux

_LOOPBACK = 1


def _current() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


class Network:
    def __init__(self, *, has_a_node: bool) -> None:
        self._home = _current()
        self._guests: dict[int, int] = {}
        with IPRoute() as ip:
            ip.link("set", index=_LOOPBACK, state="up")
            for address in (addresses.HOST, addresses.API_BY_NAME):
                ip.addr("add", index=_LOOPBACK, address=address, prefixlen=32)
            if has_a_node:
                # A packet needs some route before kube-proxy's rules get to redirect it.
                ip.route("add", dst=addresses.SERVICES, oif=_LOOPBACK, prefsrc=addresses.HOST)
            else:
                # A call to a pod or a Service then arrives here, to be noticed or passed on.
                for network in (addresses.ANY_POD, addresses.SERVICES):
                    ip.route("add", dst=network, oif=_LOOPBACK, type="local", scope="host")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        # CoreDNS takes port 53, whoever runs it.
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")

    @contextmanager
    def inside(self, slot: int) -> Iterator[None]:
        """Be in a slot's own network, as a pod would, with the sandbox as its gateway."""
        if slot not in self._guests:
            self._add(slot)
        linux.enter_network(self._guests[slot])
        try:
            yield
        finally:
            linux.enter_network(self._home)

    def _add(self, slot: int) -> None:
        linux.unshare(linux.NEW_NET)
        self._guests[slot] = _current()
        linux.enter_network(self._home)
        with IPRoute() as ip:
            peer = {"ifname": "eth0", "net_ns_fd": self._guests[slot]}
            ip.link("add", ifname=f"guest{slot}", kind="veth", peer=peer)
            _bring_up(ip, f"guest{slot}", addresses.gateway(slot))
        with self.inside(slot), IPRoute() as ip:
            ip.link("set", index=_LOOPBACK, state="up")
            _bring_up(ip, "eth0", addresses.guest(slot))
            ip.route("add", dst="0.0.0.0/0", gateway=addresses.gateway(slot))


def _bring_up(ip: IPRoute, name: str, address: str) -> None:
    (index,) = ip.link_lookup(ifname=name)
    ip.addr("add", index=index, address=address, prefixlen=24)
    ip.link("set", index=index, state="up")
