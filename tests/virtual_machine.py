"""Run a script as process 1 of a virtual machine that has cgroup v2, and no network.

It is emulated, and about 20 times slower than its host. It sees the host's files, with Debian's
kernel modules and systemd laid over them, and its writes stay in its memory.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from reconverge.programs import cache, debian

PACKAGES = ["qemu-system-x86", "linux-image-amd64", "busybox-static", "kmod", "systemd"]
FOR_THE_ROOT = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]
SHARED = "local,security_model=none,readonly=on,multidevs=remap"
INIT = """\
#!/busybox sh
/busybox --install -s /
export PATH=/
for module in /modules/*; do insmod $module; done
ip link set lo up
mkdir -p /host /tree /own /root
for share in host tree; do
    mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 $share /$share
done
mount -t tmpfs own /own
mkdir /own/upper /own/work
mount -t overlay -o lowerdir=/tree:/host,upperdir=/own/upper,workdir=/own/work root /root
cd /root
mount -t proc proc proc
mount -t sysfs sys sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t devtmpfs dev dev
mkdir dev/shm dev/pts
mount -t tmpfs shm dev/shm
mount -t devpts pts dev/pts
mount -t tmpfs run run
cp /script run/script
export PATH=/usr/sbin:/usr/bin HOME={home} RECONVERGE_CACHE={cache} RECONVERGE_OFFLINE=1
exec /busybox switch_root /root /bin/sh /run/script
"""


def tools():
    def make(job):
        tree = debian.unpack(job, PACKAGES)
        # On the host these are links into /usr, which a folder laid over them would hide.
        for name in ("bin", "sbin", "lib"):
            job.run(["cp", "--archive", tree / name, tree / "usr"])
            shutil.rmtree(tree / name)
        (tree / "lib").symlink_to("usr/lib")
        (tree / "depmod").symlink_to("usr/bin/kmod")
        job.run([tree / "depmod", f"--basedir={tree}", _kernel(tree).name.partition("-")[2]])

    installed = Path("/var/lib/dpkg/status").read_bytes()
    return cache.entry("the virtual machine", [*PACKAGES, installed], make) / "tree"


def run(script, folder, timeout):
    """Return what it printed, up to the line `the end`."""
    tree = tools()
    libraries = f"{tree}/usr/lib/x86_64-linux-gnu"
    argv = [
        *(tree / "usr/bin/qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2"),
        *("-m", "6G", "-nographic", "-nodefaults", "-serial", "stdio", "-no-reboot"),
        *("-L", tree / "usr/share/qemu", "-L", tree / "usr/share/seabios", "-nic", "none"),
        *("-virtfs", f"{SHARED},path=/,mount_tag=host"),
        *("-virtfs", f"{SHARED},path={tree},mount_tag=tree"),
        *("-kernel", _kernel(tree), "-initrd", _initrd(tree, script, folder)),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off apparmor=0"),
    ]
    env = os.environ | {"LD_LIBRARY_PATH": libraries, "QEMU_MODULE_DIR": f"{libraries}/qemu"}
    lines = []
    with subprocess.Popen(
        ["timeout", str(timeout), *argv], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as machine:
        for line in machine.stdout:
            lines.append(line.decode(errors="replace").strip())
            print(lines[-1], file=sys.stderr)
            if lines[-1] == "the end":
                break
        machine.terminate()
    return lines


def _kernel(tree):
    return next(tree.glob("boot/vmlinuz-*"))


def _initrd(tree, script, folder):
    (root := folder / "initrd/modules").mkdir(parents=True)
    (modules,) = tree.glob("usr/lib/modules/*")
    needs = dict(line.split(":") for line in (modules / "modules.dep").read_text().splitlines())
    wanted = (path for name in FOR_THE_ROOT for path in needs if path.endswith(f"/{name}.ko"))
    in_order = dict.fromkeys(
        module for path in wanted for module in (*needs[path].split()[::-1], path)
    )
    for number, path in enumerate(in_order):
        shutil.copy(modules / path, root / f"{number:02}.ko")
    root = root.parent
    shutil.copy(tree / "usr/bin/busybox", root)
    places = {"home": Path.home(), "cache": cache.root()}
    (root / "init").write_text(INIT.format(**{k: shlex.quote(str(v)) for k, v in places.items()}))
    (root / "init").chmod(0o755)
    (root / "script").write_text(script)
    pack = "./busybox find . | ./busybox cpio -o -H newc > ../initrd.cpio"
    subprocess.run(["sh", "-c", pack], cwd=root, check=True, capture_output=True)
    return folder / "initrd.cpio"
