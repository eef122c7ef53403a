"""Build, run, read, mend, and try again, until a draft is proved or nothing is left to try."""

import asyncio
import contextlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from reconverge.base import progress
from reconverge.base.printable import plain
from reconverge.base.settings import scaled
from reconverge.scaffold import kinds
from reconverge.scaffold.draft import Draft
from reconverge.scaffold.projects import Mend, Project
from reconverge.scaffold.proof import mends, verdicts
from reconverge.scaffold.proof.bench import Bench
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.proof.verdicts import Conclusion
from reconverge.scaffold.tree import Tree
from reconverge.scaffold.workloads import Life

# After so many seconds no further sample is begun: once one has worked, and in any case.
_TO_CHOOSE, _TO_FIND_ONE = 75.0, 120.0
_MOST_MENDS = 6
_OF_THE_MAIN_KIND, _OF_ANOTHER_KIND = 4, 2
_WRONG_PROGRAM = re.compile(
    r"(?i)flag provided but not defined|unknown (flag|command)|usage:|ModuleNotFoundError"
    r"|PackageNotFoundError|ImportError"
)


@dataclass
class _Tried:
    """A sample's last try, and the mends that it had by then."""

    seen: Sighting
    mends: list[Mend] = field(default_factory=list)


class Proof:
    def __init__(self, tree: Tree, bench: Bench) -> None:
        self._tree = tree
        self._bench = bench
        self._has_work = False

    async def run(self, installs: Iterable[Sequence[Project]]) -> Conclusion:
        """If none is proved, the outcome is that of the install that has got furthest."""
        failures: list[Conclusion] = []
        for projects in installs:
            outcome = await self._under_one_install(projects)
            if outcome.is_proved:
                return verdicts.after(failures, outcome)
            failures.append(outcome)
            if not outcome.may_be_the_install or self._bench.seconds > scaled(_TO_FIND_ONE):
                break
        return max(failures, key=lambda outcome: outcome.headway)

    async def _under_one_install(self, projects: Sequence[Project]) -> Conclusion:
        first = kinds.of(self._tree, projects[0]).lives[0][0]
        given: list[Mend] = []
        progress.say(f"trying {projects[0].what}")
        while refusal := await self._bench.refusal_of_the_install(projects[0].mended(given), first):
            mend = mends.of_an_install(refusal)
            if not mend or mend in given:
                progress.say(f"the cluster refuses it: {plain(refusal)}")
                return verdicts.refused(self._draft(projects[0], first), refusal)
            self._note(mend, given)
        failures: list[Conclusion] = []
        for project in (project.mended(given) for project in projects):
            if failures:
                progress.say(f"trying {project.what}")
            outcome = await self._with_one_program(project, first)
            if outcome.is_proved:
                return outcome
            failures.append(outcome)
            # Go's other packages are other programs, which do not stand in for a broken one.
            is_go = project.top.get("build", [""])[0] == "go"
            is_unbuilt = outcome.lack.key in ("build", "versions") and not is_go
            if not is_unbuilt and not _WRONG_PROGRAM.search(outcome.lack.evidence):
                break
        return max(failures, key=lambda outcome: outcome.headway)

    async def _with_one_program(self, project: Project, first: Life) -> Conclusion:
        for name, content in project.program.files.items():
            with contextlib.suppress(FileExistsError), (self._tree.root / name).open("x") as file:
                file.write(content)
        if failure := await self._bench.failure_of_the_build(project, first):
            progress.say(f"it was not built: {plain(failure)}")
            return verdicts.unbuilt(self._draft(project, first), failure)
        project = project.mended(mends.from_the_build(self._tree, project))
        found = kinds.of(self._tree, project)
        # What it needs in order to start, it needs for every sample.
        starting: list[Mend] = []
        by_kind = await self._try_the_samples(project, found.lives, starting)
        ranked = [sorted(own, key=lambda t: t.seen.worth, reverse=True) for own in by_kind if own]
        working = [own for own in ranked if own[0].seen.is_meaningful]
        if not working:
            furthest = max((own[0] for own in ranked), key=lambda tried: tried.seen.worth)
            draft = self._draft(project.mended(furthest.mends), furthest.seen.life)
            return verdicts.without_work(draft, furthest.seen)
        project = project.mended(mend for own in working for mend in own[0].mends)
        progress.say("running each workload as `check` will")
        proofs = await asyncio.gather(*(self._prove(project, own) for own in working))
        project = project.mended(mend for tried, _ in proofs for mend in tried.mends)
        names = {tried.seen.life.name for tried, _ in proofs}
        offered = [lives[0] for lives in found.lives if lives[0].name not in names]
        draft = Draft(self._tree, project, (), offered, found.left_out)
        idle = [own[0].seen for own in ranked if own not in working]
        return verdicts.of(draft, [(tried.seen, flaws) for tried, flaws in proofs], idle)

    async def _try_the_samples(
        self, project: Project, lives: list[list[Life]], starting: list[Mend]
    ) -> list[list[_Tried]]:
        """The tries of each kind. Each kind has its first turn before any has its second."""
        tries: list[list[_Tried]] = [[] for _ in lives]
        turns = sorted(
            (turn, number) for number, own in enumerate(lives) for turn in range(len(own))
        )

        def is_due(turn: int, number: int) -> bool:
            enough = _OF_ANOTHER_KIND if number else _OF_THE_MAIN_KIND
            # The main kind is worth further samples, even once another kind has worked.
            works = any(t.seen.is_meaningful for t in (*tries[number], *tries[0]))
            limit = _TO_CHOOSE if self._has_work else _TO_FIND_ONE
            seen = [tried.seen for own in tries for tried in own]
            is_hopeless = any(
                s.reached in ("install", "start") or s.blames_the_install for s in seen
            )
            is_wanted = not (works and turn >= enough) and (self._has_work or not is_hopeless)
            return (turn, number) == (0, 0) or (is_wanted and self._bench.seconds < scaled(limit))

        async def take_turns() -> None:
            while turns:
                turn, number = turns.pop(0)
                if is_due(turn, number):
                    tries[number].append(await self._try(project, lives[number][turn], starting))

        await asyncio.gather(*(take_turns() for _ in range(self._bench.places)))
        return tries

    async def _try(self, project: Project, life: Life, starting: list[Mend]) -> _Tried:
        own: list[Mend] = []
        while True:
            given = [*starting, *own]
            seen = await self._bench.sighting(project.mended(given), life)
            progress.say(f"  {verdicts.title(life.sample, self._tree)}: {verdicts.brief(seen)}")
            self._has_work |= seen.is_meaningful
            mend = mends.Mender(self._tree, project.mended(given), seen).next_mend()
            is_late = seen.is_meaningful and self._bench.seconds > scaled(_TO_CHOOSE)
            if not mend or len(given) >= _MOST_MENDS or (is_late and not mend.top):
                return _Tried(seen, given)
            self._note(mend, own if seen.reached in ("sample", "work") else starting)

    def _note(self, mend: Mend, given: list[Mend]) -> None:
        if mend not in given:
            progress.say(f"  mending the draft. {mend.why}")
            given.append(mend)

    async def _prove(self, project: Project, ranked: list[_Tried]) -> tuple[_Tried, list[str]]:
        """Return the workload to keep, and the flaws of the best one's baseline and of its own."""

        async def flaw_of(tried: _Tried) -> str:
            mended = project.mended(tried.mends)
            return await self._bench.flaw_of_the_baseline(mended, tried.seen.life)

        best = ranked[0]
        if not (flaw := await flaw_of(best)):
            return best, [flaw]
        progress.say(f"  {best.seen.life.name}: its baseline failed, so lesser workloads are tried")
        lesser = [tried for tried in ranked[1:2] if tried.seen.is_meaningful]
        if best.seen.life.is_deleted:
            shorter = replace(best.seen, life=replace(best.seen.life, is_deleted=False))
            lesser.append(replace(best, seen=shorter))
        flaws = await asyncio.gather(*map(flaw_of, lesser))
        sound = (tried for tried, own in zip(lesser, flaws, strict=True) if not own)
        return (kept, [flaw, ""]) if (kept := next(sound, None)) else (best, [flaw])

    def _draft(self, project: Project, life: Life) -> Draft:
        return Draft(self._tree, project, [life])
