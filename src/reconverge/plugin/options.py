"""The options that the plugin adds to pytest."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from reconverge.base.errors import BadInputError
from reconverge.clusters.choice import Choice
from reconverge.reports import folder

RUN_KEY = "reconverge_run"
"""How an xdist worker learns the run's folder."""


@dataclass(frozen=True)
class Options:
    clusters: Choice
    run: Path
    run_is_named: bool
    targets: tuple[str, ...]
    versions: tuple[str, ...]
    workloads: tuple[str, ...]
    plans: tuple[str, ...]
    repeat: int

    def to_repeat(self) -> str:
        """The arguments without which a trial's id would mean another trial, or none."""
        named = {
            "--cluster": self.clusters.arguments,
            "--target": self.targets,
            "--target-version": self.versions,
            "--fault": self.plans,
            "--repeat": (str(self.repeat),) * (self.repeat > 1),
        }
        return shlex.join(f"{flag}={value}" for flag, values in named.items() for value in values)


def declare(parser: pytest.Parser) -> None:
    add = parser.getgroup("reconverge").addoption
    add("--cluster", default="auto", help="auto (the default) or embedded")
    add("--out", metavar="DIR", help="the run's folder (default: a new one under reports/)")
    add("--repeat", type=int, default=1, metavar="N", help="run each trial N times")
    for flag, value, text in (
        ("--target", "TARGET", "only this target: a bundled name, a target file or its folder"),
        ("--target-version", "V", "run on this version, in place of each trial's own"),
        ("--workload", "W", "only this workload"),
        ("--fault", "PLAN", "only this plan: a name or a file"),
    ):
        add(flag, action="append", default=[], metavar=value, help=f"{text}; may be repeated")


def read(config: pytest.Config) -> Options:
    given, here = config.option, config.invocation_params.dir
    if given.repeat < 1:
        raise BadInputError(f"--repeat: {given.repeat} would run nothing. Give 1 or more.")
    run = here / given.out if given.out else folder.fresh_under(here / "reports")
    return Options(
        clusters=Choice(given.cluster),
        run=Path(getattr(config, "workerinput", {}).get(RUN_KEY, run)),
        run_is_named=bool(given.out),
        targets=tuple(given.target),
        versions=tuple(given.target_version),
        workloads=tuple(given.workload),
        plans=tuple(given.fault),
        repeat=given.repeat,
    )
