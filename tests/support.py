"""What several test modules share."""

import base64
import contextlib
import http.server
import json
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
import yaml

from reconverge.base import documents, machine
from reconverge.faults.plan import Plan
from reconverge.history import records as r
from reconverge.history import store
from reconverge.history.history import History
from reconverge.images import oci
from reconverge.kube.expectation import Expectation
from reconverge.sandbox.abilities import why_no_namespaces, why_no_node
from reconverge.targets import release
from reconverge.targets import target as targets
from reconverge.targets.image_spec import ImageSpec
from reconverge.trial.case import Case

WIDGETS = Path(__file__).parent / "widgets"
CAN_RUN_A_NODE = not why_no_node()
NEEDS_NAMESPACES = pytest.mark.skipif(bool(why_no_namespaces()), reason="needs namespaces")
RECONVERGE = str(Path(sys.executable).with_name("reconverge"))
# The limit allows the one user namespace that makes us user 1000, and no more. It is the outer
# namespace's own, so the machine's stays as it is. So does its network, as we get an empty one.
NO_NAMESPACES = [
    *("unshare", "--user", "--map-root-user", "--net", "sh", "-ec"),
    "ip link set lo up; echo 1 > /proc/sys/user/max_user_namespaces;"
    'exec unshare --user --map-user=1000 --map-group=1000 "$@"',
    "sh",
]


def widgets(folder, *, defect="", timeout=None, bugs=None, more_contracts=(), **keys):
    """A copy of the widgets target, with some keys replaced. Return its folder."""
    shutil.copytree(WIDGETS, folder, dirs_exist_ok=True)
    spec = yaml.safe_load((WIDGETS / "target.yaml").read_text())
    if defect:
        spec["run"]["command"].append(f"-defect={defect}")
    spec["contracts"] += more_contracts
    if timeout:
        spec["workloads"]["create"][-1]["timeout"] = timeout
    (folder / "target.yaml").write_text(yaml.safe_dump(spec | keys, sort_keys=False))
    if bugs:
        (folder / "known-bugs.yaml").write_text(yaml.safe_dump({"bugs": bugs}))
    return folder


def hooked(folder, command=(sys.executable, "server.py"), **keys):
    """The widgets target with a second component, which serves its webhooks."""
    shutil.copytree(WIDGETS.with_name("webhook"), folder, dirs_exist_ok=True)
    webhook = {
        "command": list(command),
        "manifests": "manifests.yaml",
        "skip": "Certificate",
        "certificate": "serving",
    }
    newer = {"apiVersion": "example.test/v2", "kind": "Widget", "metadata": {"name": "one"}}
    ready = {"wait": "widgets/one", "for": "condition=Ready"}
    return widgets(
        folder,
        setup=[],
        run={"components": {"webhook": webhook, "controller": {"command": ["widgets"]}}},
        workloads={"create": [{"apply": newer | {"spec": {"size": 1}}}, ready]},
        **keys,
    )


def plan(*faults, name="ad-hoc"):
    return documents.build(Plan, {"name": name, "faults": faults}, "plan")


def case(folder=WIDGETS, what="none", *, workload=None, by_name=True, **keys):
    """`what` is a plan, its name, or one fault."""
    target = targets.load(folder)
    if isinstance(what, str):
        what = target.plan(what)
    elif isinstance(what, dict):
        what = plan(what)
    workload = workload or next(iter(target.spec.workloads))
    keys = {"tells_slow_from_stuck": False} | keys
    return Case(target, target.default_version, workload, what, by_name=by_name, **keys)


def saved(runner, result):
    return store.read(runner.folder / result.folder / store.FILE)


def exchanges(history):
    """Each request of the target's, with its reply."""
    replies = {reply.id: reply for reply in history.of(r.Reply)}
    return [(ask, replies[ask.id]) for ask in history.of(r.Request) if ask.id in replies]


def hit_replies(history):
    hit = {hit.id for hit in history.of(r.Hit)}
    return [reply for reply in history.of(r.Reply) if reply.id in hit]


def command(*words, cwd, **options):
    """Run the real `reconverge` command."""
    return subprocess.run(
        [RECONVERGE, *map(str, words)],
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
        **options,
    )


def summary(run):
    return json.loads((run / "summary.json").read_text())


