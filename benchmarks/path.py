"""What toxiproxy and the API proxy add to a request, a watch and a long list."""

import json
import sys
import tempfile
from pathlib import Path

import rig

_TARGET = {
    "name": "load",
    "run": {
        "command": ["sh", "-c", 'cp "$KUBECONFIG" proxied.kubeconfig; exec sleep 3600'],
        "ready": [{"wait": "serviceaccounts/default", "for": "create"}],
    },
    "workloads": {
        "load": [
            {"run": [sys.executable, str(Path(__file__).with_name("load.py"))], "timeout": 600}
        ]
    },
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, rig.runner(baselines=0) as runner:
        Path(folder, "target.yaml").write_text(json.dumps(_TARGET))
        peaks = []
        result = runner.run(
            rig.case(folder), lambda trial: (trial.run(), peaks.append(rig.peak_megabytes()))
        )
        # Its verdict is of no interest, since the target does nothing.
        if not Path(folder, "found.json").exists():
            raise SystemExit(result.message)
        found = json.loads(Path(folder, "found.json").read_text())
    median, slowest, rate = (found[key] for key in ("median", "slowest", "rate"))
    more, times = (
        1000 * (median["proxied"] - median["direct"]),
        slowest["proxied"] / slowest["direct"],
    )
    rig.line(
        "A GET through the path, 200 a second, against direct",
        f"median {more:.2f} ms more (direct {1000 * median['direct']:.2f} ms), "
        f"99th percentile {times:.1f} times",
        "1 ms, 2 times",
        met=more <= 1 and times <= 2,
    )
    share = rate["proxied"] / rate["direct"]
    rig.line(
        "Watch events through the path, against direct",
        f"{share:.0%} of {rate['direct']:.0f} a second, none lost or reordered",
        "80%",
        met=share >= 0.8,
    )
    tenth, whole = found["list"]
    rig.line(
        "A list of 50 MB, against a tenth",
        f"{whole / tenth:.1f} times ({whole:.2f} s); the proxy's process {peaks[0]:.0f} MB",
        "12 times, 300 MB",
        met=whole <= 12 * tenth and peaks[0] < 300,
    )


if __name__ == "__main__":
    main()
