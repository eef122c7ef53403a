"""The timelines and the overviews of real runs, in headless Chromium."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from reconverge.history import store

import support

pytestmark = pytest.mark.browser

RELEASED = support.WIDGETS.with_name("released") / "format-1"
SCREENS = {
    "desktop-light": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "desktop-dark": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "dark"},
    "small": {"viewport": {"width": 1024, "height": 768}, "color_scheme": "light"},
    "phone-light": {"viewport": {"width": 360, "height": 720}, "color_scheme": "light"},
    "phone-dark": {"viewport": {"width": 360, "height": 720}, "color_scheme": "dark"},
}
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
    for shard in "12":
        words = [*plans, "-n0", f"--shard={shard}/2", f"--out=shard-{shard}"]
        done = support.command("check", ".", *words, cwd=folder)
        assert done.returncode in (0, 1), done.stdout + done.stderr
    assert not support.command("report", "shard-1", "shard-2", "--out=all", cwd=folder).returncode
    return folder / "all"


@pytest.fixture(scope="module")
def kinds(report, tmp_path_factory):
    """Each kind of report, with the runs that it is made from."""
    found = {"shards": (report, list(report.parent.glob("shard-*")))}
    runs = {run.name: [run] for run in RELEASED.glob("runs/*")}
    support.widgets(report.parent / "searched", defect="random-names")
    with support.exploring(report.parent, "searched", "--out=search") as search:
        support.until(search, "confirmed:")
        search.terminate()
        search.communicate()
    runs["search"] = [report.parent / "search"]
    killed = shutil.copytree(runs["passed"][0], report.parent / "killed")
    summary = support.summary(killed) | {"finished": False, "results": []}
    (killed / "summary.json").write_text(json.dumps(summary))
    runs["unfinished"] = [killed]
    # As `make candidate` shows what its gate judges: a run, with the one before it.
    for name, given in (runs | {"gate": [*runs["passed"], *runs["failed"]]}).items():
        out = tmp_path_factory.mktemp(name)
        done = support.command("report", *given, "--rejudge", f"--out={out}", cwd=out)
        assert not done.returncode, done.stderr
        found[name] = (out, given)
    return found


@pytest.fixture(scope="module")
def browser():
    program = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    assert program, "These tests need Chromium. Install it, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-sandbox"])


@pytest.fixture
def page(browser, request):
    screen = SCREENS[getattr(request, "param", "desktop-light")]
    with browser.new_context(offline=True, **screen) as context:
        opened, wrongs = context.new_page(), []
        opened.on("console", lambda said: said.type == "error" and wrongs.append(said.text))
        opened.on("pageerror", wrongs.append)
        opened.on("dialog", wrongs.append)
        opened.on("request", lambda ask: ask.is_navigation_request() or wrongs.append(ask.url))
        yield opened
        assert opened.title() != "taken"
    assert wrongs == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def saved_writes(runs, result):
    saved = [path for run in runs for path in run.glob(f"{result['folder']}/{store.FILE}*")]
    return list(store.read(saved[-1]).writes(after=0.0)) if saved else []


def timeline(report, plan):
    return next(report.glob(f"trials/*{plan}/timeline.html"))


def search(page, text):
    page.keyboard.press("/")
    page.locator("#filter").fill(text)
    page.keyboard.press("Enter")
    page.keyboard.press("Home")


def test_the_overview_shows_outside_text_as_text_and_leads_to_the_timeline(report, page):
    page.goto((report / "index.html").as_uri())
    expect(page.locator("h1")).to_contain_text("1 failed, 1 passed")
    expect(page.locator("pre")).to_contain_text(SCRIPT)
    page.locator("td.failed a").click()
    page.locator(":target").get_by_text("Timeline").click()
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


@pytest.mark.parametrize("page", ["desktop-light", "phone-dark"], indirect=True)
@pytest.mark.parametrize(
    "kind",
    ["passed", "failed", "known-bug", "inconclusive", "search", "gate", "shards", "unfinished"],
)
def test_each_kind_of_report_shows_what_its_histories_hold(kinds, page, kind):
    out, runs = kinds[kind]
    results = support.summary(out)["results"]
    page.goto((out / "index.html").as_uri())
    assert fits_the_screen(page)
    for result in (result for result in results if result["verdict"] in ("failed", "inconclusive")):
        assert result["message"] in page.locator("pre").all_text_contents()
    # The search was stopped, which may have cut its last trials off before their first write.
    result = max(results, key=lambda result: len(saved_writes(runs, result)))
    link = page.locator(f'.trial a[href="{result["folder"]}/timeline.html"]')
    link.locator("xpath=ancestor::details/summary").click()
    link.click()
    expect(page.locator("h1")).to_contain_text(f"{result['verdict']}: {result['target']}")
    assert fits_the_screen(page)
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    is_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    assert (paper == "rgb(255, 255, 255)") != is_dark

    writes = saved_writes(runs, result)
    for box in page.locator("#switches input").all():
        box.set_checked(box.get_attribute("id") == "lane-writes")
    expect(page.locator("#count")).to_contain_text(re.compile(f"^{len(writes)} of"))
    page.locator("#list").focus()
    page.keyboard.press("End")
    expect(page.locator("#detail")).to_contain_text(writes[-1].describe())
    page.keyboard.press("Home")
    page.locator(".row").first.click()
    expect(page.locator("#detail")).to_contain_text(writes[0].describe())
    page.get_by_text("← Overview").click()
    expect(page.locator("h1")).to_contain_text("reconverge:")


@pytest.mark.parametrize("page", ["desktop-light", "phone-dark"], indirect=True)
def test_a_link_and_the_back_button_restore_the_view(report, page):
    page.goto(timeline(report, "write-throttled").as_uri())
    chosen, detail = page.locator("[aria-selected=true]"), page.locator("#detail")
    page.get_by_role("button", name="Where they part").click()
    expect(detail).to_contain_text("Here the trial parts from the baseline")
    expect(detail).to_contain_text("It was not stored. It would have changed:")
    expect(chosen).to_contain_text("429")
    link = page.get_by_text("Link to this row").evaluate("a => a.href")
    page.locator("#object").select_option("widgets/one")
    for lane in ("deliveries", "logs", "others"):
        expect(page.locator("#rows")).to_contain_text(lane)
    page.go_back()
    expect(page.locator("#object")).to_have_value("")
    page.go_back()
    expect(chosen).to_contain_text("services/odd")
    page.get_by_text("← Overview").click()
    page.goto(link)
    expect(chosen).to_contain_text("429")


def test_a_view_of_everything_has_no_zoom_in_its_address_however_its_times_round(report, page):
    page.goto(timeline(report, "write-throttled").as_uri())
    zoomed = page.evaluate("""async () => {
      const {data} = await import("data"), {change} = await import("view");
      return [0.3395, 0.7, 1.1, 2.3].filter(before => {
        Object.assign(data, {from: -before, until: 1.0205});
        change({from: data.from, until: data.until});
        return location.hash.includes("from=");
      });
    }""")
    assert zoomed == []


def test_a_click_keeps_to_its_lane_and_only_ctrl_with_the_wheel_zooms(report, page):
    path = timeline(report, "write-throttled")
    page.goto(path.as_uri())
    canvas = page.locator("canvas")
    labels = canvas.get_attribute("aria-label").split("\n")[1:]
    for lane in ("writes", "deliveries", "logs"):
        canvas.click(position={"x": 700, "y": 18 + 16 * labels.index(lane) + 8})
        expect(page.locator("[aria-selected=true] .lane")).to_contain_text(lane)
    page.mouse.wheel(0, -100)
    page.keyboard.press("ArrowUp")
    assert "from=" not in page.url
    page.keyboard.down("Control")
    page.mouse.wheel(0, -400)
    expect(page).to_have_url(re.compile("from="))


def test_a_cell_leads_by_keyboard_to_what_its_pass_covered(report, page):
    page.goto((report / "index.html").as_uri())
    expect(page.locator("#worth")).to_contain_text("it made configmaps (1)")
    page.locator("td.passed a").focus()
    page.keyboard.press("Enter")
    for fact in ("wait for", "it made configmaps", "hits", "embedded, Kubernetes"):
        expect(page.locator(":target")).to_contain_text(fact, use_inner_text=True)
    expect(page.locator(":target")).to_contain_text(
        re.compile(r"not applicable: \w"), use_inner_text=True
    )


def test_a_known_bug_stands_beside_its_trial_with_its_link(kinds, page):
    out, _ = kinds["known-bug"]
    page.goto((out / "index.html").as_uri())
    result = next(result for result in support.summary(out)["results"] if result["known_bugs"])
    expect(page.locator("#bugs")).to_contain_text(result["fault"])
    page.locator("td.known-bug a").first.click()
    expect(page.locator(":target")).to_contain_text(
        result["known_bugs"][0]["title"], use_inner_text=True
    )
    assert re.search(rf"timeline +{re.escape(result['folder'])}/timeline.html", result["message"])


def test_a_search_leads_with_its_findings_and_how_far_it_got(kinds, page):
    out, _ = kinds["search"]
    found = json.loads((out / "explore.json").read_text())["findings"]
    page.goto((out / "index.html").as_uri())
    expect(page.locator("h1")).to_contain_text(f"{len(found)} finding")
    expect(page.locator("h2").first).to_have_text("Findings")
    for fact in ("{} of {}".format(*found[0]["replays"]), "not reached", "--fault findings/"):
        expect(page.locator("#search")).to_contain_text(fact)
        assert fact in (out / "summary.md").read_text()
    expect(page.locator(".matrix th small").filter(has_text="hit").first).to_be_visible()
    page.locator("#search").get_by_text("Timeline").first.click()
    expect(page.locator("h1")).to_contain_text("failed")


def test_trends_and_an_unfinished_run_are_shown_as_that(kinds, page, tmp_path):
    page.goto((kinds["unfinished"][0] / "index.html").as_uri())
    expect(page.get_by_text("The run did not finish.")).to_be_visible()
    (run,) = kinds["passed"][1]
    later = shutil.copytree(run, tmp_path / "later")
    summary = support.summary(later) | {"started": "2040-01-01T00:00:00+00:00"}
    (later / "summary.json").write_text(json.dumps(summary))
    assert not support.command("report", run, later, "--out=out", cwd=tmp_path).returncode
    page.goto((tmp_path / "out/index.html").as_uri())
    expect(page.locator(".trend").first.locator("circle")).to_have_count(2)


@pytest.mark.parametrize("page", ["phone-light"], indirect=True)
def test_every_plan_that_was_left_out_can_be_read_on_a_phone(report, page, tmp_path):
    run = shutil.copytree(report, tmp_path / "run")
    summary, names = support.summary(run), [f"refuse-step1-create-kind-{n:02}" for n in range(60)]
    left = {key: summary["results"][0][key] for key in ("target", "version", "workload")}
    summary["left_out"] = [left | {"fault": name, "reason": "the budget ended"} for name in names]
    summary["left_out"].append(left | {"fault": "upgrade", "reason": "it needs a version"})
    (run / "summary.json").write_text(json.dumps(summary))
    assert not support.command("report", run, "--out=out", cwd=tmp_path).returncode
    assert "upgrade: it needs a version" in (tmp_path / "out/summary.md").read_text()
    page.goto((tmp_path / "out/index.html").as_uri())
    page.locator("#gaps summary").first.click()
    expect(page.locator("#gaps")).to_contain_text(
        f"{', '.join(names)}: the budget", use_inner_text=True
    )
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert fits_the_screen(page)
    assert page.locator(".wide").evaluate("table => table.scrollWidth <= table.clientWidth")
    assert min(link.bounding_box()["height"] for link in page.locator("a").all()) >= 24


def test_a_click_on_a_fault_chooses_the_request_that_it_hit(report, page):
    page.goto(timeline(report, "write-throttled").as_uri())
    page.locator("canvas").click(position={"x": 1200, "y": 18 + 8})
    expect(page.locator("#detail")).to_contain_text("A fault touched it")


@pytest.mark.parametrize("page", ["phone-light"], indirect=True)
def test_a_rows_link_opens_at_that_row_on_a_phone(report, page):
    page.goto(timeline(report, "write-throttled").as_uri() + "#row=12")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()


@pytest.mark.parametrize("page", ["small"], indirect=True)
def test_a_small_screen_has_room_for_a_diff_and_shows_the_contracts(report, page):
    page.goto(timeline(report, "write-throttled").as_uri())
    detail, chosen = page.locator("#detail"), page.locator("[aria-selected=true]")
    expect(page.locator(".outcomes summary")).to_be_in_viewport()
    assert min(detail.bounding_box()[side] for side in ("width", "height")) >= 350
    search(page, "services/odd added")
    page.locator("#filter").fill("")
    page.locator("#object").focus()
    page.locator("#object").select_option("services/odd")
    assert detail.evaluate("pane => { pane.scrollTop = 50; return pane.scrollTop }") > 0
    first = chosen.get_attribute("id")
    page.keyboard.press("ArrowDown")
    expect(chosen).not_to_have_id(first)
    expect(page.locator("#object")).to_have_value("services/odd")
    assert detail.evaluate("pane => pane.scrollTop") == 0


@pytest.mark.slow
@pytest.mark.parametrize("target", ["kube-rs", "java-operator-sdk"])
def test_the_logs_of_rust_and_java_are_text_at_their_times(page, tmp_path, target):
    words = ["--version=planted-drops-errors", "--fault=write-error", "--out=run"]
    done = support.command("check", target, *words, cwd=tmp_path)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    assert not support.command("report", "run", "--out=out", cwd=tmp_path).returncode
    page.goto(timeline(tmp_path / "out", "write-error").as_uri())
    rows = page.evaluate("async () => (await import('data')).rows")
    logged = [row for row in rows if row["lane"] == "logs" and row["t"] >= 0]
    assert any(row["about"] for row in logged)
    assert not any(re.search(r"\x1b|\[\d+m", row["text"]) for row in logged)
    writes = [row["t"] for row in rows if row["lane"] != "logs" and "patch notices" in row["text"]]
    assert any(abs(logged[0]["t"] - write) < 2 for write in writes)
