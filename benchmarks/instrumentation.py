"""What instrumentation costs and saves, on real operators: `make bench BENCH=instrumentation`."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import costs

from reconverge.base import settings
from reconverge.programs import go
from reconverge.targets import build
from reconverge.targets import target as targets

import adoption
import rig

OPERATOR, EDITED = "katib", "pkg/controller.v1beta1/experiment/experiment_controller.go"
SLOW = {
    "kuberay": ("raycluster", "created-again-unseen"),
    "external-secrets": ("renamed-secret", "copies-refused"),
}
_REBUILDS = 3
_SWITCH = ({settings.NO_INSTRUMENT: ""}, {settings.NO_INSTRUMENT: "1"})


def _rebuild(folder: Path, scratch: Path, switch: dict[str, str]) -> float:
    with (folder / EDITED).open("a") as source:
        source.write(f"\nfunc init() {{ println({time.time_ns()}) }}\n")
    os.environ.update(switch)
    output = Path(tempfile.mkdtemp(dir=scratch))
    words = (word.replace("{build}", str(output)) for word in targets.load(folder).spec.build[1:])
    argv, began = [str(go.for_users()), *words], time.monotonic()
    build.once(OPERATOR, argv, folder=folder, path=os.environ["PATH"], output=output)
    took = time.monotonic() - began
    shutil.rmtree(output)
    return took


def _costs(scratch: Path) -> None:
    folder = adoption.adopt(OPERATOR)[0].resolve()
    # The first round fills Go's cache.
    rounds = [[_rebuild(folder, scratch, s) for s in _SWITCH] for _ in range(_REBUILDS + 1)]
    ours, plain = map(median, zip(*rounds[1:], strict=True))
    figure = f"{ours / plain:.2f} times ({ours:.1f} s against {plain:.1f})"
    rig.line("A rebuild after an edit", figure, "1.33 times", met=ours / plain <= 4 / 3)

    _processor_time(OPERATOR, folder, scratch)
    _processor_time("kopf", Path("kopf"), scratch)


def _processor_time(name: str, target: Path, scratch: Path) -> None:
    def a_trial(switch: dict[str, str]) -> float:
        return costs.processor_time(adoption.RECONVERGE, target, scratch, **switch)

    # Side by side, so that both meet the same load.
    with ThreadPoolExecutor(len(_SWITCH)) as pool:
        ours, plain = pool.map(a_trial, _SWITCH)
    figure = f"{ours / plain:.2f} times ({ours:.1f} s against {plain:.1f})"
    rig.line(f"Processor time of a trial of {name}", figure, "1.1 times", met=ours / plain <= 1.1)


def _failing_trial(folder: Path, words: list[str], scratch: Path, switch: dict[str, str]) -> dict:
    out = Path(tempfile.mkdtemp(dir=scratch))
    argv = [adoption.RECONVERGE, "check", folder, *words, "-n0", f"--out={out}"]
    subprocess.run(argv, env=os.environ | switch, capture_output=True, check=False)
    [result] = json.loads((out / "summary.json").read_text())["results"]
    if result["verdict"] != "known-bug":
        raise SystemExit(f"the bug did not show: {result['message']}")
    return result


def _savings(name: str, scratch: Path) -> None:
    folder = adoption.adopt(name, with_more_workloads=True)[0].resolve()
    workload, plan = SLOW[name]
    words = [f"--workload={workload}", f"--fault={plan}"]
    ours, plain = (_failing_trial(folder, words, scratch, switch) for switch in _SWITCH)
    seconds, wait = ours["seconds"], (ours["later"] or {}).get("seconds", 0)
    figure = f"{wait / 60:g} minutes, in a trial of {seconds:.1f} s"
    rig.line(f"The wait of {name}", figure, "20 s", met=wait > 0 and seconds < 20)
    ratio = plain["seconds"] / seconds
    figure = f"{ratio:.1f} times as quick ({seconds:.1f} s against {plain['seconds']:.1f})"
    rig.line(f"A failing trial of {name}", figure, "3 times", met=ratio >= 3)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _costs(Path(scratch))
        for name in SLOW:
            _savings(name, Path(scratch))


if __name__ == "__main__":
    main()
