"""Move a workload from the simulated node to a real one, if its target talks to its pods.

The workers of a run learn of a move from a file beside its baselines.
"""

import dataclasses
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import slug
from reconverge.clusters.choice import ClusterChoice
from reconverge.history import data
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.images import pull
from reconverge.judge.contracts.pods_answer import PodsAnswer
from reconverge.kube import pods
from reconverge.kube.conditions import values_at
from reconverge.kube.resources import PODS
from reconverge.targets.image_spec import stand_in_for
from reconverge.trial.case import Case


class Moves:
    def __init__(self, run: Path, clusters: ClusterChoice) -> None:
        self._folder = run / "baselines"
        self._clusters = clusters

    def placed(self, case: Case) -> Case:
        is_moved = case.needs.simulated_node and self._mark(case, "moved").exists()
        return dataclasses.replace(case, is_moved=True) if is_moved else case

    def is_due(self, case: Case, baseline: History) -> bool:
        """Whether a baseline that has just run is to be run again, on a real node."""
        if not case.needs.simulated_node or PodsAnswer.name in case.contracts.dropped:
            return False
        attempt = next(data.unanswered(baseline), None)
        if attempt and not any(self._mark(case, end).exists() for end in ("moved", "stays")):
            reason = self._why_not(case, baseline)
            self._mark(case, "stays" if reason else "moved").touch()
            outcome = f"so no trial can pass. It cannot move to a real node: {reason}"
            progress.say(
                f"{case.subject}: {attempt}, and on the simulated node nothing answers, "
                + (outcome if reason else "so it moves to a real node")
            )
        return self.placed(case).is_moved

    def _why_not(self, case: Case, baseline: History) -> str | None:
        if reason := self._clusters.why_not(dataclasses.replace(case, is_moved=True).needs):
            return reason
        made = (change.object for change in baseline.of(Change) if change.resource == PODS.key)
        specs = [pod["spec"] for pod in made if not pods.is_the_targets_own(pod)]
        paths = (".containers[*].image", ".initContainers[*].image")
        images = {image for spec in specs for path in paths for image in values_at(path, spec)}
        for image in sorted(images):
            is_the_trials = f"/{baseline.header.namespace}/" in image
            try:
                if not is_the_trials and not stand_in_for(image, case.target.spec.images):
                    pull.manifest(image)
            except (BadInputError, HarnessError) as error:
                return str(error).partition("\n")[0]
        return None

    def _mark(self, case: Case, end: str) -> Path:
        return self._folder / f"{slug(f'{case.target.key(case.version)}-{case.workload}')}.{end}"
