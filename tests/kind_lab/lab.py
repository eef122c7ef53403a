"""Run a command where kind works: lab.py COMMAND...

With Docker, or with kind's own node image in Podman, the command simply runs. Otherwise, as root
on Debian, it runs in private namespaces that have no route out, with a private Podman and a node
image that is assembled here. KIND_LAB=1 or KIND_LAB=0 decides instead, and KIND_LAB=docker
gives the lab Docker Engine in place of Podman.
"""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import traceback
from pathlib import Path

from filelock import FileLock

from reconverge.base.errors import HarnessError
from reconverge.kube import protobuf
from reconverge.programs import cache, debian, pinned, system
from reconverge.sandbox import cgroups, linux, mounts
from reconverge.sandbox.abilities import why_no_node

import docker_engine
import node_image

PACKAGES = ["podman", "netavark", "aardvark-dns", "runc", "iptables", "iproute2", "debootstrap"]
# Podman would swap a loopback resolver for public ones. Nothing listens at this address of ours.
RESOLVER = "198.51.100.1"
PODMAN = """\
[containers]
default_ulimits = ["nofile={files}:{files}", "nproc=16384:16384"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
[network]
network_backend = "netavark"
network_config_dir = "/run/lab/networks"
"""
STORAGE = (
    '[storage]\ndriver = "overlay"\nrunroot = "/run/lab/storage"\ngraphroot = "/var/lib/lab"\n'
)


def is_needed():
    if "KIND_LAB" in os.environ:
        return os.environ["KIND_LAB"] in ("1", "docker")
    if why_no_node() or not shutil.which("apt-get"):
        return False
    usable = (["docker", "info"], ["podman", "images", "--quiet", "kindest/node"])
    answers = (
        subprocess.run(a, capture_output=True, check=False) for a in usable if shutil.which(a[0])
    )
    return not any(answer.stdout and not answer.returncode for answer in answers)


def tools():
    """A tree of Podman and its helpers, to lay under the system's own files."""
    installed = Path("/var/lib/dpkg/status").read_bytes()

    def make(job):
        tree = debian.unpack(job, PACKAGES)
        # dpkg would have made these links.
        for name in ("iptables", "ip6tables"):
            (tree / "usr/sbin" / name).symlink_to("xtables-nft-multi")

    return cache.entry("Podman for the kind lab", [*PACKAGES, installed], make) / "tree"


def lay_under(folder, *trees):
    layers = ":".join(str(layer) for layer in (folder, *trees) if Path(layer).is_dir())
    linux.mount("overlay", folder, "overlay", options=f"lowerdir={layers}")


def furnish(groups, tree, storage):
    cgroups.join(groups)
    linux.unshare(
        linux.NEW_MOUNTS | linux.NEW_NET | linux.NEW_UTS | linux.NEW_IPC | linux.NEW_CGROUP
    )
    unified = cgroups.unified()
    mounts.make_private()
    mounts.mount_proc()
    mounts.prepare_node()
    cgroups.mount(groups, alone=unified)
    if not unified:
        # Nodes that shared the machine's cgroup2 root would get in one another's way.
        (cgroups.ROOT / "unified").mkdir()
        linux.mount("cgroup2", cgroups.ROOT / "unified", "cgroup2")
    linux.mount("tmpfs", "/dev/shm", "tmpfs")
    socket.sethostname("lab")

    lab = Path("/run/lab")
    # kind mounts /lib/modules into its node, whether the machine has it or not.
    (lab / "usr/lib/modules").mkdir(parents=True)
    (lab / "etc").mkdir()
    (lab / "etc/resolv.conf").write_text(f"nameserver {RESOLVER}\n")
    lay_under("/usr", tree / "usr", lab / "usr")
    lay_under("/usr/sbin", tree / "sbin", lab / "usr/lib/modules")
    lay_under("/usr/bin", tree / "bin", lab / "usr/lib/modules")
    lay_under("/usr/lib", tree / "lib", lab / "usr/lib")
    lay_under("/etc", tree / "etc")
    linux.mount(lab / "etc/resolv.conf", "/etc/resolv.conf", flags=linux.BIND)
    Path("/var/lib/lab").mkdir()
    linux.mount(storage, "/var/lib/lab", flags=linux.BIND)
    Path("/var/lib/containers").mkdir(exist_ok=True)
    linux.mount("tmpfs", "/var/lib/containers", "tmpfs")

    (lab / "containers.conf").write_text(
        PODMAN.format(files=resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    (lab / "storage.conf").write_text(STORAGE)
    os.environ.update(
        CONTAINERS_CONF=str(lab / "containers.conf"),
        CONTAINERS_STORAGE_CONF=str(lab / "storage.conf"),
        KIND_EXPERIMENTAL_PROVIDER="podman",
        RECONVERGE_KIND_IMAGE=node_image.NAME,
        KIND_LAB="0",
        PATH=f"{os.environ['PATH']}:/usr/sbin",
    )
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{RESOLVER}/32", "dev", "lo"], check=True)


def be_init(command):
    """Process 1 has to collect Podman's orphans."""
    running = subprocess.Popen(command)
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: running.terminate())
    while True:
        pid, status = os.wait()
        if pid == running.pid:
            return os.waitstatus_to_exitcode(status) % 256


def in_lab(command):
    # Nothing can be fetched from inside.
    for program in (
        pinned.registry,
        pinned.toxiproxy,
        pinned.crane,
        system.NFT.install,
        pinned.helm,
        protobuf.decoder,
    ):
        program()
    tree = tools()
    archive = node_image.assemble(tree)
    docker = docker_engine.tools() if os.environ.get("KIND_LAB") == "docker" else None
    storage = archive.with_name("docker" if docker else "podman")
    storage.mkdir(exist_ok=True)
    groups = cgroups.plan(f"reconverge-lab-{os.getpid()}")
    with FileLock(f"{storage}.lock"):
        cgroups.create(groups)
        try:
            linux.unshare(linux.NEW_PID)
            if not (child := os.fork()):
                code = 3
                try:
                    linux.die_with_parent()
                    furnish(groups, tree, storage)
                    if docker:
                        docker_engine.start(docker, archive)
                    else:
                        node_image.load(archive)
                    code = be_init(command)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(code)
            # Ctrl-C reaches the command from the terminal.
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        finally:
            cgroups.remove(groups)


if __name__ == "__main__":
    if not is_needed():
        os.execvp(sys.argv[1], sys.argv[1:])
    try:
        sys.exit(in_lab(sys.argv[1:]))
    except HarnessError as error:
        sys.exit(f"reconverge: {error}")
