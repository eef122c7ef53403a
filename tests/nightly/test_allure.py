"""The real Allure sorts each verdict into its category, and knows a trial from run to run."""

import json
import os
import subprocess

import pytest

from reconverge.base import bundled

import support

pytestmark = pytest.mark.slow

PROGRAM = ".venv/allure/node_modules/.bin/allure"


def test_categories_links_and_history(tmp_path):
    subprocess.run(["make", PROGRAM], cwd=bundled.ROOT, check=True)
    env = os.environ | {"PATH": f"{(bundled.ROOT / PROGRAM).parent}:{os.environ['PATH']}"}
    bug = {"title": "Gives up", "link": "https://example.test/1", "versions": "sound"}
    bug |= {"contracts": "converges", "symptom": "no Ready", "workload": "create"}
    always = {"name": "never", "plans": "watch-cut", "of": "widgets", "for": "condition=Ready"}
    keys = {"bugs": [bug | {"plan": "write-throttled"}], "more_contracts": [always]}
    support.widgets(tmp_path, defect="gives-up", timeout="2s", **keys)
    plans = [f"--fault={plan}" for plan in ("write-throttled", "watch-cut", "registry-401")]
    for run, earlier in (("first", []), ("second", ["first/report"])):
        support.command("check", ".", *plans, "-n0", f"--out={run}", cwd=tmp_path)
        assert support.command("report", *earlier, run, cwd=tmp_path, env=env).returncode == 0

    pages = tmp_path.glob("second/report/allure/data/test-results/*.json")
    tests = [json.loads(page.read_text()) for page in pages]
    assert {(t["status"], t["categories"][0]["name"], len(t["links"])) for t in tests} == {
        ("failed", "Product bugs", 0),
        ("skipped", "Known bugs", 1),
        ("broken", "Harness trouble (inconclusive)", 0),
    }
    assert [len(test["history"]) for test in tests] == [1] * 3
