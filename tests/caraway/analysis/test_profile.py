"""Where a daemon's time goes. The loads of the recording are known, and the rest is by hand."""

import csv
import re
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import caraway
from caraway.analysis.profile.profile import Profile
from caraway.condor.ads.long_form import write_long
from caraway.condor.ads.reader import read_ads
from caraway.errors import InputError
from caraway.limits import MAX_ATTRIBUTE_NAMES, MAX_STORED_ATTRIBUTES
from caraway.model.activities import ACTIVITIES, DETAIL
from caraway.model.metrics.activities import PROFILED
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.store import Store
from caraway.store.series import blocks
from tests.caraway.findings.findings import found
from tests.caraway.histories import T0, Written, series
from tests.collectors.files.importing import importer_fixture  # noqa: F401

USER = "hc@example.org"
LOADS = [
    (1, "job-actions", USER),
    (2, "shadows", ""),
    (3, "periodic-expressions", ""),
    (4, "submit", USER),
    (5, "query", USER),
]


def ad(time, busy, started=0, my_type="Scheduler", **more):
    """`more` has seconds by user and handler, as `ann_handle_q`, and any other attribute."""
    age = time - started
    fixed = {"MyType": my_type, "Name": "s", "MyCurrentTime": T0 + time, "StatsLifetime": age}
    fixed |= {"DaemonStartTime": T0 + started, "DaemonCoreDutyCycle": busy / age}
    return fixed | {
        key if key[0].isupper() else f"DIAG_CCS{key.replace('_', '@x_', 1)}": value
        for key, value in more.items()
    }


def profile_of(ads, start=None, end=None, kind="schedd"):
    history = Written().replies(kind, {each["MyCurrentTime"] - T0: [each] for each in ads})
    return Profile(history, "p", kind, "s", start and T0 + start, end and T0 + end)


def seconds(profile):
    return {(each.activity, each.user): round(each.seconds, 2) for each in profile.shares}


@pytest.mark.parametrize("by_user", [True, False], ids=["25.0", "older"])
def test_each_recorded_load_leads_its_minute(importer, recordings, by_user):
    path = recordings / "schedd-load" / "schedd.ads"
    importer.add(path if by_user else re.sub(r"(?m)^DIAG.*\n", "", path.read_text()))
    with path.open("rb") as file:
        ads = [each for each, _ in read_ads("f", file)]
    phases = list(csv.DictReader(path.with_name("phases.csv").read_text().splitlines()))
    for place, activity, user in LOADS:
        start, end = int(phases[place]["from"]), int(phases[place]["to"])
        profile = Profile(importer.store, "p", "schedd", ads[0]["Name"], start, end)
        first, *_, last = (
            each["DCPumpCycleSum"] - each["DCSelectWaittime"]
            for each in ads
            if start <= each["MyCurrentTime"] <= end
        )
        assert profile.shares[0][:2] == (activity, user if by_user else "")
        assert sum(each.seconds for each in profile.shares) == pytest.approx(last - first, 0.01)
        assert profile.by_activity["other"] < 0.05 * profile.busy
        assert ("from their counts" in "".join(profile.notes())) != by_user


def test_the_parts_of_the_duty_cycle_are_metrics_that_add_up(importer, recordings):
    importer.add(recordings / "schedd-load" / "schedd.ads")
    parts = [each.metric for each in ACTIVITIES["schedd"]]
    frame = series(importer.store, "p", "schedd", "hc@pool.example.org", ["DutyCycle", *parts])[1:]
    assert frame[parts].sum(axis=1).tolist() == pytest.approx(frame["DutyCycle"].tolist(), abs=0.03)


def test_the_command_gives_rows_and_tells_of_fsync_apart(importer, recordings, caplog):
    importer.add(recordings / "schedd-load" / "schedd.ads")
    with caraway.open(importer.store.location) as reader:
        frame = reader.profile("p", name="hc", start=1798792539, end=1798792602)
        assert "17.5 s for the disk" in caplog.text
        assert list(frame.columns) == ["activity", "user", "seconds", "share"]
        assert (frame["activity"][0], frame["share"].sum()) == ("shadows", pytest.approx(1, 0.001))
        for wrong in {"name": "nobody"}, {"kind": "slots"}, {"kind": "collector"}:
            with pytest.raises(InputError, match=next(iter(wrong.values()))):
                reader.profile("p", **wrong)


