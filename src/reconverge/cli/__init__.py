"""The `reconverge` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.cli import clean, doctor, suite

_BAD_INPUT, _INCONCLUSIVE = 2, 3
_EXIT_CODES = "Exit codes: 0 nothing failed, 1 a contract broke, 2 bad input, 3 inconclusive."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reconverge",
        description="Break what a Kubernetes reconciler depends on, and check that it recovers.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('reconverge')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("suite", help="run the bundled suites; takes pytest's arguments")
    commands.add_parser("doctor", help="say what this machine can run, and how to mend the rest")
    cleaning = commands.add_parser("clean", help="remove what killed runs left")
    cleaning.add_argument("--cache", action="store_true", help="and the cache, with kept clusters")
    cleaning.add_argument(
        "--kept", action="store_true", help="and the kind clusters that were kept"
    )
    cleaning.add_argument(
        "--cluster", metavar="kubeconfig:PATH", help="and what we left in this cluster"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # A CI system ends a job with SIGTERM. It should keep its results, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if words[:1] == ["suite"]:
            return suite.run(words[1:])
        given = _parser().parse_args(words)
        if given.command == "doctor":
            return doctor.run()
        return clean.run(cluster=given.cluster, kept=given.kept, whole_cache=given.cache)
    except (BadInputError, HarnessError) as error:
        print(f"reconverge: {error}", file=sys.stderr)
        return _BAD_INPUT if isinstance(error, BadInputError) else _INCONCLUSIVE
    except KeyboardInterrupt:
        return _INCONCLUSIVE
