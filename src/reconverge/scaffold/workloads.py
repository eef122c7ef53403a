"""The workloads of a draft: for a kind, the whole life of one sample."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reconverge.scaffold.projects import Keys, Project
from reconverge.scaffold.samples import Sample
from reconverge.scaffold.tree import Tree
from reconverge.workload.steps import TIMEOUT, Settle

Step = tuple[Keys, str]
"""Its keys, and what is unsure about it."""
USUAL_QUIET = Settle().settle
_TOUCH = {"metadata": {"labels": {"example.com/changed": "true"}}}


@dataclass(frozen=True)
class Pace:
    """How the operator goes about one step."""

    quiet: float = USUAL_QUIET
    """Longer than any of its pauses in mid-work."""
    timeout: float = TIMEOUT


@dataclass(frozen=True)
class Life:
    """Create a sample, change it, delete it, and create it again."""

    sample: Sample
    subject: str
    """Its resource and name."""
    done: str = ""
    """What to wait for once it is created."""
    edit: Keys = field(default_factory=dict)
    edited: str = ""
    """The object that the edit is to, if that is one which the sample needs."""
    is_deleted: bool = True
    is_answered: bool = True
    """Whether the operator writes anything when the sample is created."""
    creation: Pace = Pace()
    change: Pace = Pace()
    deletion: Pace = Pace()
    is_seen: bool = False
    """Whether the operator was seen to go through it."""

    @property
    def name(self) -> str:
        return str(self.sample.obj["kind"]).lower()


@dataclass(frozen=True)
class Writer:
    tree: Tree
    project: Project

    def steps(self, life: Life) -> Iterator[Step]:
        home = self.home_of(life.sample)
        where = {"namespace": home} if home else {}
        done = [self._settle(life.creation)]
        if life.done:
            wait = {"wait": life.subject, **where, "for": life.done, **self._timeout(life.creation)}
            unsure = "it gets this far here. If it cannot, remove these waits"
            done.insert(0, (wait, "" if life.is_seen else unsure))
        yield from ((self._apply(needed, home), "") for needed in life.sample.needs)
        yield self._apply(life.sample, home), "" if life.is_seen else _doubt(life.sample)
        # The first `settle` would wait for a write until its timeout.
        yield from done if life.is_answered else [({"pause": "1s"}, "")]
        unsure = "" if life.is_seen else "a change that it allows"
        if not life.edit:
            unsure = "a label may give it nothing to do. Change its spec"
        yield {"patch": life.edited or life.subject, **where, "with": life.edit or _TOUCH}, unsure
        yield self._settle(life.change)
        if life.is_deleted:
            yield {"delete": life.subject, **where}, ""
            yield (
                {"wait": life.subject, **where, "for": "delete", **self._timeout(life.deletion)},
                "",
            )
            yield self._settle(life.deletion)
            yield self._apply(life.sample, home), ""
            yield from ((keys, "") for keys, _ in done)

    def home_of(self, sample: Sample) -> str:
        """Its namespace, if that is not the trial's. It may need the labels of an installed one."""
        made = (o["metadata"]["name"] for o in self.project.objects if o["kind"] == "Namespace")
        named = (name for name in made if name == sample.obj["metadata"].get("namespace"))
        return self.project.watches or next(named, "")

    def _settle(self, pace: Pace) -> Step:
        return {"settle": f"{pace.quiet:g}s", **self._timeout(pace)}, ""

    def _timeout(self, pace: Pace) -> Keys:
        least = self.project.program.timeout
        if pace.timeout > max(TIMEOUT, float(least.removesuffix("s") or 0)):
            return {"timeout": f"{pace.timeout:g}s"}
        return {"timeout": least} if least else {}

    def _apply(self, sample: Sample, home: str) -> Keys:
        keys: Keys = {"apply": sample.obj}
        if sample.path and not sample.is_quoted:
            keys["apply"] = self.tree.name(sample.path)
            kinds = [obj["kind"] for obj in self.tree.manifests[sample.path]]
            if kinds[1:]:
                kind = sample.obj["kind"]
                keys["only"] = [sample.name if kinds.count(kind) > 1 else kind]
        if home or sample.obj["metadata"].get("namespace"):
            keys["namespace"] = home or "{namespace}"
        return keys


def _doubt(sample: Sample) -> str:
    if not sample.path:
        return (
            "no sample was found that fits the schema, so this one is made up. Give it a real one"
        )
    if sample.lacks:
        lacking = ", ".join(dict.fromkeys(sample.lacks))
        return f"it names {lacking}, which no sample makes. Apply that first"
    return ""
