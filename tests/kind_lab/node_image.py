"""A node image for kind, for a machine that cannot pull kind's own.

It has kind's entrypoint and units, the pinned Kubernetes, containerd and etcd, and Debian. CoreDNS
is a unit in it, and no pod. It lacks kindnet and a volume provisioner, and it cannot write the
machine's kernel settings.
"""

import io
import json
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from reconverge.base import machine
from reconverge.images import oci
from reconverge.programs import cache, go, kubernetes, pinned
from reconverge.sandbox.mounts import KUBELET_WANTS

RELEASE = kubernetes.whole(kubernetes.default())
NAME = f"localhost/reconverge-node:v{RELEASE}"
DEBIAN = ["systemd-sysv", "dbus", "runc", "containerd", "containernetworking-plugins", "iptables"]
DEBIAN += ["iproute2", "conntrack", "ethtool", "kmod", "procps", "nftables"]
# Every other unit of Debian's stays off: many would act on the machine's kernel.
UNITS = ("systemd-journald.service", "systemd-journald.socket", "dbus.socket", "dbus.service")
FIRST = """\
#!/bin/sh -e
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
cd /kind/settings
for file in $(find . -type f); do
  [ ! -e "/proc/sys/$file" ] || mount --bind "$file" "/proc/sys/$file"
done
cd /
# In place of kindnet: the last number of a node's address is the third of its pods' addresses.
own=$(ip -4 -o address show dev eth0 | sed 's,.* inet \\([0-9.]*\\)/.*,\\1,')
sed -i "s/NUMBER/${own##*.}/" /etc/cni/net.d/lab.conflist
for number in $(seq 2 254); do
  [ "$number" = "${own##*.}" ] || echo "route add 10.244.$number.0/24 via ${own%.*}.$number"
done | ip -batch -
# Nothing outside the cluster has a route back to a pod.
nft 'add table ip lab
add chain ip lab leaving { type nat hook postrouting priority srcnat; }
add rule ip lab leaving ip saddr 10.244.0.0/16 ip daddr != 10.244.0.0/16 masquerade'
exec /usr/local/bin/entrypoint /sbin/init
"""
KUBEADM = """\
#!/bin/sh
[ "$1" != init ] || set -- "$@" --skip-phases=preflight,addon/coredns
exec /usr/bin/kubeadm "$@"
"""
# kubeadm tells each pod to ask this address. The kubeconfig is there only once it has run.
COREFILE = """\
cluster.local {
    bind 10.96.0.10
    kubernetes {
        kubeconfig /etc/kubernetes/admin.conf
    }
}
"""
NAMES = """\
#!/bin/sh -e
node=$(cat /etc/hostname)
if [ "${node%-worker*}" != "$node" ]; then
  server=$(getent ahostsv4 "${node%-worker*}-control-plane" | sed 's/ .*//;q')
  ip route replace 10.96.0.10/32 via "$server"
  exec sleep infinity
fi
ip address replace 10.96.0.10/32 dev lo
exec /usr/bin/coredns -conf /etc/Corefile
"""
COREDNS = """\
[Service]
ExecStart=/kind/bin/names
Restart=always
RestartSec=3
[Install]
WantedBy=multi-user.target
"""

CHANGES = [
    '--change=ENTRYPOINT ["/kind/bin/first"]',
    "--change=STOPSIGNAL 37",
    "--change=ENV container=docker",
    "--change=ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin",
]


def assemble(tools):
    """The image's file system, as a tar archive."""
    debian = cache.entry("Debian for the kind lab", DEBIAN, lambda job: bootstrap(job, tools))
    parts = [pinned.kind(), pinned.etcd(), pinned.containerd(), pinned.kubectl(), debian]
    parts.append(pinned.coredns())
    inputs = [*map(str, parts), Path(__file__).read_bytes()]
    return (
        cache.entry("the kind lab's node image", inputs, lambda job: build(job, debian / "root"))
        / "node.tar"
    )


