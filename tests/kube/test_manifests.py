import pytest

from reconverge.base.errors import BadInputError
from reconverge.kube import manifests

from support import ALIAS_BOMB


@pytest.mark.parametrize(
    "data", ["&a [*a]", ALIAS_BOMB.replace("\n", "\n  ")], ids=["loop", "bomb"]
)
def test_a_manifests_aliases_cannot_expand_without_bound(tmp_path, data):
    path = tmp_path / "m.yaml"
    path.write_text(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  {data}")
    with pytest.raises(BadInputError, match="expands to over"):
        manifests.read(path)
