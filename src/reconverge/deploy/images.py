"""Put a target's images into the cluster's registry."""

import functools
import hashlib

from reconverge.environment.environment import Scene
from reconverge.kube.resources import Object
from reconverge.targets.spec import ImageSpec


def push_declared(scene: Scene) -> None:
    """Those under `images`, which a trial reaches as {registry}/name, where faults act."""
    for reference, spec in scene.release.target.spec.images.items():
        _push(scene, reference, spec)


def use(scene: Scene, container: Object, reference: str) -> None:
    """Have one of the target's own containers run an image. No fault touches that pull."""
    declared = reference.removeprefix(f"{scene.values['registry']}/")
    if spec := scene.release.target.spec.images.get(declared) if declared != reference else None:
        _point(scene, container, declared, spec)
    elif scene.cluster.is_ours:
        name = hashlib.sha256(reference.encode()).hexdigest()[:12]
        _point(scene, container, f"own/{name}:1", ImageSpec(source=reference))
    else:
        container["image"] = reference


def use_program(scene: Scene, container: Object, program: str) -> None:
    _point(scene, container, f"own/{program.lower()}:1", ImageSpec(programs=(program,)))


def _point(scene: Scene, container: Object, reference: str, spec: ImageSpec) -> None:
    digest = _push(scene, reference, spec)
    repository = f"{scene.cluster.own_images}/{scene.release.key}/{reference.partition(':')[0]}"
    container |= {"image": f"{repository}@{digest}", "imagePullPolicy": "IfNotPresent"}


def _push(scene: Scene, reference: str, spec: ImageSpec) -> str:
    make = functools.partial(scene.release.image, spec, scene.cluster.architecture)
    return scene.cluster.registry.ensure(f"{scene.release.key}/{reference}", make)
