"""A live pool's decisions, with daemons that answer from a table."""

import math
from itertools import pairwise

import pytest

from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import lines
from caraway.errors import InputError
from caraway.findings import check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.model.machines.attributes import OWN_ATTRIBUTES, STATE_ATTRIBUTES
from caraway.model.metrics import METRICS
from collectors.live.addresses import split_collectors
from collectors.live.query import QueryError
from collectors.live.source import MAX_PROBE_SECONDS, LivePool
from tests.caraway.store.polled_memory import PolledMemory

T = 1_800_000_000
MY_TYPES = {"Schedd": "Scheduler", "Startd": "Machine"}


class Site:
    """Daemons by address, each with its ads or the way it fails, and every query put to them."""

    def __init__(self, text="cm1", via="collector", **daemons):
        self.daemons = daemons
        self.slow_types = set()
        self.asked = []
        self.now = T
        self.history = PolledMemory()
        self.pool = LivePool(text, via, new_process=lambda: Process(self))

    def poll(self, count=1):
        for _ in range(count):
            batch = self.pool.sample(self.now)
            self.history.append([batch])
            self.now += 15
        return batch

    def times_asked(self, address=None, ad_type=None):
        return [
            time - T
            for time, query, _ in self.asked
            if address in (None, query.address) and ad_type in (None, query.ad_type)
        ]


class Process:
    def __init__(self, site):
        self._site = site

    def start(self, query, seconds):
        self._site.asked.append((self._site.now, query, seconds))
        self._query = query

    def ask(self, query, seconds):
        self.start(query, seconds)
        return self.reply()

    def is_done(self, wait=0):
        return self._query.ad_type not in self._site.slow_types

    def reply(self):
        address, ad_type, projection, *_ = self._query
        ads = self._site.daemons[address]
        if isinstance(ads, str):
            raise QueryError(ads)
        return [
            {name: value for name, value in ad.items() if not projection or name in projection}
            for ad in ads
            if ad["MyType"] == MY_TYPES.get(ad_type, ad_type)
        ]

    def stop(self):
        pass


def schedd(name="ap", time=T, **more):
    return {"MyType": "Scheduler", "Name": name, "LastHeardFrom": time, "MyAddress": name} | more


def submitter(name, running, time):
    return {"MyType": "Submitter", "Name": name, "RunningJobs": running, "LastHeardFrom": time}


def slots(count):
    slot = {"MyType": "Machine", "State": "Claimed", "Cpus": 1, "ClaimId": "hush"}
    return [slot | {"Name": f"slot{number}"} for number in range(count)]


HUNG = "did not answer within 3 s"


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("cm1, cm2", ["cm1", "cm2"]),
        (
            " cm1,cm2\tap.example:9618?sock=ap_collector,",
            ["cm1", "cm2", "ap.example:9618?sock=ap_collector"],
        ),
        (
            "[::1]:9618,<127.0.0.1:9618?noUDP&sock=c>",
            ["[::1]:9618", "<127.0.0.1:9618?noUDP&sock=c>"],
        ),
        ("cm1 cm1", ["cm1"]),
    ],
)
def test_a_list_of_collectors_is_split_cleanly(text, addresses):
    assert split_collectors(text) == addresses


@pytest.mark.parametrize("text", ["", " , ", "cm:port", "cm:0", "cm:70000", "http://cm", "sim:a:b"])
def test_what_is_no_collector_is_refused(text):
    with pytest.raises(InputError, match="give HOST or HOST:PORT"):
        split_collectors(text)


def test_a_submitter_that_leaves_is_dropped_but_a_failed_poll_is_a_gap():
    site = Site(cm1=[submitter("alice", 50, T), submitter("bob", 7, T)])
    site.poll()
    site.daemons["cm1"] = [submitter("bob", 7, T + 15)]
    site.poll()
    site.daemons["cm1"] = HUNG
    failed = site.poll()
    site.daemons["cm1"] = [submitter("bob", 8, T + 45)]
    recovered = site.poll()

    (total,) = lines(site.history, Query(("cm1",), "submitter", (), ("RunningJobs",), total=True))
    assert [None if math.isnan(value) else value for value in total.values] == [57, 7, None, 8]
    assert (failed.samples, failed.events) == ([], [])
    assert (failed.polls[0].ok, failed.polls[0].message) == (False, f"collector cm1 {HUNG}")
    assert (recovered.polls[0].ok, recovered.polls[0].message) == (True, "")


