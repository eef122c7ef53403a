"""How a trial's cost grows with its workload."""

import sys

import yaml

from reconverge.trial.runner import Runner

import rig

_OBJECTS = int(sys.argv[1]) if sys.argv[1:] else 10_000


def with_objects(runner: Runner, count: int) -> float:
    """The seconds of a trial, without the two parts that are as long for any workload."""
    folder = runner.folder / f"gadgets-{count}"
    ready = {"wait": "gadgets", "for": "jsonpath={.status.prepare.phase}=Ready", "timeout": 1200}
    rig.variant("kopf", folder, workloads={"many": [{"apply": "many.yaml"}, ready]}, contracts=[])
    kind = {"apiVersion": "example.test/v1", "kind": "Gadget"}
    gadgets = (kind | {"metadata": {"name": f"gadget-{n}"}} for n in range(count))
    (folder / "many.yaml").write_text(yaml.safe_dump_all(gadgets))
    case = rig.case(folder)
    runner.baselines.of(case)
    seconds, result = rig.timed(runner, case)
    return seconds - result.timings["start"] - result.timings["rest"]


def main() -> None:
    with rig.runner(baselines=1) as runner:
        tenth, small = with_objects(runner, _OBJECTS // 10), rig.peak_megabytes()
        whole, large = with_objects(runner, _OBJECTS), rig.peak_megabytes()
    rig.line(
        f"A workload of {_OBJECTS:,} objects, against a tenth",
        f"{whole / tenth:.1f} times the time ({whole:.0f} s), "
        f"and {large / small:.1f} times the harness's memory ({large:.0f} MB)",
        "12 times",
        met=max(whole / tenth, large / small) <= 12,
    )


if __name__ == "__main__":
    main()
