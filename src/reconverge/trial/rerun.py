"""The commands that repeat a trial."""

import shlex
import shutil
import sys
from pathlib import Path

from reconverge.base.files import shown
from reconverge.clusters.choice import ClusterChoice
from reconverge.trial.case import Case


def program(name: str) -> str:
    """One of this environment's programs, as the user would have to type it."""
    ours = Path(sys.executable).with_name(name)
    return (
        name if shutil.which(name) == str(ours) or not ours.exists() else shlex.quote(shown(ours))
    )


def check(case: Case, clusters: ClusterChoice) -> str:
    spec = case.target.spec
    words = ["check", case.target.given_as]
    if origin := case.target.origin:
        words += ["--version", origin.base, *origin.arguments()]
    elif len(spec.versions) > 1:
        words += ["--version", case.version]
    words += ["--workload", case.workload] if len(spec.workloads) > 1 else []
    words += ["--fault", case.plan.given_as, *clusters.arguments()]
    return f"{program('reconverge')} {shlex.join(words)}"
