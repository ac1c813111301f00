"""Forms, lists and downloads, on a pool whose samples hold still."""

import pytest
from playwright.sync_api import expect

from tests.serving import ONE_POOL, ONE_POOL_NAME, Server

pytestmark = pytest.mark.browser

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector("h1").dispatchEvent(drop);
}"""
# Keeps what Plotly is asked to draw, and still lets it draw.
WATCH_PICTURES = """() => {
    const download = Plotly.downloadImage;
    Plotly.downloadImage = (figure, options) => download(window.pictured = figure, options);
}"""
# 00:00 CDT to 03:00 CST in Chicago, where the clocks went back at 02:00.
NIGHT = "time,pool,kind,name,TotalIdleJobs\n" + "".join(
    f"{1_762_059_600 + 300 * step},night,schedd,s1,{step}\n" for step in range(49)
)


@pytest.fixture(scope="module")
def server():
    with Server(*ONE_POOL, "--interval", "30") as running:
        yield running


@pytest.mark.long
def test_a_form_does_not_pull_the_page_back_and_a_last_choice_can_go(server, visit):
    tab = visit(f"{server.url}schedulers?metric=Autoclusters")
    assert tab.params["pool"] == [ONE_POOL_NAME]
    tab.page.get_by_text("Range…").click()
    tab.fill({"From": "now-1h", "To": "now-2h"})
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".field-to .message")).to_contain_text("reversed")
    tab.fill({"From": "now-20m", "To": ""})
    tab.submit("Show")
    tab.follow("1h")
    tab.choose("Also chart", "Autoclusters")
    tab.refresh()
    assert tab.params == {"pool": [ONE_POOL_NAME], "from": ["now-1h"]}

    tab.page.evaluate(WATCH_PICTURES)
    with tab.page.expect_download() as started:
        tab.card("Job rates").get_by_text("PNG").click()
    assert started.value.suggested_filename.startswith("caraway-job-rates-")
    caption = tab.page.evaluate("pictured.layout.title.subtitle.text")
    assert caption.startswith("Simulated data: ")
    assert tab.card("Job rates").locator(".help").inner_text() in caption.replace("<br>", " ")


def test_drop_a_file_save_thresholds_and_read_a_night_when_the_clocks_changed(server, visit):
    tab = visit(f"{server.url}overview")
    tab.page.evaluate(DROP, ["night.csv", NIGHT])
    expect(tab.page.get_by_text("Stored 49 samples in night.")).to_be_visible()
    tab.page.get_by_text("Thresholds for findings").click()
    tab.page.get_by_role("button", name="Save", exact=True).click()
    expect(tab.page.locator("#confirmation")).to_have_text("Thresholds saved")

    tab.turn_to(f"{server.url}schedulers?pool=night")
    queue = tab.card("Jobs in the queue")
    area = queue.locator(".nsewdrag")
    box = area.bounding_box()
    area.hover(position={"x": box["width"] * 100 / 240, "y": box["height"] / 2})
    expect(queue.locator(".hoverlayer")).to_contain_text("2025-11-02 01:40:00 CDT")
