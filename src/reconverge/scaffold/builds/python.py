"""Operators in Python: kopf's handlers, or the script that a Dockerfile starts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from reconverge.kube.resources import Object
from reconverge.scaffold.builds import pins
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree, text_of

# kopf tries a failed handler again after 60 s.
_KOPF_TIMEOUT = "90s"
_STARTED = re.compile(r"(?m)^(?:CMD|ENTRYPOINT)\b.*?(?:-m\W+([\w.]+)|([\w-]+\.py)\b)")


def with_kopf(tree: Tree, container: Object) -> list[Program]:
    own = [path for path in _handlers(tree) if not tree.is_aside(path)]
    return _kopf(tree, own, container) if own else []


def among_the_examples(tree: Tree) -> list[Program]:
    found = _handlers(tree)
    return _kopf(tree, found, {}) if found else []


def without_kopf(tree: Tree, _container: Object) -> list[Program]:
    for module, script in _STARTED.findall(_dockerfiles(tree)):
        stem = module.replace(".", "/")
        names = [script] if script else [f"{stem}.py", f"{stem}/__main__.py"]
        for path in tree.named(*names)[:1]:
            run: dict[str, Any] = {"command": ["python", tree.name(path)]}
            if module:
                top = tree.name(path).rpartition(stem)[0] or "."
                run = {"command": ["python", "-m", module], "env": {"PYTHONPATH": top}}
            program = Program(f"the Python program {tree.name(path)}", {}, run)
            return list(_with_packages(tree, program, path, [], tree.own_code))
    return []


def _handlers(tree: Tree) -> list[Path]:
    return [path for path, code in tree.sources(".py") if re.search(r"(?m)^@kopf\.", code)]


def _kopf(tree: Tree, handlers: list[Path], container: Object) -> list[Program]:
    # A file in a package is imported by its module's name, so that its own imports work.
    tops = {path: _above_its_package(path, tree) for path in handlers}
    sources = [
        tree.name(path) if top == path.parent else f"--module={_module(path.relative_to(top))}"
        for path, top in tops.items()
    ]
    folders = dict.fromkeys(tree.name(top) for path, top in tops.items() if top != path.parent)
    env = {"env": {"PYTHONPATH": ":".join(folders)}} if folders else {}
    command = ["kopf", "run", "--standalone"]
    scope = ["--all-namespaces"]
    if re.search(r"--namespace\b", str(container.get("command")) + str(container.get("args"))):
        scope = ["--namespace", "{namespace}"]
    if probe := _health_of(container):
        scope.append(f"--liveness=http://0.0.0.0:{probe}")
    program = Program(
        "kopf's handlers",
        {},
        {"command": [*command, *scope, *sources]} | env,
        alone={"command": [*command, "--namespace", "{namespace}", *sources]} | env,
        timeout=_KOPF_TIMEOUT,
    )
    code = "\n".join(map(text_of, handlers))
    return list(_with_packages(tree, program, handlers[0], ["kopf"], code))


def _health_of(container: Object) -> str:
    """The port and path at which its probes ask."""
    for key in ("livenessProbe", "readinessProbe"):
        if check := (container.get(key) or {}).get("httpGet"):
            named = {p.get("name"): p["containerPort"] for p in container.get("ports") or ()}
            return f"{named.get(check['port'], check['port'])}{check.get('path', '/')}"
    return ""


def _above_its_package(path: Path, tree: Tree) -> Path:
    def is_a_package(folder: Path) -> bool:
        """A namespace package has no such file, and is known by the imports that name it."""
        imports = re.search(rf"(?m)^(from|import) {re.escape(folder.name)}\.", tree.own_code)
        return bool(imports) or (folder / "__init__.py").is_file()

    folder = path.parent
    while folder != tree.root and is_a_package(folder):
        folder = folder.parent
    # A folder may have such a file, and still be one of scripts that import each other plainly.
    names = "|".join(re.escape(other.stem) for other in path.parent.glob("*.py"))
    is_plain = re.search(rf"(?m)^(from|import) ({names})\b(?!\.)", text_of(path))
    return path.parent if is_plain else folder


def _module(path: Path) -> str:
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def _dockerfiles(tree: Tree) -> str:
    return "\n".join(map(text_of, tree.named("*Dockerfile*")))


def _with_packages(
    tree: Tree, program: Program, path: Path, framework: list[str], code: str
) -> Iterator[Program]:
    """From its sources; then installed, if it is a package; and then on its image's Python."""
    wanted = pins.of(tree, path.parent)
    if not wanted:
        wanted = sorted({*pins.imported(tree, code), *framework})
        program = replace(program, guesses={"versions": "the packages that it imports"})
    versions: dict[str, dict[str, Any]] = {program.what: {"pypi": wanted}}
    if any((tree.root / name).is_file() for name in ("pyproject.toml", "setup.py")):
        versions[f"{program.what}, installed as a package"] = {"pypi": ["."]}
    if release := re.search(r"(?m)^FROM .*python:(3\.\d+)", _dockerfiles(tree)):
        versions[f"{program.what}, on Python {release[1]}"] = {"pypi": wanted, "python": release[1]}
    for what, version in versions.items():
        yield replace(program, what=what, top={"versions": {"dev": version}})
