"""What `--cluster` says, and the cluster that it comes to for a trial."""

from dataclasses import dataclass
from pathlib import Path

from reconverge.base.errors import BadInputError, unknown
from reconverge.clusters.cluster import Cluster, Needs
from reconverge.clusters.embedded import Embedded

_NAMES = ("auto", "embedded")


@dataclass(frozen=True)
class Choice:
    name: str = "auto"

    def __post_init__(self) -> None:
        if self.name not in _NAMES:
            raise BadInputError(f"--cluster: {unknown('cluster', self.name, _NAMES)}")

    @property
    def arguments(self) -> tuple[str, ...]:
        return () if self.name == "auto" else (self.name,)

    def name_for(self, needs: Needs) -> str:
        return Embedded.name

    def why_not(self, needs: Needs) -> str | None:
        return Embedded.why_not(needs)

    def fetch(self, needs: Needs) -> None:
        Embedded.fetch(needs)

    def make(self, needs: Needs, logs: Path) -> Cluster:
        return Embedded(needs, logs)
