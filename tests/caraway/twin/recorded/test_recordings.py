"""The twin is given each recording's config and workload, and must publish what HTCondor did."""

import csv
import re
from itertools import pairwise
from statistics import linear_regression, mean, median

import pytest

from tests.caraway.twin.pools import START, STATIC, ad_at, cycle, make_pool, rows


def table(path):
    def value(text):
        try:
            return float(text)
        except ValueError:
            return text or None

    with path.open() as file:
        return [{name: value(text) for name, text in row.items()} for row in csv.DictReader(file)]


def replay(folder, more_config="", events=(), seed=0):
    workload, factors = folder / "workload.csv", folder / "setfactor.csv"
    text = workload.read_text() if workload.exists() else ""
    set_factors = table(factors) if factors.exists() else []
    setfactors = tuple((row["submitter"], row["factor"]) for row in set_factors)
    config = (folder / "pool.conf").read_text() + more_config
    return make_pool(config, text, events, setfactors, seed)


def poll_every_second(pool, seconds, *queries):
    ads = [[] for _ in queries]
    for second in range(seconds + 1):
        pool.advance(second)
        for found, query in zip(ads, queries, strict=True):
            found += pool.poll(*query)
    return ads


def distinct_cycles(ads):
    return list({ad["LastNegotiationCycleTime0"]: cycle(ad) for ad in ads}.values())


def recorded_and_replayed_cycles(folder, **inputs):
    real = distinct_cycles(table(folder / "negotiator.csv"))
    seconds = int(real[-1]["End"] - real[0]["Time"]) + 2
    (ads,) = poll_every_second(replay(folder, **inputs), seconds, ("negotiator",))
    return real, distinct_cycles(ads)


def column(found, name):
    return [row[name] for row in found]


def once_full(ads, name):
    return [ad[name] for ad in ads if ad["StatsLifetime"] >= 65]


def fall_times(ads, name, by):
    return [b["MyCurrentTime"] for a, b in pairwise(ads) if a[name] - b[name] > by]


@pytest.mark.parametrize("name", ["quantum-20", "quantum-1"])
def test_the_sawtooth_has_the_real_levels_and_period(recordings, name):
    queries = ("schedd", "direct"), ("schedd", "collector")
    replayed = poll_every_second(replay(recordings / name), 242, *queries)
    for (_, via), twin in zip(queries, replayed, strict=True):
        real = table(recordings / name / f"schedd-{via}.csv")
        for figure in (min, max, mean):
            expected = figure(once_full(real, "RecentJobsSubmitted"))
            assert figure(once_full(twin, "RecentJobsSubmitted")) == pytest.approx(expected, abs=1)
        real_falls, falls = (fall_times(ads, "RecentJobsSubmitted", 5) for ads in (real, twin))
        assert len(falls) == len(real_falls) == (10 if name == "quantum-20" else 0)
        if falls:
            real_period = (real_falls[-1] - real_falls[0]) / 9
            assert {later - earlier for earlier, later in pairwise(falls)} == {round(real_period)}


@pytest.mark.parametrize("name", ["quantum-20", "quantum-1"])
def test_select_wait_time_has_teeth_only_with_a_coarse_quantum(recordings, name):
    real = table(recordings / name / "schedd-direct.csv")
    (twin,) = poll_every_second(replay(recordings / name), 242, ("schedd", "direct"))
    for figure in (min, max):
        expected = figure(once_full(real, "RecentDCSelectWaittime"))
        assert figure(once_full(twin, "RecentDCSelectWaittime")) == pytest.approx(expected, abs=1.1)
    assert len(fall_times(twin, "RecentDCSelectWaittime", 2)) == (10 if name == "quantum-20" else 0)


def test_uneven_windows_and_bursts_through_the_pool_collector(recordings):
    folder = recordings / "window-uneven"
    # The real start-up ad goes out before DaemonCore's first tick, and has 0 for its time.
    _, *real = table(folder / "schedd-collector.csv")
    (ads,) = poll_every_second(replay(folder), 200, ("schedd",))
    _, *twin = {ad["UpdateSequenceNumber"]: ad for ad in ads}.values()
    shift = real[0]["DaemonStartTime"] - START
    for name in real[0].keys() - {"time", "Name"}:
        expected = [value - shift if value > START else value for value in column(real, name)]
        tolerance = 2 if name == "RecentDCSelectWaittime" else 0
        assert column(twin, name) == pytest.approx(expected, abs=tolerance, rel=0), name


