"""Count the mutants that the unit tests caught, once mutmut has run and exported its figures."""

import json
import sys
from pathlib import Path

# Of the rest, most change only the wording of a message, or `<` to `<=` between two times.
_LEAST = 0.9


def main() -> int:
    counts = json.loads(Path("mutants/mutmut-cicd-stats.json").read_text())
    caught, total = counts["killed"] + counts["timeout"], counts["total"]
    print(f"{caught} of {total} mutants were caught: {caught / total:.0%} (goal {_LEAST:.0%})")
    return int(caught < _LEAST * total)


if __name__ == "__main__":
    sys.exit(main())
