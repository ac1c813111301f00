"""Overview with several pools: their order, their total and their names."""

import itertools

import pytest

from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.overview.survey import Survey
from tests.dashboard.consoles import schedd
from tests.dashboard.pages.conftest import NOW


@pytest.fixture
def sample(store):
    def sample_live(pool, *ads, answers=True):
        """Ten minutes of polls up to now, of which the last three may fail."""
        info = PoolInfo(pool, "live", pool)
        normaliser = Normaliser(info)
        for time in range(NOW - 600, NOW + 1, 60):
            ok = answers or time < NOW - 120
            batch = Batch(info, polls=[Poll(time, ok, 0.1, "" if ok else "refused")])
            if ok:
                normaliser.add(batch, ads, time, ("schedd",))
            store.append([batch])

    return sample_live


def order(page):
    return [each["id"][5:] for each in page.props("Div") if each.get("id", "").startswith("pool ")]


def test_the_worst_pool_is_first_and_a_silent_one_is_left_out_of_the_total(site, sample):
    sample("a-well", schedd("a", TotalRunningJobs=1))
    sample("b-busy", schedd("b", TotalRunningJobs=20, RecentDaemonCoreDutyCycle=0.91))
    sample("c-down", schedd("c", TotalRunningJobs=300), answers=False)
    page = site.open("/overview")
    assert order(page) == ["c-down", "b-busy", "a-well"]
    total = page.card("All live pools")
    assert total.tiles["Running jobs"] == "21"
    assert "1 pool with no current figures, left out" in total.text


def test_a_flocking_schedd_counts_once_and_a_namesake_twice(site, sample):
    flocking = schedd("submit", TotalRunningJobs=10, CollectorHost="home")
    sample("home", flocking)
    sample("away", flocking, schedd("other", TotalRunningJobs=5, CollectorHost="away"))
    sample("third", schedd("submit", TotalRunningJobs=100, CollectorHost="third"))
    total = site.open("/overview").card("All live pools")
    assert (total.tiles["Running jobs"], total.tiles["Schedds"]) == ("115", "3")
    assert "1 schedd in several pools, counted once" in total.text


def test_a_display_name_shows_on_every_page_and_can_be_taken_back(make_site, sample):
    site = make_site()
    for pool in ("cm1", "cm2"):
        sample(pool, schedd(TotalIdleJobs=1))
    site.submit("/overview", "display-name", pool="cm1", text=" Physics  <farm> ")
    assert site.open("/overview").card("Physics <farm>")
    options = site.open("/schedulers").props("Dropdown")[0]["options"]
    assert {each["value"]: each["label"] for each in options} == {
        "cm1": "Physics <farm>",
        "cm2": "cm2",
    }
    assert "another name" in site.submit(
        "/overview", "display-name", pool="cm2", text="physics <farm>"
    )
    public = make_site(read_only=True)
    assert "public" in public.submit("/overview", "display-name", pool="cm1", text="")
    site.submit("/overview", "display-name", pool="cm1", text="")
    assert site.open("/overview").card("cm1")


def test_many_pools_are_paged_and_found(site, sample):
    for number in range(10):
        sample(f"cm{number}", schedd(TotalIdleJobs=number))
    first = site.open("/overview")
    assert order(first) == [f"cm{number}" for number in range(8)]
    assert order(site.open(first.href("Next"))) == ["cm8", "cm9"]
    assert order(site.open(site.submit("/overview?page=2", "find", find="M3"))) == ["cm3"]


def test_a_survey_does_a_bounded_share_at_each_call_and_nothing_twice(store, sample):
    for number in range(5):
        sample(f"cm{number}", schedd(TotalIdleJobs=1))
    # Each look at the clock takes 0.6 s, so two pools fit in a call's second.
    survey = Survey(store, work_clock=itertools.count(0, 0.6).__next__)
    rankings = [survey.rank(store.pools(), NOW) for _ in range(4)]
    assert [ranking.pending for ranking in rankings] == [3, 1, 0, 0]
    assert [bool(ranking.totals) for ranking in rankings] == [False, False, True, True]
