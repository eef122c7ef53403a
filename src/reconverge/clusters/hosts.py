"""What we ask of a node's container runtime, on the embedded node and on kind's."""

FILE = "hosts.toml"
EVERY_REGISTRY = "_default"
RUNC = ("runc", "--root=/run/containerd/runc/k8s.io")
"""It knows a container by the ID in its pod's status, without the scheme."""


def plain_http(address: str) -> str:
    """containerd's settings for a registry without TLS. Having a `server`, it tries no other."""
    return f'server = "http://{address}"\n[host."http://{address}"]\n'
