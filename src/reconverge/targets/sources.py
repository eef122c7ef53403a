"""A component's objects, from files, a kustomization or a Helm chart."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from reconverge.kube.resources import Object
from reconverge.targets import helm, namespaces
from reconverge.targets.helm import HelmRelease, Rendered
from reconverge.targets.spec import Chart, Component
from reconverge.workload.placeholders import fill, read_manifests

INSTALL_HOOKS = frozenset(("pre-install", "post-install"))


@dataclass(frozen=True)
class ComponentSources:
    name: str
    spec: Component
    folder: Path
    values: Mapping[str, str]
    """What each placeholder stands for."""
    literal: bool

    def without_a_cluster(self, kubernetes: str = "") -> list[Object]:
        """All that an install would apply, as far as can be told from a Kubernetes release."""
        found = self.from_files()
        for chart in self.spec.helm:
            rendered = helm.without_a_cluster(self.release_of(chart), kubernetes)
            found += self.namespace_for(chart)
            found += [
                entry.manifest
                for entry in self.chosen(chart, rendered)
                if not entry.events or INSTALL_HOOKS.intersection(entry.events)
            ]
        return found

    def from_files(self) -> list[Object]:
        found = read_manifests(self.folder, self.spec.manifests, self.values, literal=self.literal)
        named = fill(self.spec.namespace, self.values)
        namespace = named or namespaces.implied_by(found)
        home = namespaces.of_workloads(found) or namespace or self.values["namespace"]
        made = self._made(named) if found else []
        return made + [
            _placed(o, namespace, home) for o in found if o["kind"] not in self.spec.skip
        ]

    def release_of(self, chart: Chart) -> HelmRelease:
        return HelmRelease(
            self.folder / fill(chart.chart, self.values),
            chart.release or self.name,
            self._namespace_of(chart) or self.values["namespace"],
            json.dumps(fill(chart.values, self.values)),
        )

    def crds_of(self, chart: Chart) -> list[Object]:
        """Those in its `crds/`."""
        # No placeholder can switch a subchart on, so all trials share one answer.
        found = helm.crds(self.release_of(chart).chart, json.dumps(chart.values))
        return [entry.manifest for entry in self.chosen(chart, found)]

    def namespace_for(self, chart: Chart) -> list[Object]:
        """The Namespace to make, if the target file names one."""
        return self._made(self._namespace_of(chart))

    def chosen(self, chart: Chart, rendered: Iterable[Rendered]) -> list[Rendered]:
        """What `templates` and `skip` leave of a chart, each with its namespace and filled in."""
        helm.check_templates(self.release_of(chart).chart, chart.templates)
        namespace, found = self._namespace_of(chart), []
        for entry in rendered:
            if entry.is_from(chart.templates) and entry.manifest["kind"] not in self.spec.skip:
                manifest = entry.manifest if self.literal else fill(entry.manifest, self.values)
                home = namespace or self.values["namespace"]
                found.append(replace(entry, manifest=_placed(manifest, namespace, home)))
        return found

    def _namespace_of(self, chart: Chart) -> str:
        return fill(chart.namespace or self.spec.namespace, self.values)

    def _made(self, namespace: str) -> list[Object]:
        if not namespace or "Namespace" in self.spec.skip:
            return []
        return [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}]


def _placed(obj: Object, namespace: str, of_accounts: str) -> Object:
    return namespaces.with_subjects_in(of_accounts, namespaces.within(namespace, obj))
