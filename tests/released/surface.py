"""Prints the public names of the installed reconverge as JSON, by asking it as a user would."""

import inspect
import json
import re
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import reconverge

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ("init", "check", "explore", "report", "gate", "schema", "doctor", "clean")


def printed(*words):
    command = [Path(sys.executable).with_name("reconverge"), *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def flags(text):
    return sorted(set(re.findall(r"^ +(--?[a-z][a-z-]*)", text, re.MULTILINE)))


def members(kind):
    for name, member in vars(kind).items():
        if not name.startswith("_"):
            yield f"{kind.__name__}.{name}"
            arguments = inspect.signature(member).parameters.values() if callable(member) else ()
            for place, argument in enumerate(arguments):
                where = "keyword" if argument.kind >= argument.KEYWORD_ONLY else place
                needed = (
                    "required" if argument.default is argument.empty else repr(argument.default)
                )
                yield f"{kind.__name__}.{name}({argument.name}, {where}, {needed})"


def surface():
    options = printed("suite", "--help").partition("\nreconverge:\n")[2].partition("\n\n")[0]
    markers = re.findall(r"^@pytest\.mark\.(.*?):", printed("suite", "--markers"), re.MULTILINE)
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    return {
        "python": [
            line for name in reconverge.__all__ for line in members(getattr(reconverge, name))
        ],
        "entry point": [point.value for point in entry_points(name="reconverge")],
        "fixtures": re.findall(
            r"^(trial) --", printed("suite", "--fixtures", "--co"), re.MULTILINE
        ),
        "markers": markers[markers.index("trial(target, *, workload, plan, versions, smoke)") :],
        "pytest flags": flags(options),
        "flags": flags(printed("--help")),
        **{f"flags of {name}": flags(printed(name, "--help")) for name in COMMANDS},
        "environment": sorted(set(re.findall(r'"(RECONVERGE_[A-Z_]+)"', source))),
        "make": re.findall(r"^([a-z][a-z0-9-]*):", (ROOT / "Makefile").read_text(), re.MULTILINE),
        "plans": sorted(path.stem for path in (ROOT / "faults").iterdir()),
    }


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))
