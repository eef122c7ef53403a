"""Trials that pytest's own options have taken out. None that was asked for goes unreported."""

import os
import shlex
from collections.abc import Mapping, Sequence

import pytest

from reconverge.base.errors import BadInputError
from reconverge.reports.results.result import LeftOut
from reconverge.trial.case import Case


def account_for(
    config: pytest.Config,
    before: Mapping[str, Case],
    after: Mapping[str, Case],
    plans: Sequence[str],
) -> list[LeftOut]:
    """`before` and `after` are the trials by their tests. `plans` are those of --fault.

    What the command line itself deselects is the user's choice, unless nothing is left of a plan.
    """
    gone = [case for test, case in before.items() if test not in after]
    settings = [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    source = "pytest's addopts or PYTEST_ADDOPTS" if _selects(settings) else "-k, -m or --deselect"
    lost = {case.plan.name for case in gone} - {case.plan.name for case in after.values()}
    if plans and lost and after:
        raise BadInputError(
            f"--fault: {source} deselects every trial of {', '.join(sorted(lost))}. "
            "Widen that selection, or leave the plan out."
        )
    return [
        LeftOut(
            target=case.target.name,
            version=case.version,
            workload=case.workload,
            fault=case.plan.name,
            reason=f"{source} deselects it",
        )
        for case in gone
        if _selects(settings)
    ]


def _selects(words: Sequence[str]) -> bool:
    flags = ("-k", "-m", "--deselect", "--lf", "--last-failed", "--sw", "--stepwise")
    return any(word.startswith(flags) for word in words)
