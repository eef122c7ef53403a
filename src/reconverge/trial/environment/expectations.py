"""Find out which objects a step, a fault or a contract waits for, and whether they are there."""

from dataclasses import dataclass

from reconverge.clusters.observer import Observer
from reconverge.history.records import IN_SERVICE
from reconverge.kube.expectation import Awaited, Expectation
from reconverge.kube.resources import Object
from reconverge.trial.environment.change_recorder import ChangeRecorder
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill


@dataclass
class Expectations:
    observer: Observer
    changes: ChangeRecorder
    workspace: Workspace

    def resolve(self, awaited: Awaited) -> Expectation:
        filled = awaited.model_copy(update=fill(dict(awaited), self.workspace.values))
        kind, _, name = filled.wait.partition("/")
        if kind in self.workspace.release.target.spec.services:
            return Expectation(kind + IN_SERVICE, filled.condition, name=name)
        return filled.resolve(self.observer.resources, self.workspace.namespace)

    def resolve_and_record(self, awaited: Awaited) -> Expectation:
        """Also have the history hold the objects that it is about, even if they never change."""
        expectation = self.resolve(awaited)
        self.changes.include(expectation)
        return expectation

    def objects_of(self, expectation: Expectation) -> list[Object]:
        return list(filter(expectation.concerns, self.observer.objects(expectation.resource)))

    def holds(self, expectation: Expectation) -> bool:
        return expectation.holds(self.objects_of(expectation))
