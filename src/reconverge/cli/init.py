"""`reconverge init`: write a first target file."""

import argparse
import json
import shlex
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.scaffold import draft
from reconverge.targets import schema
from reconverge.targets import target as targets
from reconverge.trial import rerun

_SCHEMA = "target.schema.json"


def run(given: argparse.Namespace) -> int:
    folder: Path = given.folder.resolve()
    if not folder.is_dir():
        raise BadInputError(f"{shown(folder)}: is not a folder. Name the operator's own.")
    path = targets.locate(folder)
    if path.exists():
        raise BadInputError(f"{shown(path)}: is there already. Edit it, or move it away first.")
    text = f"# yaml-language-server: $schema={_SCHEMA}\n{draft.of(folder)}"
    try:
        path.write_text(text, encoding="utf-8")
        if not (folder / _SCHEMA).exists():
            (folder / _SCHEMA).write_text(json.dumps(schema.of("target")) + "\n", encoding="utf-8")
    except OSError as error:
        raise BadInputError(f"{shown(path)}: cannot be written: {error.strerror}.") from None
    print(f"Wrote {shown(path)}:\n\n{text}")
    command = f"{rerun.program('reconverge')} check {shlex.quote(shown(folder))}"
    print(f"Look over the lines marked {draft.GUESS.strip('#: ')}, then run: {command}")
    return 0
