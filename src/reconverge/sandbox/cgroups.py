"""A child of our own cgroup in each hierarchy, for the node to treat as its root."""

import errno
import os
import time
from pathlib import Path

from reconverge.sandbox import linux

ROOT = Path("/sys/fs/cgroup")
_NEEDED = {"cpu", "cpuset", "memory", "pids"}
_PATIENCE, _POLL = 10, 0.01
_MOVE_ASIDE = f"cd {ROOT}; mkdir init; xargs -n1 <cgroup.procs >init/cgroup.procs"


def unified() -> bool:
    """Whether this machine has cgroup v2 alone."""
    return (ROOT / "cgroup.controllers").exists()


def is_systemds() -> bool:
    """Whether cgroup v2 is managed by systemd, which can give the node a group of its own."""
    return unified() and Path("/run/systemd/system").is_dir()


def why_undivided() -> str | None:
    """Under cgroup v2, why there is no group that can hand controllers to a child."""
    if not unified() or _can_be_divided(_parents()[""]):
        return None
    return (
        "the embedded node needs a cgroup with no other process. Run it under systemd, or in a "
        f"container first move its processes aside: `{_MOVE_ASIDE}`"
    )


def _can_be_divided(group: Path) -> bool:
    """One that holds processes cannot, unless it is the machine's root. Only that has no type."""
    return not (group / "cgroup.type").exists() or not (group / "cgroup.procs").read_text()


def _parents() -> dict[str, Path]:
    """Where our children go: in our own groups, or beside a container's processes."""
    own = _hierarchies()
    is_aside = unified() and own[""].parent == ROOT and _can_be_divided(ROOT)
    return {"": ROOT} if is_aside else own


def _hierarchies() -> dict[str, Path]:
    """Our cgroup in each mounted hierarchy, by the names of its controllers."""
    mounted: dict[frozenset[str], tuple[str, str]] = {}
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        fields = line.split()
        if fields[-3] in ("cgroup", "cgroup2") and Path(fields[4]).is_relative_to(ROOT):
            names = fields[-1].split(",") if fields[-3] == "cgroup" else [""]
            mounted[frozenset(names)] = (fields[3], fields[4])
    found = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, own = line.split(":", 2)
        for options, (top, point) in mounted.items():
            if set(controllers.split(",")) <= options:
                found[controllers] = Path(point, os.path.relpath(own, top))
    return found


def plan(name: str) -> dict[str, Path]:
    return {controllers: parent / name for controllers, parent in _parents().items()}


def create(groups: dict[str, Path]) -> None:
    for controllers, group in groups.items():
        if unified():
            _delegate(group.parent, leaf="keeper")
        group.mkdir()
        if "cpuset" in controllers.split(","):
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())


def join(groups: dict[str, Path]) -> None:
    for group in groups.values():
        (group / "cgroup.procs").write_text("0")


def mount(groups: dict[str, Path], *, alone: bool) -> None:
    """Inside new cgroup and mount namespaces, show only our groups, each as a root."""
    if alone:
        linux.mount("cgroup2", ROOT, "cgroup2")
        _delegate(ROOT, leaf="init")
        return
    linux.mount("tmpfs", ROOT, "tmpfs")
    for controllers in filter(None, groups):
        named = controllers.startswith("name=")
        point = ROOT / controllers.removeprefix("name=")
        point.mkdir()
        options = f"none,{controllers}" if named else controllers
        linux.mount("cgroup", point, "cgroup", options=options)
        if "," in controllers:
            for alias in controllers.split(","):
                (ROOT / alias).symlink_to(point.name)


def remove(groups: dict[str, Path]) -> None:
    for group in groups.values():
        for folder, _, _ in os.walk(group, topdown=False):
            _remove_when_empty(Path(folder))


def _remove_when_empty(group: Path) -> None:
    """A killed process stays in its group a while, and cgroup v1 has no event for its leaving."""
    deadline = time.monotonic() + _PATIENCE
    while group.exists():
        try:
            group.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                raise
            time.sleep(_POLL)


def _delegate(group: Path, *, leaf: str) -> None:
    """Under cgroup v2, a group hands controllers to its children only if it holds no process."""
    control = group / "cgroup.subtree_control"
    if set(control.read_text().split()) >= _NEEDED:
        return
    if not _can_be_divided(group):
        if (group / "cgroup.procs").read_text().split() != [str(os.getpid())]:
            raise OSError(f"the cgroup {group} holds other processes, so it cannot be divided")
        (group / leaf).mkdir(exist_ok=True)
        (group / leaf / "cgroup.procs").write_text("0")
    available = (group / "cgroup.controllers").read_text().split()
    control.write_text(" ".join(f"+{controller}" for controller in available))
