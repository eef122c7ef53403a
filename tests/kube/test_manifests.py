import json
import subprocess

import pytest

from reconverge.base.errors import BadInputError
from reconverge.kube import manifests
from reconverge.programs import pinned

from support import ALIAS_BOMB


@pytest.mark.parametrize(
    "data", ["&a [*a]", ALIAS_BOMB.replace("\n", "\n  ")], ids=["loop", "bomb"]
)
def test_a_manifests_aliases_cannot_expand_without_bound(tmp_path, data):
    path = tmp_path / "m.yaml"
    path.write_text(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  {data}")
    with pytest.raises(
        BadInputError, match=r"m.yaml:\d+: (expands to over|an alias refers to itself)"
    ):
        manifests.read(path)


@pytest.mark.programs
def test_a_manifest_reads_as_it_does_to_kubectl(tmp_path):
    scalars = (
        "12:30 22:22 1e3 1.0e+3 0.5 0o644 0644 089 0x1F 1_000 -0 y n on No 2024-05-01 = ~ 1.2.3"
    )
    lines = [
        "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: one, annotations: {a: b}}",
        "keys: {on: a, n: b, 80: c}",
        'quoted: "Prix:\xa05"\nblock: |\n  Total:\xa05\n  \xa0indented\nscalars:',
        *(f"  - {scalar}" for scalar in scalars.split()),
    ]
    path = tmp_path / "m.yaml"
    path.write_text("\n".join(lines), encoding="utf-8")
    words = ["annotate", "--local", "--overwrite", "-ojson", f"--filename={path}", "a=b"]
    theirs = json.loads(subprocess.check_output([pinned.kubectl(), *words]))
    assert json.dumps(manifests.read(path), sort_keys=True) == json.dumps([theirs], sort_keys=True)


def test_more_objects_than_a_trial_takes_are_refused(tmp_path):
    item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "c-"}}
    (tmp_path / "many.json").write_text(json.dumps({"kind": "List", "items": [item] * 20_001}))
    with pytest.raises(
        BadInputError, match=r"many\.json: holds 20,001 objects, and a trial takes up"
    ):
        manifests.read(tmp_path / "many.json")
