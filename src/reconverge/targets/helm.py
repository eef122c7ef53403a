"""Run Helm for what it would install. It gets none of the user's variables, files or home."""

import fnmatch
import functools
import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base.errors import BadInputError, HarnessError, unknown
from reconverge.base.files import shown
from reconverge.base.memory import until_an_edit
from reconverge.base.settings import scaled
from reconverge.kube import manifests
from reconverge.kube.resources import Object
from reconverge.programs import pinned
from reconverge.targets import chart_files, subcharts

_PATIENCE = 120.0
_SOURCE = re.compile(r"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)
_DEFAULT_POLICY = "before-hook-creation"


@dataclass(frozen=True)
class HelmRelease:
    """A chart, and all that a user would give Helm with it."""

    chart: Path
    name: str
    namespace: str
    values: str
    """As JSON."""

    @property
    def asks_the_cluster(self) -> bool:
        return chart_files.asks_the_cluster(self.chart) or "{{" in self.values


@dataclass(frozen=True)
class Rendered:
    """One object that Helm has rendered."""

    manifest: Object
    source: str
    """Its file, within the chart."""
    events: tuple[str, ...] = ()
    """Those of a hook. Any other object has none."""
    weight: int = 0
    delete_policies: tuple[str, ...] = ()

    def is_from(self, templates: Sequence[str]) -> bool:
        """With no `templates`, every object is."""
        return not templates or any(_fits(self.source, f"templates/{t}") for t in templates)


def check_templates(chart: Path, templates: Sequence[str]) -> None:
    known = chart_files.templates(chart)
    for pattern in templates:
        if not any(_fits(name, pattern) for name in known):
            said = unknown("template", pattern, sorted(known))
            raise BadInputError(f"{shown(chart)}: helm.templates: {said}")


def _fits(name: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern) and name.count("/") == pattern.count("/")


@until_an_edit
@functools.lru_cache(maxsize=16)
def without_a_cluster(release: HelmRelease, kubernetes: str) -> list[Rendered]:
    """What `helm template` guesses. With no `kubernetes`, it assumes its own release of that."""
    words = ["template", *_naming(release), "--include-crds"]
    if kubernetes:
        words.append(f"--kube-version={kubernetes.removesuffix('.*')}")
    found = []
    for entry in _split(release.chart, _run(release.chart, words, release.values)):
        notes = entry.manifest["metadata"].get("annotations") or {}
        events = map(str.strip, str(notes.get("helm.sh/hook", "")).split(","))
        found.append(Rendered(entry.manifest, entry.source, tuple(filter(None, events))))
    return found


@until_an_edit
@functools.cache
def crds(chart: Path, values: str) -> list[Rendered]:
    """What is in `crds/`, of the chart and of the subcharts that are on.

    An install applies these before it renders any template, so no template may get in their way.
    """
    with tempfile.TemporaryDirectory() as copy:
        chart_files.copy_without_templates(_usable(chart, values), Path(copy))
        return _split(chart, _run(chart, ["template", "crds", copy, "--include-crds"], values))


def against(kubeconfig: Path, release: HelmRelease, *, is_upgrade: bool) -> list[Rendered]:
    """What `helm install` or `helm upgrade` would apply to a cluster, without `crds/`.

    Helm keeps its releases in memory here. It then writes nothing to the cluster, and does not
    refuse the kinds that are to be skipped. It still asks the server for its APIs and for `lookup`.
    """
    words = ["upgrade", "--reset-values"] if is_upgrade else ["install"]
    words += [*_naming(release), "--dry-run=server", "--output=json", f"--kubeconfig={kubeconfig}"]
    first = {"name": release.name, "namespace": release.namespace, "version": 1}
    stored = [first | {"info": {"status": "deployed"}}] if is_upgrade else []
    answer = json.loads(_run(release.chart, words, release.values, stored))
    found = _split(release.chart, answer.get("manifest", ""))
    for hook in answer.get("hooks", ()):
        source, policies = hook["path"].partition("/")[2], hook.get("delete_policies")
        how = tuple(hook["events"]), hook.get("weight", 0), tuple(policies or [_DEFAULT_POLICY])
        parsed = manifests.parse(release.chart / source, hook["manifest"])
        found += [Rendered(manifest, source, *how) for manifest in parsed]
    return found


def _naming(release: HelmRelease) -> list[str]:
    chart = _usable(release.chart, release.values)
    return [release.name, str(chart.absolute()), f"--namespace={release.namespace}"]


def _usable(chart: Path, values: str) -> Path:
    return subcharts.without_unused(chart, json.loads(values))


def _split(chart: Path, text: str) -> list[Rendered]:
    _, *parts = _SOURCE.split(text)
    return [
        Rendered(manifest, source)
        for source, content in zip(parts[::2], parts[1::2], strict=True)
        for manifest in manifests.parse(chart / source, content)
    ]


def _run(
    chart: Path, words: Sequence[str], values: str, stored: Sequence[Mapping[str, object]] = ()
) -> str:
    """The values and the output may hold a Secret's data, so neither is put into a file."""
    argv = [str(pinned.helm()), *words, "--values=-"]
    with tempfile.TemporaryDirectory() as home:
        releases = Path(home, "releases.json")
        releases.write_text(json.dumps(stored), encoding="utf-8")
        variables = {
            "HOME": home,
            "HELM_DRIVER": "memory",
            "HELM_MEMORY_DRIVER_DATA": releases.name,
        }
        try:
            done = subprocess.run(
                argv,
                input=values.encode(),
                capture_output=True,
                check=False,
                cwd=home,
                env=variables,
                timeout=scaled(_PATIENCE),
            )
        except subprocess.TimeoutExpired as error:
            said = f"{shown(chart)}: helm {words[0]} took over {error.timeout:.0f} s."
            raise HarnessError(said) from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        said = "\n".join(line for line in lines if not line.startswith("level="))
        raise BadInputError(f"{shown(chart)}: helm refused it: {said or ' '.join(lines)}")
    return done.stdout.decode()
