"""The docs say what the product does."""

import re
import runpy

import pytest

from reconverge.base import bundled
from reconverge.contracts.catalogue import KINDS as CONTRACTS
from reconverge.faults import plan as plans

DOCS = bundled.ROOT / "docs"


def test_the_generated_pages_are_up_to_date():
    for path, text in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert path.read_text() == text, "Run `make docs`."


def test_the_bugs_in_the_readme_are_on_the_track_record():
    readme, record = ((bundled.ROOT / p).read_text() for p in ("README.md", "docs/track-record.md"))
    titles = re.findall(
        r"^\| [^|]+ \| \[?([^]|]+?)(?:\]| \|)", readme.split("\n## ")[1], re.MULTILINE
    )
    assert [title for title in titles[2:] if title not in record] == []
    assert len(titles[2:]) == 10


@pytest.mark.parametrize(
    ("page", "kinds"),
    [("faults.md", plans.KINDS), ("contracts.md", CONTRACTS)],
)
def test_each_kind_and_each_of_its_keys_is_in_the_manual(page, kinds):
    text = (DOCS / page).read_text()
    keys = {
        field.alias or name for kind in kinds.values() for name, field in kind.model_fields.items()
    }
    assert [word for word in (*kinds, *keys) if f"`{word}`" not in text] == []


def test_each_plan_of_the_catalogue_is_in_the_manual():
    text = (DOCS / "faults.md").read_text()
    assert [
        p.name for p in plans.catalogue() if f"| `{p.name}` | {p.description} |" not in text
    ] == []


def test_links_within_the_project_lead_somewhere():
    for page in (bundled.ROOT / "README.md", *DOCS.glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
