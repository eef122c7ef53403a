"""The two waits of a developer, on Kubernetes' sample controller: `make bench-loop`.

One is from a saved file to a verdict, under `check --watch`. The other is a pull request's `check
--changed-since`. Neither counts the compile. It exits with 1 if either is over its goal.
"""

import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from reconverge.reports.results import summary

import adoption

MODULE, FOLDER = "k8s.io/sample-controller@v0.34.3", adoption.OUT / "sample-controller"
# With the second, it panics at a server's error.
SOUND = "c.workqueue.AddRateLimited(objRef)"
PLANTED = f"if errors.IsInternalError(err) {{ panic(err) }}; {SOUND}"
PLAN = """
faults:
  - {inject: error, status: 500, match: {verb: create, resource: deployments}, end: {count: 1}}
"""
EDITS, WATCH_GOAL, CHANGE_GOAL = 2, 20, 300
_BUILT = re.compile(r"sample-controller \S+: done in (\d+) s")


def git(*words):
    name = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.test")
    subprocess.run(["git", *name, *words], cwd=FOLDER, check=True, capture_output=True)


def edit(old, new):
    adoption.edit(FOLDER / "controller.go", {old: new})


def check(*words):
    argv = [adoption.RECONVERGE, "check", ".", *words]
    return subprocess.Popen(argv, cwd=FOLDER, stdout=sys.stderr, stderr=subprocess.PIPE, text=True)


def seconds_until(running, words):
    """Without the compile. With no `words`, until it ends."""
    began, compiling = time.monotonic(), 0
    for line in running.stderr:
        print(line, end="", file=sys.stderr)
        compiling = max([compiling, *map(int, _BUILT.findall(line))])
        if words and re.search(words, line):
            break
    return time.monotonic() - began - compiling, line


def watching():
    """The seconds from an edit that mends the bug, and from one that leaves it, to each word."""
    (FOLDER / "refuse.yaml").write_text(PLAN)
    edit(SOUND, PLANTED)
    times = defaultdict(list)
    with check("--watch", "--fault=refuse.yaml") as watch:
        try:
            seconds_until(watch, "waiting for an edit")
            for number in range(EDITS):
                for verdict, old, new in (("failed", PLANTED, PLANTED), ("passed", PLANTED, SOUND)):
                    edit(old, f"{new} // {verdict} {number}")
                    early, first = seconds_until(watch, " under refuse")
                    later, second = seconds_until(watch, " under refuse")
                    assert f"] {verdict}" in first, first
                    assert f"] {verdict}" in second, second
                    times[f"an early `{verdict}`"].append(early)
                    times[f"the verdict `{verdict}`"].append(early + later)
                    seconds_until(watch, "waiting for an edit")
                if number + 1 < EDITS:
                    edit(SOUND, PLANTED)
                    seconds_until(watch, "waiting for an edit")
        finally:
            watch.terminate()
            watch.stderr.read()
    git("checkout", "controller.go")
    return times


def main():
    adoption.copy_module(MODULE, FOLDER)
    subprocess.run([adoption.RECONVERGE, "init"], cwd=FOLDER, check=True, stdout=sys.stderr)
    for words in (["init"], ["add", "--all"], ["commit", "--message=The base"]):
        git(*words)
    times = watching()
    edit("// Get the Foo resource with", "// Fetch the Foo resource with")
    with check("--changed-since=HEAD") as change:
        whole, _ = seconds_until(change, "")
    run = summary.read(FOLDER / "reports/latest")
    for word, each in sorted(times.items()):
        figures = f"median {statistics.median(each):.0f} s, most {max(each):.0f} s"
        print(f"| From a saved file to {word} | {figures} | {WATCH_GOAL} s |")
    ran = f"{run.headline}; {len(run.left_out)} left out"
    print(f"| `check --changed-since` | {whole:.0f} s ({ran}) | {CHANGE_GOAL} s |")
    return int(max(map(max, times.values())) > WATCH_GOAL or whole > CHANGE_GOAL)


if __name__ == "__main__":
    sys.exit(main())
