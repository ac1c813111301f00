import pytest
from hypothesis import given
from hypothesis import strategies as st

from caraway.twin.stats.ring import RingBuffer, Window
from tests.caraway.twin.pools import START, STATIC, ad_at, make_pool, rows

VERBOSE = STATIC + "STATISTICS_TO_PUBLISH = SCHEDD:2 DC:2\n"
ONE_A_SECOND = rows(*(f"{second + 0.5},alice,1,2" for second in range(400)))


def window(seconds, quantum):
    return f"{VERBOSE}STATISTICS_WINDOW_SECONDS={seconds}\nSTATISTICS_WINDOW_QUANTUM={quantum}\n"


@given(
    quantum=st.integers(1, 30),
    slots=st.integers(1, 8),
    steps=st.lists(st.tuples(st.integers(0, 70), st.integers(0, 5), st.booleans()), max_size=60),
)
def test_the_ring_agrees_with_counting_every_event(quantum, slots, steps):
    now = last_tick = 1007
    ring = RingBuffer(1, Window(quantum, slots, slots * quantum), now)
    events = []
    for pause, amount, ticks in steps:
        now += pause
        if ticks:
            ring.tick(now)
            last_tick = now
        ring.totals[0] += amount
        newest = (last_tick - 1007) // quantum
        events.append((newest, amount))
        assert ring.recent() == [sum(n for slot, n in events if slot > newest - slots)]


def test_the_job_ring_rounds_down_and_the_daemon_ring_up():
    pool = make_pool(window(100, 30), ONE_A_SECOND)
    ads = [ad_at(pool, second) for second in range(400)][200:]
    assert max(ad["RecentJobsSubmitted"] for ad in ads) == 90
    assert max(ad["RecentDCPumpCycleSum"] for ad in ads) == pytest.approx(119)
    assert (ads[-1]["RecentWindowMax"], ads[-1]["DCRecentWindowMax"]) == (100, 120)
    assert pool.notes[0].startswith("pool.conf:4: the quantum of 30 s does not divide")
    assert "at most 90 s" in pool.notes[0]


def test_a_quantum_larger_than_the_window_gives_one_slot_and_empty_histograms():
    pool = make_pool(window(10, 50), ONE_A_SECOND)
    ads = [ad_at(pool, second) for second in range(101)]
    assert ads[99]["RecentJobsSubmitted"] >= 49
    assert ads[100]["RecentJobsSubmitted"] <= 1
    assert ads[99]["RecentJobsCompleted"] > 0
    assert set(ads[99]["RecentJobsCompletedRuntimes"].split(", ")) == {"0"}
    assert "larger than the window" in pool.notes[0]


def test_each_collection_has_its_own_quantum_knobs():
    knobs = """
        STATISTICS_WINDOW_QUANTUM_SCHEDD = 5
        STATISTICS_WINDOW_QUANTUM_SCHEDULER = 12
        SCHEDD.STATISTICS_WINDOW_QUANTUM_DC = 7
        DCSTATISTICS_WINDOW_SECONDS = 30
    """
    ad = ad_at(make_pool(window(60, 20) + knobs), 59)
    assert ad["RecentStatsTickTime"] - START == 48
    assert (ad["DCRecentStatsTickTime"] - START, ad["DCRecentWindowMax"]) == (56, 35)
    assert (ad["StatsLifetime"], ad["DCStatsLifetime"]) == (59, 56)


def test_a_vast_ring_costs_nothing_until_it_is_used():
    ad = ad_at(make_pool(window(10**9, 1), ONE_A_SECOND), 500)
    assert ad["RecentJobsSubmitted"] == 400


def test_submissions_land_in_the_slot_of_the_query_that_copies_them():
    def recent_at_70(*polls):
        config = window(60, 20) + "SCHEDD_MIN_INTERVAL = 100\nNEGOTIATOR_INTERVAL = 100"
        pool = make_pool(config, rows("15,alice,7,1000"))
        return [ad_at(pool, time) for time in (*polls, 70)][-1]["RecentJobsSubmitted"]

    assert (recent_at_70(19), recent_at_70(21)) == (0, 7)


@pytest.mark.parametrize(
    ("setting", "present", "absent"),
    [
        ("", "JobsStarted RecentJobsStarted DaemonCoreDutyCycle", "RecentWindowMax DCCommands"),
        ("DC:2", "DCPumpCycleCount TotalIdleJobs", "JobsStarted StatsLifetime JobsRunning"),
        ("NONE", "RecentDaemonCoreDutyCycle MonitorSelfTime", "JobsStarted DCSelectWaittime"),
        ("ALL", "JobsStarted", "DCSelectWaittime"),
        ("all:1", "JobsStarted RecentDCSelectWaittime", "ShadowsRecycled DCPumpCycleSum"),
        ("SCHEDD:2, Scheduler:1", "JobsStarted", "ShadowsRecycled"),
        ("SCHEDD:2!R", "ShadowsRecycled StatsLastUpdateTime", "RecentJobsStarted RecentWindowMax"),
        ("SCHEDD:ALL", "RecentJobsStarted", "ShadowsRecycled"),
        ("SCHEDD:1Z", "JobsKilled JobsExitException", "JobsShouldRequeue RecentJobsShouldHold"),
        ("ALL:2 SCHEDD:NONE", "DCPumpCycleSum", "JobsStarted"),
        (
            "DEFAULT\nSTATISTICS_TO_PUBLISH_LIST = shadowsrecycled RecentDCSignals RecentWindowMax",
            "ShadowsRecycled RecentDCSignals",
            "RecentShadowsRecycled DCSignals RecentWindowMax",
        ),
    ],
)
def test_statistics_to_publish(setting, present, absent):
    ad = ad_at(make_pool(f"STATISTICS_TO_PUBLISH = {setting}"), 10)
    assert ad.keys() >= set(present.split())
    assert ad.keys().isdisjoint(absent.split())


def counts(histogram):
    return {index: int(n) for index, n in enumerate(histogram.split(", ")) if n != "0"}


def test_histograms_put_a_value_on_an_edge_in_the_higher_bucket():
    jobs = rows("1,a,1,29,63", "1,a,1,30,64", "1,a,1,9999,1001", columns="ImageSize")
    config = STATIC + "SCHEDD_INTERVAL = 5\nSCHEDD_ROUND_ATTR_ImageSize = 0"
    ad = ad_at(make_pool(config, jobs), 200)
    assert counts(ad["JobsCompletedRuntimes"]) == counts(ad["JobsCompletedSizes"]) == {0: 1, 1: 1}
    assert counts(ad["JobsRunningRuntimes"]) == {3: 1}


def test_running_sizes_are_raw_and_finished_sizes_rounded():
    pool = make_pool("SCHEDD_INTERVAL = 5", rows("1,a,1,50,1001", columns="ImageSize"))
    assert counts(ad_at(pool, 40)["JobsRunningSizes"]) == {2: 1}
    assert counts(ad_at(pool, 90)["JobsCompletedSizes"]) == {3: 1}


def test_load_moves_the_duty_cycle_up_to_saturation():
    def duty(per_second):
        jobs = rows(*(f"{n / per_second},alice,1,9999" for n in range(100 * per_second)))
        return ad_at(make_pool(window(60, 20), jobs), 99)["RecentDaemonCoreDutyCycle"]

    # A submission costs 0.02 s, and a push every 5 s a little over 0.01 s.
    assert duty(1) == pytest.approx(0.022, abs=0.003)
    assert duty(20) == pytest.approx(0.4, abs=0.02)
    assert duty(60) == pytest.approx(1)
