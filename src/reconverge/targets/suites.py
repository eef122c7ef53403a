"""How each runner of a `suite` step is had, and started."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from reconverge.programs import go, pinned
from reconverge.targets import build
from reconverge.targets.release import Release
from reconverge.workload.steps import Suite

# With this, controller-runtime's envtest takes the kubeconfig's cluster, and starts none.
VARIABLES = {"USE_EXISTING_CLUSTER": "true"}
_IN_OUR_NAMESPACE = ("--namespace={namespace}", "--parallel=1")


@dataclass(frozen=True)
class Command:
    words: tuple[str | Path, ...]
    folder: Path


def fetch(release: Release) -> None:
    """Get the runners that a release's workloads take, while there is still a network."""
    for steps in release.target.spec.workloads.values():
        for step in steps:
            if isinstance(step, Suite):
                command_of(step, release)


def command_of(step: Suite, release: Release) -> Command:
    """Its words may hold placeholders."""
    here, words = release.target.folder, list[str | Path]()
    match step.runner:
        case "chainsaw":
            own = shutil.which("chainsaw", path=release.search_path)
            words += [
                own or pinned.chainsaw(),
                "test",
                step.suite,
                *_IN_OUR_NAMESPACE,
                "--no-color",
            ]
        case "kuttl":
            words += [release.program("kubectl-kuttl"), "test", step.suite, *_IN_OUR_NAMESPACE]
            words += ["--start-kind=false", "--start-control-plane=false"]
        case "pytest":
            words += [release.program("pytest"), "-pno:cacheprovider", step.suite]
        case "ginkgo":
            # `go test` runs a package's tests in its folder, too.
            words, here = [_compiled(step, release)], here / step.suite
    return Command((*words, *step.args), here)


def _compiled(step: Suite, release: Release) -> Path:
    digest = hashlib.sha256(step.suite.encode()).hexdigest()[:8]
    output = release.output.with_name(f"{release.key}-suite-{digest}")
    argv = [str(go.for_users()), "test", "-c", "-tags=e2e", "-o", str(output / "suite"), "."]
    folder = release.target.folder / step.suite
    build.once(step.suite, argv, folder=folder, path=release.search_path, output=output)
    return output / "suite"
