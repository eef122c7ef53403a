"""What instrumentation adds to a trial, and to a rebuild after an edit, on a real operator."""

import os
import shutil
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

OPERATOR, EDITED = "kuberay", "controllers/ray/raycluster_controller.go"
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


def main() -> None:
    folder = adoption.adopt(OPERATOR)[0].resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # The first round fills Go's cache.
        rounds = [[_rebuild(folder, scratch, s) for s in _SWITCH] for _ in range(_REBUILDS + 1)]
        ours, plain = map(median, zip(*rounds[1:], strict=True))
        figure = f"{ours / plain:.2f} times ({ours:.1f} s)"
        rig.line("A rebuild after an edit", figure, "1.33 times", met=ours / plain <= 4 / 3)

        def a_trial(switch: dict[str, str]) -> float:
            return costs.processor_time(adoption.RECONVERGE, folder, scratch, **switch)

        # Side by side, so that both meet the same load.
        with ThreadPoolExecutor(len(_SWITCH)) as pool:
            ours, plain = pool.map(a_trial, _SWITCH)
        figure = f"{ours / plain:.2f} times ({ours:.1f} s)"
        rig.line("Processor time of a trial", figure, "1.1 times", met=ours / plain <= 1.1)


if __name__ == "__main__":
    main()
