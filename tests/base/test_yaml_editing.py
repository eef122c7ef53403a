import pytest
import yaml

from reconverge.base import yaml_editing
from reconverge.base.errors import BadInputError

ITEM = {"name": "new", "ignore": ["a.b"], "reason": 'It\'s "so": #1, é\nand more'}
FILES = {
    "absent": "# top\nname: a  # why\n",
    "no newline at the end": "name: a # why",
    "only comments": "# nothing yet\n",
    "block": "contracts:\n    - name: a  # why\n      drop: true  # so\n\n# next\nname: a\n",
    "not indented": "contracts:\n- name: a\n# next\nname: a\n",
    "a block scalar last": "contracts:\n  - reason: |\n      text\n# next\nname: a\n",
    "an alias last": "x: &x {name: a}\ncontracts:\n  - *x\nname: a # why\n",
    "an anchor": "contracts: &c\n  - {name: a}\nname: a # why\n",
    "flow": "contracts: [{name: a}, ]  # why\nname: a\n",
    "flow over lines": "contracts: [\n  {name: a}  # why\n]\n",
    "empty flow": "contracts: []  # why\n",
    "empty": "contracts:  # why\nname: a\n",
    "null": "contracts: null  # why\nname: a\n",
    "nested namesake": "run:\n  contracts: [1]  # why\n",
    "an end marker": "---\nname: a  # why\n...\n",
    "json": '{\n  "name": "a",\n  "contracts": [{"name": "a"}]\n}\n',
    "json without it": '{"name": "a"}',
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_an_item_is_added_and_every_comment_stays(tmp_path, content):
    (path := tmp_path / "f.yaml").write_text(content)
    edited = yaml_editing.with_items(path, "contracts", [ITEM]).decode()
    before = yaml.safe_load(content) or {}
    assert yaml.safe_load(edited) == before | {
        "contracts": [*(before.get("contracts") or ()), ITEM]
    }
    for comment in (line.partition("#")[2] for line in content.splitlines()):
        assert comment in edited


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_stays_one(tmp_path, encoding):
    saved = "contracts:\r\n  - name: é  # why\r\n".encode(encoding)
    (path := tmp_path / "f.yaml").write_bytes(saved)
    edited = yaml_editing.with_items(path, "contracts", [{"name": "b"}])
    assert edited.startswith(saved)
    assert edited.decode(encoding).endswith("  - {name: b}\r\n")


@pytest.mark.parametrize("content", ["x: &x [1]\ncontracts: *x\n", "contracts: &c\n- 1\ny: *c\n"])
def test_an_edit_that_would_change_anything_else_is_left_to_the_user(tmp_path, content):
    (path := tmp_path / "f.yaml").write_text(content)
    with pytest.raises(BadInputError, match=r"(?s)f\.yaml: contracts: .* yourself.*name: b"):
        yaml_editing.with_items(path, "contracts", [{"name": "b"}])
