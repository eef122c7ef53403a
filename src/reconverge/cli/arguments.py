"""What each command takes."""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

from reconverge.base import durations

_EXIT_CODES = (
    "Exit codes: 0 nothing failed, 1 a contract broke or the gate refused, 2 bad input, "
    "3 inconclusive."
)


def parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["suite"]:
        return argparse.Namespace(
            command="suite", pytest=words[1:], verbose=bool({"-v", "--verbose"} & set(words))
        )
    return parser().parse_args(words)


def out_among(words: list[str]) -> Path | None:
    """The folder of --out, whatever else is wrong with the words."""
    lenient = argparse.ArgumentParser(add_help=False)
    lenient.add_argument("--out", nargs="?", type=Path)
    out: Path | None = lenient.parse_known_args(words)[0].out
    return out


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog="reconverge",
        description="Break what a Kubernetes reconciler depends on, and check that it recovers.",
        epilog=_EXIT_CODES,
    )
    made.add_argument("--version", action="version", version=f"%(prog)s {version('reconverge')}")
    commands = made.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, text, declare in (
        ("init", "write a first target file from what a folder holds, and prove it", _init),
        ("check", "run one target under the catalogue, and under plans from its baseline", _check),
        ("explore", "search for bugs, with plans derived from the baseline", _explore),
        ("accept", "turn a failure of a run into a known bug, or into an ignore", _accept),
        ("suite", "run the bundled suites; takes pytest's arguments", None),
        ("report", "make an overview, Markdown and the Allure report from saved runs", _report),
        ("gate", "say whether a run is good enough to release", _gate),
        ("schema", "print a JSON Schema, for an editor", _schema),
        ("doctor", "say what this machine can run, and how to fix the rest", None),
        ("clean", "remove what killed runs left, and shrink the cache", _clean),
    ):
        command = commands.add_parser(name, help=text, description=text, epilog=_EXIT_CODES)
        if declare:
            declare(command)
    return made


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} would run nothing. Give 1 or more")
    return int(text)


def _number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is no number of runs to keep. Give 0 or more")
    return int(text)


def _duration(text: str) -> float:
    try:
        return durations.seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _workers(text: str) -> str:
    if text != "auto" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is no number of workers. Give one, or auto")
    return text


def _init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    parser.add_argument("--no-run", action="store_true", help="only draft; build and run nothing")
    parser.add_argument("--ci", action="store_true", help="add a GitHub workflow and a make target")
    parser.add_argument("--offline", action="store_true", help="fetch nothing")


def _trials(parser: argparse.ArgumentParser) -> None:
    """What every command that runs a target takes."""
    add = parser.add_argument
    add("target", metavar="TARGET", help="a target file, its folder, or a bundled name")
    add("--workload", action="append", default=[], metavar="W", help="only this workload")
    add("--cluster", default="auto", metavar="C", help="auto, embedded, kind or kubeconfig:PATH")
    image = os.environ.get("RECONVERGE_KIND_IMAGE")
    add("--kind-image", default=image, metavar="IMAGE", help="kind's node image")
    add("--kubernetes", metavar="RELEASE", help="such as 1.36, for each version that names none")
    add("--keep-cluster", action="store_true", help="keep the kind cluster, for the next run")
    add("--host-address", metavar="IP", help="where a kubeconfig cluster reaches this machine")
    add("--offline", action="store_true", help="fetch nothing; use only what is in the cache")
    add("--no-pull", action="store_true", help="take no image or Kubernetes binary from afar")
    add("--no-instrument", action="store_true", help="build and run the target with no addition")
    add("--source", metavar="PATH", help="build the target from this checkout")
    add("--image", action="append", default=[], metavar="[COMPONENT=]IMAGE", help="run this image")
    add("--changed-since", metavar="REV", help="first try the writes of functions changed since")
    add("-n", type=_workers, metavar="N", help="trials side by side (default: auto)")
    add("--out", metavar="DIR", help="the run's folder (default: a new one under reports/)")
    add("-v", "--verbose", action="store_true", help="print the harness's debug log as it goes")


def _check(parser: argparse.ArgumentParser) -> None:
    _trials(parser)
    add = parser.add_argument
    add("--version", action="append", default=[], metavar="V", help="in place of the newest")
    add("--fault", action="append", default=[], metavar="PLAN", help="only this plan, or file")
    add("--budget", type=_duration, help="how long to try plans (default: 5m, for derived ones)")
    add("--last-failed", action="store_true", help="run only what failed in the last run")
    add("--watch", action="store_true", help="run again after each edit, with the failed first")
    add("--replay", type=Path, metavar="RUN", help="first try what broke a contract in this run")
    add("--hold", action="store_true", help="stop a failed trial before its clean-up")
    add("--attach", action="store_true", help="let you start the target, as in a debugger")
    add("--repeat", type=_count, default=1, metavar="N", help="run each trial N times")
    add("--shard", metavar="I/N", help="run only the Ith of N parts")
    add("--shard-times", metavar="RUN", help="balance the parts by the times in this earlier run")


def _explore(parser: argparse.ArgumentParser) -> None:
    _trials(parser)
    add = parser.add_argument
    add("--version", metavar="V", help="in place of the newest")
    add("--budget", type=_duration, default="5m", help="how long to try plans (default: 5m)")
    add("--seed", type=int, default=0, help="decides the order among equally likely plans")
    add("--resume", type=Path, metavar="RUN", help="leave out the plans that this search has run")
    add("--shard", metavar="I/N", help="try only the Ith of N parts of the plans")
    add("--exhaustive", action="store_true", help="give every plan a trial of its own")


def _accept(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    latest = Path("reports", "latest")
    add("run", nargs="?", type=Path, default=latest, metavar="RUN", help=f"default: {latest}")
    add("--fault", metavar="PLAN", help="the failure under this plan")
    add("--workload", metavar="W", help="the failure of this workload")
    add("--ignore", action="store_true", help="the operator is right, so it is no bug")
    add("--reason", metavar="TEXT", help="what the bug is, or why it is none (default: ask)")
    add("--link", default="", metavar="URL", help="the bug's report")
    add("--target", metavar="TARGET", help="the target file to change (default: the run's)")


def _report(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="shards are merged; older runs give trends",
    )
    add("--out", type=Path, metavar="DIR", help="default: report/ in the latest run")
    add("--rejudge", action="store_true", help="run the contracts again on the saved histories")
    add(
        "--target", action="append", default=[], help="for --rejudge: take Python contracts from it"
    )


def _gate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run, or the report on its shards")
    add("--baseline", type=Path, metavar="RUN", help="refuse what is worse than in this run")
    add("--only-new", action="store_true", help="let pass the failures that the baseline has too")
    add("--policy", type=Path, metavar="FILE", help="margins and waivers")


def _schema(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", choices=("target", "plan", "known-bugs"))


def _clean(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--cache", action="store_true", help="and the cache, with kept clusters")
    add(
        "--reports",
        nargs="?",
        const=1,
        type=_number,
        metavar="KEEP",
        help="and the runs under reports/, but for the newest KEEP (default: 1)",
    )
    add("--kept", action="store_true", help="and the kind clusters that were kept")
    add("--cluster", metavar="kubeconfig:PATH", help="and what we left in this cluster")
