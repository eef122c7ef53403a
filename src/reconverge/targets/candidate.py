"""Work that is not yet released: a version of a target, with a checkout or images put in."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from reconverge.base.errors import BadInputError, unknown
from reconverge.history.records import CANDIDATE
from reconverge.targets.spec import Component, RunSpec
from reconverge.targets.target import Origin, Target

_BUILD_FILES = ("go.mod", "pyproject.toml", "setup.py")


def of(target: Target, base: str, source: Path | None, images: Sequence[str]) -> Target:
    """It has one version, with the settings, contracts and known bugs of `base`."""
    if source and not any((source / name).is_file() for name in _BUILD_FILES):
        raise BadInputError(
            f"--source: {source} holds no {', '.join(_BUILD_FILES)}. Name the top of a checkout."
        )
    components = dict(target.spec.components)
    for given in images:
        name, _, image = given.rpartition("=")
        if not name and len(components) > 1:
            raise BadInputError(
                f"--image: write COMPONENT={image}, with one of: {', '.join(components)}."
            )
        name = name or next(iter(components))
        if name not in components:
            raise BadInputError(f"--image: {unknown('component', name, components)}")
        components[name] = _with_image(components[name], image)
    spec = target.spec.model_copy(
        update={
            "versions": {
                CANDIDATE: target.spec.versions[base].model_copy(update={"upgrades_from": base})
            },
            "run": RunSpec.model_construct(components=components),
        }
    )
    bugs = tuple(
        bug.model_copy(update={"versions": (CANDIDATE,) if base in bug.versions else ()})
        for bug in target.bugs
    )
    return dataclasses.replace(
        target, spec=spec, bugs=bugs, origin=Origin(base, source, tuple(images), target)
    )


def _with_image(component: Component, image: str) -> Component:
    # Drop the command: the manifests, or else the image, say what to run in the pod.
    command = () if component.manifests or component.helm else component.command
    return component.model_copy(update={"image": image, "command": command})
