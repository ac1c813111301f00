"""The Timeline page, its marks on charts, and Before and after."""

from contextlib import closing

import pytest

from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from caraway.timeline import timeline
from dashboard.context.console import Console, Role
from tests.caraway.alerts.watching import POOL
from tests.caraway.timeline.test_timeline import Polled, schedd, submitter
from tests.collectors.sampling import DAY, NOON
from tests.dashboard.pages.reading import Site

CHANGE = 1000
NOTE = {"text": "moved the <b>spool</b>", "time": "2026-06-01 12:05", "author": "ann"}


def ad_at(second):
    """A job a second, counted over a window of 100 s in quanta of 50 s, and later of 1 s."""
    started, quantum = (-DAY, 50) if second < CHANGE else (CHANGE, 1)
    age = second - started
    recent = min(age, 100 - quantum + age % quantum)
    counts = {"JobsSubmitted": age, "RecentJobsSubmitted": recent, "TotalIdleJobs": 0}
    counts |= {"JobsStarted": 0, "RecentJobsStarted": 0}
    return schedd(started, **counts, StatsLifetime=age, RecentStatsLifetime=min(age, 100))


@pytest.fixture
def pool(tmp_path):
    with Store.open(str(tmp_path)) as store:
        pool = Polled(store)
        pool.now += 200
        for second in range(210, 1600, 10):
            quantum = {210: "50", CHANGE: "1"}.get(second)
            knobs = quantum and {"STATISTICS_WINDOW_QUANTUM": quantum}
            pool.poll(ad_at(second), submitter(2000 * (second >= 1500)), knobs=knobs, after=10)
        yield pool


@pytest.fixture
def site(pool):
    with closing(RunQueue()) as runs:
        yield Site(Console(pool.store, runs, lambda: pool.now))


def test_it_lists_what_changed_and_one_link_shows_the_teeth_vanish(site):
    page = site.open("/timeline")
    listed = page.card("What changed").text
    assert "STATISTICS_WINDOW_QUANTUM from 50 to 1" in listed
    assert listed.index("eve at ap") < listed.index("restart")
    assert len(site.client.get(page.href("CSV")).text.splitlines()) == 4
    links = [each["href"] for each in page.props("A") if "before-after" in each.get("href", "")]
    compared = site.open(links[-1])
    before, after = compared.card("Sawtooth figures").rows
    assert (before["side"], before["period"], before["low"]) == ("Before", 50, 50)
    assert (after["side"], after["period"]) == ("After", None)
    assert "STATISTICS_WINDOW_QUANTUM = 50" in compared.text


def test_the_verdict_is_of_the_metric_that_has_teeth(site):
    metrics = "metric=RecentJobsStarted&metric=RecentJobsSubmitted"
    page = site.open(f"/compare/before-after?at={NOON + CHANGE}&{metrics}")
    assert "every 50 s" in page.text


def test_a_new_quantum_is_also_shown_on_completions(pool, site):
    pool.poll(ad_at(1600) | {"JobsCompleted": 5, "RecentJobsCompleted": 5}, after=10)
    assert site.open(f"/compare/before-after?at={NOON + CHANGE}").cards("RecentJobsCompleted")


def test_a_time_without_samples_on_both_sides_says_so(site):
    assert "no samples on both sides" in site.open("/compare/before-after?at=2020-01-01").text


def test_a_schedds_chart_is_marked_with_its_knob_flood_and_notes(site):
    site.submit("/timeline", "note", **NOTE)
    figure = site.open("/schedulers?metric=TotalIdleJobs&from=all").card("TotalIdleJobs").figure
    told = " ".join(each.get("hovertext", "") for each in figure["layout"]["annotations"])
    for words in "QUANTUM from 50 to 1", "flood eve at ap", "by ann: moved the &lt;b&gt;":
        assert words in told


def test_a_note_is_added_and_removed_by_an_administrator_only(pool, site):
    reader = Site(site.console, Role.READER)
    assert "public" in reader.submit("/timeline", "note", **NOTE)
    site.submit("/timeline", "note", **NOTE)
    assert "by ann: moved the <b>spool</b>" in reader.open("/timeline").text
    key = f"{NOON + 300} by ann: {NOTE['text']}"
    assert "public" in reader.submit("/timeline", "remove-note", note=key)
    site.submit("/timeline", "remove-note", note=key)
    [done] = [each for each in timeline(pool.store, POOL.name) if each.author]
    assert done.detail == "removed a note by ann, of 2026-06-01T12:05:00Z"


def test_a_bad_note_is_refused_beside_its_field(site):
    for field, value in ("text", " "), ("author", ""), ("time", "2031-01-01"), ("time", "soon"):
        assert site.outcome("/timeline", "note", **NOTE | {field: value})["field"] == field
