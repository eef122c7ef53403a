"""Programs that Maven or Gradle builds."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reconverge.kube.resources import Object
from reconverge.scaffold import controller
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree, text_of

_TOOLS = {"Maven": ("mvn", "mvnw"), "Gradle": ("gradle", "gradlew")}
_GRADLE = ("build.gradle", "build.gradle.kts")
_MAIN = re.compile(r"\bstatic\s+void\s+main\s*\(|^fun main\(", re.MULTILINE)
_RECONCILES = re.compile(r"Reconciler<|new Operator\(|Informer|ControllerConfiguration")
# Plugins that a build may be set up to run, and that would publish an image or rewrite sources.
_SWITCHED_OFF = {
    "jib-maven-plugin": ("-Djib.skip",),
    "docker-maven-plugin": ("-Ddocker.skip",),
    "dockerfile-maven-plugin": ("-Ddockerfile.skip",),
    "kubernetes-maven-plugin": ("-Djkube.skip",),
    "spotless": ("-Dspotless.apply.skip", "-Dspotless.check.skip"),
    "formatter-maven-plugin": ("-Dformatter.skip",),
    "impsort": ("-Dimpsort.skip",),
    "quarkus": (
        "-Dquarkus.container-image.build=false",
        "-Dquarkus.container-image.push=false",
        "-Dquarkus.kubernetes.deploy=false",
    ),
}
# These two shorten its start, which each trial waits for.
_JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
_SCRIPT = "reconverge.init.gradle"
_COLLECTS_THE_CLASS_PATH = """\
// For the `build` of target.yaml: copy the operator's jar, and all that it needs, into one folder.
allprojects { project ->
    project.plugins.withId('java') {
        project.tasks.register('reconvergeClassPath', Copy) {
            from project.tasks.named('jar'), project.configurations.runtimeClasspath
            into project.property('reconverge.into')
            duplicatesStrategy = DuplicatesStrategy.EXCLUDE
        }
    }
}
"""


@dataclass(frozen=True)
class _Module:
    folder: str
    """Relative to the project. It ends with a slash, or is empty."""
    main: str
    """Its main class. Quarkus brings its own."""
    recipe: str

    @property
    def is_quarkus(self) -> bool:
        return bool(re.search(r"quarkus-maven-plugin|id\W+io\.quarkus", self.recipe))


def of(tree: Tree, container: Object) -> list[Program]:
    uses_maven = (tree.root / "pom.xml").is_file()
    if not uses_maven and not any(tree.root.glob("*.gradle*")):
        return []
    recipes = tree.named(*(["pom.xml"] if uses_maven else _GRADLE))
    if not (module := _operators_module(tree, recipes)):
        return []
    text = "\n".join(map(text_of, recipes))
    flags = [flag for plugin, own in _SWITCHED_OFF.items() if plugin in text for flag in own]
    # Its arguments go to its main class, unless the container starts Java or a script itself.
    arguments = list(container.get("args") or ())
    if container.get("command") or re.match(r"\.?/|java$", str(arguments and arguments[0])):
        arguments = []
    make = _with_maven if uses_maven else _with_gradle
    programs = make(tree, module, flags)
    return [replace(p, run={"command": [*p.run["command"], *arguments]}) for p in programs]


def _operators_module(tree: Tree, recipes: list[Path]) -> _Module | None:
    ranked: list[tuple[tuple[int, ...], _Module]] = []
    for recipe in recipes:
        home = recipe.parent
        own = [(p, c) for p, c in tree.sources(".java", ".kt") if home / "src/main" in p.parents]
        mains = [(path, code) for path, code in own if _MAIN.search(code)]
        mains.sort(
            key=lambda main: (not _RECONCILES.search(main[1]), "perator" not in main[0].stem)
        )
        folder = "" if home == tree.root else f"{tree.name(home)}/"
        module = _Module(folder, _class_of(*mains[0]) if mains else "", text_of(recipe))
        if own and (module.main or module.is_quarkus):
            reconciles = any(_RECONCILES.search(code) for _, code in own)
            ranked.append(
                ((not tree.is_aside(recipe), reconciles, controller.score(folder)), module)
            )
    return max(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _class_of(path: Path, code: str) -> str:
    package = re.search(r"(?m)^package\s+([\w.]+)", code)
    name = f"{path.stem}Kt" if path.suffix == ".kt" else path.stem
    return f"{package[1]}.{name}" if package else name


def _with_maven(tree: Tree, module: _Module, flags: list[str]) -> list[Program]:
    goals = ["--batch-mode", "-Dmaven.test.skip", *flags]
    goals += ["--also-make", f"--projects={module.folder}"] if module.folder else []
    output = f"{module.folder}target"
    if module.is_quarkus:
        goals.append("package")
        command = [*_JAVA, "-jar", f"{output}/quarkus-app/quarkus-run.jar"]
    else:
        goals += ["-DincludeScope=runtime", "-DoutputDirectory={build}/lib"]
        goals += ["package", "dependency:copy-dependencies"]
        command = [*_JAVA, f"--class-path={output}/classes:{{build}}/lib/*", module.main]
    folders = (f"{output}/kubernetes", f"{output}/classes/META-INF/fabric8")
    return _programs(tree, "Maven", goals, command, folders)


def _with_gradle(tree: Tree, module: _Module, flags: list[str]) -> list[Program]:
    project, output = ":" + module.folder.replace("/", ":"), f"{module.folder}build"
    goals = ["--no-daemon", "--console=plain", *flags]
    if module.is_quarkus:
        goals.append(f"{project}quarkusBuild")
        command = [*_JAVA, "-jar", f"{output}/quarkus-app/quarkus-run.jar"]
    else:
        goals += [f"--init-script={_SCRIPT}", "-Preconverge.into={build}/lib"]
        goals.append(f"{project}reconvergeClassPath")
        command = [*_JAVA, "--class-path={build}/lib/*", module.main]
    folders = (f"{output}/kubernetes", f"{output}/classes/java/main/META-INF/fabric8")
    files = {} if module.is_quarkus else {_SCRIPT: _COLLECTS_THE_CLASS_PATH}
    found = _programs(tree, "Gradle", goals, command, folders)
    return [replace(program, files=files) for program in found]


def _programs(
    tree: Tree,
    tool: str,
    goals: list[str],
    command: list[str],
    folders: tuple[str, ...],
) -> list[Program]:
    """With the project's own wrapper, and then with the tool itself."""
    name, wrapper = _TOOLS[tool]
    tops: list[dict[str, Any]] = [{"build": [name, *goals]}]
    if not shutil.which(name):
        tops[0]["versions"] = {"dev": {"conda": [tool.lower()]}}
    if os.access(tree.root / wrapper, os.X_OK):
        tops.insert(0, {"build": [f"./{wrapper}", *goals]})
    return [
        Program(f"{tool}, by {top['build'][0]}", top, {"command": command}, generates=folders)
        for top in tops
    ]
