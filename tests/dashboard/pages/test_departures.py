"""Replays a real 12-core pool while a submitter, a group and the pool collector leave."""

import csv
from itertools import groupby
from operator import itemgetter

import pytest

from caraway.condor.ads.values import parse_value
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from tests.dashboard.pages.test_what_is_current import between, heights, names

POOL = PoolInfo("p", "live", "p")
TEXTS = ("MyType", "Name", "ScheddName", "NegotiatorName", "State", "SlotType")
ALICE, BOB = "physics.alice@example.org", "chem.bob@example.org"

# The times of some of the polls.
FIRST, BOTH_RUN, BOB_LEFT, CHEM_LEFT = 1_798_289_263, 1_798_289_313, 1_798_289_343, 1_798_289_363
COLLECTOR_OFF, COLLECTOR_BACK = 1_798_289_383, 1_798_289_423
NEEDS_GPU, DRAINED = 1_798_289_453, 1_798_289_493


def as_ad(row):
    return {key: text if key in TEXTS else parse_value(text) for key, text in row.items() if text}


@pytest.fixture
def replay(site, store, recordings):
    """Stores the polls up to a time, and gives the site as it was then."""
    with (recordings / "departures" / "replies.csv").open() as file:
        rows = [as_ad(row) for row in csv.DictReader(file)]
    polls = {time: list(ads) for time, ads in groupby(rows, itemgetter("time"))}
    normaliser = Normaliser(POOL)

    def until(end):
        for time in [time for time in polls if time <= end]:
            ads = polls.pop(time)
            ok = ads[0]["MyType"] != "failed"
            batch = Batch(POOL, polls=[Poll(time, ok, 0.1)])
            if slots := [ad for ad in ads if ad["MyType"] == "Machine"]:
                batch.machines.append(snapshot_of(time, slots))
            if ok:
                normaliser.add(batch, ads, time, ("schedd", "submitter", "accounting", "slots"))
            store.append([batch])
        site.console.clock.now = end + 5
        return site

    return until


def quota_notes(page):
    return {row["group"]: row["note"] for row in page.card("Quota tree").rows}


def test_fair_share_lets_go_of_a_submitter_and_a_group_that_the_collector_still_lists(replay):
    both = replay(BOTH_RUN).open("/fair-share")
    assert names(both, "Priorities") == names(both, "Jobs by submitter") == [ALICE, BOB]
    assert quota_notes(both)["chem"] == "Scaled down: 18 asked of 12"

    page = replay(BOB_LEFT).open("/fair-share")
    assert names(page, "Priorities") == names(page, "Jobs by submitter") == [ALICE]

    page = replay(CHEM_LEFT).open("/fair-share")
    assert quota_notes(page) == {"<none>": "", "physics": ""}

    site = replay(DRAINED)
    page = site.open("/fair-share")
    for title in ("Cores held by submitter", "Cores held by group"):
        assert set(heights(page.card(title))) == {0, 12, None}
    compared = site.open("/compare?mode=live&metric=accounting:WeightedResourcesUsed")
    assert list(compared.card("WeightedResourcesUsed").lines) == ["chem.bob", "physics.alice"]

    past = site.open(f"/fair-share?{between(FIRST, BOTH_RUN)}")
    assert [(row["name"], row["cores"]) for row in past.card("Priorities").rows] == [
        (ALICE, 8),
        (BOB, 4),
    ]
    assert quota_notes(past) == quota_notes(both)


def test_slots_are_unknown_while_the_collector_is_off_and_never_free_by_mistake(replay):
    site = replay(COLLECTOR_OFF)
    assert "when the pool did not answer" in site.open("/slots").text
    assert set(site.open("/overview").card("p").tiles.values()) == {"–"}

    assert replay(COLLECTOR_BACK).open("/slots").tiles["Claimed cores"] == "12"

    tiles = replay(NEEDS_GPU).open("/slots").tiles
    assert (tiles["Free cores"], tiles["Unusable cores"]) == ("0", "12")

    page = replay(DRAINED).open("/slots")
    assert page.card("Machines").rows[0]["state"] == "Drained"
    assert set(heights(page.card("Cores by state"))) == {12, None}