def test_an_empty_reply_stores_no_zeros():
    batch = Site(cm1=[]).poll()
    assert batch.polls[0].ok
    assert batch.samples == []


def test_a_dead_collector_is_named_and_backed_off_while_its_partner_answers():
    site = Site("cm1,cm2", cm1=HUNG, cm2=[schedd()])
    batch = site.poll(80)
    assert site.history.failures("cm1,cm2") == []
    assert site.times_asked("cm2", "Schedd") == list(range(0, 1200, 15))
    assert batch.polls[0].message == f"collector cm1 {HUNG}; sampling from cm2"
    assert site.asked[0][2] <= MAX_PROBE_SECONDS
    # Waits of 30 s, doubling up to 300 s, from the poll that learns of each failure.
    waits = [later - earlier for earlier, later in pairwise(site.times_asked("cm1"))]
    assert waits == [30, 75, 135, 255, 315, 315]


def test_a_collector_that_comes_back_is_cleared_but_not_switched_to():
    site = Site("cm1,cm2", cm1=HUNG, cm2=[schedd()])
    site.poll()
    site.daemons["cm1"] = []
    assert site.poll(4).polls[0].message == ""
    assert site.times_asked("cm1", "Schedd") == []


def test_a_collector_that_is_backed_off_is_tried_when_no_other_answers():
    site = Site("cm1,cm2", cm1=HUNG, cm2=[schedd()])
    site.poll()
    site.daemons = {"cm1": [schedd()], "cm2": HUNG}
    assert site.poll().polls[0].message == f"collector cm2 {HUNG}; sampling from cm1"


def test_with_both_collectors_up_nothing_is_doubled():
    ads = [schedd(), *slots(3)]
    batch = Site("cm1,cm2", cm1=ads, cm2=ads).poll()
    assert [each.name for each in batch.samples] == ["ap", "Claimed", "Unclaimed"]
    assert batch.samples[1].values["Cpus"] == 3


def test_a_dead_standby_is_named_before_it_is_needed():
    batch = Site("cm1,cm2", cm1=[schedd()], cm2=HUNG).poll(2)
    assert batch.polls[0].message == f"collector cm2 {HUNG}; sampling from cm1"


def test_a_pool_of_the_largest_size_costs_a_few_narrow_queries_and_no_job_scan():
    schedds = [schedd(f"ap{number}", TotalIdleJobs=51_089) for number in range(5)]
    site = Site(cm1=schedds + slots(45_609))
    first = site.poll()
    site.poll(6)

    assert sum(each.values.get("TotalIdleJobs", 0) for each in first.samples) == 255_445
    assert sum(each.values.get("Slots", 0) for each in first.samples) == 45_609
    assert site.times_asked(ad_type="Startd") == [0, 0]
    assert len(site.times_asked()) == 7 * 5 + 2
    unconstrained = [query for _, query, _ in site.asked if not query.constraint]
    projections = {(query.address, query.ad_type): query.projection for query in unconstrained}
    assert {address for address, _ in projections} == {"cm1"}
    assert set(projections["cm1", "Startd"]) == {*STATE_ATTRIBUTES, *OWN_ATTRIBUTES}
    whole = {ad_type for (_, ad_type), projection in projections.items() if not projection}
    assert whole == {"Collector", "Schedd", "Negotiator"}


@pytest.mark.parametrize(
    ("kind", "qualifier"), [("submitter", "ScheddName"), ("accounting", "NegotiatorName")]
)
def test_a_narrow_query_brings_every_declared_metric_and_no_other(kind, qualifier):
    declared = {metric.name: 1 for metric in METRICS if kind in metric.kinds}
    ad = {"MyType": kind.title(), "Name": "a", qualifier: "d", "MyCurrentTime": T, "Other": 1}
    [sample] = Site(cm1=[ad | declared]).poll().samples
    assert (sample.name, sample.values) == ("a/d", declared | {"MyCurrentTime": T})


def test_a_slow_slot_query_holds_no_poll_up():
    site = Site(cm1=[schedd(), *slots(2)])
    site.slow_types = {"Startd"}
    assert site.poll(3).machines == []
    site.slow_types = set()
    assert site.poll().machines[0].time == T
    assert site.times_asked(ad_type="Startd") == [0, 45]


def test_an_ad_with_no_name_is_reported_and_the_rest_are_kept():
    batch = Site(cm1=[schedd(name=None), schedd()]).poll()
    assert [each.name for each in batch.samples] == ["ap"]
    assert batch.polls[0].ok
    assert "no Name" in batch.polls[0].message


