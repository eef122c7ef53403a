"""`reconverge schema`: print a JSON Schema."""

import argparse
import json

from reconverge.targets import schema


def run(given: argparse.Namespace) -> int:
    print(json.dumps(schema.of(given.file), indent=1))
    return 0
