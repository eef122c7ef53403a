"""The `reconverge` command. Each subcommand is imported only when it is asked for."""

import importlib
import signal
import sys
from collections.abc import Sequence

from reconverge.base import debug_log, progress, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.cli import arguments
from reconverge.reports.results import superseded

_BAD_INPUT, _INCONCLUSIVE = 2, 3


def main(argv: Sequence[str] | None = None) -> int:
    # A CI system ends a job with SIGTERM. It should keep its results, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        words = list(sys.argv[1:] if argv is None else argv)
        _mark_the_old_run(words)
        given = arguments.parse(words)
        if getattr(given, "verbose", False):
            debug_log.show_live()
        settings.switch_on(given)
        status: int = importlib.import_module(f"{__name__}.{given.command}").run(given)
    except (BadInputError, HarnessError) as error:
        print(f"reconverge: {error}", file=sys.stderr)
        return _BAD_INPUT if isinstance(error, BadInputError) else _INCONCLUSIVE
    except BrokenPipeError:
        return _INCONCLUSIVE  # Whoever read the output has gone, as `head` does.
    except Exception as error:
        print(f"reconverge: {debug_log.crashed(error)}", file=sys.stderr)
        return _INCONCLUSIVE
    except KeyboardInterrupt:
        progress.say_interrupted()
        return _INCONCLUSIVE
    return status


def _mark_the_old_run(words: list[str]) -> None:
    """This comes before the arguments are checked, since one of them may be the mistake."""
    command, out = "".join(words[:1]), arguments.out_among(words)
    saves_nothing = {"-h", "--help", "--fetch-only", "--collect-only", "--co", "--markers"}
    replaces_a_report = command == "report" and out and (out / superseded.REPORT_MARK).exists()
    runs_trials = command in ("check", "explore", "suite")
    if (runs_trials or replaces_a_report) and saves_nothing.isdisjoint(words):
        superseded.mark(out)
