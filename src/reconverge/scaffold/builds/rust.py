"""Programs that Cargo builds."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reconverge.kube.resources import Object
from reconverge.scaffold import controller
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree, toml_of

# By kube-rs's convention, a program of such a name prints the CRDs.
_PRINTS_CRDS = re.compile(r"crd")
_APPLY_THEM = (
    '"$0" | kubectl apply --server-side -f - && kubectl wait --for=condition=Established crd --all'
)


class _Binary(NamedTuple):
    name: str
    manifest: Path
    uses_kube: bool
    features: tuple[str, ...] = ()


def of(tree: Tree, _container: Object) -> list[Program]:
    if not (tree.root / "Cargo.toml").is_file():
        return []
    own = (path for path in tree.named("Cargo.toml") if not tree.is_aside(path))
    found = [binary for manifest in own for binary in _binaries(manifest)]
    if not (others := [binary for binary in found if not _PRINTS_CRDS.search(binary.name)]):
        return []
    main = max(others, key=lambda b: (b.uses_kube, controller.score(b.name)))
    printers = [b for b in found if b not in others and b.manifest == main.manifest][:1]
    build = ["cargo", "build", *(f"--bin={binary.name}" for binary in (main, *printers))]
    if features := [name for binary in (main, *printers) for name in binary.features]:
        build.append(f"--features={','.join(features)}")
    if main.manifest.parent != tree.root:
        build.append(f"--manifest-path={tree.name(main.manifest)}")
    if (tree.root / "Cargo.lock").is_file():
        build.append("--locked")
    # {build} is new in each run. In Cargo's own folder, the compiled dependencies outlast it.
    kept = f'--config=build.build-dir="{{cargo-cache-home}}/build/{main.name}"'
    applying = [("sh", "-c", _APPLY_THEM, f"{{build}}/debug/{b.name}") for b in printers]
    return [
        Program(
            f"the Rust program {main.name}",
            {"build": [*build, "--target-dir={build}", kept]},
            {"command": [f"{{build}}/debug/{main.name}"]},
            installs_crds=applying[0] if applying else (),
        )
    ]


def _binaries(manifest: Path) -> Iterator[_Binary]:
    about = toml_of(manifest)
    if "name" not in about.get("package", ()):
        return
    home, uses_kube = manifest.parent, "kube" in about.get("dependencies", ())
    declared = about.get("bin", ())
    for entry in declared:
        yield _Binary(entry["name"], manifest, uses_kube, tuple(entry.get("required-features", ())))
    implied = {path: path.stem for path in sorted(home.glob("src/bin/*.rs"))}
    implied |= {path: path.parent.name for path in sorted(home.glob("src/bin/*/main.rs"))}
    implied |= dict.fromkeys(home.glob("src/main.rs"), about["package"]["name"])
    for path, name in implied.items():
        if not any(name == e["name"] or path == home / e.get("path", "") for e in declared):
            yield _Binary(name, manifest, uses_kube)
