"""The docs say what the product does."""

import re

import pytest
import yaml

from reconverge.base import bundled
from reconverge.contracts.catalogue import KINDS as CONTRACTS
from reconverge.faults import plan as plans
from reconverge.judge.known_bugs import KnownBug
from reconverge.targets import target as targets

DOCS = bundled.ROOT / "docs"


def titled(bug):
    return f"[{bug.title}]({bug.link})" if bug.link else f"{bug.title} (not yet reported)"


def track_record():
    yield "| Target | Bug | Fault | Contract | Affected | Command |"
    yield "| --- | --- | --- | --- | --- | --- |"
    for target in map(targets.load, targets.bundled_names()):
        for bug in target.bugs:
            title = titled(bug)
            own = f"fixtures/{target.name}/plans/{bug.plan}.yaml"
            is_own = (bundled.ROOT / own).exists()
            plan = f"[{bug.plan}]({own if is_own else f'faults/{bug.plan}.yaml'})"
            command = f'make e2e M=regression ARGS="--fault {bug.plan}"'
            cells = (target.name, title, plan, ", ".join(bug.contracts), ", ".join(bug.versions))
            yield f"| {' | '.join(cells)} | `{command}` |"
    adopted = yaml.safe_load((bundled.ROOT / "benchmarks/adoption.yaml").read_text())
    for name, operator in sorted(adopted.items()):
        for bug in (KnownBug(**keys) for keys in operator.get("bugs", ())):
            is_own = bug.plan in operator.get("plans", ())
            where = "benchmarks/adoption.yaml" if is_own else f"faults/{bug.plan}.yaml"
            version = operator["module"].partition("@")[2]
            cells = (name, titled(bug), f"[{bug.plan}]({where})", ", ".join(bug.contracts), version)
            yield f'| {" | ".join(cells)} | `make adoption ARGS="{name} --fault {bug.plan}"` |'


def test_the_track_record_is_the_known_bugs():
    readme = (bundled.ROOT / "README.md").read_text()
    table = re.search(r"<!-- track record -->\n(.*)\n<!-- end -->", readme, re.DOTALL)[1]
    assert table == "\n".join(track_record())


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