def load(archive):
    """In the lab: give its Podman the image, and take away the nodes of an earlier lab."""
    subprocess.run(["podman", "rm", "--all", "--force"], check=True, stdout=subprocess.DEVNULL)
    if subprocess.run(["podman", "image", "exists", NAME], check=False).returncode:
        subprocess.run(
            ["podman", "import", "--quiet", *CHANGES, archive, NAME],
            check=True,
            stdout=subprocess.DEVNULL,
        )


def mirror(job):
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    sources = job.run(
        ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
    )
    return next(line.split()[1] for line in sources.splitlines() if line.split()[0] == release)


def bootstrap(job, tools):
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    command = [tools / "usr/sbin/debootstrap", "--variant=minbase", f"--include={','.join(DEBIAN)}"]
    job.run(
        [
            "unshare",
            "--mount",
            "--pid",
            "--uts",
            "--fork",
            *command,
            release,
            job.folder / "root",
            mirror(job),
        ],
        env={"DEBOOTSTRAP_DIR": str(tools / "usr/share/debootstrap")},
    )
    for bulk in (
        "var/cache/apt",
        "var/lib/apt",
        "usr/share/doc",
        "usr/share/locale",
        "usr/share/man",
    ):
        shutil.rmtree(job.folder / "root" / bulk)


def build(job, debian):
    root = job.folder / "root"
    job.run(["cp", "--archive", debian, root])
    kind = go.build("kind", module=pinned.PINS / "kind", reads=["sigs.k8s.io/kind"]).modules[
        "sigs.k8s.io/kind"
    ]
    shutil.copytree(
        kind / "images/base/files", root, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    add_programs(root)
    add_settings(job, root)
    add_images(job, root)
    for unneeded in root.glob("usr/bin/containerd*"):
        unneeded.unlink()
    job.run(["tar", "--create", "--file", job.folder / "node.tar", "--directory", root, "."])
    shutil.rmtree(root)


def write(root, path, content):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(content if isinstance(content, str) else json.dumps(content))


def kubeadm():
    if (packaged := pinned.kubectl().with_name("kubeadm")).exists():
        return packaged
    return kubernetes.build(RELEASE, ["kubeadm"]) / "kubeadm"


def add_programs(root):
    for program in (kubeadm(), kubernetes.kubelet(RELEASE), pinned.kubectl(), pinned.coredns()):
        shutil.copy(program, root / "usr/bin")
    for program in pinned.containerd().iterdir():
        shutil.copy(program, root / "usr/local/bin")
    write(root, "usr/local/bin/kubeadm", KUBEADM)
    write(root, "kind/bin/first", FIRST)
    write(root, "kind/bin/names", NAMES)
    for script in (*root.glob("usr/local/bin/*"), *root.glob("kind/bin/*")):
        script.chmod(0o755)
    shutil.copytree(root / "usr/lib/cni", root / "opt/cni/bin")


def add_settings(job, root):
    write(root, "kind/version", f"v{RELEASE}")
    for name, value in KUBELET_WANTS.items():
        write(root, f"kind/settings/{name}", f"{value}\n")
    (root / "etc/kubernetes/manifests").mkdir(parents=True)
    ipam = {"type": "host-local", "subnet": "10.244.NUMBER.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
    plugins = [{"type": "ptp", "ipam": ipam}]
    write(
        root,
        "etc/cni/net.d/lab.conflist",
        {"cniVersion": "1.0.0", "name": "lab", "plugins": plugins},
    )
    # kind applies these files, and fails if one is empty.
    note = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "no-kindnet", "namespace": "kube-system"},
    }
    for name in ("cni", "storage"):
        write(root, f"kind/manifests/default-{name}.yaml", note)

    # A container cannot raise its limits or lower its OOM score where the machine itself cannot.
    spec = json.loads(job.run([root / "usr/bin/ctr", "oci", "spec"]))
    del spec["process"]["rlimits"]
    write(root, "etc/containerd/cri-base.json", spec)
    config = root / "etc/containerd/config.toml"
    config.write_text(re.sub(r"(restrict_oom_score_adj = )false", r"\1true", config.read_text()))

    for link in (
        *root.glob("usr/lib/systemd/system/*.wants/*"),
        *root.glob("etc/systemd/system/*.wants/*"),
    ):
        if link.name not in UNITS:
            link.unlink()
    (root / "etc/systemd/system/systemd-journald-audit.socket").symlink_to("/dev/null")
    write(root, "etc/systemd/journald.conf.d/lab.conf", "[Journal]\nAudit=\nReadKMsg=no\n")
    write(root, "etc/Corefile", COREFILE)
    write(root, "etc/systemd/system/coredns.service", COREDNS)
    units = ("containerd", "kubelet", "coredns", "undo-mount-hacks")
    job.run(["chroot", root, "systemctl", "enable", *units])


