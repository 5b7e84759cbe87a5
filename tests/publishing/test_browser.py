import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import harness
from boards import HOSTILE, many_rows, row, save_run

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture
def page():
    """A site, opened from a file. It may log nothing, and ask for nothing but its own files."""
    rows = [*many_rows(25), *map(row, HOSTILE), row("partial", without="mia")]
    front = harness.publish(save_run("a", rows), out="site").resolve()
    noises, requests = [], []
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        for event in ("console", "pageerror", "dialog"):
            opened.on(event, lambda noise: noises.append(noise))
        opened.on("request", lambda request: requests.append(request.url))
        opened.goto(front.as_uri())
        yield opened
    assert noises == []
    assert all(url.startswith(Path("site").resolve().as_uri()) for url in requests)


def column(board, number):
    cells = board.locator(f".methods tr:visible > :nth-child({number})")
    return cells.evaluate_all("cells => cells.map(cell => cell.dataset.value ?? cell.innerText)")


@pytest.mark.slow
def test_the_board_sorts_filters_and_leads_to_a_rows_page(page):
    board = page.locator(".board").first
    for descending in (True, False):
        board.get_by_role("button", name="PPS").click()
        *scores, unmeasured = column(board, 3)
        assert (scores, unmeasured) == (sorted(scores, key=float, reverse=descending), "")
    board.get_by_label("Ranked only").check()
    assert len(column(board, 2)) == 29
    board.get_by_label("Gate", exact=True).select_option("gate1")
    assert len(column(board, 2)) == 5
    board.get_by_label("Gate", exact=True).select_option("")
    board.get_by_label("Filter by name").fill("<script>")
    (name,) = column(board, 2)
    assert HOSTILE[0] in name
    board.locator(".methods tr:visible a").click()
    assert HOSTILE[0] in page.locator("h1").inner_text()


def test_a_phone_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.locator(".methods a").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
