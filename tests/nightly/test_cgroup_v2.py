"""The embedded node under cgroup v2, in a virtual machine. That is too slow to judge a deadline."""

import shutil
import sys

import pytest

from reconverge.programs import go

import support
import virtual_machine

TRIAL = """
import sys
from pathlib import Path
from reconverge.clusters.choice import ClusterChoice
from reconverge.trial.runner import Runner
import support

with Runner(Path(sys.argv[1], "run"), ClusterChoice("embedded"), baselines=0) as runner:
    result = runner.run(support.case(sys.argv[1]))
held = [contract.name for contract in result.contracts if contract.outcome == "held"]
for log in () if "converges" in held else runner.folder.glob("clusters/*/*.log"):
    print(log.name, log.read_text()[-2000:])
print("it converges" if "converges" in held else result.message)
print("cgroups left:", [*Path("/sys/fs/cgroup").rglob("reconverge-*")])
"""
UNIT = """
[Unit]
DefaultDependencies=no
[Service]
ExecStart=/bin/sh /run/inside
StandardOutput=tty
StandardError=tty
"""
UNDER_SYSTEMD = f"""
(export -p; cat /run/trial.sh) > /run/inside
echo '{UNIT}' > /etc/systemd/system/trial.service
exec /usr/lib/systemd/systemd --unit=trial.service --system --show-status=no
"""
# As in a privileged container. It runs the command that the refusal gives.
IN_A_CONTAINER = f"""
cd /sys/fs/cgroup
echo +cpu +cpuset +memory +pids > cgroup.subtree_control
mkdir container; echo 0 > container/cgroup.procs; cd /
cat > /run/inside <<'END'
umount /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup
said=$({sys.executable} -c 'from reconverge.sandbox import cgroups as c; print(c.why_undivided())')
sh -c "$(echo "$said" | cut -d'`' -f2)"
. /run/trial.sh
END
exec unshare --cgroup --mount sh /run/inside
"""
STARTS = {"alone": ". /run/trial.sh", "systemd": UNDER_SYSTEMD, "container": IN_A_CONTAINER}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (support.CAN_RUN_A_NODE and shutil.which("apt-get")), reason="needs root on Debian"
    ),
]


@pytest.mark.parametrize("start", STARTS)
def test_a_pod_runs_and_no_cgroup_is_left(runner, tmp_path, start):
    pod = {"manifests": "deployment.yaml"}
    images = {"widgets:1": {"programs": ["widgets"]}}
    target = support.widgets(tmp_path / "pod", run=pod, images=images, timeout="10m")
    runner.fetch(support.case(target))
    (tmp_path / "trial.py").write_text(TRIAL)
    script = f"""
    export RECONVERGE_TIMEOUT_SCALE=10 PYTHONPATH={support.WIDGETS.parent}
    # A trial asks Go whether the target's code has changed.
    export PATH=$PATH:{go.for_users().parent}
    echo '{sys.executable} {tmp_path}/trial.py {target}; echo the end; sleep 9' > /run/trial.sh
    {STARTS[start]}
    """
    printed = virtual_machine.run(script, tmp_path, timeout=1500)
    assert printed[-3:] == ["it converges", "cgroups left: []", "the end"]
