"""The HTML page, as markup. tests/browser.py has it in a real browser."""

import html
import re
from html.parser import HTMLParser

import pytest
from pages import HOSTILE, SCENES, hostile_page, page_of, saved_run
from workflows import FOLDER, warpcheck


def tags_of(page):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page.read_text())
    return tags


def test_page_has_the_findings_their_source_pictures_and_coverage(tmp_path):
    report = saved_run(tmp_path)
    text = html.unescape((tmp_path / "run.html").read_text())
    assert f"<h1>{len(SCENES)} errors</h1>" in text
    for finding in report["findings"]:
        assert finding["message"] in text
        assert finding["help"] in text
    assert re.search(r"<span class=culprit><u>\d+</u> +\*sum \+= threadIdx.x;", text)
    assert "write by threads 1,000 to 1,023</span>" in text
    assert "<span>bytes 1,000 to 3,999</span>" in text
    assert text.count("<figure class=timeline>") == 1
    assert "stencil(float*)</code><td>1<td>1<td>1<td>1<td>1\n" in text


def test_saved_report_gives_the_same_page(tmp_path):
    again = page_of(saved_run(tmp_path), tmp_path).read_text()
    assert again.replace("changed.json", "advice") == (tmp_path / "run.html").read_text()


def test_users_text_stays_text(tmp_path):
    page = hostile_page(tmp_path)
    tags = tags_of(page)
    assert [tag for tag, _ in tags if tag in ("script", "style", "title", "img")] == [
        "title",
        "style",
        "script",
    ]
    assert not [name for _, each in tags for name in each if name.startswith(("on", "src", "href"))]
    assert f"{HOSTILE}??\n" in html.unescape(page.read_text())


@pytest.mark.parametrize("saved", sorted(FOLDER.glob("*_release.json")), ids=lambda path: path.stem)
def test_report_of_a_release_gives_a_page(saved, tmp_path):
    done = warpcheck("report", saved, "--html", tmp_path / "page.html")
    entries = [each for tag, each in tags_of(tmp_path / "page.html") if tag == "details"]
    assert done.returncode == 1
    assert sum("error" in each["class"] for each in entries) == done.stdout.count(": error: ") > 0


def test_absurd_layout_stays_within_the_picture(tmp_path):
    report = saved_run(tmp_path)
    for finding, size in zip(report["findings"], [0, 1e300, -5, 1, 2**62, 0], strict=True):
        spans = [{"kind": kind, "bytes": [-1e300, 1e300]} for kind in ["read", "unwritten"]]
        finding["layout"] = {"object_size": size, "element_size": 2**32 - 1, "spans": spans}
    styles = " ".join(each.get("style", "") for _, each in tags_of(page_of(report, tmp_path)))
    assert all(0 <= float(number) <= 100 for number in re.findall(r":([^:;%]+)%", styles))
