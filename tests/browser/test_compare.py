from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.serving import Server

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


def in_utc(axis_text):
    local = datetime.fromisoformat(axis_text).replace(tzinfo=ZoneInfo("America/Phoenix"))
    return local.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_watch_zoom_share_and_export(server, visit):
    tab = visit(server.url, zone="America/Phoenix")
    page = tab.page
    expect(page.locator(".verdict")).to_contain_text(
        ["every 20 s", "every 10 s", "No visible teeth"]
    )
    newest = tab.figure()["traces"][0]["x"][-1]
    tab.wait_for("x => document.querySelector('.js-plotly-plot').data[0].x.at(-1) > x", newest)

    tab.zoom(0.3, 0.6)
    page.locator(".legend-keys button").nth(1).click()
    tab.wait_for("() => document.querySelector('.js-plotly-plot').data[1].visible === 'legendonly'")
    zoomed = tab.figure()
    tab.refreshes(3)
    assert tab.figure() == zoomed
    assert tab.figure(5)["x"] == zoomed["x"]
    assert [in_utc(end) for end in zoomed["x"]] == [*tab.params["from"], *tab.params["to"]]

    published, true = zoomed["traces"]
    assert len(published["y"]) == pytest.approx(0.3 * 300, abs=4)
    rows = tab.csv("RecentJobsSubmitted")
    assert [row["time"] for row in rows] == [in_utc(x) for x in published["x"]]
    assert [float(row["RecentJobsSubmitted"]) for row in rows] == published["y"]
    assert [float(row["TrueRecentJobsSubmitted"]) for row in rows] == true["y"]

    colleague = visit(page.url, zone="Asia/Tokyo")
    assert colleague.figure()["traces"][0]["y"] == published["y"]

    page.go_back()
    tab.wait_for("x => document.querySelector('.js-plotly-plot').data[0].x.at(-1) > x", newest)
    assert "from" not in tab.params
    assert tab.figure()["traces"][1]["visible"] == "legendonly"


def test_choices_survive_refreshes_and_a_pause_stops_them(server, visit):
    tab = visit(server.url)
    page = tab.page
    tab.choose("Metrics", "TotalIdleJobs")
    assert tab.params["metric"] == [
        "RecentJobsSubmitted",
        "RecentDCSelectWaittime",
        "TotalIdleJobs",
    ]

    expect(page.locator(".nsewdrag")).to_have_count(9)
    page.locator(".nsewdrag").first.hover()
    expect(page.locator(".crossed")).to_have_count(9)

    page.get_by_role("columnheader", name="Low").click()
    page.get_by_role("columnheader", name="Low").click()
    tab.refreshes(2)
    lows = [float(row["Low"]) for row in tab.csv("Sawtooth figures")]
    assert lows == sorted(lows, reverse=True)

    tab.follow("Overlay")
    tab.follow("Pause live updates")
    paused = tab.figure()
    assert len(paused["traces"]) == 4
    tab.refreshes(2)
    assert tab.figure() == paused


def test_run_a_what_if_and_reopen_its_link(server, visit):
    tab = visit(server.url)
    tab.follow("What if")
    tab.fill({"Up to six values": "0"})
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".message").first).to_contain_text("STATISTICS_WINDOW_QUANTUM")

    tab.fill({"Up to six values": "30,5", "Window (s)": "120", "Duration": "8m"})
    tab.submit("Run")
    expect(tab.page.locator(".verdict")).to_contain_text(["every 30 s", "every 5 s"])
    published = tab.figure()["traces"][0]["y"]
    # One job a second, in four slots of 30 s of which the newest is filling.
    assert (min(published[120:]), max(published)) == pytest.approx((90, 120), abs=1)

    again = visit(tab.page.url)
    assert again.figure() == tab.figure()
    assert [float(r["RecentJobsSubmitted"]) for r in again.csv("RecentJobsSubmitted")] == published
