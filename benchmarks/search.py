"""Whether `explore` finds the reported bugs by itself. Run it with `make bench-search`.

Each search gets a copy of the target without its plans and known bugs, and the bug's workload.
Afterwards the record is used to tell which finding, if any, is the bug.
"""

import argparse
import contextlib
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from reconverge.explore import state
from reconverge.history import store
from reconverge.history.history import History
from reconverge.judge import known_bugs, verdict
from reconverge.judge.known_bugs import KnownBug
from reconverge.reports.results import summary
from reconverge.targets import target as targets
from reconverge.targets.target import Target

_LOOK_EVERY = 2.0


@dataclass
class Search:
    target: Target
    bug: KnownBug
    version: str
    folder: Path
    _known: dict[str, bool] = field(default_factory=dict)

    @property
    def run(self) -> Path:
        return self.folder / "run"

    def findings(self) -> list[state.Finding]:
        """Those that are the bug."""
        saved = state.read(self.run) if (self.run / state.FILE).exists() else None
        found = [*saved.findings, *saved.not_counted] if saved else []
        return [f for f in found if self._is_the_bug(f)]

    def explore(self, *words: str) -> None:
        """It is stopped once the bug has been found and shrunk."""
        shutil.rmtree(self.folder, ignore_errors=True)
        ignore = shutil.ignore_patterns("plans", known_bugs.FILE)
        shutil.copytree(self.target.folder, self.folder / "bare", ignore=ignore)
        # One bundled target may use another's files.
        for sibling in self.target.folder.parent.iterdir():
            (self.folder / sibling.name).symlink_to(sibling)
        with self._start("explore", *words, out=self.run) as running:
            while running.poll() is None and not any(f.shrunk for f in self.findings()):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    running.wait(_LOOK_EVERY)
            running.send_signal(signal.SIGTERM)

    def row(self) -> str:
        names = [f"{self.target.name} {self.version}", self.bug.plan]
        if not (self.run / state.FILE).exists() or not (found := state.read(self.run)).trials:
            return f"| {' | '.join(names)} | no trial ran. See {self.run}.log | | | |"
        ours = self.findings()
        cells = [f"not found in {found.trials} trials", "", ""]
        if ours:
            first = min(ours, key=lambda finding: finding.confirmed_after_seconds)
            best = max(ours, key=lambda finding: (finding.shrunk, finding.replays))
            when = f"{first.confirmed_after_trials}, {first.confirmed_after_seconds / 60:.1f}"
            cells = [best.faults, when, "{} of {}".format(*best.replays)]
        return (
            f"| {' | '.join([*names, *cells, str(sum(f not in ours for f in found.findings))])} |"
        )

    def _start(self, command: str, *words: str, out: Path) -> subprocess.Popen[bytes]:
        argv = [Path(sys.executable).with_name("reconverge"), command, self.folder / "bare", *words]
        argv += [f"--version={self.version}", f"--workload={self.bug.workload}", f"--out={out}"]
        with Path(f"{out}.log").open("w") as log:
            return subprocess.Popen(argv, stdout=log, stderr=log)

    def _is_the_bug(self, finding: state.Finding) -> bool:
        """Whether the record explains a violation of its first contract in the finding's trial.

        Another bug may break its other contracts in the same way.
        """
        results = (r for r in summary.read(self.run).results if r.cause.endswith(finding.message))
        if finding.message not in self._known and (result := next(results, None)):
            history = self._history(result.folder)
            judged = verdict.judge(history, list(map(self._history, history.baseline_folders)), ())
            main = (
                violation
                for violation in judged.violations
                if violation.contract == self.bug.contracts[0]
            )
            explained = (self.bug.explains(violation, in_own_trial=True) for violation in main)
            self._known[finding.message] = any(explained)
        return self._known.get(finding.message, False)

    def _history(self, folder: str) -> History:
        return store.read(next((self.run / folder).glob(f"{store.FILE}*")))


def searches(out: Path) -> Iterator[tuple[str, Search]]:
    """For the first record of each upstream report: its first version, and its fix."""
    for target in map(targets.load, targets.bundled_names()):
        every = list(target.spec.versions)
        for link in dict.fromkeys(bug.link for bug in target.bugs if bug.link and not bug.race):
            bug, *more = (bug for bug in target.bugs if bug.link == link)
            last = max(every.index(v) for known in (bug, *more) for v in known.versions)
            for side, versions in (("affected", bug.versions), ("fixed", every[last + 1 :])):
                if versions:
                    yield side, Search(target, bug, versions[0], out / f"{bug.plan}-{side}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plans", nargs="*", help="only the bugs that these plans show")
    parser.add_argument("--side", choices=("affected", "fixed"), help="by default, both")
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--at-once", type=int, default=1, help="how many searches share the cores")
    parser.add_argument("--exhaustive", action="store_true", help="without the short cuts")
    parser.add_argument("--out", type=Path, default=Path("reports/search"))
    given = parser.parse_args()
    print(
        "| Version | Bug, by its plan | Found under | Trials, minutes | Replays | Other findings |"
    )
    print("| --- " * 6 + "|", flush=True)

    def row(search: Search) -> str:
        options = ["--exhaustive"] if given.exhaustive else []
        search.explore(f"--budget={given.budget}", *options)
        return search.row()

    chosen = (
        search
        for side, search in searches(given.out.resolve())
        if given.side in (None, side) and search.bug.plan in (given.plans or [search.bug.plan])
    )
    with ThreadPoolExecutor(given.at_once) as pool:
        for line in pool.map(row, chosen):
            print(line, flush=True)


if __name__ == "__main__":
    main()
