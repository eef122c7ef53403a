"""The docs say what the product does."""

import re
import runpy
from collections import Counter

import pytest

from reconverge.base import bundled
from reconverge.faults import plan as plans
from reconverge.judge.contracts.catalogue import KINDS as CONTRACTS

DOCS = bundled.ROOT / "docs"
README = (bundled.ROOT / "README.md").read_text()
GRADES = {
    "serious": "serious",
    "minor": "minor",
    "reported": "already reported",
    "by-design": "by design",
}


@pytest.fixture(scope="module")
def generate():
    return runpy.run_path(str(DOCS / "generate.py"))


@pytest.fixture(scope="module")
def cases(generate):
    return generate["graded_cases"]()


def test_the_generated_pages_are_up_to_date(generate):
    for path, text in generate["pages"]().items():
        assert path.read_text() == text, "Run `make docs`."


def test_each_find_in_the_readme_has_its_recorded_version_grade_and_link(cases):
    by_title = {case.bug.title: case for case in cases}
    rows = re.findall(r"^\| (.*) \|$", README.split("\n## ")[1], re.MULTILINE)[2:]
    assert len(rows) == 9
    for _, version, title, grade in (row.split(" | ") for row in rows):
        case = by_title[title]
        assert version.partition(",")[0] in re.split(r", |\+", case.versions)
        assert GRADES[case.grade] in grade
        assert case.bug.link in grade


def test_the_counts_in_the_readme_are_those_of_the_track_record(cases):
    count = Counter(case.grade for case in cases)
    new = count["serious"] + count["minor"]
    reports = {case.bug.link for case in cases if not case.find}
    unsearched = sum(c.grade in ("serious", "minor") and not c.find.searched for c in cases)
    claims = (
        f"made {len(cases) - count['replay']} finds",
        f"not find {new} of them upstream: {count['serious']} are serious",
        f"and {count['minor']} are minor",
        f"Another {count['reported']} were already reported or fixed",
        f"and {count['by-design']} are by design",
        f"for {unsearched} of the {new} it did not search",
        f"| {new} not found upstream",
        f"and {count['replay']} replayed from {len(reports)} reports",
    )
    assert [claim for claim in claims if claim not in " ".join(README.split())] == []


def test_only_finds_that_were_not_found_upstream_have_drafts(cases):
    drafts = re.findall(r"^## \S+: (.*)", (DOCS / "bug-reports.md").read_text(), re.MULTILINE)
    assert drafts == [case.bug.title for case in cases if case.grade in ("serious", "minor")]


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
