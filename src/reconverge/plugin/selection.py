"""Turn markers and options into trials."""

import dataclasses
import itertools
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from reconverge.base import bundled, documents
from reconverge.base.errors import BadInputError, unknown
from reconverge.faults import plan as plans
from reconverge.history.records import CANDIDATE
from reconverge.plugin import deselection, markers
from reconverge.plugin.options import Options
from reconverge.reports.results import folder
from reconverge.reports.results.result import LeftOut
from reconverge.reports.results.summary import Shards
from reconverge.targets import candidate, release
from reconverge.targets import target as targets
from reconverge.targets.target import Target
from reconverge.trial.case import Case

FIXTURE = "trial"
SHARDS = pytest.StashKey[Shards]()
DESELECTED = pytest.StashKey[list[LeftOut]]()
_Choice = tuple[Case, str, bool]
"""A trial, its id within its test, and whether it is in `smoke`."""


class _Scenario(documents.Model):
    """The keywords of the `trial` marker."""

    workload: str | None = None
    plan: documents.Texts = ()
    versions: documents.Texts = ()
    smoke: documents.Texts = ()


def case_of(item: pytest.Item) -> Case | None:
    case = item.callspec.params.get(FIXTURE) if hasattr(item, "callspec") else None
    return case if isinstance(case, Case) else None


def _cases(items: list[pytest.Item]) -> dict[str, Case]:
    return {item.nodeid: case for item in items if (case := case_of(item))}


def _holding(name: str | Path, test: pytest.Item) -> Path:
    """The test's own folder, or the nearest above it that has a target of this name."""
    if test.path.is_relative_to(bundled.SUITES):
        return bundled.FIXTURES
    return next((up for up in test.path.parents if (up / name).exists()), test.path.parent)


def _put_in_order(items: list[pytest.Item]) -> None:
    """The quickest to build goes first, for an early verdict, and then the slowest, so that their
    trials run beside the other builds. Trials that can share a cluster, and its CRDs, go together.
    """
    chosen = {case.target.path: case.target for case in map(case_of, items) if case}
    sizes = {path: release.build_size(target) for path, target in chosen.items()}
    least = min(sizes.values(), default=0)
    order: dict[object, int] = {}

    def place(item: pytest.Item) -> tuple[int, ...]:
        if not (case := case_of(item)):
            return ()
        size, keys = sizes[case.target.path], (case.needs, case.target.path, case.subject)
        return size > least, -size, *(order.setdefault(key, len(order)) for key in keys)

    items.sort(key=place)


def _refuse(config: pytest.Config, items: list[pytest.Item], error: BadInputError) -> None:
    # Unlike an exception, a report reaches the user from an xdist worker too.
    report = pytest.CollectReport("the selection", "failed", str(error), [])
    config.hook.pytest_collectreport(report=report)
    items.clear()


