"""The timeline page, in real browsers."""

import pytest

from benchmarks.explain import write_log
from protocol_model.cli.main import run

UNREACHABLE = """
    return [...document.querySelectorAll(".mark")].filter((mark) => {
        mark.scrollIntoView({block: "center", inline: "end"});
        const box = mark.getBoundingClientRect();
        const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return top !== mark || box.width < 24;
    }).length;
"""
OVERFLOWING = """
    const quotes = [...document.querySelectorAll("pre")];
    return quotes.filter((each) => each.scrollWidth > each.clientWidth).length;
"""
LINKED = """
    const links = [...document.querySelectorAll('a[href^="#eviction-"]')];
    return new Set(links.map((link) => document.querySelector(link.hash))).size;
"""


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    count = write_log(folder / "StartLog", 500_000, 0.5)
    assert run(["explain", str(folder / "StartLog"), "--limit", "0", "--out", str(folder)]) == 0
    return folder, count


@pytest.mark.parametrize("width", [390, 1280])
def test_every_entry_can_be_reached_from_a_mark(browser, long_page, width):
    (folder, count), script = long_page, browser.driver.execute_script
    with browser.loading_only(folder):
        browser.driver.get((folder / "index.html").as_uri())
    browser.resize(width)
    assert not browser.scrolls_sideways()
    assert browser.smallest_text() >= 11
    assert script("return document.querySelectorAll('.tick').length") >= 3
    assert script(OVERFLOWING) == 0
    assert (script(UNREACHABLE), script(LINKED)) == (0, count)
    script("document.querySelector('.mark.many').click()")
    assert script("return document.querySelector('.group:target').offsetHeight") > 0


def test_a_filtered_page_says_what_it_hides(recordings, cli, tmp_path):
    out = cli(
        "explain", recordings / "drain-graceful/StartLog", "--job", "1.1", "--out", tmp_path
    ).out
    for text in out, (tmp_path / "index.html").read_text():
        assert "This shows only --job 1.1, which hides 1 eviction, 1 slot." in text
        assert "slot2@node1.pool.example: job 1.1" in text


def test_an_event_log_has_a_timeline(recorded, cli, tmp_path):
    cli("explain", recorded / "whole-pools/crashes/job.log", "--out", tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert (page.count('class="track"'), page.count('class="mark"')) == (2, 4)
