import json

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.faults import plan as plans
from reconverge.targets import target as targets

import support
from support import ALIAS_BOMB, GOOD_TARGET


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = support.widgets(tmp_path) / "target.yaml"
    path.write_text(f"---\n{GOOD_TARGET}---\n", encoding=encoding, newline="\r\n")
    assert targets.load(path).spec == targets.load(support.WIDGETS).spec


def test_an_unquoted_version_keeps_its_zero(tmp_path):
    path = support.widgets(tmp_path) / "target.yaml"
    path.write_text(GOOD_TARGET.replace("sound: {", "1.30: {kubernetes: 1.30, "))
    assert targets.load(path).spec.versions["1.30"].kubernetes == "1.30"


def test_aliases_cannot_expand_without_bound(tmp_path):
    (tmp_path / "p.yaml").write_text(ALIAS_BOMB)
    with pytest.raises(BadInputError, match="expands to over"):
        plans.load(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        f"```yaml\n{GOOD_TARGET}```\n",
        GOOD_TARGET.replace(": ", ":\xa0").replace("\n  ", "\n\xa0\xa0"),
        GOOD_TARGET.replace("  - apply: crd", "\t- apply: crd"),
        GOOD_TARGET.replace("\n", "\r"),
        json.dumps(yaml.safe_load(GOOD_TARGET), indent="\t"),
    ],
    ids=["fenced", "no-break spaces", "tab", "CR", "JSON"],
)
def test_a_file_reads_the_same_wherever_it_was_copied_from(tmp_path, saved):
    path = support.widgets(tmp_path) / "target.yaml"
    path.write_bytes(saved.encode())
    assert targets.load(path).spec == targets.load(support.WIDGETS).spec


def test_a_tab_that_could_mean_two_things_is_refused(tmp_path):
    (tmp_path / "p.yaml").write_text("faults:\n  a:\n\tb: 1\n")
    with pytest.raises(BadInputError, match=r"p.yaml:3: .*Indent with spaces"):
        plans.load(tmp_path / "p.yaml")


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "p.yaml").write_text("#" * (2**20 + 1))
    with pytest.raises(BadInputError, match="is over 1 MB"):
        plans.load(tmp_path / "p.yaml")
