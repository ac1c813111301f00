"""Every CSV and PNG button gives a file, and the file holds what the screen shows."""

import pytest
from playwright.sync_api import expect

from dashboard.pages.menu import PAGES
from tests.serving import Server

pytestmark = pytest.mark.browser

RUNS = ["scenarios?scenario=rounding", "scenarios?scenario=priority-factor"]


@pytest.fixture(scope="module")
def server():
    with Server("--scenario", "priority-factor") as running:
        yield running


@pytest.mark.parametrize("pictures", [1, pytest.param(None, marks=pytest.mark.long)])
def test_every_csv_and_png_button_of_every_page(server, visit, pictures):
    """A picture takes a second, so the quick run saves the first of each page."""
    tab = visit(server.url + "?paused=1")
    pressed = 0
    for address in [*(f"{path}?paused=1" for path in PAGES), *RUNS]:
        tab.turn_to(server.url + address)
        tab.page.evaluate("document.querySelectorAll('#body details').forEach(d => d.open = true)")
        tab.drawn()
        tools = tab.page.locator("#body .tool")
        charts = tab.page.locator("#body .chart").count()
        assert tools.filter(has_text="PNG").count() == charts, address
        assert tools.filter(has_text="CSV").count() >= charts, address
        for button in tools.filter(has_text="CSV").all():
            assert tab.rows(button), (address, button.get_attribute("aria-label"))
            pressed += 1
        for button in tools.filter(has_text="PNG").all()[:pictures]:
            assert tab.download(button).startswith(b"\x89PNG"), address
    assert pressed > len(PAGES)


def test_a_tables_csv_follows_its_order_under_one_row_of_headings(server, visit):
    tab = visit(server.url + "negotiator?paused=1")
    tab.card("Cycles").get_by_role("columnheader", name="Start").click()
    expect(tab.card("Cycles").locator("[aria-sort=ascending]")).to_have_count(1)
    starts = [row["Start"] for row in tab.csv("Cycles")]
    assert starts[0] < starts[-1]
    assert starts == sorted(starts)


def test_a_chart_fills_the_screen_and_escape_returns(server, visit):
    tab = visit(server.url + "fair-share?paused=1")
    tab.follow("Full screen: Effective priority")
    expect(tab.page.locator(".chart")).to_have_count(1)
    assert tab.page.locator(".graph").bounding_box()["width"] > 1200
    tab.page.keyboard.press("Escape")
    expect(tab.card("Priority factor")).to_be_visible()
