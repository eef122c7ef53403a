"""How `init` ends: with what a draft makes the operator do, or with the one thing that it lacks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from reconverge.base.printable import plain
from reconverge.scaffold.draft import Draft
from reconverge.scaffold.proof import mends, signs
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.samples import Sample
from reconverge.scaffold.tree import Tree
from reconverge.scaffold.workloads import USUAL_QUIET

_OUTSIDE = re.compile(
    r"(?:lookup|dial tcp|UnknownHostException:?|host=\W?) ?(?!10\.|tcp|lookup)([\w.-]+(?::\d+)?)"
)
_NOT_FOUND = re.compile(r"(?i)\b([a-z]+)(?:\.[\w.]+)? \W{1,2}([a-z0-9][\w.-]*)\W{1,2} not found")
_UP_TO_THE_REASON = re.compile(r"^.*?the API server refused .*?\(\d+\): ")
_FROM_A_SECRET = re.compile(r"(\w+) cannot be had from its")


@dataclass(frozen=True)
class Lack:
    """What a person must supply."""

    what: str = ""
    key: str = ""
    """The first line with this key is the one to put it on. Without a key, it goes at the end."""
    evidence: str = ""

    def line_in(self, text: str) -> int:
        lines = text.splitlines()
        # A step is in a workload, though the set-up has steps too.
        first = lines.index("workloads:") if self.key == "apply" else 0
        wanted = re.compile(rf"\s*(- )?({self.key}):")
        found = (n for n, line in enumerate(lines) if n >= first and wanted.match(line))
        return next(found, len(lines)) + 1


@dataclass(frozen=True)
class Conclusion:
    draft: Draft
    account: list[str] = field(default_factory=list)
    """What the workloads make the operator do, and what they do not."""
    lack: Lack = Lack()
    headway: int = 0
    """Higher for a draft that has got further."""
    may_be_the_install: bool = False
    """Whether another install could do better."""

    @property
    def is_proved(self) -> bool:
        return not self.lack.what


def refused(draft: Draft, refusal: str) -> Conclusion:
    lack = Lack("an install that the cluster takes", "manifests|helm", refusal)
    return Conclusion(draft, lack=lack, may_be_the_install=True)


def unbuilt(draft: Draft, failure: str) -> Conclusion:
    top = draft.project.top
    lack = Lack("an image that can be had here, or a `build` and a `command`", "image", failure)
    if "build" in top:
        lack = Lack("a command that builds the operator", "build", failure)
    elif "versions" in top:
        lack = Lack("the packages that the operator needs", "versions", failure)
    return Conclusion(draft, lack=lack, headway=1)


def without_work(draft: Draft, seen: Sighting) -> Conclusion:
    is_the_install = seen.blames_the_install
    if seen.reached == "install":
        return refused(draft, seen.trouble)
    if seen.reached == "start":
        lack = _lack_at_the_start(seen)
        is_open = is_the_install or lack.key == "command|image"
        return Conclusion(draft, lack=lack, headway=2, may_be_the_install=is_open)
    return Conclusion(draft, lack=_lack_at_work(seen), headway=3, may_be_the_install=is_the_install)


def _lack_at_the_start(seen: Sighting) -> Lack:
    # The message about an exit has the end of the log already.
    last = [] if "\n" in seen.trouble else signs.errors_in(seen.log)[-1:] or seen.log[-1:]
    said = "\n".join(filter(None, (seen.trouble, *last, *seen.refusals[-1:])))
    if name := mends.variable_lacking(seen) or "".join(_FROM_A_SECRET.findall(seen.trouble)):
        return _variable(name, said)
    if path := mends.file_lacking(seen):
        return Lack(f"the file {path}, or arguments that do without it", "command|image", said)
    return _outside(said) or Lack(
        "what the operator needs in order to start", "command|image", said
    )


def _lack_at_work(seen: Sighting) -> Lack:
    kind = seen.life.sample.obj["kind"]
    if seen.trouble:
        return Lack(f"a {kind} that the cluster takes", "apply", seen.trouble)
    said = seen.complaint or "".join([*signs.errors_in(seen.log), *seen.refusals][-1:])
    if name := mends.variable_lacking(seen):
        return _variable(name, said)
    if absent := _NOT_FOUND.search(said):
        return Lack(f"the {absent[1]} {absent[2]}, in a step before this one", "apply", said)
    if lacks := seen.life.sample.lacks:
        return Lack(f"{lacks[0]}, which the sample names, in a step before this one", "apply", said)
    idle = Lack(f"a {kind}, or another object, that it acts on", "apply", said or "It did nothing.")
    return _outside(said) or idle


def _variable(name: str, said: str) -> Lack:
    return Lack(f"a value for {name}, as `env: {{{name}: VALUE}}` below this line", "run", said)


def _outside(said: str) -> Lack | None:
    if not (host := _OUTSIDE.search(said)):
        return None
    return Lack(f"a stand-in for {host[1]}, under `services` before this line", "run", said)


def of(
    draft: Draft, proofs: Sequence[tuple[Sighting, list[str]]], idle: Sequence[Sighting]
) -> Conclusion:
    """For each kind whose sample has worked, `proofs` has the flaw of each of its baselines.

    `idle` has the best try of each other kind.
    """
    proved = [(seen, flaws) for seen, flaws in proofs if not flaws[-1]]
    if not proved:
        seen, flaws = proofs[0]
        what = (
            "a mend in the operator for what follows, or a line under `contracts` that accepts it"
        )
        account = list(_account(seen, draft.tree))
        return Conclusion(replace(draft, lives=[seen.life]), account, Lack(what, "", flaws[0]), 4)
    account = [line for seen, _ in proved for line in _account(seen, draft.tree)]
    for seen, flaws in proofs:
        if flaws[0]:
            part = "it is left in comments" if flaws[-1] else "a fuller workload was passed over"
            account.append(f"{seen.life.name}: {part}, since {flaws[0]}")
    failed = [seen.life for seen, flaws in proofs if flaws[-1]]
    lives, offered = [seen.life for seen, _ in proved], [*failed, *draft.offered]
    account += [
        f"{seen.life.name}: it is left in comments. At best, {brief(seen)}" for seen in idle
    ]
    if not draft.project.install:
        account.append("It runs with no manifests, as cluster-admin, so its RBAC is not tested.")
    return Conclusion(replace(draft, lives=lives, offered=offered), account)


def after(failures: Sequence[Conclusion], proved: Conclusion) -> Conclusion:
    """With the reason why each likelier install was passed over."""
    reasons = [
        f"It did not work with {failure.draft.project.what}: {plain(failure.lack.evidence, 600)}"
        for failure in failures
    ]
    return replace(proved, account=[*proved.account, *reasons])


def title(sample: Sample, tree: Tree) -> str:
    return plain(f"{sample.name} from {tree.name(sample.path) if sample.path else 'its schema'}")


def brief(seen: Sighting) -> str:
    if seen.reached == "work":
        return _work(seen) + (f", and says: {plain(seen.complaint, 160)}" if seen.complaint else "")
    if seen.reached == "start":
        last = (signs.errors_in(seen.log) or seen.log or [seen.trouble])[-1]
        return f"the operator did not start: {plain(last)}"
    return plain(_UP_TO_THE_REASON.sub("it was refused: ", seen.trouble))


def _work(seen: Sighting) -> str:
    made = ", ".join(f"{plural} ({count})" for plural, count in seen.made.items())
    deeds = [f"makes {made}"] if made else []
    deeds += [f"changes {', '.join(seen.changed[:3])}"] if seen.changed else []
    deeds += ["writes the status"] if seen.reports and not deeds else []
    return plain(f"the operator {' and '.join(deeds) or 'does nothing at first'}", 400)


def _account(seen: Sighting, tree: Tree) -> Iterator[str]:
    life = seen.life
    yield f"{life.name}: for {title(life.sample, tree)}, {_work(seen)}."
    if life.done:
        yield f"  It gets to {plain(life.done)}."
    elif seen.complaint:
        yield f"  It gets no further, and a check covers no more. It says: {seen.complaint}"
    if seen.unanswered:
        yield (
            f"  It talks to its pods ({plain(seen.unanswered)}). So `check` moves it to a real "
            "node, and is inconclusive if that or the pods' images cannot be had."
        )
    edit = plain(f"The edit of {life.edited}{' ' * bool(life.edited)}{seen.edited_path}")
    if seen.edit_changes:
        yield f"  {edit} changes {plain(', '.join(seen.edit_changes[:3]))}."
    elif life.edit:
        yield f"  {edit} changes no child. Write one that does."
    else:
        yield "  No edit was found that it answers. Write one in place of the label's."
    if life.is_deleted:
        yield "  The sample is then deleted, and created again."
    else:
        yield "  Its deletion is not tested, since that did not work with no fault."
    if (quiet := max(life.creation.quiet, life.change.quiet, life.deletion.quiet)) > USUAL_QUIET:
        yield f"  It pauses in mid-work, so `settle` waits for up to {quiet:g} s."
