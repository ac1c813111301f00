"""The range in the header, which every page shares."""

from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caraway.model.records import Batch, Event, PoolInfo, Sample
from caraway.text.times import parse_moment, parse_time
from dashboard.context.zone import Zone
from tests.dashboard.pages.conftest import NOW

CHICAGO = "America/Chicago"
# Midnight in Chicago before 02:00 CDT becomes 01:00 CST.
FALL = int(parse_moment("2026-11-01T05:00:00Z"))


def queue(times, events=()):
    samples = [Sample("schedd", "s1", time, {"TotalIdleJobs": 1}) for time in times]
    return Batch(PoolInfo("cm", "live", "cm"), samples, events=list(events))


@pytest.fixture
def day(store):
    store.append([queue(range(NOW - 86400, NOW + 1, 300))])


def range_fields(page):
    boxes = (box for box in page.props("Input") if box["id"]["form"] == "range")
    return {box["id"]["field"]: box["value"] for box in boxes}


def axis_seconds(page, title="Jobs in the queue"):
    start, end = page.card(title).figure["layout"]["xaxis"]["range"]
    return parse_moment(end) - parse_moment(start)


@pytest.mark.parametrize(
    "typed",
    [
        {"from": "2026-11-01 00:00", "to": "2026-11-01 03:00"},
        {"from": "2026-11-01 01:10 CST", "to": "01:50 CST"},
        {"from": "2026-03-08 01:00", "to": "04:00"},
    ],
)
def test_showing_a_range_again_does_not_move_it_when_the_clocks_change(site, day, typed):
    address = site.submit("/schedulers?pool=cm", "range", CHICAGO, **typed)
    fields = range_fields(site.open(address, zone=CHICAGO))
    assert fields["from"].startswith(typed["from"][:16])
    assert site.submit(address, "range", CHICAGO, **fields) == address


@given(
    st.sampled_from([CHICAGO, "Europe/Dublin", "Australia/Lord_Howe", "America/Santiago"]),
    st.sampled_from([FALL, 1_792_890_000, 1_775_314_800, 1_775_358_000]),
    st.integers(-7200, 10800),
    st.integers(1, 7200),
)
def test_a_shown_time_reads_back(name, change, after, length):
    zone, time = ZoneInfo(name), change + after
    assert parse_time(Zone.over(zone, time, time + length).text(time), NOW, zone) == time


def test_a_chart_over_the_change_reads_as_the_clocks_did(site, store):
    restart = Event("schedd", "s1", FALL + 6000, "restart")
    store.append([queue(range(FALL, FALL + 4 * 3600 + 1, 300), [restart])])
    figure = site.open("/schedulers", zone=CHICAGO).card("Jobs in the queue").figure
    axis, [line], [mark] = figure["layout"]["xaxis"], figure["data"], figure["layout"]["shapes"]
    ticks = [text.replace("<br>Nov 1", "") for text in axis["ticktext"]]
    assert ticks == ["00:00 CDT", "01:00 CDT", "01:00 CST", "02:00 CST", "03:00 CST"]
    assert parse_moment(mark["x0"]) - parse_moment(axis["tickvals"][1]) == 40 * 60
    assert line["customdata"][line["x"].index(mark["x0"])] == "2026-11-01 01:40:00 CDT"


def test_a_reversed_range_is_refused_at_its_field_in_the_viewers_time(site, day):
    typed = {"from": "2026-12-24 22:00", "to": "2026-12-24 21:00"}
    outcome = site.outcome("/schedulers", "range", CHICAGO, **typed)
    assert outcome["field"] == "to"
    assert "2026-12-24 22:00:00 CST to 2026-12-24 21:00:00 CST" in outcome["error"]


def test_a_reversed_range_in_a_link_leaves_the_page_usable(site, day):
    page = site.open("/schedulers?pool=cm&from=now-1h&to=now-2h")
    assert "reversed" in page.text
    assert axis_seconds(page) == 3600
    assert page.href("6h") == "/schedulers?pool=cm&from=now-6h"


@pytest.mark.parametrize(
    ("query", "header"),
    [
        ("from=now-20m", "now-20m to now"),
        ("from=now-2h&to=now", "now-2h to now"),
        ("from=2026-12-26T10:00:00Z", "2026-12-26 10:00:00 to now"),
        ("to=now-1h", "First sample to now-1h"),
    ],
)
def test_the_header_shows_a_moving_range_and_holds_still(site, day, query, header):
    address = f"/schedulers?{query}"
    assert header in site.open(address).text
    digests = site.refresh(address)["digests"]["data"]
    site.console.clock.run(70)
    assert "time" not in site.refresh(address, digests=digests, tick=True)


def test_a_refresh_leaves_alone_the_part_that_is_being_typed_in(site, day):
    assert "controls" in site.refresh("/slots", tick=True)
    assert "controls" not in site.refresh("/slots", tick=True, edited=["controls"])
    assert "controls" in site.refresh("/slots", edited=["controls"])


def test_a_range_does_not_pass_through_a_page_that_cannot_show_it(site, day):
    old = "from=2020-01-01&to=2020-01-02"
    assert site.open(f"/schedulers?{old}").href("Overview") == "/overview"
    links = [link["href"] for link in site.open(f"/overview?{old}").props("A")]
    assert "/schedulers?pool=cm" in links
    assert not [link for link in links if "2020" in link]


@pytest.mark.parametrize(("age", "shown"), [(180, 180), (3000, 3000), (7200, 3600)])
def test_the_default_range_fits_a_new_pool(site, store, age, shown):
    store.append([queue(range(NOW - age, NOW - 29, 30))])
    assert axis_seconds(site.open("/schedulers")) == shown
    assert axis_seconds(site.open("/schedulers?from=now-1h")) == 3600


def test_a_pool_of_job_records_opens_on_all_their_runs_on_a_board_too(site, load, recordings):
    load("jobs", recordings / "mixed-queue" / "history.ads")
    site.console.clock.run(90 * 86400)
    site.submit("/usage?pool=jobs", "pin", chart="usage-Goodput", text="b")
    always = site.open("/usage?from=2020-01-01").card("Goodput").lines
    for address in ("/usage", "/boards?board=b"):
        shown = site.open(address)
        assert sum(shown.card("Goodput").lines["Lost"]) == pytest.approx(sum(always["Lost"]))
        assert axis_seconds(shown, "Goodput") < 120
