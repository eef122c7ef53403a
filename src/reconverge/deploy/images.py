"""Put a target's images into the cluster's registry."""

import functools
import hashlib

from reconverge.environment.environment import Environment
from reconverge.kube.resources import Object
from reconverge.targets.spec import ImageSpec


def push_declared(env: Environment) -> None:
    """Push the target file's `images`. A trial pulls them as {registry}/name, where faults act."""
    for reference, spec in env.release.target.spec.images.items():
        _push(env, reference, spec)


def use(env: Environment, container: Object, reference: str) -> None:
    """Have one of the target's own containers run an image. No fault touches that pull."""
    declared = reference.removeprefix(f"{env.values['registry']}/")
    if spec := env.release.target.spec.images.get(declared) if declared != reference else None:
        _point(env, container, declared, spec)
    elif env.cluster.is_ours:
        name = hashlib.sha256(reference.encode()).hexdigest()[:12]
        _point(env, container, f"own/{name}:1", ImageSpec(source=reference))
    else:
        container["image"] = reference


def use_program(env: Environment, container: Object, program: str) -> None:
    _point(env, container, f"own/{program.lower()}:1", ImageSpec(programs=(program,)))


def _point(env: Environment, container: Object, reference: str, spec: ImageSpec) -> None:
    digest = _push(env, reference, spec)
    repository = f"{env.cluster.own_images}/{env.release.key}/{reference.partition(':')[0]}"
    container |= {"image": f"{repository}@{digest}", "imagePullPolicy": "IfNotPresent"}


def _push(env: Environment, reference: str, spec: ImageSpec) -> str:
    make = functools.partial(env.release.image, spec, env.cluster.architecture)
    return env.cluster.registry.ensure(f"{env.release.key}/{reference}", make)
