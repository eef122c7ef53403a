"""The timeline and the overview of a real failed run, in headless Chromium."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import support

SCRIPT = (
    "</script><script>document.title='taken'</script><img src=//127.0.0.1:1/x onerror=alert(1)>"
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    condition = {"type": "Ready", "status": "False", "reason": "Odd", "message": SCRIPT}
    other = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "odd"}}
    status = {
        "status": {"conditions": [condition | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    }
    steps = [
        {"apply": other | {"spec": {"clusterIP": "None"}}},
        {"patch": "services/odd", "subresource": "status", "with": status},
        {"apply": "widget.yaml"},
        {"wait": "widgets/one", "for": "condition=Ready", "timeout": 1},
    ]
    # The contract puts that message into the verdict of the trial that fails.
    quote = {"name": "never", "plans": "write-throttled", "of": "services/odd"}
    quote["for"] = "jsonpath={.status.conditions[0].message}"
    support.widgets(folder, defect="gives-up", workloads={"create": steps}, more_contracts=[quote])
    plans = ["--fault=write-throttled", "--fault=stale-watch"]
    done = support.command("check", ".", *plans, "-n0", "--out=run", cwd=folder)
    assert done.returncode == 1, done.stdout + done.stderr
    assert support.command("report", "run", cwd=folder).returncode == 0
    return folder / "run/report"


@pytest.fixture
def page():
    program = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    assert program, "These tests need Chromium. Install it, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-sandbox"])
        opened, wrongs = browser.new_context(offline=True).new_page(), []
        opened.on("console", lambda said: said.type == "error" and wrongs.append(said.text))
        opened.on("pageerror", wrongs.append)
        opened.on("dialog", wrongs.append)
        opened.on("request", lambda ask: ask.is_navigation_request() or wrongs.append(ask.url))
        yield opened
        assert opened.title() != "taken"
        browser.close()
    assert wrongs == []


def timeline(report, plan):
    return next(report.glob(f"trials/*{plan}/timeline.html"))


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    page.keyboard.press("Home")


def test_the_overview_shows_outside_text_as_text_and_leads_to_the_timeline(report, page):
    page.goto((report / "index.html").as_uri())
    expect(page.locator("h1")).to_contain_text("1 failed, 1 passed")
    expect(page.locator("pre")).to_contain_text(SCRIPT)
    page.locator("td.failed a").click()
    expect(page.locator("#message")).to_contain_text(SCRIPT)


def test_the_timeline_opens_at_the_break_and_works_by_keyboard(report, page):
    page.goto(timeline(report, "write-throttled").as_uri())
    chosen, detail = page.locator("[aria-selected=true]"), page.locator("#detail")
    expect(chosen).to_contain_text("services/odd modified Ready=False Odd")
    expect(detail).to_contain_text("The break first shows here")
    expect(detail).to_contain_text(SCRIPT)
    expect(page.locator("#differences")).to_contain_text("configmaps")
    page.keyboard.press("n")
    expect(chosen).to_contain_text("429")
    search(page, "reconciling")
    expect(chosen).to_contain_text("logs")
    page.keyboard.press("b")
    expect(chosen).to_contain_text("services/odd")


def test_the_timeline_shows_late_events_and_what_a_write_changed(report, page):
    page.goto(timeline(report, "stale-watch").as_uri())
    search(page, "given late")
    expect(page.locator("#detail")).to_contain_text("was delivered")
    page.locator("#filter").fill("")
    page.keyboard.press("Enter")
    search(page, "update widgets/one/status")
    expect(page.locator("#detail")).to_contain_text(".status.conditions[Ready].status")


def test_the_page_holds_only_the_rows_in_sight(report, page, tmp_path):
    html = timeline(report, "write-throttled").read_text()
    text = re.search(r'type="application/json">(.*?)</script>', html)[1]
    rows = [[n / 1000, "writes", f"write number {n}", "", "", None] for n in range(100_000)]
    many = json.dumps(json.loads(text) | {"rows": rows, "until": 100})
    (tmp_path / "long.html").write_text(html.replace(text, many))
    page.goto((tmp_path / "long.html").as_uri())
    page.keyboard.press("End")
    expect(page.locator("[aria-selected=true]")).to_contain_text("write number 99999")
    assert page.locator(".row").count() < 100
