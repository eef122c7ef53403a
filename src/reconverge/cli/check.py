"""`reconverge check`: one target under every plan that can touch it."""

import argparse

import pytest

from reconverge.base import bundled
from reconverge.cli import suite
from reconverge.targets import release
from reconverge.targets import target as targets

_QUIET = ("-qq", "--tb=no", "--disable-warnings", "--override-ini=console_output_style=classic")


def run(given: argparse.Namespace) -> int:
    # Check the names here, so that a mistake is reported without pytest's output around it.
    target = targets.load(given.target)
    for version in given.version:
        target.version(version)
    for workload in given.workload:
        target.workload(workload)
    for plan in given.fault:
        target.plan(plan)
    for version in given.version or [target.default_version]:
        if target.spec.versions[version].kubernetes:
            release.kubernetes_of(target, version)
    trials = len(given.fault) * given.repeat * len(given.workload or target.spec.workloads)
    workers = given.n or ("0" if trials * max(1, len(given.version)) == 1 else "auto")
    named = {
        "--target": [given.target],
        "--target-version": given.version,
        "--workload": given.workload,
        "--fault": given.fault,
        "--repeat": [given.repeat],
        "--cluster": [given.cluster],
        "--kind-image": [given.kind_image],
        "--host-address": [given.host_address],
        "--source": [given.source],
        "--image": given.image,
        "--shard": [given.shard],
        "--shard-times": [given.shard_times],
        "--out": [given.out],
        "--numprocesses": [workers],
    }
    words = [f"{flag}={v}" for flag, values in named.items() for v in values if v is not None]
    switches = {
        "--keep-cluster": given.keep_cluster,
        "--hold": given.hold,
        "--attach": given.attach,
    }
    words += [flag for flag, is_on in switches.items() if is_on]
    return suite.through_pytest(
        [str(bundled.SUITES / "test_conformance.py"), *words, *_QUIET], _UseCheckOutput()
    )


class _UseCheckOutput:
    """A pytest plugin that replaces pytest's progress and failures with those of `check`."""

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        from reconverge.plugin import SUMMARY_WRITER  # noqa: PLC0415 (pytest has to import it first)
        from reconverge.plugin.check_output import CheckOutput  # noqa: PLC0415

        config.pluginmanager.register(
            CheckOutput(config, config.stash[SUMMARY_WRITER]), "reconverge-check-output"
        )
