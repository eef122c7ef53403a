"""The addresses inside a sandbox. They exist only in its own network namespaces."""

HOST = "10.99.0.1"
API_BY_NAME = "10.99.0.2"
"""Where `kubernetes.default.svc` leads a process. A pod's host port 443 stays free on the other."""
SERVICES = "10.96.0.0/16"
API_SERVICE = "10.96.0.1"
PODS = "10.244.0.0/24"
"""Those of the embedded node."""
ANY_POD = "10.244.0.0/16"
"""Those of the simulated nodes, and of kind's."""
SIMULATED_NODES = "10.98.0."
"""How the address of a simulated node begins. Nothing answers there."""


def simulated_pod(number: int) -> str:
    return f"10.244.{number // 250 % 250}.{number % 250 + 2}"


def gateway(slot: int) -> str:
    return f"10.99.{slot + 1}.1"


def guest(slot: int) -> str:
    """The address of a process that has a network of its own."""
    return f"10.99.{slot + 1}.2"
