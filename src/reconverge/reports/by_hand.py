"""A trial as a shell script of kubectl commands, as far as kubectl can do what was done."""

import json
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from reconverge.base.printable import plain
from reconverge.history.history import Firing, History
from reconverge.history.records import Change, Hit, Identity, Request, Step, StepEnd, UserWrite
from reconverge.judge.contracts.outcome import ObjectRef
from reconverge.kube import merge_patch
from reconverge.kube.resources import Object

_REFUSALS = ("refuse", "error", "long-error", "webhook-denies", "quota-exceeded")
_USERS_WRITES = ("user", "revert", "recreate")
_OPERATIONS = {"create": ["CREATE"], "update": ["UPDATE"], "patch": ["CREATE", "UPDATE"]}
POLICY = "refuse-the-operator"
_REST = "sleep 10  # or until the operator is at rest"
# The API server takes a moment to load a policy.
_LOADING = "sleep 3"
_LEAST_REFUSAL = 5

_Timed = tuple[float, str]


@dataclass(frozen=True)
class ShellScript:
    text: str
    has_every_fault: bool
    """If not, a comment stands where each of the others came."""


def of(history: History, to_show: ObjectRef | None) -> ShellScript:
    """`to_show` is what has ended wrong, if no wait shows the failure."""
    writer = _ScriptWriter(history)
    commands = [timed for step, end in history.steps() for timed in writer.step(step, end)]
    commands += [timed for write in history.of(UserWrite) for timed in writer.users_write(write)]
    has_every_fault = True
    for firing in (firing for firing in history.firings() if firing.hits):
        if firing.armed.inject in _USERS_WRITES:
            continue
        done = list(writer.fault(firing))
        commands += done or [(firing.hits[0], f"# Here: {plain(firing.armed.title, 1000)}")]
        has_every_fault &= bool(done)
    if to_show:
        commands.append((math.inf, writer.show(to_show)))
    text = "\n".join(command for _, command in sorted(commands, key=lambda timed: timed[0]))
    namespace = history.header.namespace
    return ShellScript(text.replace(namespace, "default") if namespace else text, has_every_fault)


