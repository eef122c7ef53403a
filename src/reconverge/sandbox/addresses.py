"""The addresses inside a sandbox. They exist only in its own network namespaces."""

HOST = "10.99.0.1"
SERVICES = "10.96.0.0/16"
API_SERVICE = "10.96.0.1"
PODS = "10.244.0.0/24"


def unready_pod(number: int) -> str:
    """For a simulated pod that kwok has not started. kwok gives out those of PODS."""
    return f"10.244.1.{number}"


def gateway(slot: int) -> str:
    return f"10.99.{slot + 1}.1"


def guest(slot: int) -> str:
    """The address of a process that has a network of its own."""
    return f"10.99.{slot + 1}.2"
