"""The report and MLflow's UI, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import (
    answers,
    call,
    command,
    free_port,
    require,
    rows_of,
    run_inline,
    run_jobs,
    running,
    summary,
    toy_spec,
    wait_for,
)

from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.reporting.report.page import report_html

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1366, "height": 768}
GRID = "=1+1 <b>a_b & 50%"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def page():
    require(browser := shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=OFFLINE).new_page(viewport=LAPTOP)
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page


def test_reports_draw_offline_and_names_stay_text(finished, tmp_path, page, capsys):
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    shared = {
        "Learning curves",
        "Differences",
        "Recall against IoU threshold",
        "Accuracy by moment length",
        "Sample queries",
    }
    for name, own, drawn in (
        ("vlgnet_tacos_demo", {"Best so far", "The winner against the recipe"}, ".mark-rect.role-mark"),
        (GRID, set(), ".mark-area"),
    ):
        call(capsys, "report", name, "--results", finished, "--output", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator(".chart > svg")).to_have_count(page.locator(".chart").count())
        expect(page.locator(drawn).first).to_be_attached()
        assert shared | own <= set(page.locator("h2").all_inner_texts())
    assert not faults and all(url.startswith(("file:", "data:", "blob:")) for url in requests)


def test_the_leaderboard_leads_to_the_sweep_in_mlflows_ui(moved, tmp_path, page):
    port = free_port()
    with running(command("ui", "--results", moved, "--port", port), tmp_path / "log"):
        wait_for(lambda: answers(port))
        page.goto(f"http://127.0.0.1:{port}/#/experiments")
        page.get_by_role("link", name="tacos (synthetic): leaderboard").click()
        page.goto(f"http://127.0.0.1:{port}/" + page.get_by_role("link", name="Open the table").get_attribute("href"))
        winner = rows_of(SweepFolder(moved, "vlgnet_tacos_demo"))[0]
        shown = "{mean:.1f} [{low:.1f}, {high:.1f}]".format(**winner["test"]["R1_IoU0.3"])
        for text in (shown, "full"):
            expect(page.get_by_text(text, exact=True).first).to_be_in_viewport(ratio=1)
        page.reload()
        expect(page.get_by_text(f"R1_IoU0.3 {shown} (full)").first).to_be_in_viewport()
        page.get_by_role("link", name="vlgnet_tacos_demo:recipe").first.click()
        link = page.get_by_role("link", name="Open its sweep").get_attribute("href")
        page.go_back()
        expect(page.get_by_text(f"R1_IoU0.3 {shown} (full)").first).to_be_in_viewport()

        page.goto(f"http://127.0.0.1:{port}/{link}")
        (note,) = (note for note in summary(SweepFolder(moved, "vlgnet_tacos_demo")).notes if "winner less" in note)
        assert "] (" in note
        expect(page.get_by_text(note)).to_be_attached()

        link = page.get_by_role("link", name="Compare its trials").get_attribute("href")
        page.goto(f"http://127.0.0.1:{port}/{link}")
        expect(page.get_by_text("6 matching runs")).to_be_attached()
        expect(page.get_by_text("Parallel Coordinates")).to_be_attached()
    printed = (tmp_path / "log").read_text()
    assert link in printed and printed.strip().endswith(".mlflow-ui.log.")


def test_a_running_sweep_has_a_report_with_optunas_charts(tmp_path):
    pages = []

    def runner(dispatcher):
        pages.append(report_html(SweepFolder(tmp_path, "s")))
        run_jobs(dispatcher)
        pages.append(report_html(SweepFolder(tmp_path, "s")))

    run_inline(toy_spec(tmp_path, pruner="none", objective="mIoU"), tmp_path, {"seeds": 1}, runner=runner)
    assert all("This sweep is running" in html for html in pages)
    assert [all(f"<h2>{title}" in html for title in ("Parameter importance", "Slices")) for html in pages] == [
        False,
        True,
    ]