def test_a_restart_begins_every_count_anew():
    ads = [
        ad(100, 50, ann_handle_q=40),
        ad(200, 80, ann_handle_q=60, bob_actOnJobs=5),
        ad(400, 30, started=300, ann_handle_q=25),
    ]
    profile = profile_of(ads)
    assert seconds(profile) == {
        ("submit", "ann@x"): 45,
        ("job-actions", "bob@x"): 5,
        ("other", ""): 10,
    }
    assert (profile.elapsed, (profile.begins - T0).tolist()) == (200, [100, 300])


def test_a_copy_from_the_collector_between_two_replies_loses_nothing():
    ads = [ad(100, 10, ann_handle_q=10), ad(160, 70), ad(220, 130, ann_handle_q=130)]
    assert seconds(profile_of(ads)) == {("submit", "ann@x"): 120}


def test_with_only_a_duty_cycle_all_is_other_and_the_note_says_what_would_give_more():
    profile = profile_of([ad(100, 10), ad(400, 160)])
    assert (seconds(profile), profile.cause()) == ({("other", ""): 150}, None)
    assert re.search("--via direct.*STATISTICS_TO_PUBLISH = DC:2", profile.notes()[0])


def test_what_went_before_the_first_direct_reply_is_not_put_into_one_interval():
    ads = [ad(100, 90), ad(200, 100, ann_handle_q=95), ad(300, 110, ann_handle_q=105)]
    profile = profile_of(ads)
    assert seconds(profile) == {("submit", "ann@x"): 10, ("other", ""): 10}
    assert "for 50% of it" in profile.notes()[0]


def test_a_wait_that_the_loop_has_yet_to_count_is_no_busy_time():
    def reply(time, lag):
        loop = {"DCPumpCycleSum": time - lag, "DCSelectWaittime": 0.99 * time}
        return ad(time, 0, **loop, DCSocketRuntime=time / 100, ann_handle_q=time / 100)

    ads = [reply(time, 8 * (time % 200 == 0)) for time in range(100, 1101, 100)]
    assert seconds(profile_of(ads)) == {("submit", "ann@x"): 10}


def test_one_ad_gives_the_time_since_the_start():
    profile = profile_of([ad(100, 50, ann_handle_q=40)])
    assert seconds(profile) == {("submit", "ann@x"): 40, ("other", ""): 10}
    assert "since the schedd started" in profile.notes()[0]


def test_a_name_may_hold_underscores_and_a_handler_may_be_unknown():
    named = {"DIAG_CCSa_b@c_d.org_command_query_job_ads": 3, "DIAG_CCSa_b@x_new_handler": 2}
    assert seconds(profile_of([ad(10, 5, **named)])) == {
        ("query", "a_b@c_d.org"): 3,
        ("other", "a_b@x"): 2,
    }


def test_users_who_come_and_go_stop_no_import_and_each_is_remembered(importer):
    each = max(MAX_ATTRIBUTE_NAMES, MAX_STORED_ATTRIBUTES) // 20 + 1
    ads = [
        ad(life * 1000 + 900, each / 10, life * 1000)
        | {f"DIAG_CCSu{life}.{n}@x_handle_q": 0.1 for n in range(each)}
        for life in range(21)
    ]
    for _ in range(2):
        importer.add("".join(write_long(ads)))
    shares = Profile(importer.store, "p", "schedd", "s", None, None).shares
    assert len(shares) == 20 * each
    assert len(importer.store.attributes("p", "schedd")) < 20


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 700), st.randoms(use_true_random=True))
def test_adjacent_ranges_add_up_to_what_each_user_took(count, random):
    ads, taken, own, started = [], dict.fromkeys("abc", 0), {}, 0
    for time in range(60, 60 * count + 1, 60):
        if random.random() < 0.02:
            own, started = {}, time - 30
        user, spent = random.choice("abc"), random.randint(1, 20)
        own[f"{user}_handle_q"] = own.get(f"{user}_handle_q", 0) + spent
        taken[user] += spent * bool(ads)
        ads.append(ad(time, sum(own.values()), started, **own))
    cut = random.randint(61, 60 * count)
    halves = seconds(profile_of(ads, 61, cut)), seconds(profile_of(ads, cut + 1))
    for user, spent in taken.items():
        assert sum(half.get(("submit", f"{user}@x"), 0) for half in halves) == pytest.approx(spent)