def test_job_counters_end_where_the_real_ones_did(recordings):
    real = table(recordings / "quantum-20" / "schedd-direct.csv")[-1]
    twin = ad_at(replay(recordings / "quantum-20"), real["time"] - real["DaemonStartTime"])
    for name in ("JobsSubmitted", "JobsStarted", "JobsCompleted", "JobsExited", "ShadowsStarted"):
        assert twin[name] == pytest.approx(real[name], abs=2), name
    for name in ("StatsLifetime", "RecentStatsLifetime", "DCStatsLifetime", "DCRecentWindowMax"):
        assert twin[name] == real[name], name
    assert twin["JobsAccumRunningTime"] == pytest.approx(real["JobsAccumRunningTime"], rel=0.1)


def test_stock_settings_swing_as_real_daemons_did():
    pool = make_pool(STATIC, rows(*(f"{3.3 + 5 * n},alice,1,2" for n in range(480))))
    (ads,) = poll_every_second(pool, 2399, ("schedd", "direct"))
    values = [ad["RecentJobsSubmitted"] for ad in ads[1200:]]
    assert (min(values), max(values)) == pytest.approx((193, 240), abs=2)


def test_every_recorded_attribute_is_published(recordings):
    kinds = {"schedd-direct": "schedd", "schedd-collector": "schedd", "submitters": "submitter"}
    kinds |= {"negotiator": "negotiator", "accounting": "accounting"}
    paths = [path for path in recordings.glob("*/*.csv") if path.stem in kinds]
    assert len(paths) >= 30
    for path in paths:
        pool = replay(path.parent)
        pool.advance(125)
        published = {name for ad in pool.poll(kinds[path.stem]) for name in ad}
        real = {name for row in table(path) for name, value in row.items() if value is not None}
        assert real - published == {"time"}, path


def test_daemon_history_levels(recordings):
    text = (recordings / "daemon-history" / "schedd_daemon_history").read_text()
    ages, values = (
        map(int, re.findall(rf"^{name} = (\d+)", text, re.MULTILINE))
        for name in ("StatsLifetime", "RecentJobsSubmitted")
    )
    pool = replay(recordings / "daemon-history")
    pairs = []
    for age, real in zip(ages, values, strict=True):
        if age >= 80:
            pairs.append((ad_at(pool, age, via="collector")["RecentJobsSubmitted"], real))
    twin, real = zip(*pairs, strict=True)
    for figure in (min, max, mean):
        assert figure(twin) == pytest.approx(figure(real), abs=2)
    assert "RecentWindowMax" not in text + str(pool.poll("schedd"))


@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("schedd-restart", [(113, "restart")]),
        ("schedd-reconnect", [(40, "restart"), (150, "remove")]),
    ],
)
def test_a_restart_starts_the_counters_over_and_keeps_the_queue(recordings, name, events):
    pool = replay(recordings / name, events=events)
    real = table(recordings / name / "schedd-direct.csv")
    began = real[0]["DaemonStartTime"]
    assert len({row["DaemonStartTime"] for row in real}) == 2
    for row in real:
        twin = ad_at(pool, row["time"] - began)
        assert twin["DaemonStartTime"] - START == row["DaemonStartTime"] - began
        assert twin["JobQueueBirthdate"] == START
        assert twin["JobsSubmitted"] == pytest.approx(row["JobsSubmitted"], abs=1)
        assert twin["JobsKilled"] == row.get("JobsKilled", 0) or row["time"] - began < 152
    for counter in ("RecentJobsSubmitted", "JobsStarted", "JobsCompleted", "ShadowsStarted"):
        assert twin[counter] == pytest.approx(real[-1][counter], abs=2), counter


@pytest.mark.parametrize(
    "name",
    [
        "autoclusters-exact",
        "autoclusters-rounded",
        "claim-reuse",
        "cycle-delay",
        "idle-lag-15",
        "idle-lag-300",
        "partitionable",
    ],
)
def test_cycles(recordings, name):
    real, twin = recorded_and_replayed_cycles(recordings / name)
    assert column(twin, "Period") == pytest.approx(column(real, "Period"), abs=1)
    for count in ("Matches", "Rejections", "TotalSlots", "CandidateSlots"):
        assert column(twin, count) == column(real, count), count
    # That machine took longer than most to start a job, so its two slots fall a job behind.
    slack = 2 if name == "claim-reuse" else 0
    assert column(twin, "NumIdleJobs") == pytest.approx(column(real, "NumIdleJobs"), abs=slack)


