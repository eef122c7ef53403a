"""Changes to a draft, each from something that the cluster or the operator has said."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reconverge.base.errors import BadInputError
from reconverge.kube import manifests
from reconverge.kube.resources import Object, is_built_in_group
from reconverge.scaffold import companions, crds, foreign_crds, made_up, needs
from reconverge.scaffold.installs import NO_NAMESPACE, is_crd
from reconverge.scaffold.projects import SIMULATED_NODE, Keys, Mend, Project
from reconverge.scaffold.proof import signs
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.samples import Samples
from reconverge.scaffold.tree import Tree, text_of
from reconverge.scaffold.workloads import Writer
from reconverge.workload.placeholders import GENERATED

_NO_KIND = re.compile(r"no matches for kind \W+(\w+)\W+ in version \W+([\w.-]+/\w+)")
_NO_GROUP = re.compile(r"(?:no matches for|list of server APIs:) ([\w.-]+/v\w+)")
_REMOVED_KIND = re.compile(r"the cluster has no kind (\w+) in")
_NO_CERTIFICATE = re.compile(r"(?i)(tls\.(crt|key)|\.p12|\.jks|apiserver\.crt)\W.*no such file")
_NO_FILE = re.compile(r"(?i)(/[\w./-]+)\W+no such file|no such file or directory\W+(/[\w./-]+)")
_NO_NAMESPACE = re.compile(r"namespaces \W{1,2}([a-z0-9][a-z0-9-]*)\W{1,2} not found")
_IS_LACKING = re.compile(
    r"(?i)must be|not set|unset|required|missing|empty|not (found|present|defined)|KeyError"
)
_VARIABLE = re.compile(r"\b(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|NAMESPACE)\b")
_HELP = re.compile(r"(?i)(?:sub)?commands:\n(.*)", re.DOTALL)
_SUBCOMMANDS = ("controller", "operator", "manager", "run", "start", "serve", "server")
_MAKE_PODS = ("pods", "deployments", "statefulsets", "daemonsets", "replicasets", "jobs")
_LAST_LINES = 6


def from_the_build(tree: Tree, project: Project) -> list[Mend]:
    """The CRDs that it has generated, and that nothing installs yet."""
    known = {obj["metadata"]["name"] for obj in project.objects if is_crd(obj)}
    folders = (tree.root / folder for folder in project.program.generates)
    found = []
    for path in (path for folder in folders for path in sorted(folder.glob("*.y*ml"))):
        with contextlib.suppress(BadInputError):
            objects = manifests.read(path)
            names = {obj["metadata"]["name"] for obj in objects}
            if all(map(is_crd, objects)) and known.isdisjoint(names):
                known |= names
                step = {"apply": GENERATED + tree.name(path)}
                found.append(Mend("The build generates this CRD.", (step,), tuple(objects)))
    return found


def of_an_install(refusal: str) -> Mend | None:
    """The operator can do without such as a PodSecurityPolicy, but not without its roles."""
    found = _REMOVED_KIND.search(refusal)
    if not found or re.search(r"Role|Deployment|Definition", found[1]):
        return None
    return Mend(f"The cluster has no {found[1]}, so that is left out.", run={"skip": [found[1]]})


def variable_lacking(seen: Sighting) -> str:
    """The environment variable for want of which it did not start, or does no work."""
    if seen.reached == "work" and not seen.is_meaningful and "env" in seen.complaint.lower():
        return next(iter(_VARIABLE.findall(seen.complaint)), "")
    lines = (*signs.errors_in(seen.log)[-2:], *seen.log[-_LAST_LINES:])
    said = (line for line in reversed(lines) if _IS_LACKING.search(line) and len(line) < 1000)
    names = (name for line in said for name in _VARIABLE.findall(line))
    return next(names, "") if seen.reached == "start" else ""


def file_lacking(seen: Sighting) -> str:
    """The file for want of which it did not start."""
    lines = (*signs.errors_in(seen.log)[-1:], *seen.log[-_LAST_LINES:])
    paths = ("".join(found) for line in reversed(lines) for found in _NO_FILE.findall(line))
    return next(paths, "") if seen.reached == "start" else ""


@dataclass(frozen=True)
class Mender:
    tree: Tree
    project: Project
    seen: Sighting

    def next_mend(self) -> Mend | None:
        """The first that would change the draft."""
        readers: tuple[Callable[[], Mend | None], ...] = (
            lambda: of_an_install(self.seen.trouble) if self.seen.reached == "install" else None,
            self._subcommand,
            self._kubeconfig,
            self._variable,
            self._certificate,
            self._argument,
            self._crds,
            self._watched_namespace,
            self._namespace,
            self._node,
            self._companions,
            self._home,
        )
        found = filter(None, (read() for read in readers))
        return next((mend for mend in found if self.project.mended([mend]) != self.project), None)

    @property
    def _said(self) -> str:
        """An operator that gets on with its work may log what it is doing without."""
        seen = self.seen
        log = [] if seen.is_meaningful else seen.log
        return "\n".join([seen.trouble, seen.complaint, *seen.refusals, *log])

    @property
    def _main(self) -> Keys:
        return next(iter(self.project.components.values()))

    def _subcommand(self) -> Mend | None:
        command, deployed = self._main.get("command", ()), self.project.deployed
        listed = _HELP.search("\n".join(self.seen.log)) if self.seen.reached == "start" else None
        offered = re.findall(r"(?m)^\s*([a-z][\w-]*)", listed[1]) if listed else []
        name = next((name for name in _SUBCOMMANDS if name in offered), "")
        if not name or not command or name in command:
            return None
        arguments = command[1:] or (deployed.arguments if deployed else [])
        words = [command[0], name, *arguments]
        return Mend(f"It needs the subcommand `{name}`.", run={"command": words})

    def _kubeconfig(self) -> Mend | None:
        """With no manifests it is in no pod, and client-go's own flag ignores KUBECONFIG."""
        command, flag = self._main.get("command", ()), "--kubeconfig={kubeconfig}"
        if self.project.deployed or self.seen.reached != "start" or not command or flag in command:
            return None
        if "Neither --kubeconfig nor --master" not in self._said:
            return None
        return Mend("It needs to be given a kubeconfig.", run={"command": [*command, flag]})

    def _variable(self) -> Mend | None:
        name, deployed = variable_lacking(self.seen), self.project.deployed
        home = deployed.namespace.replace(NO_NAMESPACE, "") if deployed else ""
        if self.seen.reached == "work":
            home = Writer(self.tree, self.project).home_of(self.seen.life.sample)
        recipes = "\n".join(map(text_of, self.tree.named("*Dockerfile*")))
        built_in = re.search(rf'(?m)^ENV {re.escape(name)}[= ]"?([^\s"$]+)"?$', recipes)
        values = {
            r"NAMESPACES?$": home or "{namespace}",
            r"(POD|OPERATOR|CONTROLLER)_NAME$": "operator",
            r"IMAGE": made_up.IMAGE,
        }
        usual = (value for pattern, value in values.items() if re.search(pattern, name))
        if not name or not (value := built_in[1] if built_in else next(usual, "")):
            return None
        return Mend(f"It needs the variable {name}.", run={"env": {name: value}})

    def _certificate(self) -> Mend | None:
        if not self.project.deployed or not _NO_CERTIFICATE.search(self._said):
            return None
        secret = needs.certificate_for(self.project.deployed, self.project.objects)
        return Mend("It needs a certificate.", run={"certificate": secret})

    def _argument(self) -> Mend | None:
        """Its image, or an init container, would have brought the file."""
        command, deployed = self._main.get("command", ()), self.project.deployed
        if not command or not deployed or not (path := file_lacking(self.seen)):
            return None
        arguments = list(command[1:] or deployed.arguments)
        naming = [n for n, word in enumerate(arguments) if str(word).rpartition("=")[2] == path]
        if not naming:
            return None
        first = naming[0] if "=" in arguments[naming[0]] else naming[0] - 1
        del arguments[max(first, 0) : naming[0] + 1]
        # With no arguments of its own, a command would get all of the manifest's again.
        if not arguments or any("$(" in str(word) for word in arguments):
            return None
        why = f"Only its image has {path}, so the argument that names it is left out."
        return Mend(why, run={"command": [command[0], *arguments]})

    def _crds(self) -> Mend | None:
        """The real ones if the project or its modules have them, and else stand-ins."""
        stand_ins = {crd["metadata"]["name"]: crd for crd in self._absent_kinds()}
        wanted = set(stand_ins)
        steps: list[Keys] = [
            {"apply": name} | ({"only": only} if only else {})
            for name, only in foreign_crds.files_with(self.tree, wanted)
        ]
        steps += foreign_crds.steps_for(self.tree, wanted)
        if steps:
            return Mend("It needs these CRDs.", tuple(steps))
        made = tuple({"apply": stand_ins[name]} for name in sorted(wanted))
        why = "GUESS: a stand-in for a CRD that it needs, and that the project does not have."
        return Mend(why, made) if made else None

    def _absent_kinds(self) -> Iterator[Object]:
        """A stand-in CRD for each."""
        said = self._said
        kinds = {(version, kind, "") for kind, version in _NO_KIND.findall(said)}
        unserved = {(r.api_version, r.plural) for r in self.seen.unserved}
        if self.seen.is_meaningful:
            unserved = {(version, plural) for version, plural in unserved if plural in said}
        for version in _NO_GROUP.findall(said):
            named = (name.partition(".") for name in needs.watched(self.project.objects))
            unserved |= {(version, p) for p, _, group in named if version.startswith(f"{group}/")}
        kinds |= {(version, self._kind_of(plural), plural) for version, plural in unserved}
        for version, kind, plural in sorted(kinds):
            if not is_built_in_group(version.rpartition("/")[0]):
                yield crds.open_to_anything(version, kind, plural)

    def _kind_of(self, plural: str) -> str:
        words = set(re.findall(r"\b[A-Z]\w+", self.tree.own_code))
        spelt = (word for word in words if crds.plural_of(word) == plural)
        return min(spelt, default=plural.removesuffix("s").title())

    def _watched_namespace(self) -> Mend | None:
        if not (namespace := self.seen.watches_only):
            return None
        why = f"It watches only the namespace {namespace}."
        return Mend(why, () if "{" in namespace else (_namespace(namespace),), watches=namespace)

    def _namespace(self) -> Mend | None:
        names = sorted(set(_NO_NAMESPACE.findall(self._said)))
        return Mend("It needs this namespace.", tuple(map(_namespace, names))) if names else None

    def _node(self) -> Mend | None:
        if "command" not in self._main or not self.seen.made.keys() & set(_MAKE_PODS):
            return None
        return Mend("It makes pods, so it gets a simulated node.", top=SIMULATED_NODE)

    def _companions(self) -> Mend | None:
        seen, sample = self.seen, self.seen.life.sample
        if seen.reached != "work":
            return None
        lacking = companions.secrets_and_config_maps(sample)
        if seen.is_meaningful:
            lacking = [obj for obj in lacking if obj["metadata"]["name"] in seen.complaint]
        where = {"namespace": self.project.watches} if self.project.watches else {}
        steps: list[Keys] = [{"apply": obj, **where} for obj in lacking]
        if not seen.is_meaningful and needs.may_watch(self.project.objects, "namespaces"):
            steps += [{"apply": obj} for obj in companions.namespaces(sample)]
        why = "GUESS: the sample speaks of this, and the project has none. It is made up."
        return Mend(why, tuple(steps)) if steps else None

    def _home(self) -> Mend | None:
        seen, sample = self.seen, self.seen.life.sample
        is_idle = seen.reached in ("sample", "work") and not seen.is_meaningful
        if not is_idle or self.project.watches or sample.obj["kind"] == "Namespace":
            return None
        found = Samples(self.tree, self.project.objects).found
        if not (home := companions.home(sample, found, self.tree.own_code)):
            return None
        why = "It may act only in a namespace with such labels."
        return Mend(why, ({"apply": home},), watches=home["metadata"]["name"])


def _namespace(name: str) -> Keys:
    return {"apply": made_up.built_in("Namespace", name)}