def restless_samples(random):
    """Nine days with restarts, silences, and stretches in which the ads say less."""
    started, busy, detail, is_dated, time = 0, 0, 3, True, 0
    while (time := time + random.choices([60, 5000], [3000, 1])[0]) < 9 * 86_400:
        if random.random() < 0.001:
            started, busy, is_dated = time - 20, 0, random.random() < 0.5
        if random.random() < (0.001 if detail == 3 else 0.02):
            detail = random.choice([0, 1, 3, 3])
        age, busy = time - started, busy + random.randint(0, 15)
        values = {"StatsLifetime": age, "DaemonCoreDutyCycle": busy / age}
        values |= {"DaemonStartTime": T0 + started} if is_dated else {}
        values |= {DETAIL: detail, "BusySubmit": busy / 2} if detail else {}
        yield Sample("schedd", "s", T0 + time, values)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_range_gives_the_same_from_hourly_chunks(tmp_path, monkeypatch, seed):
    samples, pool = list(restless_samples(Random(seed))), PoolInfo("p", "live", "")
    late = Sample("schedd", "s", samples[-2000].time - 1, samples[0].values)
    monkeypatch.setattr(blocks, "MAX_BLOCK_SAMPLES", 1000)
    profiles, lengths = [], []
    for packer in blocks.pack_hourly, lambda *_: None:
        monkeypatch.setattr(blocks, "pack_hourly", packer)
        with Store.open(str(tmp_path / str(len(profiles)))) as store:
            for part in samples, [late]:
                store.append([Batch(pool, samples=part)])
            ranges = (None, None), (T0 + 5000, T0 + 700_000), (T0 + 300_000, None)
            profiles.append([Profile(store, "p", "schedd", "s", *each) for each in ranges])
            lengths.append(len(store.read("p", "schedd", "s", PROFILED, hourly=True)))
    assert lengths[0] < lengths[1] / 3
    for quick, plain in zip(*profiles, strict=True):
        assert quick.steps.frame().equals(plain.steps.frame())
        assert np.array_equal(quick.begins, plain.begins)
        assert 0.4 < plain.by_activity["submit"] / plain.busy <= 0.5 + 1e-9


def test_a_negotiators_time_is_divided_by_phase():
    def negotiator(time, busy, began):
        cycle = {"Time": T0 + began, "End": T0 + began + 30, "Duration": 30}
        cycle |= {"Phase1Duration": 10, "Phase2Duration": 0, "Phase2CpuTime": 0.5}
        cycle |= {"Phase4Duration": 19}
        numbered = {f"LastNegotiationCycle{key}0": value for key, value in cycle.items()}
        return ad(time, busy, my_type="Negotiator", **numbered)

    profile = profile_of([negotiator(100, 30, 50), negotiator(200, 62, 150)], kind="negotiator")
    assert profile.by_activity == pytest.approx(
        {"fetch-ads": 10, "accounting": 0.5, "sort-submitters": 0, "matchmaking": 19, "other": 2.5}
    )


def test_a_collectors_time_is_divided_by_command():
    def collector(n):
        probes = {"DCCommand_UPDATE_STARTD_AD": 30 * n, "DCCommand_UPDATE_STARTD_ADRuntime": 6 * n}
        probes |= {"DCCommand_QUERY_STARTD_ADS": 10 * n, "DCSocket_DCCommandHandlerRuntime": 7 * n}
        probes |= {"DCSocket_DaemonCoreHandleReqPayloadReadyRuntime": 4 * n}
        return ad(100 * n, 12 * n, my_type="Collector", **probes)

    assert seconds(profile_of([collector(1), collector(2)], kind="collector")) == {
        ("slot-updates", ""): 9,
        ("query", ""): 1,
        ("connections", ""): 1,
        ("other", ""): 1,
    }


def test_the_finding_names_the_last_cause_of_a_spell_and_its_user():
    ads = [
        ad(t, t, ann_handle_q=min(t, 1200), bob_command_query_job_ads=max(t - 1200, 0))
        for t in range(60, 1800, 60)
    ]
    [finding] = found(profile_of(ads).history, "duty-cycle")
    assert finding.summary.endswith("lately with query by bob@x (100% of that time)")
    assert (finding.evidence["activity"], finding.evidence["user"]) == ("query", "bob@x")
    assert "Ask bob@x to use condor_watch_q" in finding.remedy