class _ScriptWriter:
    def __init__(self, history: History) -> None:
        self._history = history

    def step(self, step: Step, end: StepEnd) -> Iterator[_Timed]:
        if end.skipped:
            return
        if step.expects:
            yield end.t, self._wait(step) + ("  # this fails" if end.outcome != "done" else "")
        elif step.action == "settle":
            yield end.t, _REST
        elif step.action == "pause":
            yield end.t, f"sleep {end.t - step.t:.0f}"
        elif step.action in ("run", "suite"):
            yield step.t, f"# {plain(step.text, 1000)}"
        for identity in step.objects:
            yield step.t, self._write(step.action, identity, step.t, step.text.endswith(" status"))

    def users_write(self, write: UserWrite) -> Iterator[_Timed]:
        """One of a suite's, or of a fault that plays the user."""
        command = self._write(write.verb, write.identity, write.t)
        firings = [f for f in self._history.firings() if f.armed.inject in _USERS_WRITES]
        if write.verb == "delete" and any(firing.armed.spec.get("orphan") for firing in firings):
            command += " --cascade=orphan"
        yield write.t, f"{command}\n{_REST}" if firings else command

    def fault(self, firing: Firing) -> Iterator[_Timed]:
        """Nothing, if kubectl cannot do it."""
        history = self._history
        hits = [hit for hit in history.of(Hit) if hit.fault == firing.armed.fault]
        if firing.armed.inject == "tamper" and (life := history.lives.get(hits[0].uid)):
            patch = firing.armed.spec.get("with")
            words = ("--type=merge", "--patch", json.dumps(patch)) if patch else ()
            command = self._kubectl("patch" if patch else "delete", life[0].identity, *words)
            yield firing.hits[0], f"{command}\n{_REST}"
        numbers = {hit.id for hit in hits}
        requests = [request for request in history.of(Request) if request.id in numbers]
        are_writes = requests and all(request.writes for request in requests)
        if firing.armed.inject in _REFUSALS and are_writes:
            began, ended = firing.span
            steps = (step.t for step in history.of(Step) if not step.only_waits and step.t <= began)
            yield max(steps, default=0.0) - 1e-6, f"{_applied(*_policy(requests))}\n{_LOADING}"
            if ended is not None:
                seconds = max(_LEAST_REFUSAL, math.ceil(ended - began))
                kinds = "validatingadmissionpolicybinding,validatingadmissionpolicy"
                yield ended, f"sleep {seconds}\nkubectl delete {kinds} {POLICY}"

    def show(self, subject: ObjectRef) -> str:
        """It lists the resource, since the object may be missing or have a generated name."""
        namespace = subject.namespace.replace("{namespace}", self._history.header.namespace)
        listing = self._kubectl("get", (subject.resource, namespace, ""), "--output=yaml")
        return f"{listing}  # this shows it"

    def _write(self, verb: str, identity: Identity, t: float, is_status: bool = False) -> str:
        if verb.startswith("delete"):
            return self._kubectl("delete", identity, "--wait=false")
        changes = [change for change in self._history.of(Change) if change.identity == identity]
        before = next((c for c in reversed(changes) if c.t < t), None)
        old = _as_written(before, is_status) if before and before.event != "DELETED" else {}
        versions = (_as_written(change, is_status) for change in changes if change.t >= t)
        new = next((version for version in versions if version != old), old)
        if not new:
            return f"# {verb} {plain(identity[0])}/{plain(identity[2])}"
        if verb != "patch":
            return _applied(self._placed(new, identity))
        patch = json.dumps(merge_patch.between(old, new))
        part = ["--subresource=status"] if is_status else []
        return self._kubectl("patch", identity, *part, "--type=merge", "--patch", patch)

    def _placed(self, obj: Object, identity: Identity) -> Object:
        if identity[1] in ("", self._history.header.namespace):
            return obj
        return obj | {"metadata": obj["metadata"] | {"namespace": identity[1]}}

    def _wait(self, step: Step) -> str:
        awaited = step.expects
        assert awaited
        chosen = {"--selector": awaited.selector, "--field-selector": awaited.fields}
        words = [f"{flag}={value}" for flag, value in chosen.items() if value]
        if not awaited.name and not words:
            words = ["--all"]
        words += [f"--for={awaited.condition}", f"--timeout={step.timeout:g}s"]
        return self._kubectl("wait", (awaited.resource, awaited.namespace, awaited.name), *words)

    def _kubectl(self, verb: str, identity: Identity, *words: str) -> str:
        resource, namespace, name = identity
        is_elsewhere = namespace not in ("", self._history.header.namespace)
        where = [f"--namespace={namespace}"] if is_elsewhere else []
        return shlex.join(["kubectl", verb, *where, *filter(None, (resource, name)), *words])


def _as_written(change: Change, with_status: bool) -> Object:
    """Without what the server and the target keep in it."""
    meta = change.object["metadata"]
    own = {key: meta[key] for key in ("name", "labels", "annotations") if key in meta}
    obj = change.object | {"metadata": own}
    if not with_status:
        obj.pop("status", None)
    if change.resource == "services" and obj["spec"].get("clusterIP") != "None":
        obj["spec"] = {k: v for k, v in obj["spec"].items() if not k.startswith("clusterIP")}
    if change.resource == "secrets":
        obj["stringData"] = dict.fromkeys(obj.pop("data", None) or (), "a value of your own")
    return obj


def _applied(*objects: Object) -> str:
    text = yaml.safe_dump_all(objects)
    return f"kubectl apply --filename=- <<'END'\n{text}END"


def _policy(requests: list[Request]) -> tuple[Object, Object]:
    """It has the API server refuse such writes, if they come from a ServiceAccount."""
    aims = {
        (r.group, "/".join(filter(None, (r.resource, r.subresource))), r.verb) for r in requests
    }
    rules = [
        {
            "apiGroups": [group],
            "apiVersions": ["*"],
            "resources": [resource],
            "operations": list(_OPERATIONS.get(verb, ["DELETE"])),
        }
        for group, resource, verb in sorted(aims)
    ]
    user = "request.userInfo.username"
    is_spared = (
        f"!{user}.startsWith('system:serviceaccount:') || "
        f"{user}.startsWith('system:serviceaccount:kube-system:')"
    )

    def made(kind: str, **spec: object) -> Object:
        named = {"kind": f"ValidatingAdmission{kind}", "metadata": {"name": POLICY}}
        return {"apiVersion": "admissionregistration.k8s.io/v1", **named, "spec": spec}

    refusal = {"expression": is_spared, "reason": "Forbidden"}
    return (
        made("Policy", matchConstraints={"resourceRules": rules}, validations=[refusal]),
        made("PolicyBinding", policyName=POLICY, validationActions=["Deny"]),
    )
