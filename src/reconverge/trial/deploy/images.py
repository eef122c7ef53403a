"""Put a target's images into the cluster's registry."""

import functools
import hashlib
from dataclasses import dataclass

from reconverge.clusters.cluster import Cluster
from reconverge.images import oci
from reconverge.kube.resources import Object
from reconverge.targets.image_spec import ImageSpec
from reconverge.trial.environment.workspace import Workspace


@dataclass
class Images:
    cluster: Cluster
    workspace: Workspace

    def __post_init__(self) -> None:
        self._stand_ins: dict[str, oci.Image] = {}

    def stand_in(self, reference: str) -> oci.Image | None:
        """The image that the node is to get when it asks for somebody else's."""
        release = self.workspace.release
        if reference not in self._stand_ins and (spec := release.stand_in(reference)):
            self._stand_ins[reference] = release.image(spec, self.cluster.architecture)
        return self._stand_ins.get(reference)

    def push_declared(self) -> None:
        """Push the target file's `images`. They are pulled as {registry}/name, where faults act."""
        for reference, spec in self.workspace.release.target.spec.images.items():
            if ":" in reference:
                self._push(reference, spec)

    def use(self, container: Object, reference: str) -> None:
        """Have one of the target's own containers run an image. No fault touches that pull."""
        declared = self.workspace.release.target.spec.images
        name = reference.removeprefix(f"{self.workspace.values['registry']}/")
        if name != reference and name in declared:
            self._point(container, name, declared[name])
        elif self.cluster.is_ours:
            digest = hashlib.sha256(reference.encode()).hexdigest()[:12]
            spec = self.workspace.release.stand_in(reference) or ImageSpec(source=reference)
            self._point(container, f"own/{digest}:1", spec)
        else:
            container["image"] = reference

    def use_program(self, container: Object, program: str) -> None:
        self._point(container, f"own/{program.lower()}:1", ImageSpec(programs=(program,)))

    def _point(self, container: Object, reference: str, spec: ImageSpec) -> None:
        digest, name = self._push(reference, spec), reference.partition(":")[0]
        repository = f"{self.cluster.own_images}/{self.workspace.release.key}/{name}"
        container |= {"image": f"{repository}@{digest}", "imagePullPolicy": "IfNotPresent"}

    def _push(self, reference: str, spec: ImageSpec) -> str:
        release = self.workspace.release
        make = functools.partial(release.image, spec, self.cluster.architecture)
        return self.cluster.registry.ensure(f"{release.key}/{reference}", make)