def processes_under(folder):
    """The processes whose command line or working folder is in `folder`."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            where = (entry / "cmdline").read_text(errors="replace") + str(
                (entry / "cwd").readlink()
            )
        except OSError:
            continue
        if str(folder) in where:
            found.append(where)
    return found


class Story:
    """Writes a history by hand, for the tests of what judges one."""

    READY = Expectation("widgets.example.test", "condition=Ready", "trial-0", "one")

    def __init__(self, plan="p", **contracts):
        names = {
            "target": "t",
            "version": "1",
            "cluster": "c",
            "workload": "w",
            "namespace": "trial-0",
            "started": "2030-01-01T12:00:00.000+00:00",
            "digest_key": "k",
        }
        promises = [
            r.ContractAdded(contract=n.replace("_", "-"), settings=k) for n, k in contracts.items()
        ]
        self.records = [r.Header(**names, plan=plan), *promises, r.Phase(name="work")]
        self._steps = 0

    def add(self, *records):
        self.records += records
        return self

    def change(self, t, obj, event="MODIFIED", resource=READY.resource):
        return self.add(r.Change(t=t, event=event, resource=resource, object=obj))

    def widget(self, t, ready, event="MODIFIED", **status):
        condition = {"type": "Ready", "status": str(ready), "reason": "" if ready else "Stuck"}
        meta = {
            "name": "one",
            "namespace": "trial-0",
            "uid": "u1",
            "resourceVersion": str(len(self.records)),
        }
        return self.change(
            t, {"metadata": meta, "status": {"conditions": [condition], **status}}, event
        )

    def wait(self, t, until, outcome="done", *, expects=READY, timeout=30, **keys):
        self._steps += 1
        step = r.Step(
            t=t,
            number=self._steps,
            action="wait",
            text="",
            expects=expects,
            timeout=timeout,
            **keys,
        )
        return self.add(step, r.StepEnd(t=until, number=self._steps, outcome=outcome))

    def fault(self, hits, off, name="f"):
        self.add(r.Armed(fault=name, family="errors", text=f"fault {name}", bounded=False))
        self.add(*(r.Hit(t=t, fault=name, id=0) for t in hits))
        return self.add(r.Switch(t=off, fault=name, on=False)) if off else self

    def write(self, t, verb="update", status=200, **keys):
        number = len(self.records)
        where = {
            "group": "example.test",
            "resource": "widgets",
            "namespace": "trial-0",
            "name": "one",
            "component": "widgets",
        }
        request = r.Request(t=t, id=number, verb=verb, **where | keys)
        return self.add(request, r.Reply(t=t, id=number, status=status, stored=status))

    def until(self, end, rest=None):
        phases = [r.Phase(t=rest, name="rest")] if rest is not None else []
        records = [*self.records, *phases, r.Phase(t=end, name="end")]
        return History(sorted(records, key=lambda record: record.t))


def violation(contract, history, baselines):
    """The first violation that a contract finds, or None."""
    return next(iter(contract.judge(history, baselines).violations), None)


def kill(trial, name):
    """End one of the cluster's own processes, without the harness knowing why."""
    running = trial._running.cluster.sandbox._running.values()
    next(process for process, _ in running if process.name == name).kill()


def widgets_image():
    spec = ImageSpec(programs=("widgets",))
    with tempfile.TemporaryDirectory() as builds:
        fetched = release.fetch(targets.load(WIDGETS), "sound", Path(builds))
        return fetched.image(spec, machine.architecture())


@contextlib.contextmanager
def private_registry(image):
    """A stand-in registry that serves one image under any name, to one user."""
    login = base64.b64encode(b"user:password").decode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == f"Basic {login}"
            body = image.blobs.get(self.path.rpartition("/")[2], image.manifest) if known else b""
            self.send_response_only(200 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.send_header("Content-Type", oci.media_type(image.manifest))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self):
            # crane tries TLS first.
            if self.rfile.peek(1)[:1].isalpha():
                super().handle()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", login
        server.shutdown()


GOOD_TARGET = (WIDGETS / "target.yaml").read_text()


ALIAS_BOMB = "l0: &l0 x" + "".join(f"\nl{n + 1}: &l{n + 1} [{f'*l{n}, ' * 10}]" for n in range(9))


A_MOMENT = {"duration": "400ms"}


def recovered(runner, fault):
    result = runner.run(case(what=fault))
    assert result.verdict == "passed", result.message
    assert result.hits
    return saved(runner, result)


def exploring(folder, *words):
    argv, pipe = [RECONVERGE, "explore", *words, "-n2"], subprocess.PIPE
    return subprocess.Popen(argv, cwd=folder, stdout=pipe, stderr=pipe, text=True)


def until(running, *phrases):
    """Wait until it says one of the phrases, and return what it said up to then."""
    said = ""
    for line in running.stderr:
        said += line
        if any(phrase in line for phrase in phrases):
            return said
    raise AssertionError(f"it ended without saying any of {phrases!r}")