def test_reused_claims_drain_the_queue_exactly_given_the_machines_job_overhead(recordings):
    folder = recordings / "claim-reuse"
    draining = [row for row in table(folder / "queue.csv") if row["idle"] < 200]
    jobs_a_second = -linear_regression(column(draining, "time"), column(draining, "idle")).slope
    overhead = f"SIM_JOB_OVERHEAD = {2 / jobs_a_second - 5}"  # two slots, jobs of 5 s
    real, twin = recorded_and_replayed_cycles(folder, more_config=overhead)
    assert column(twin, "NumIdleJobs") == column(real, "NumIdleJobs")


def test_reschedules_cannot_beat_the_cycle_delay(recordings):
    folder = recordings / "cycle-reschedule"
    began = table(folder / "negotiator.csv")[0]["LastNegotiationCycleTime0"]
    events = [(row["time"] - began, "reschedule") for row in table(folder / "reschedules.csv")]
    real, twin = recorded_and_replayed_cycles(folder, events=events)
    assert column(twin, "Period") == column(real, "Period") == [0] + [20] * 7


def test_the_oldest_period_is_a_false_zero(recordings):
    real = table(recordings / "cycle-delay" / "negotiator.csv")[-1]
    twin = ad_at(replay(recordings / "cycle-delay"), 130, "negotiator", "collector")
    for index in range(3):
        assert cycle(twin, index)["Period"] == cycle(real, index)["Period"] == (20, 20, 0)[index]


@pytest.mark.parametrize("name", ["idle-lag-15", "idle-lag-300"])
def test_the_queue_drains_as_it_really_did(recordings, name):
    began = table(recordings / name / "negotiator.csv")[0]["LastNegotiationCycleTime0"]
    pool = replay(recordings / name)
    errors = []
    for row in table(recordings / name / "queue.csv"):
        pool.advance(row["time"] - began)
        outcome = pool.outcome()
        errors.append(abs(outcome.jobs_submitted - outcome.jobs_started - row["idle"]))
    assert median(errors) == 0
    assert max(errors) <= 2


@pytest.mark.parametrize(("name", "count"), [("exact", 200), ("rounded", 9)])
def test_autoclusters(recordings, name, count):
    folder = recordings / f"autoclusters-{name}"
    real, pool = table(folder / "schedd-direct.csv"), replay(folder)
    assert ad_at(pool, 15)["Autoclusters"] == real[2]["Autoclusters"] == 0
    assert ad_at(pool, 85)["Autoclusters"] == real[-1]["Autoclusters"] == count


def test_one_match_fills_a_partitionable_slot(recordings):
    text = (recordings / "partitionable" / "slots.ad").read_text()
    pool = replay(recordings / "partitionable")
    pool.advance(30)
    for name in ("Cpus", "State", "SlotType"):
        real = re.findall(rf'^{name} = "?(\w+)', text, re.MULTILINE)
        assert [str(ad[name]) for ad in pool.poll("slots")] == real


def updates_by_name(ads):
    updates = {}
    for ad in ads:
        updates.setdefault(ad["Name"].partition("@")[0], {})[ad["LastUpdate"]] = ad
    return {name: list(found.values()) for name, found in updates.items()}


@pytest.mark.parametrize(
    ("name", "seconds", "inputs"),
    [
        ("group-quotas", 85, {}),
        ("prio-decay", 300, {"events": [(152, "remove")]}),
        ("prio-factor", 205, {}),
        ("group-surplus", 145, {}),
        ("group-partitionable", 125, {}),
    ],
)
def test_accounting(recordings, name, seconds, inputs):
    real = updates_by_name(table(recordings / name / "accounting.csv"))
    (ads,) = poll_every_second(replay(recordings / name, **inputs), seconds, ("accounting",))
    twin = updates_by_name(ads)
    assert twin.keys() == real.keys()
    for who, updates in real.items():
        replayed = twin[who][-len(updates) :]
        for exact in ("PriorityFactor", "ResourcesUsed", "WeightedResourcesUsed", "Requested"):
            assert [ad.get(exact) for ad in replayed] == column(updates, exact), (who, exact)
        assert replayed[-1].get("EffectiveQuota") == pytest.approx(updates[-1]["EffectiveQuota"])
        assert replayed[-1]["Priority"] == pytest.approx(updates[-1]["Priority"], rel=0.01), who
        usage = updates[-1]["AccumulatedUsage"]  # a cycle one second late adds 1 in 60
        assert replayed[-1]["AccumulatedUsage"] == pytest.approx(usage, rel=0.02), who


