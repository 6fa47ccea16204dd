"""The HTML page in Chromium. If SCREENSHOTS names a folder, pictures of it are left there."""

import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT
from pages import HOSTILE, SCENES, hostile_page, long_page, saved_run
from playwright.sync_api import expect, sync_playwright
from workflows import warpcheck

BRIGHTNESS = """element => getComputedStyle(element)[%r].match(/\\d+/g).slice(0, 3)
    .reduce((sum, part) => sum + part / 765, 0)"""
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture
def visit(browser, request):
    """Opens a page, which must ask for nothing else and raise no error."""
    mishaps, tabs = [], []

    def open_page(path, width=1100, **options):
        tab = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        tab.on("request", lambda each: each.url == path.as_uri() or mishaps.append(each.url))
        for event in ["pageerror", "console", "dialog"]:
            tab.on(event, lambda each: mishaps.append(each))
        tab.goto(path.as_uri())
        tabs.append(tab)
        return tab

    yield open_page
    if folder := os.environ.get("SCREENSHOTS"):
        tabs[0].screenshot(path=Path(folder) / f"{request.node.name}.png", full_page=True)
    assert mishaps == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_page_follows_the_scheme_and_draws_every_span(scheme, visit, tmp_path):
    report = saved_run(tmp_path)
    tab = visit(tmp_path / "run.html", color_scheme=scheme)
    ground, ink = (
        tab.locator("body").evaluate(BRIGHTNESS % name) for name in ["backgroundColor", "color"]
    )
    assert (ground - ink if scheme == "light" else ink - ground) > 0.7
    tab.locator("summary").nth(len(SCENES) - 1).click()
    bars = tab.locator(".layout .read, .layout .write, .layout .unwritten").all()
    spans = [
        span for each in report["findings"] for span in each.get("layout", {}).get("spans", [])
    ]
    assert len(bars) == len(spans)
    assert all(bar.bounding_box()["width"] >= 4 for bar in bars)
    whole, overrun = tab.locator(".object").first.bounding_box(), bars[0].bounding_box()
    assert overrun["x"] == pytest.approx(whole["x"] + whole["width"], abs=1)
    expect(tab.locator(".timeline")).to_contain_text("stream '<b>upload</b>'")


def test_page_fits_a_phone_and_needs_no_script(visit, tmp_path):
    saved_run(tmp_path)
    tab = visit(tmp_path / "run.html", width=400, java_script_enabled=False)
    assert not tab.evaluate(OVERFLOWS)
    expect(tab.locator(".entry:visible")).to_have_count(len(SCENES))


def test_hostile_names_stay_text(visit, tmp_path):
    tab = visit(hostile_page(tmp_path))
    assert tab.title().startswith(HOSTILE.replace("/", ""))
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 1)
    for selector in [".message", ".help", ".object", ".culprit", ".timeline span", "td code"]:
        expect(tab.locator(selector).first).to_contain_text(HOSTILE)
    assert not tab.evaluate(OVERFLOWS)


def test_a_thousand_findings_can_be_filtered(visit, tmp_path):
    tab = visit(long_page(tmp_path, 1000))
    shown = tab.locator(".entry:visible")
    expect(shown).to_have_count(1000)
    tab.get_by_label("Kind").select_option("uninit")
    expect(shown).to_have_count(167)
    tab.get_by_label("Kind").select_option("")
    tab.get_by_label("Filter").fill("Number 996.")
    expect(shown).to_have_count(1)
    shown.locator("summary").click()
    expect(shown.locator("figure")).to_be_visible()


def test_picture_in_the_readme(visit, tmp_path):
    """docs/page.png is the top of this one."""
    page = (ROOT / "docs/kinds/race.md").read_text()
    (tmp_path / "reverse.cu").write_text(page.split("```cuda\n")[1].split("```")[0])
    warpcheck("--html", "page.html", "reverse.cu", cwd=tmp_path)
    tab = visit(tmp_path / "page.html", width=960)
    expect(tab.locator(".help")).to_have_text("Help: a __syncthreads() is missing between the two")
    expect(tab.locator(".layout .read, .layout .write")).to_have_count(16)
