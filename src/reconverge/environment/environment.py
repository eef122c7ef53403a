"""What the parts of one running trial work with."""

import os
from dataclasses import dataclass
from pathlib import Path

from reconverge.clusters.cluster import Cluster
from reconverge.environment.trial_objects import TrialObjects
from reconverge.history.recorder import Recorder
from reconverge.kube.expectation import Awaited, Expectation
from reconverge.targets.placeholders import fill
from reconverge.targets.release import Release

# A program that found these would go round the proxy, or to another cluster.
_MISLEADING = ("KUBERNETES_SERVICE_", "KUBERNETES_PORT", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


@dataclass(frozen=True)
class Environment:
    cluster: Cluster
    release: Release
    history: Recorder
    objects: TrialObjects
    values: dict[str, str]
    """What each placeholder stands for."""
    scratch: Path
    """For keys, and for logs until their secrets have been taken out."""

    def resolve(self, awaited: Awaited) -> Expectation:
        filled = awaited.model_copy(update=fill(dict(awaited), self.values))
        return filled.resolve(self.cluster.observer.resources, self.objects.namespace)

    def holds(self, expectation: Expectation) -> bool:
        objects = self.cluster.observer.objects(expectation.resource)
        return expectation.holds([obj for obj in objects if expectation.concerns(obj)])

    def variables(self, kubeconfig: Path) -> dict[str, str]:
        """The user's own, with the target's programs and one kubeconfig."""
        kept = {k: v for k, v in os.environ.items() if not k.upper().startswith(_MISLEADING)}
        return kept | {"PATH": self.release.search_path, "KUBECONFIG": str(kubeconfig)}
