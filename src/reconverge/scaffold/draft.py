"""The text of a first target file."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from reconverge.kube.resources import Object
from reconverge.scaffold import projects, samples
from reconverge.scaffold.projects import Project
from reconverge.scaffold.tree import Tree
from reconverge.targets import deployment

GUESS = "# GUESS:"
_MAKE_PODS = {
    "pods",
    "deployments",
    "replicasets",
    "statefulsets",
    "daemonsets",
    "jobs",
    "cronjobs",
}


def of(folder: Path) -> str:
    tree = Tree(folder)
    project = projects.recognise(tree)
    deployed = deployment.split(project.objects, "")
    work = samples.find(tree, project, deployed[0].namespace if deployed else "")
    guesses = dict(project.guesses)
    top = {"name": re.sub(r"[^a-z0-9]+", "-", folder.name.lower()).strip("-") or "operator"}
    lines = [f"# Drafted from {project.what}.", *_keys(top | project.top, guesses)]
    if _makes_pods(project.objects):
        lines += ["cluster:", "  node: true  # Its RBAC covers pods, or what makes them."]
    run = project.run | (_adjustments(project, deployed, guesses) if deployed else {})
    lines += ["run:", *(f"  {line}" for line in _keys(run, guesses)), *_workloads(work)]
    return "\n".join(lines) + "\n"


def _makes_pods(objects: list[Object]) -> bool:
    rules = (
        rule for obj in objects if obj["kind"].endswith("Role") for rule in obj.get("rules") or ()
    )
    return any(
        {*_MAKE_PODS, "*"} & set(rule.get("resources") or ())
        and {"", "apps", "batch", "*"} & set(rule.get("apiGroups") or ())
        for rule in rules
    )


def _adjustments(
    project: Project, deployed: list[deployment.Deployment], guesses: dict[str, str]
) -> dict[str, Any]:
    """Keys that stand in for other operators that the manifests expect, such as cert-manager."""
    objects, keys = project.objects, dict[str, Any]()
    own = {obj["spec"]["names"]["kind"] for obj in objects if projects.is_crd(obj)}
    foreign = {obj["kind"] for obj in objects if not projects.is_built_in(obj)}
    if skip := sorted(foreign - own | (foreign if project.installed_from else set())):
        keys["skip"] = skip
        guesses["skip"] = "it can start without these"
    hooked = {name for _, name, _ in deployment.webhook_ports(objects)}
    services = [o for o in objects if o["kind"] == "Service" and o["metadata"]["name"] in hooked]
    given = {obj["metadata"]["name"] for obj in objects if obj["kind"] == "Secret"}
    mounted = (
        volume["secret"]["secretName"]
        for each in deployed
        if any(map(each.is_behind, services))
        for volume in each.pod.get("volumes") or ()
        if "secret" in volume and volume["secret"]["secretName"] not in given
    )
    for name in sorted(mounted, key=lambda name: "webhook" not in name)[:1]:
        keys["certificate"] = name
        guesses["certificate"] = "the Secret that its webhooks serve from"
    return keys


def _workloads(work: list[samples.Sample]) -> Iterator[str]:
    yield from ("workloads:", "  create:")
    for number, sample in enumerate(work, 1):
        note = {"apply": "no sample was found. Give it a real one"} if sample.made_up else {}
        yield from _step(sample.apply, note, anchor=f"make{number}")
    for number, sample in enumerate(work, 1):
        doubt = "that this shows the work is done"
        if sample.condition == "create":
            doubt = "this waits for none of its work. Write one such as condition=Ready"
        wait = {"wait": sample.reference, **sample.where, "for": sample.condition}
        yield from _step(wait, {"for": doubt}, anchor=f"made{number}")
    yield "  delete:"
    yield from (f"    - *{name}{n + 1}" for name in ("make", "made") for n in range(len(work)))
    for sample in reversed(work):
        yield from _step({"delete": sample.reference, **sample.where}, {})
        yield from _step({"wait": sample.reference, **sample.where, "for": "delete"}, {})


def _step(keys: Mapping[str, Any], guesses: Mapping[str, str], anchor: str = "") -> Iterator[str]:
    first, *rest = [f"&{anchor}"] * bool(anchor) + list(_keys(keys, guesses))
    yield from (f"    - {first}", *(f"      {line}" for line in rest))


def _keys(keys: Mapping[str, Any], guesses: Mapping[str, str]) -> Iterator[str]:
    for key, value in keys.items():
        style = None if isinstance(value, str) else True
        text = yaml.safe_dump(value, default_flow_style=style, sort_keys=False, width=2**20)
        first, *rest = text.removesuffix("...\n").splitlines()
        guess = f"  {GUESS} {guesses[key]}." if key in guesses else ""
        yield f"{key}: {json.dumps(value) if rest else first}{guess}"
