"""How long a failover trial takes, and whether its verdict is steady: `make bench-failover`.

It runs the plan of docs/tutorial-data.md on CloudNativePG 20 times, two at a time. The arguments
are more for `check`. It exits with 1 unless all pass, and each within two minutes.
"""

import statistics
import subprocess
import sys
from collections import Counter

from reconverge.reports.results import summary

import adoption

TRIALS, LIMIT = 20, 120


def main(arguments):
    folder, _ = adoption.adopt("cloudnative-pg-data")
    words = ["--workload=three", "--fault=failover.yaml", f"--repeat={TRIALS}", "-n2", *arguments]
    subprocess.call([adoption.RECONVERGE, "check", ".", *words], cwd=folder, stdout=sys.stderr)
    results = summary.read(folder / "reports/latest").results
    verdicts = Counter(result.verdict for result in results)
    seconds = [result.seconds for result in results]
    print(f"| Verdicts | {', '.join(f'{count} {name}' for name, count in verdicts.items())} |")
    print(f"| Seconds a trial | median {statistics.median(seconds):.0f}, most {max(seconds):.0f} |")
    return int(set(verdicts) != {"passed"} or max(seconds) > LIMIT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
