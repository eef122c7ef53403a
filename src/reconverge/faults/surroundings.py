"""What faults can do to the things around the target. Every method blocks."""

from typing import Literal, Protocol

from reconverge.workload.steps import Steps

Addition = Literal["label", "sidecar"]
"""What somebody else's webhook adds to an object."""


class Credentials(Protocol):
    def offer_new_tokens(self) -> None:
        """Write a new token wherever each of the target's processes has found its old one."""

    def revoke_old_token_files(self) -> None:
        """From now on, a token that was read from a file before that gets 401."""

    def offer_new_certificates(self) -> bool:
        """Issue the webhooks' certificates anew, from a new CA. Return False if they have none."""

    def distrust_old_certificates(self) -> None: ...

    @property
    def are_in_pods(self) -> bool:
        """Whether a kubelet has to bring a changed Secret to the target."""


class Webhook(Protocol):
    users: set[str]
    """It changes only what these write."""
    changed: int
    """How many writes it has changed."""


class Neighbours(Protocol):
    """The other people who use the cluster."""

    def add_dead_api_service(self) -> None:
        """Return once discovery shows it. It stays until the trial is over."""

    def remove_crd(self, name: str) -> bool:
        """Return False if there is no such CRD, or if objects would go with it."""

    def bring_crds_back(self) -> None: ...

    def add_webhook(self, addition: Addition, resources: tuple[str, ...]) -> Webhook:
        """Return once the API server calls it. It stays until the trial is over."""


class Lives(Protocol):
    """What becomes of the workload's objects. Each `subject` is resource/name."""

    def restore(self, subject: str) -> None: ...

    def copy(self, subject: str, count: int) -> Steps:
        """Return the steps that wait for the outcome, or none if the server has refused."""

    def scale(self, subject: str, replicas: int) -> Steps:
        """Likewise."""

    def delete_namespace(self, subject: str) -> Steps:
        """Likewise. It deletes none that the target itself needs."""
