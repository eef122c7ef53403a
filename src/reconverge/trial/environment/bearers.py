"""Who holds each token that reaches the API proxy, and whether it is still good."""

from reconverge.history.records import Replica, TokenSource
from reconverge.kube import tokens

_OUTDATED: dict[TokenSource, TokenSource] = {"file": "old file", "kubeconfig": "old kubeconfig"}


class Bearers:
    def __init__(self) -> None:
        self._replicas: dict[str, Replica] = {}
        self._sources: dict[str, TokenSource] = {}
        self._workloads: dict[tuple[str, str], Replica] = {}
        self._revoked: set[str] = set()

    def recognise(self, token: str, replica: Replica, source: TokenSource) -> None:
        """The token takes the place of the one that the replica had from that source."""
        for old, its_source in list(self._sources.items()):
            if (self._replicas[old], its_source) == (replica, source):
                self._sources[old] = _OUTDATED[source]
        self._replicas[token], self._sources[token] = replica, source

    def recognise_pods(self, namespace: str, workload: str, replica: Replica) -> None:
        self._workloads[namespace, workload] = replica

    def revoke_old_files(self) -> None:
        self._revoked = {token for token, source in self._sources.items() if source == "old file"}

    def is_revoked(self, token: str) -> bool:
        return token in self._revoked

    def source_of(self, token: str) -> TokenSource:
        return self._sources.get(token, "")

    def replica_of(self, token: str) -> Replica:
        if token not in self._replicas:
            namespace, pod = tokens.pod_of(token)
            owners = [
                key for key in self._workloads if key[0] == namespace and pod.startswith(key[1])
            ]
            self._replicas[token] = self._workloads[max(owners)] if owners else ("", 0)
        return self._replicas[token]