class Selector:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._targets: dict[Path, Target] = {}
        self._plans: dict[str, None] = {}
        self._failed = False

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if FIXTURE not in metafunc.fixturenames:
            return
        try:
            choices = list(self._as_candidates(self._choices(metafunc.definition)))
        except BadInputError as error:
            self._failed = True
            raise pytest.Collector.CollectError(str(error)) from None
        repeat, is_named = self._options.repeat, bool(self._options.targets)
        params = [
            pytest.param(
                dataclasses.replace(case, repeat=number),
                id=f"{name}-{number}" if repeat > 1 else name,
                marks=markers.of(metafunc.config, case, smoke=smoke, is_named=is_named),
            )
            for case, name, smoke in choices
            for number in range(1, repeat + 1)
        ]
        metafunc.parametrize(FIXTURE, params, indirect=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        if self._targets and not self._failed:
            try:
                markers.check(config, items)
                self._check_names()
            except BadInputError as error:
                _refuse(config, items, error)
        # pytest stands a skipped test in for one that the options left without any trial.
        empty = [i for i in items if not case_of(i) and FIXTURE in getattr(i, "fixturenames", ())]
        config.hook.pytest_deselected(items=empty)
        items[:] = [item for item in items if item not in empty]
        asked_for = list(items)
        yield
        try:
            config.stash[DESELECTED] = deselection.account_for(
                config, _cases(asked_for), _cases(items), self._options.plans
            )
            if _cases(items) and not self._options.dry:
                folder.check_writable(self._options.run)
        except BadInputError as error:
            _refuse(config, items, error)
        _put_in_order(items)
        if items and self._options.shard:
            tests = [(item.nodeid, case_of(item)) for item in items]
            try:
                ours, config.stash[SHARDS] = self._options.shard.among(
                    tests, self._options.recorded
                )
            except BadInputError as error:
                _refuse(config, items, error)
            else:
                others = [item for item, kept in zip(items, ours, strict=True) if not kept]
                config.hook.pytest_deselected(items=others)
                items[:] = itertools.compress(items, ours)

    def _as_candidates(self, choices: Iterator[_Choice]) -> Iterator[_Choice]:
        """With --source or --image, the trials of the version that the candidate stands in for."""
        options = self._options
        for case, name, smoke in choices:
            if not (options.source or options.images):
                yield case, name, smoke
            elif options.versions or case.version == case.target.default_version:
                target = candidate.of(case.target, case.version, options.source, options.images)
                yield dataclasses.replace(case, target=target, version=CANDIDATE), name, smoke

    def _choices(self, test: pytest.Item) -> Iterator[_Choice]:
        scenarios, matrices = list(test.iter_markers("trial")), list(test.iter_markers("matrix"))
        if not scenarios and not matrices:
            raise BadInputError(f'{test.name} uses `trial`. Add @pytest.mark.trial("its target").')
        for mark in scenarios:
            if len(mark.args) != 1:
                raise BadInputError(
                    f"{test.name}: give the `trial` marker one target, and then keywords."
                )
            keys = documents.build(_Scenario, dict(mark.kwargs), f"{test.name}: the `trial` marker")
            yield from self._scenario(
                test, self._load(mark.args[0], _holding(mark.args[0], test)), keys
            )
        for mark in matrices:
            names = (
                mark.args
                or self._options.targets
                or [bundled.FIXTURES / name for name in targets.bundled_names()]
            )
            for name in names:
                yield from self._matrix(self._load(name, test.path.parent if mark.args else Path()))

    def _scenario(self, test: pytest.Item, target: Target, keys: _Scenario) -> Iterator[_Choice]:
        workload = keys.workload or next(iter(target.spec.workloads))
        target.workload(workload)
        own = plans.Plan(name=test.name.removeprefix("test_").replace("_", "-"), faults=())
        chosen = [target.plan(name, near=test.path.parent) for name in keys.plan] or [own]
        self._plans |= dict.fromkeys(plan.name for plan in chosen)
        versions = dict.fromkeys(map(target.version, (*keys.smoke, *(keys.versions or [None]))))
        for version in self._versions(target, workload, list(versions)):
            smoke = version in keys.smoke or bool(keys.smoke and self._options.versions)
            for plan in chosen:
                if not self._options.plans or plan.name in self._options.plans:
                    name = f"{version}-{plan.name}" if len(chosen) > 1 else version
                    yield Case(target, version, workload, plan), name, smoke

    def _matrix(self, target: Target) -> Iterator[_Choice]:
        named = self._options.plans
        self._plans |= dict.fromkeys(named)
        for workload in target.spec.workloads:
            for version in self._versions(target, workload, [target.default_version]):
                for plan in self._named_plans(target) if named else plans.catalogue():
                    case = Case(target, version, workload, plan, by_name=bool(named))
                    # What is asked for by name runs under make's default marker too.
                    smoke = bool(named or self._options.targets)
                    yield case, f"{target.name}-{version}-{workload}-{plan.name}", smoke

    def _named_plans(self, target: Target) -> Iterator[plans.Plan]:
        """The plans of --fault. Without --target, a target's own run only in its scenarios."""
        for name in self._options.plans:
            own = any(path.stem == name for path in bundled.FIXTURES.glob("*/plans/*"))
            if not own or self._options.targets:
                yield target.plan(name)

    def _versions(self, target: Target, workload: str, usual: list[str]) -> list[str]:
        """Those to run a workload on: none, if the options rule it out."""
        options = self._options
        wanted = [self._load(name, Path()).path for name in options.targets] or [target.path]
        if target.path not in wanted or workload not in (options.workloads or [workload]):
            return []
        return (
            [v for v in options.versions if v in target.spec.versions]
            if options.versions
            else usual
        )

    def _load(self, name: str | Path, near: Path) -> Target:
        path = targets.locate(name, near)
        if path not in self._targets:
            self._targets[path] = targets.load(path)
        return self._targets[path]

    def _check_names(self) -> None:
        options = self._options
        named = [self._load(name, Path()) for name in options.targets]
        specs = [target.spec for target in named or self._targets.values()]
        for what, given, known in (
            ("version", options.versions, [v for spec in specs for v in spec.versions]),
            ("workload", options.workloads, [w for spec in specs for w in spec.workloads]),
            ("plan", options.plans, list(self._plans)),
        ):
            for name in set(given) - set(known):
                raise BadInputError(unknown(what, name, dict.fromkeys(known)))