def test_priorities_agree_at_every_update_that_was_on_time(recordings):
    real = updates_by_name(table(recordings / "prio-decay" / "accounting.csv"))["<none>"]
    pool = replay(recordings / "prio-decay", events=[(152, "remove")])
    (ads,) = poll_every_second(pool, 300, ("accounting",))
    twin = updates_by_name(ads)["<none>"][-len(real) :]
    shift = real[-1]["LastUpdate"] - twin[-1]["LastUpdate"]
    pairs = zip(real, twin, strict=True)
    on_time = [(row, ad) for row, ad in pairs if row["LastUpdate"] - shift == ad["LastUpdate"]]
    # Two real cycles ran a second late, and so were dated a second on.
    assert len(on_time) == len(real) - 2
    for row, ad in on_time:
        assert ad["Priority"] == pytest.approx(row["Priority"], rel=0.01)


def test_priority_follows_the_half_life(recordings):
    real = updates_by_name(table(recordings / "prio-decay" / "accounting.csv"))["alice"]
    (ads,) = poll_every_second(replay(recordings / "prio-decay"), 50, ("accounting",))
    twin = column(updates_by_name(ads)["alice"], "Priority")
    assert twin == pytest.approx(column(real, "Priority")[:5], rel=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        *("group-surplus", "group-oversubscribed", "group-unweighted", "group-partitionable"),
        *("prio-three", "claim-worklife"),
    ],
)
def test_negotiation_pie_for_pie(recordings, name):
    folder = recordings / name
    real, twin = recorded_and_replayed_cycles(folder)
    counts = """NumIdleJobs Matches Rejections NumJobsConsidered TotalSlots TrimmedSlots
        CandidateSlots Pies PieSpins ActiveSubmitterCount"""
    for count in counts.split():
        assert column(twin, count) == column(real, count), count
    limited = [
        (row["SubmittersShareLimit"] or "").replace("localhost", "example.org") for row in real
    ]
    assert column(twin, "SubmittersShareLimit") == limited
    pool = replay(folder)
    for row in table(folder / "accounting.csv"):
        age = row["LastUpdate"] - real[0]["Time"]
        due = 20 * round(age / 20)
        pool.advance(due + 1)
        name = row["Name"].replace("localhost", "example.org")
        ad = next(ad for ad in pool.poll("accounting") if ad["Name"] == name)
        # Whether a submitter whose jobs have just ended gets one more ad hangs on a second.
        if row["ResourcesUsed"] or ad["LastUpdate"] == START + due:
            assert ad["ResourcesUsed"] == row["ResourcesUsed"], row
        if age == due == ad["LastUpdate"] - START:  # no real cycle has run late yet
            assert ad["Priority"] == pytest.approx(row["Priority"], rel=1e-9), row


def test_the_numbered_userprio_ad(recordings):
    text = (recordings / "group-quotas" / "userprio-after.txt").read_text()
    real = dict(line.split(" = ") for line in text.splitlines() if line)
    pool = replay(recordings / "group-quotas")
    pool.advance(85)
    twin = pool.userprio()
    assert twin.keys() == real.keys()
    groups = [name for name in real if name[-1] in "12345"]
    for name in groups:
        if name.startswith(("Name", "AccountingGroup", "SurplusPolicy")):
            assert f'"{twin[name]}"' == real[name]
        elif "Time" not in name and not name.startswith("Is"):
            tolerance = 0.02 if "AccumulatedUsage" in name else 0.01
            assert twin[name] == pytest.approx(float(real[name]), rel=tolerance), name


def test_rounded_values(recordings):
    folder = recordings / "rounding"
    attributes = {"25%": "A", 2: "B", 4: "C", "10%": "D"}
    real = table(folder / "rounding.csv")
    lines = (f"1,alice,1,1,{','.join([str(int(row['value']))] * 4)}" for row in real)
    pool = make_pool((folder / "pool.conf").read_text(), rows(*lines, columns="A,B,C,D"))
    pool.advance(2)
    assert len(real) == 88
    for row, job in zip(real, pool.jobs(), strict=True):
        name = attributes[row["rule"]]
        assert (job[name], job[f"{name}_RAW"]) == (row["stored"], row["stored_RAW"])
