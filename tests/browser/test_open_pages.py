"""A board made in the browser, on a wall through a restart; and what an open page leaves undone."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import SET_HIDDEN
from tests.serving import ONE_POOL, Server

pytestmark = pytest.mark.browser

TITLES = ["Job rates", "Jobs in the queue", "Duty cycle", "Recent jobs", "Autoclusters"]
# Each drawing with its legend, which stands above it.
BOXES = """() => [...document.querySelectorAll(".pin .main-svg:first-child")].map(drawing => {
    const { width, height } = drawing.getBoundingClientRect();
    const legend = drawing.closest(".pin").querySelector(".legend-keys");
    return { width, height: height + (legend?.offsetHeight ?? 0) };
})"""
IS_NEWER = """([index, x]) =>
    document.querySelectorAll(".js-plotly-plot")[index].data[0].x.at(-1) > x"""


def pin(tab, title):
    tab.page.get_by_role("button", name=f"Pin {title}", exact=True).click()
    tab.page.get_by_role("dialog").get_by_label("Board").fill("Wall")
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
    tab.drawn()


def newest(tab, index=0):
    return tab.figure(index)["traces"][0]["x"][-1]


@pytest.mark.long
def test_six_charts_are_pinned_arranged_and_outlive_the_server_on_a_wall(visit, tmp_path):
    with Server(*ONE_POOL, "--interval", "5", data=tmp_path) as server:
        tab = visit(f"{server.url}schedulers?paused=1", width=1920, height=1080)
        page, headings = tab.page, tab.page.locator(".pin h2")
        for title in (*TITLES, "Run times"):
            pin(tab, title)
        tab.turn_to(f"{server.url}slots")
        pin(tab, "Cores by state")
        tab.turn_to(f"{server.url}boards?board=wall&arrange=1")
        page.get_by_role("button", name="Remove Run times").click()
        expect(headings).to_have_text([*TITLES, "Cores by state"])
        headings.last.drag_to(headings.first)
        expect(headings).to_have_text(["Cores by state", *TITLES])
        before = page.evaluate(BOXES)[0]["width"]
        page.get_by_role("button", name="Make Cores by state wider").click()
        tab.wait_for(f"width => ({BOXES})()[0].width > 1.4 * width", before)
        page.get_by_role("button", name="Make Cores by state narrower").click()
        tab.wait_for(f"width => ({BOXES})()[0].width === width", before)

        tab.follow("Kiosk")
        expect(page.locator(".sidebar")).to_be_hidden()
        tab.wait_for(f"() => ({BOXES})().every(box => box.width > 580 && box.height > 380)")
        assert page.evaluate("document.documentElement.scrollHeight") == 1080
        assert tab.problems == []
        last = newest(tab, 2)
    expect(page.locator(".lost")).to_be_visible()
    with Server(*ONE_POOL, "--interval", "5", data=tmp_path, port=server.port):
        tab.wait_for(IS_NEWER, [2, last])
        expect(page.locator(".lost")).to_be_hidden()
        expect(headings).to_have_text(["Cores by state", *TITLES])
        page.keyboard.press("Escape")
        expect(page.locator(".sidebar")).to_be_visible()
        page.close()
    tab.problems.clear()  # The requests that failed while there was no server.


@pytest.mark.long
def test_a_chart_out_of_sight_and_a_hidden_tab_catch_up_when_they_are_seen(visit):
    with Server(*ONE_POOL) as server:
        tab = visit(f"{server.url}schedulers")
        tab.refresh()
        plot = tab.card("Shadows and their limit").locator(".js-plotly-plot")
        far = plot.evaluate("it => [...document.querySelectorAll('.js-plotly-plot')].indexOf(it)")
        below = newest(tab, far)
        tab.wait_for(IS_NEWER, [1, newest(tab, 1)])
        assert newest(tab, far) == below
        plot.scroll_into_view_if_needed()
        tab.wait_for(IS_NEWER, [far, below])

        tab.page.evaluate(SET_HIDDEN, True)
        tab.refresh()
        requests = []
        tab.page.on("request", lambda request: requests.append(request))
        tab.page.wait_for_timeout(3000)
        assert requests == []
        tab.page.evaluate(SET_HIDDEN, False)
        tab.wait_for(IS_NEWER, [far, newest(tab, far)])
        tab.page.close()
