"""Docker Engine for the lab, with a socket and a data folder of its own."""

import json
import os
import subprocess
import time
from pathlib import Path

from reconverge.base.errors import HarnessError, log_tail
from reconverge.programs import cache

import node_image

# Debian 12's own asks a privileged container for every capability, even one that the machine
# lacks. These need no newer libraries than it has.
RELEASE = "trixie"
PACKAGES = ["docker.io", "docker-cli", "containerd"]
KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"
HOME = Path("/run/lab/docker")


def tools():
    def make(job):
        (job.folder / "lists/partial").mkdir(parents=True)
        source = f"deb [signed-by={KEYS}] {node_image.mirror(job)} {RELEASE} main\n"
        (job.folder / "sources.list").write_text(source)
        options = [
            f"-oDir::Etc::SourceList={job.folder / 'sources.list'}",
            f"-oDir::Etc::SourceParts={job.folder / 'none'}",
            f"-oDir::Etc::Parts={job.folder / 'lists/partial'}",
            f"-oDir::State::Lists={job.folder / 'lists'}",
            f"-oDir::Cache={job.folder}",
            "-oDebug::NoLocking=1",
            "-oAPT::Sandbox::User=root",
        ]
        job.run(["apt-get", "update", *options])
        job.run(["apt-get", "download", *options, *PACKAGES])
        for package in job.folder.glob("*.deb"):
            job.run(["dpkg-deb", "--extract", package, "tree"])
            package.unlink()

    return cache.entry("Docker for the kind lab", [RELEASE, *PACKAGES], make) / "tree"


def start(tree, archive):
    """In the lab: start it, give it the node image, and take away an earlier lab's nodes."""
    HOME.mkdir()
    os.environ.update(
        PATH=f"{tree}/usr/bin:{tree}/usr/sbin:{tree}/usr/libexec/docker:{os.environ['PATH']}",
        DOCKER_HOST=f"unix://{HOME}/socket",
        DOCKER_CONFIG=str(HOME),
        KIND_EXPERIMENTAL_PROVIDER="docker",
    )
    settings = {"data-root": "/var/lib/lab", "hosts": [os.environ["DOCKER_HOST"]]}
    (HOME / "daemon.json").write_text(json.dumps(settings))
    with (HOME / "log").open("w") as log:
        argv = ["dockerd", f"--config-file={HOME}/daemon.json"]
        daemon = subprocess.Popen(argv, stdout=log, stderr=log, start_new_session=True)
    while (listed := docker("ps", "--all", "--quiet", check=False)).returncode:
        if daemon.poll() is not None:
            raise HarnessError(f"dockerd exited.{log_tail(HOME / 'log')}")
        time.sleep(0.2)
    for container in listed.stdout.split():
        docker("rm", "--force", "--volumes", container)
    if docker("image", "inspect", node_image.NAME, check=False).returncode:
        docker("import", *node_image.CHANGES, archive, node_image.NAME)


def docker(*words, check=True):
    return subprocess.run(["docker", *words], capture_output=True, text=True, check=check)
