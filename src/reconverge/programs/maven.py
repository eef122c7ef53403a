"""Jars from the repositories that the user's Maven settings name."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.programs import cache, conda
from reconverge.programs.job import Job

_MAVEN = ["maven ==3.9.16"]
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"


def fetch(name: str, digests: Mapping[str, str]) -> Path:
    """The folder with some artifacts, each as ARTIFACT-CLASSIFIER.jar.

    `digests` has the SHA-256 of each `GROUP:ARTIFACT:VERSION:jar:CLASSIFIER`.
    """

    def make(job: Job) -> None:
        cache.refuse_if_offline()
        mvn, variables = _maven()
        # The user's own local repository stays as it is.
        local = job.folder / "repository"
        flags = ["-B", f"-Dmaven.repo.local={local}", "-DoutputDirectory=.", "-Dmdep.stripVersion"]
        for artifact, digest in digests.items():
            job.run(
                [mvn, _COPY, f"-Dartifact={artifact}", *flags],
                env=variables,
                downloads_from=lambda: "Maven's repository",
                logs_output=True,
            )
            _, stem, _, _, classifier = artifact.split(":")
            jar = job.folder / f"{stem}-{classifier}.jar"
            if hashlib.sha256(jar.read_bytes()).hexdigest() != digest:
                raise HarnessError(f"what Maven delivered as {artifact} has another digest.")
        shutil.rmtree(local)

    return cache.entry(name, [*digests, *digests.values()], make)


def _maven() -> tuple[Path, dict[str, str]]:
    """A project that builds with Gradle may have none."""
    if found := shutil.which("mvn"):
        return Path(found), {}
    folder = conda.install("Maven", _MAVEN)
    # The user's own Java is the one that trusts the certificate of their repository.
    has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
    return folder / "mvn", {} if has_java else {"JAVA_HOME": str(folder.parent / "lib/jvm")}