def with_libraries(job, root, *paths):
    """Files of the node's own, with those that they load."""
    loaded = re.findall(r"(/\S+) \(0x", job.run(["chroot", root, "ldd", *paths]))
    real = job.run(["chroot", root, "realpath", *paths, *loaded]).split()
    return {
        path: root / source.lstrip("/")
        for path, source in zip((*paths, *loaded), real, strict=True)
    }


def add_images(job, root):
    """What kubeadm runs, put into the node's containerd under the names that it expects."""
    programs = pinned.kubectl().parent
    listed = job.run(
        [
            kubeadm(),
            "config",
            "images",
            "list",
            f"--kubernetes-version=v{RELEASE}",
        ]
    )
    names = {name.rpartition("/")[2].partition(":")[0]: [name] for name in listed.split()}
    names["pause"] += re.findall(
        r'sandbox_image = "(.+)"', (root / "etc/containerd/config.toml").read_text()
    )
    # Even conda-forge's static programs ask for the loader.
    libc = with_libraries(job, root, "/usr/bin/true")
    extensions = [f"/{path.relative_to(root)}" for path in root.glob("usr/lib/*/xtables/*.so")]
    iptables = [
        f"/usr/sbin/ip{v}tables{verb}" for v in ("", "6") for verb in ("", "-save", "-restore")
    ]
    contents = {
        name: libc | {f"/bin/{name}": programs / name} for name in names if name.startswith("kube-")
    }
    contents["kube-proxy"] |= {
        path.replace("/usr/sbin", "/bin"): source
        for path, source in with_libraries(job, root, *iptables, *extensions).items()
    }
    # Its manifest names it by this path.
    contents["kube-proxy"]["/usr/local/bin/kube-proxy"] = contents["kube-proxy"].pop(
        "/bin/kube-proxy"
    )
    contents |= {"etcd": {"/bin/etcd": pinned.etcd()}, "pause": {"/bin/pause": pinned.pause()}}

    with tarfile.open(root / "kind/images.tar", "w") as archive:
        listing = []
        for name, files in contents.items():
            image = oci.build(files, [f"/bin/{name}"], machine.architecture(), oci.Setting(user=0))
            manifest = json.loads(image.manifest)
            for digest, blob in image.blobs.items():
                add_file(archive, digest, blob)
            layers = [layer["digest"] for layer in manifest["layers"]]
            listing.append(
                {"Config": manifest["config"]["digest"], "Layers": layers, "RepoTags": names[name]}
            )
        add_file(archive, "manifest.json", json.dumps(listing).encode())
    write(
        root, "kind/import.toml", 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'
    )
    importing = "ctr -n k8s.io images import --no-unpack /kind/images.tar"
    script = f"containerd -c /kind/import.toml & {importing} && kill $! && wait"
    private = [
        "unshare",
        "--mount",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        f"--root={root}",
        "--mount-proc",
    ]
    job.run([*private, "sh", "-c", script], env={"PATH": "/usr/bin:/usr/sbin"})
    (root / "kind/images.tar").unlink()


def add_file(archive, name, content):
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))
