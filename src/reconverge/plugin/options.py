"""The options that the plugin adds to pytest."""

import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from reconverge.base import settings
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.clusters.choice import ClusterChoice
from reconverge.reports.results import folder, summary
from reconverge.reports.results.result import Result
from reconverge.trial.shards import Shard

RUN_KEY = "reconverge_run"
"""How an xdist worker learns the run's folder."""
WORKERS_REFUSED = pytest.StashKey[bool]()


@dataclass(frozen=True)
class Options:
    clusters: ClusterChoice
    run: Path
    run_is_named: bool
    targets: tuple[str, ...]
    versions: tuple[str, ...]
    workloads: tuple[str, ...]
    plans: tuple[str, ...]
    repeat: int
    source: Path | None
    images: tuple[str, ...]
    shard: Shard | None
    recorded: list[Result]
    """The results whose times balance the shards."""
    dry: bool
    """Whether no trial is to run."""
    workers_refused: bool = False

    def idle_flags(self) -> Iterator[str]:
        """A notice for each option that was given and does nothing in this run."""
        if self.recorded and not self.shard:
            yield "--shard-times does nothing without --shard."
        if self.workers_refused:
            yield "-n does nothing with --hold or --attach: trials run one at a time."

    def to_repeat(self) -> str:
        """The arguments that a rerun needs, for a trial's id to select the same trial."""
        named: dict[str, Iterable[str]] = {
            "--target": self.targets,
            "--target-version": self.versions,
            "--fault": self.plans,
            "--source": [shown(self.source)] if self.source else [],
            "--image": self.images,
            "--repeat": [str(self.repeat)] if self.repeat > 1 else [],
        }
        words = (f"{flag}={value}" for flag, values in named.items() for value in values)
        return shlex.join([*self.clusters.arguments(), *words])


def declare(parser: pytest.Parser) -> None:
    add = parser.getgroup("reconverge").addoption
    add(
        "--cluster",
        default="auto",
        help="auto (the default), embedded, kind, kind,embedded or kubeconfig:PATH",
    )
    add(
        "--kind-image",
        default=os.environ.get("RECONVERGE_KIND_IMAGE"),
        metavar="IMAGE",
        help="kind's node image",
    )
    add("--kubernetes", metavar="RELEASE", help="such as 1.36, for each version that names none")
    add(
        "--keep-cluster",
        action="store_true",
        help="keep the kind cluster, for the next run to reuse",
    )
    add(
        "--host-address",
        metavar="IP",
        help="where the pods of a kubeconfig cluster reach this machine",
    )
    add("--out", metavar="DIR", help="the run's folder (default: a new one under reports/)")
    add("--fetch-only", action="store_true", help="get the programs that the trials take, and stop")
    add("--offline", action="store_true", help="fetch nothing; use only what is in the cache")
    add("--no-pull", action="store_true", help="take no image or Kubernetes binary from afar")
    add("--no-instrument", action="store_true", help="build and run the target with no addition")
    add("--hold", action="store_true", help="stop a failed trial before its clean-up")
    add("--attach", action="store_true", help="let you start the target, as in a debugger")
    add("--repeat", type=int, default=1, metavar="N", help="run each trial N times")
    add("--source", metavar="PATH", help="build the one --target from this checkout")
    add("--shard", metavar="I/N", help="run only the Ith of N parts")
    add("--shard-times", metavar="RUN", help="balance the parts by the times in this earlier run")
    for flag, value, text in (
        ("--image", "[COMPONENT=]IMAGE", "run the one --target, or a part of it, from this image"),
        ("--target", "TARGET", "only this target: a bundled name, a target file or its folder"),
        ("--target-version", "V", "run on this version, in place of each trial's own"),
        ("--workload", "W", "only this workload"),
        ("--fault", "PLAN", "only this plan: a name or a file"),
    ):
        add(flag, action="append", default=[], metavar=value, help=f"{text}; may be repeated")


def clusters(config: pytest.Config) -> ClusterChoice:
    given = config.option
    return ClusterChoice(given.cluster, given.kind_image, given.keep_cluster, given.host_address)


def is_dry(config: pytest.Config) -> bool:
    return bool(config.option.collectonly or config.option.fetch_only)


def read(config: pytest.Config) -> Options:
    given, here = config.option, config.invocation_params.dir
    settings.switch_on(given)
    settings.scaled(1)  # It refuses a bad scale.
    if given.repeat < 1:
        raise BadInputError(f"--repeat: {given.repeat} would run nothing. Give 1 or more.")
    if (given.source or given.image) and (len(given.target) != 1 or given.target_version[1:]):
        raise BadInputError(
            "--source and --image are about one version of one target. Name it with --target, "
            "and give --target-version at most once."
        )
    run = here / given.out if given.out else folder.fresh_under(here / "reports")
    return Options(
        clusters=clusters(config),
        run=Path(getattr(config, "workerinput", {}).get(RUN_KEY, run)),
        run_is_named=bool(given.out),
        targets=tuple(given.target),
        versions=tuple(given.target_version),
        workloads=tuple(given.workload),
        plans=tuple(given.fault),
        repeat=given.repeat,
        source=(here / given.source).resolve() if given.source else None,
        images=tuple(given.image),
        shard=Shard.parse(given.shard) if given.shard else None,
        recorded=summary.read(here / given.shard_times).results if given.shard_times else [],
        dry=is_dry(config),
        workers_refused=config.stash.get(WORKERS_REFUSED, False),
    )
