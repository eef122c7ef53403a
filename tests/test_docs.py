"""The docs say what the product does."""

import re
import runpy
from collections import Counter

import pytest
import yaml

from reconverge.base import bundled, documents
from reconverge.faults import plan as plans
from reconverge.judge.contracts.catalogue import KINDS as CONTRACTS
from reconverge.judge.known_bugs import KnownBugs
from reconverge.reports.gate.policy import Policy
from reconverge.targets.spec import TargetSpec

DOCS = bundled.ROOT / "docs"
README = (bundled.ROOT / "README.md").read_text()
PAGES = (bundled.ROOT / "README.md", *sorted(DOCS.glob("*.md")))
# What an example leaves out of a target file, when it shows only some keys.
REST_OF_A_TARGET = {
    "name": "widgets",
    "run": {"command": ["manager"]},
    "workloads": {"create": [{"pause": "1s"}]},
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


def test_the_readme_lists_the_version_of_each_serious_find(cases):
    table = README.partition("These are the serious bugs:")[2].split("\n\n")[1]
    versions = [row.split(" | ")[1] for row in table.splitlines()[2:]]
    assert sorted(versions) == sorted(case.versions for case in cases if case.grade == "serious")


def test_the_counts_in_the_readme_are_those_of_the_track_record(cases):
    count = Counter(case.grade for case in cases)
    new = count["serious"] + count["minor"]
    reports = {case.link for case in cases if not case.find}
    claims = (
        f"found {len(cases) - count['replay']} problems",
        f"not find {new} of them upstream: {count['serious']} are serious",
        f"and {count['minor']} are minor",
        f"Another {count['reported']} were already reported or fixed",
        f"and {count['by-design']} are by design",
        f"For {sum(c.grade == 'serious' and c.find.aimed for c in cases)} of the serious bugs",
        f"for {count['replay']} more that are replayed from {len(reports)} reports",
    )
    assert [claim for claim in claims if claim not in " ".join(README.split())] == []


def test_each_find_that_was_not_found_upstream_has_its_cause(cases):
    causes = re.findall(r"^- Cause: \S", (DOCS / "track-record.md").read_text(), re.MULTILINE)
    assert len(causes) == sum(case.grade in ("serious", "minor") for case in cases)


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        ("faults.md surroundings.md data.md", plans.KINDS),
        ("faults.md", [plan.name for plan in plans.catalogue()]),
        ("contracts.md data.md", CONTRACTS),
    ],
    ids=["faults", "plans", "contracts"],
)
def test_each_built_in_name_is_in_the_manual(pages, names):
    """Their keys are in the reference, which is generated."""
    text = "".join((DOCS / page).read_text() for page in pages.split())
    assert [name for name in names if f"`{name}`" not in text and f"# {name}\n" not in text] == []


def examples():
    """Other tests run the workflow in ci.md, and the tutorials' files."""
    for page in PAGES:
        if page.name != "ci.md" and not page.name.startswith("tutorial"):
            blocks = re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
            yield from (pytest.param(text, id=f"{page.stem}-{n}") for n, text in enumerate(blocks))


@pytest.mark.parametrize("text", list(examples()))
def test_each_yaml_example_loads(text, tmp_path):
    data = yaml.safe_load(text)
    if isinstance(data, list):
        model, text = plans.Plan, f"faults:\n{text}"
    elif "faults" in data:
        model = plans.Plan
    elif "bugs" in data:
        model = KnownBugs
    elif "waivers" in data:
        model = Policy
    else:
        rest = {key: value for key, value in REST_OF_A_TARGET.items() if key not in data}
        model, text = TargetSpec, text + (yaml.safe_dump(rest) if rest else "")
    widget = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: one}}"
    for name in ("widget.yaml", "config/default/widget.yaml", "test/e2e/widget.yaml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(widget)
    (tmp_path / "example.yaml").write_text(text)
    documents.load(tmp_path / "example.yaml", model)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_within_the_project_lead_somewhere():
    for page in {*PAGES, *bundled.ROOT.glob("*.md"), *DOCS.glob("finds/*.md")}:
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            linked = page.parent / path if path else page
            assert linked.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(linked), f"{page.name}: {link}"
