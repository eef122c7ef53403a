"""Run a small program as a trial would, kill it, and read its coverage."""

import contextlib
import os
import socket
import subprocess
import time

from reconverge.programs import instrumentation
from reconverge.reports.coverage import files
from reconverge.targets import own_code
from reconverge.targets import target as targets
from reconverge.targets.release import Release
from reconverge.trial import counters
from reconverge.trial.counters.language import ProcessStart

import support


def project(folder, sources, **keys):
    """A target with these files and no others."""
    support.widgets(folder, versions={"default": {}}, **keys)
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def release_of(folder, run):
    target = targets.load(folder)
    own = own_code.of(target, "default", ())
    return Release(target, "default", (), (), run / ".builds/shop", own=own)


def listen():
    return socket.create_server(("127.0.0.1", 0))


def trial(release, argv, scratch, **variables):
    """The program prints a line when it has done its work. Return that."""
    variables |= {"PATH": os.environ["PATH"], instrumentation.OWN_CODE: release.own.pattern}
    variables |= instrumentation.for_python(variables)
    start = ProcessStart(scratch / "shop-0", list(map(str, argv)), variables, listen)
    with contextlib.ExitStack() as stack:
        variables |= stack.enter_context(counters.counting(start, release))
        options = {"cwd": release.target.folder, "stdout": subprocess.PIPE, "text": True}
        process = stack.enter_context(subprocess.Popen(argv, env=variables, **options))
        stack.callback(process.kill)
        said = process.stdout.readline()
        time.sleep(1)
    counters.keep(scratch, support.Story().until(1), release)
    return said


def lines_of(run):
    """Whether each line ran, by file, as the LCOV profile has it."""
    [totals] = files.finish(run)
    found = {}
    for line in (run / f"coverage/{totals.name}.lcov").read_text().splitlines():
        if line.startswith("SF:"):
            file = found.setdefault(line[3:], {})
        elif line.startswith("DA:"):
            number, count = line[3:].split(",")
            file[int(number)] = count != "0"
    return found
