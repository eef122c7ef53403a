"""CoreDNS in the sandbox, which knows the names of a cluster's Services and pods, and no others."""

import json
from collections.abc import Callable
from pathlib import Path

from reconverge.programs import pinned
from reconverge.sandbox import addresses
from reconverge.sandbox.sandbox import Process, Sandbox

DOMAIN = "cluster.local"
_PORT = 53
_COREFILE = """\
{domain} in-addr.arpa {{
    bind {address}
    errors
    kubernetes {{
        kubeconfig {kubeconfig}
        pods insecure
    }}
}}
"""


def start(sandbox: Sandbox, kubeconfig: Path, on_exit: Callable[[Process], None]) -> None:
    corefile = sandbox.folder / "Corefile"
    quoted = json.dumps(str(kubeconfig), ensure_ascii=False)
    corefile.write_text(_COREFILE.format(domain=DOMAIN, address=addresses.HOST, kubeconfig=quoted))
    command: list[str | Path] = [pinned.coredns(), "-conf", corefile]
    process = sandbox.spawn("coredns", command, env={"GOMAXPROCS": "1"}, on_exit=on_exit)
    process.wait_until(lambda: sandbox.accepts(addresses.HOST, _PORT), "listening")


def resolver(namespace: str) -> str:
    """The /etc/resolv.conf that a kubelet would give a pod in this namespace."""
    search = f"{namespace}.svc.{DOMAIN} svc.{DOMAIN} {DOMAIN}"
    return f"search {search}\nnameserver {addresses.HOST}\noptions ndots:5\n"
