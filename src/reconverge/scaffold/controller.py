"""Which workload and container of a project are its controller."""

import re

from reconverge.kube.resources import Object
from reconverge.targets.deployment import Deployment

_CONTROLLER = re.compile(r"controller|operator|manager")
_HELPER = re.compile(r"proxy|webhook|cert|dashboard|\bui\b|\bdb\b|ctl\b|\bcli\b|gen\b|plugin")


def container_of(workload: Deployment) -> Object:
    """The first, unless another looks more like a controller."""
    best: Object = max(workload.pod["containers"], key=_container_score)
    return best


def workloads_of(found: list[Deployment]) -> list[Deployment]:
    """The controller's workload, and then the others that run the same image."""

    def rank(workload: Deployment) -> tuple[int, int]:
        container = container_of(workload)
        # Where the project's own name is such a word, the controller's image has one more.
        words = _CONTROLLER.findall(str(container.get("image")).rpartition("/")[2])
        return score(workload.name) + _container_score(container), len(words)

    main = max(found, key=rank)
    image = container_of(main).get("image")
    return [main, *(w for w in found if w is not main and container_of(w).get("image") == image)]


def _container_score(container: Object) -> int:
    return score(str(container.get("name"))) + score(str(container.get("image")))


def score(name: str) -> int:
    """Higher for a name that a controller would have."""
    points = 1 if _CONTROLLER.search(name) else 0
    return points - 2 if _HELPER.search(name) else points