def test_a_collector_is_asked_for_its_ad_as_it_was_at_the_time_that_it_bears():
    site = Site(cm1=[])
    site.poll()
    assert [query.statistics for _, query, _ in site.asked if query.ad_type == "Collector"] == [
        "stored"
    ]


def test_direct_asks_each_schedd_for_every_collection():
    site = Site(via="direct", cm1=[schedd(time=T - 200)], ap=[schedd()])
    assert [each.time for each in site.poll().samples] == [T]
    assert [query.statistics for _, query, _ in site.asked if query.address == "ap"] == [
        "SCHEDD:2 DC:2 TRANSFER:2"
    ]


@pytest.mark.parametrize("via", ["collector", "direct"])
@pytest.mark.parametrize("order", [1, -1])
def test_of_two_ads_of_one_name_the_newer_counts(via, order):
    old = schedd(time=T - 200, MyAddress="old", TotalIdleJobs=9)
    new = schedd(time=T, MyAddress="new", TotalIdleJobs=1)
    site = Site(via=via, cm1=[old, new][::order], old=HUNG, new=[new])
    assert [each.values["TotalIdleJobs"] for each in site.poll().samples] == [1]
    assert site.poll().samples == []
    assert site.times_asked("old") == []


def test_a_hung_schedd_is_named_and_backed_off_and_its_collectors_copy_stands_in():
    listed = [schedd("ap1", T - 200), schedd("ap2", T - 200)]
    site = Site(via="direct", cm1=listed, ap1=HUNG, ap2=[schedd("ap2")])
    batch = site.poll()
    assert [(each.name, each.time) for each in batch.samples] == [("ap1", T - 200), ("ap2", T)]
    assert (batch.polls[0].ok, batch.polls[0].message) == (True, f"schedd ap1 {HUNG}")
    site.poll(6)
    assert site.times_asked("ap1") == [0, 30, 90]


def test_a_clock_that_steps_back_does_not_stretch_a_back_off():
    site = Site(via="direct", cm1=[schedd()], ap=HUNG)
    site.poll()
    site.now = T - 86400
    site.poll()
    assert site.times_asked("ap") == [0, -86400]


def poll_under_a_clock_off_by(seconds, site, polls, others=()):
    """The schedd "ap" renews its ad 5 s before each poll."""
    for _ in range(polls):
        site.daemons["cm1"] = [schedd(time=site.now + seconds - 5), *others]
        batch = site.poll()
    return batch


def stale(site):
    findings = check_pool(site.history, "cm1", DEFAULT_THRESHOLDS, site.now)
    return [finding.name for finding in findings if finding.id == "stale-ad"]


def test_clocks_that_agree_leave_polls_at_their_own_time():
    [poll] = poll_under_a_clock_off_by(0, Site(), 3).polls
    assert (poll.time, poll.message) == (T + 30, "")


def test_a_collectors_slow_clock_is_named_and_only_a_silent_daemon_is_stale():
    site = Site()
    silent = [schedd("silent", T - 600)]
    [poll] = poll_under_a_clock_off_by(-600, site, 2, silent).polls
    assert "collector cm1 is at least 589 s behind" in poll.message
    assert stale(site) == []
    poll_under_a_clock_off_by(-600, site, 25, silent)
    assert stale(site) == ["silent"]


def test_a_name_that_leaves_is_dropped_though_the_collectors_clock_is_fast():
    site = Site()
    poll_under_a_clock_off_by(300, site, 2, [submitter("alice", 50, T + 295)])
    [poll] = poll_under_a_clock_off_by(300, site, 1).polls
    assert "ahead of" in poll.message
    assert site.history.latest_ads("cm1", "submitter") == []


def test_a_clock_that_is_put_right_is_followed():
    site = Site()
    poll_under_a_clock_off_by(300, site, 2)
    [poll] = poll_under_a_clock_off_by(0, site, 2).polls
    assert (poll.time, poll.message) == (pytest.approx(T + 45, abs=15), "")


def test_an_old_ad_or_another_collectors_copy_says_nothing_of_the_clock():
    site = Site("cm1,cm2", cm1=[schedd(time=T - 900)], cm2=[schedd(time=T - 600)])
    site.poll()
    site.daemons["cm1"].append(schedd("offline", T - 800))
    site.poll()
    site.daemons["cm1"] = HUNG
    assert site.poll().polls[0].time == T + 30
