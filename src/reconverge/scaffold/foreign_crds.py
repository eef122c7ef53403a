"""The CRDs of other projects that an operator watches, from the Go modules that it requires."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reconverge.base.errors import BadInputError
from reconverge.kube import manifests
from reconverge.kube.resources import CRDS, Object
from reconverge.programs import go
from reconverge.scaffold import needs
from reconverge.scaffold.installs import is_crd
from reconverge.scaffold.tree import Tree, text_of

_API_PACKAGE = re.compile(r'"([\w.-]+\.\w+/[^"\s]+/v\d+(?:(?:alpha|beta)\d+)?)"')
_REQUIRED = re.compile(r"(?m)^(?:require)?\s+(\S+) v\S+$")


@dataclass(frozen=True)
class Found:
    steps: list[dict[str, Any]]
    """The set-up steps that install them."""
    lacking: list[str]
    """The API groups that it may watch, and that have no CRD in any of its modules."""


def of(tree: Tree, installed: list[Object]) -> Found:
    own = {obj["spec"]["group"] for obj in installed if is_crd(obj)}
    wanted = {name for name in needs.watched(installed) if name.partition(".")[2] not in own}
    steps = steps_for(tree, wanted)
    return Found(steps, sorted({name.partition(".")[2] for name in wanted}))


def steps_for(tree: Tree, wanted: set[str]) -> list[dict[str, Any]]:
    """The set-up steps that install those of these CRDs that are found. They leave `wanted`."""
    steps = []
    if wanted:
        for module in _api_modules(tree):
            # Without a network, the draft names the group as lacking.
            with contextlib.suppress(BadInputError):
                source = Tree(go.folder_of(module, tree.root))
                for name, only in files_with(source, wanted):
                    steps.append(
                        {"apply": f"{{go:{module}}}/{name}"} | ({"only": only} if only else {})
                    )
    return steps


def _api_modules(tree: Tree) -> list[str]:
    """The modules from which its own code imports a package such as `api/v1`."""
    required = _REQUIRED.findall(text_of(tree.root / "go.mod"))
    packages = set(_API_PACKAGE.findall(tree.own_code))
    owners = (
        max((m for m in required if package.startswith(f"{m}/")), key=len, default="")
        for package in packages
    )
    return sorted({module for module in owners if module and not module.startswith("k8s.io/")})


def files_with(source: Tree, wanted: set[str]) -> Iterator[tuple[str, list[str]]]:
    """Each file with wanted CRDs, and what to take if it holds more. They leave `wanted`."""
    # Generated CRDs come first: those of an install may need its conversion webhook.
    for path in sorted(source.files, key=lambda p: (source.is_aside(p), "bases" not in p.parts)):
        content = path.read_bytes() if path.suffix in manifests.SUFFIXES else b""
        if not any(f"name: {name}".encode() in content for name in wanted):
            continue
        with contextlib.suppress(BadInputError):
            objects = manifests.read(path)
            names = [obj["metadata"]["name"] for obj in objects if _stands_alone(obj)]
            if taken := [name for name in names if name in wanted]:
                wanted.difference_update(taken)
                only = [f"{CRDS.kind}/{name}" for name in taken]
                yield source.name(path), only if len(taken) < len(objects) else []


def _stands_alone(obj: Object) -> bool:
    return is_crd(obj) and obj["spec"].get("conversion", {}).get("strategy") != "Webhook"
