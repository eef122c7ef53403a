"""How a trial's cost grows with its workload."""

import yaml

from reconverge.trial.runner import Runner

import rig


def with_objects(runner: Runner, count: int) -> float:
    """The seconds of a trial, without the two parts that are as long for any workload."""
    folder = runner.folder / f"gadgets-{count}"
    ready = {"wait": "gadgets", "for": "jsonpath={.status.prepare.phase}=Ready", "timeout": 300}
    rig.variant("kopf", folder, workloads={"many": [{"apply": "many.yaml"}, ready]}, contracts=[])
    kind = {"apiVersion": "example.test/v1", "kind": "Gadget"}
    gadgets = (kind | {"metadata": {"name": f"gadget-{n}"}} for n in range(count))
    (folder / "many.yaml").write_text(yaml.safe_dump_all(gadgets))
    case = rig.case(folder)
    runner.baselines.of(case)
    seconds, result = rig.timed(runner, case)
    return seconds - result.timings["start"] - result.timings["rest"]


def main() -> None:
    with rig.runner() as runner:
        tenth, whole = with_objects(runner, 100), with_objects(runner, 1000)
    peak = rig.peak_megabytes()
    rig.line(
        "A workload of 1,000 objects, against a tenth",
        f"{whole / tenth:.1f} times ({whole:.0f} s); the proxy's process {peak:.0f} MB",
        "12 times, 300 MB",
        met=whole <= 12 * tenth and peak < 300,
    )


if __name__ == "__main__":
    main()
