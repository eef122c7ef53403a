"""The file system as a node sees it: its own state in memory, and the machine out of reach."""

import os
from pathlib import Path

from reconverge.sandbox import linux

_NODE_STATE = {"kubelet", "containerd", "cni"}
# The kubelet writes these machine-wide settings unless they already hold its values.
KUBELET_WANTS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def make_private() -> None:
    linux.mount("none", "/", flags=linux.RECURSIVE | linux.PRIVATE)


def mount_proc() -> None:
    linux.mount("proc", "/proc", "proc")


def prepare_node() -> None:
    for folder in ("/run", "/var/log"):
        linux.mount("tmpfs", folder, "tmpfs", options="mode=755")
    _shadow_var_lib()
    linux.mount("sysfs", "/sys", "sysfs")
    _guard_kernel_settings()
    # Cut off from the machine above, mounts may now spread between the kubelet and its pods.
    linux.mount("none", "/", flags=linux.RECURSIVE | linux.SHARED)


def _shadow_var_lib() -> None:
    """Hide only the node's folders: a checkout or the cache may live here too."""
    var_lib = Path("/var/lib")
    kept = [p for p in var_lib.iterdir() if p.is_dir() and p.name not in _NODE_STATE]
    links = {path: path.readlink() for path in kept if path.is_symlink()}
    original = os.open(var_lib, os.O_PATH)
    linux.mount("tmpfs", var_lib, "tmpfs", options="mode=755")
    for path in kept:
        if path in links:
            path.symlink_to(links[path])
        else:
            path.mkdir()
            source = f"/proc/self/fd/{original}/{path.name}"
            linux.mount(source, path, flags=linux.BIND | linux.RECURSIVE)
    os.close(original)


def _guard_kernel_settings() -> None:
    """Leave only the settings of our own network namespace writable."""
    settings = Path("/proc/sys")
    linux.mount(settings / "net", settings / "net", flags=linux.BIND)
    linux.mount(settings, settings, flags=linux.BIND | linux.RECURSIVE)
    linux.mount("none", settings, flags=linux.BIND | linux.REMOUNT | linux.READ_ONLY)
    for name, value in KUBELET_WANTS.items():
        if (settings / name).exists():
            stand_in = Path("/run", name.replace("/", "."))
            stand_in.write_text(f"{value}\n")
            linux.mount(stand_in, settings / name, flags=linux.BIND)
