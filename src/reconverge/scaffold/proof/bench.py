"""Hands drafts to the workers. What runs is what the draft's text says, as `check` will read it."""

import asyncio
import functools
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reconverge.base import documents
from reconverge.base.errors import BadInputError
from reconverge.faults.plan import NONE
from reconverge.scaffold.draft import Draft
from reconverge.scaffold.projects import Project
from reconverge.scaffold.proof import jobs
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.tree import Tree
from reconverge.scaffold.workloads import Life, Writer
from reconverge.targets import target as targets
from reconverge.targets.spec import TargetSpec
from reconverge.targets.target import Target
from reconverge.trial.case import Case
from reconverge.trial.pool import Pool, TrialJob
from reconverge.trial.runner import Runner
from reconverge.workload.placeholders import go_modules_in


class Bench:
    def __init__(self, tree: Tree, pool: Pool) -> None:
        self._tree = tree
        self._pool = pool
        self._began = time.monotonic()
        self._builds: list[object] = []
        self.compiling = 0.0
        """Seconds spent on builds."""

    @property
    def seconds(self) -> float:
        """Since it began, apart from the builds."""
        return time.monotonic() - self._began - self.compiling

    @property
    def places(self) -> int:
        return self._pool.busy

    async def refusal_of_the_install(self, project: Project, life: Life) -> str:
        """It needs no build: a program that exits at once stands in for the operator."""
        if not project.install or "command" not in project.program.run:
            return ""
        unbuilt = replace(
            project,
            top={key: value for key, value in project.top.items() if key == "cluster"},
            components={n: keys | {"command": ["false"]} for n, keys in project.components.items()},
            setup=[(step, why) for step, why in project.setup if "run" not in step],
        )
        try:
            return str(await self._run(jobs.install, self._case(unbuilt, life)))
        except BadInputError as error:
            return str(error)

    async def failure_of_the_build(self, project: Project, life: Life) -> str:
        """The other workers start their clusters meanwhile."""
        case, began = self._case(project, life), time.monotonic()
        building = asyncio.ensure_future(self._run(jobs.build, case))
        starting = [self._run(jobs.start_a_cluster, case) for _ in range(self.places - 1)]
        others = asyncio.gather(*starting, return_exceptions=True)
        failure = await building
        self.compiling += time.monotonic() - began
        await others
        return str(failure)

    async def sighting(self, project: Project, life: Life) -> Sighting:
        home = Writer(self._tree, project).home_of(life.sample)
        try:
            work = functools.partial(jobs.probe, life, home)
            seen: Sighting = await self._run(work, self._case(project, life))
        except BadInputError as error:
            return Sighting(life, "sample", str(error))
        return seen

    async def flaw_of_the_baseline(self, project: Project, life: Life) -> str:
        return str(await self._run(jobs.baseline, self._case(project, life)))

    async def _run(self, work: Callable[[Runner, Case], Any], case: Case) -> Any:
        return await self._pool.run(lambda: TrialJob(work, case), "first")

    def _case(self, project: Project, life: Life) -> Case:
        path = targets.locate(self._tree.root)
        spec = documents.parse(path, Draft(self._tree, project, [life]).text, TargetSpec)
        # A run builds each version once, so each way to build is a version of its own.
        (version,) = spec.versions.values()
        if (build := (spec.build, version, go_modules_in(repr(spec.setup)))) not in self._builds:
            self._builds.append(build)
        label = f"draft-{self._builds.index(build) + 1}"
        target = Target(path, spec.model_copy(update={"versions": {label: version}}), ())
        return Case(target, label, life.name, target.plan(NONE), tells_slow_from_stuck=False)
