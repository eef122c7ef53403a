"""The markers that pick trials."""

import re
from collections.abc import Iterable

import pytest

from reconverge.base.errors import BadInputError, unknown
from reconverge.faults.fault import FAMILIES
from reconverge.targets.target import bundled_names
from reconverge.trial.case import Case

_DESCRIBING = {
    "trial(target, *, workload, plan, versions, smoke)": "a scenario, for the `trial` fixture",
    "matrix(*targets)": "each workload under each plan of the catalogue, for the `trial` fixture",
}
_TIERS = {
    "smoke": "the few trials for every change",
    "regression": "the trials that show a known bug, and those that show its fix",
    "nightly": "every trial",
    "release": "every trial on its target's newest version",
}


def declare(config: pytest.Config) -> None:
    families = {family: f"trials with a {family} fault" for family in FAMILIES}
    for name, text in (_DESCRIBING | _TIERS | families).items():
        config.addinivalue_line("markers", f"{name}: {text}")
    for target in bundled_names():
        _for_target(config, target)


def of(
    config: pytest.Config, case: Case, *, smoke: bool, is_named: bool
) -> list[pytest.MarkDecorator]:
    """`is_named` is whether the user named its target."""
    trial = (case.workload, case.plan.name)
    has_time = is_named or not case.target.spec.nightly_only
    tiers = {
        "smoke": has_time and smoke,
        "regression": any(bug.must_show_in(*trial) for bug in case.target.bugs),
        "nightly": True,
        "release": has_time and case.version == case.target.default_version,
    }
    names = [*(tier for tier, holds in tiers.items() if holds), *case.plan.families]
    return [getattr(pytest.mark, name) for name in (*names, _for_target(config, case.target.name))]


def check(config: pytest.Config, items: Iterable[pytest.Item]) -> None:
    """A misspelt marker would quietly select nothing, or with `not` everything."""
    known = _declared(config) | {mark.name for item in items for mark in item.iter_markers()}
    expression = re.sub(r"(?<=\w)\([^)]*=[^)]*\)", "", config.option.markexpr or "")
    for word in re.findall(r"[^\s()]+", expression):
        if word not in known | {"and", "or", "not"}:
            ours = [*_TIERS, *FAMILIES, *(name.replace("-", "_") for name in bundled_names())]
            raise BadInputError(f"-m: {unknown('marker', word, ours)}")


def _declared(config: pytest.Config) -> set[str]:
    return {re.split(r"[:(]", line)[0].strip() for line in config.getini("markers")}


def _for_target(config: pytest.Config, target: str) -> str:
    name = target.replace("-", "_")
    if name not in _declared(config):
        config.addinivalue_line("markers", f"{name}: trials of {target}")
    return name
