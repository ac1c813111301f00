"""Findings of an outage, in polled pools, snapshots and CSV."""

import io

import pytest

from benchmarks import outages
from benchmarks.support.outage_faults import FAULTS
from benchmarks.support.outage_pools import DAY, HEALTHY, HOUR, replies, sampled
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.condor.ads.long_form import write_long
from caraway.findings import exit_status
from collectors.files.importer import import_files
from tests.caraway.findings.findings import found
from tests.caraway.histories import T0, Written


def alarms(history, now=None, pool="p"):
    return [each for each in found(history, now=now, pool=pool) if each.severity != "info"]


def ids(history, now=None):
    return sorted(each.id for each in alarms(history, now))


def whole_pool(second, running=100, idle=500, held=17, cores=100, without=(), schedds=("ap",)):
    """The ads of `condor_status -any`, by kind."""
    time = T0 + second
    counts = {"RunningJobs": running, "IdleJobs": idle, "HeldJobs": held}
    totals = {f"Total{name}": number for name, number in counts.items()}
    claimed = min(running, cores)
    ads = {
        "collector": [{"MyType": "Collector", "Name": "cm"}],
        "negotiator": [{"MyType": "Negotiator", "Name": "cm", "LastNegotiationCycleEnd0": time}],
        "schedd": [{"MyType": "Scheduler", "Name": name, **totals} for name in schedds],
        "submitter": [{"MyType": "Submitter", "Name": "alice", "ScheddName": "ap", **counts}],
        "slots": [
            {"MyType": "Machine", "Name": state, "State": state, "Cpus": cpus}
            for state, cpus in (("Claimed", claimed), ("Unclaimed", cores - claimed))
            if cores
        ],
    }
    stamp = {"LastHeardFrom": time}
    return {kind: [ad | stamp for ad in ads[kind] if kind not in without] for kind in ads}


def polled(end, state, step=30):
    """`state` gives the arguments of `whole_pool` at each second, or None for a failed poll."""
    polls = [(second, state(second)) for second in range(0, end + 1, step)]
    history = Written()
    batches = sampled((s, None if at is None else whole_pool(s, **at)) for s, at in polls)
    for batch in batches:
        batch.pool = batch.pool._replace(name="p")
        history.append([batch])
    return history


def after(second, **state):
    return lambda now: state if now >= second else {}


@pytest.fixture
def snapshots(load, tmp_path):
    def snapshots(*pools):
        for number, pool in enumerate(pools):
            path = tmp_path / f"{number}.ads"
            path.write_text("".join(write_long(ad for ads in pool.values() for ad in ads)))
            store = load(path)
        return store

    return snapshots


RUIN = {"running": 0, "held": 120_000, "cores": 5, "without": ["negotiator"]}
FOUND = ["cores-collapse", "hold-storm", "no-negotiator"]


class TestImports:
    @pytest.mark.parametrize("later", [120, 600, 2 * HOUR, 3 * DAY])
    @pytest.mark.parametrize("idle", [0, 500])
    def test_two_snapshots_show_a_ruined_pool(self, snapshots, later, idle):
        store = snapshots(whole_pool(0), whole_pool(later, idle=idle, **RUIN))
        assert ids(store) == FOUND
        assert exit_status(found(store)) == 2
        [storm] = found(store, "hold-storm")
        assert storm.evidence["submitters"] == ["alice (119,983)"]
        assert (storm.name, storm.since) == ("ap", T0 + later)

    def test_their_order_does_not_matter(self, snapshots):
        assert ids(snapshots(whole_pool(600, **RUIN), whole_pool(0))) == FOUND

    def test_the_csv_of_a_polled_pool_shows_the_same(self, load):
        history, store = polled(1500, after(600, **RUIN)), load()
        for kind in ("schedd", "negotiator", "submitter", "slots"):
            text = b"".join(export_csv(history, Query(("p",), kind)))
            import_files(store, [("export.csv", io.BytesIO(text))], "p", None)
        assert ids(store) == ids(history) == FOUND

    def test_a_real_snapshot_and_its_ruin(self, site_files, load, tmp_path):
        path = site_files / "ads" / "ospool-2026-any.ads"
        later = 1_783_287_000 - T0
        ruin = whole_pool(
            later, 0, 300, 120_000, 12, ["negotiator"], ["amundsen.grid.uchicago.edu"]
        )
        (tmp_path / "ruin").write_text("".join(write_long(a for k in ruin for a in ruin[k])))
        load(path)
        assert ids(load(tmp_path / "ruin")) == FOUND

    @pytest.mark.parametrize("kind", ["negotiator", "schedd", "submitter", "slots", "collector"])
    def test_a_kind_that_was_never_saved_is_not_missed(self, snapshots, kind):
        assert ids(snapshots(*(whole_pool(at, without=[kind]) for at in (0, 1200)))) == []

    @pytest.mark.parametrize(
        ("without", "expected"), [(["schedd"], []), (["schedd", "submitter"], ["schedd-gone"])]
    )
    def test_a_schedd_is_not_gone_beside_its_submitters(self, snapshots, without, expected):
        assert ids(snapshots(whole_pool(0), whole_pool(1200, without=without))) == expected

    @pytest.mark.parametrize(("idle", "expected"), [(3, []), (500, ["no-negotiator"])])
    def test_beside_fresh_accounting_a_negotiator_is_missed_only_if_work_has_stopped(
        self, snapshots, idle, expected
    ):
        later = whole_pool(HOUR, running=0, idle=idle, without=["negotiator"])
        account = {"MyType": "Accounting", "Name": "<none>", "LastHeardFrom": T0 + HOUR}
        assert ids(snapshots(whole_pool(0), later | {"accounting": [account]})) == expected

    @pytest.mark.parametrize(("submitted", "expected"), [(500, []), (20, ["running-collapse"])])
    def test_a_wave_that_has_just_been_submitted_is_no_collapse(
        self, snapshots, submitted, expected
    ):
        [before], [later] = whole_pool(0)["schedd"], whole_pool(HOUR, running=0)["schedd"]
        pools = ({"schedd": [ad]} for ad in (before, later | {"RecentJobsSubmitted": submitted}))
        assert ids(snapshots(*pools)) == expected

    def test_a_later_file_of_schedds_alone_is_no_outage(self, snapshots):
        assert ids(snapshots(whole_pool(0), {"schedd": whole_pool(1200)["schedd"]})) == []

    def test_a_schedd_that_a_later_snapshot_omits_is_one_finding(self, snapshots):
        store = snapshots(whole_pool(0, schedds=["ap", "ap2"]), whole_pool(1200))
        assert [(each.id, each.name) for each in alarms(store)] == [("schedd-gone", "ap2")]

    def test_a_pool_that_has_finished_its_work_is_quiet(self, snapshots):
        assert ids(snapshots(whole_pool(0), whole_pool(HOUR, running=0, idle=0, cores=2))) == []

    def test_running_jobs_that_stop_show_in_schedd_ads_alone(self, snapshots):
        pools = whole_pool(0), whole_pool(600, running=3)
        assert ids(snapshots(*({"schedd": pool["schedd"]} for pool in pools))) == [
            "running-collapse"
        ]

    def test_one_snapshot_may_have_caught_jobs_before_their_cycle(self, snapshots):
        assert ids(snapshots(whole_pool(0, running=0))) == []
        assert ids(snapshots(whole_pool(0, running=0), whole_pool(600, running=0))) == [
            "idle-cores"
        ]

    def test_real_tiny_quotas(self, recordings, load):
        findings = alarms(load(recordings / "tiny-quotas" / "accounting.csv"))
        assert [(each.id, each.name) for each in findings] == [("tiny-quota", g) for g in "abcde"]
        assert findings[0].evidence["quota"] == 0.8


class TestNoAnswer:
    def test_is_critical_at_the_second_failed_poll_and_ends_with_a_good_one(self):
        history = polled(3000, lambda second: None if 300 <= second < 2400 else {})
        assert [ids(history, now) for now in (300, 330, 2370, 2400)] == [
            [],
            ["no-answer"],
            ["no-answer"],
            [],
        ]
        [finding] = alarms(history, 2370)
        assert (finding.severity, finding.since) == ("critical", T0 + 300)

    def test_other_findings_last_through_it_and_until_the_ads_are_back(self):
        def state(second):
            if 600 <= second < 900:
                return None
            if 900 <= second < 1100:
                return {"without": ["schedd", "submitter", "negotiator"], "cores": 0}
            return {"held": 900} if second >= 300 else {}

        history = polled(1200, state)
        assert ids(history, 870) == ["hold-storm", "no-answer"]
        assert {tuple(ids(history, now)) for now in range(900, 1201, 60)} == {("hold-storm",)}

    def test_machines_that_go_once_the_ads_are_back_are_not_blamed_on_it(self):
        def state(second):
            return None if second == 300 else {"cores": 0, "running": 0} if second >= 390 else {}

        assert ids(polled(600, state)) == ["cores-collapse"]


class TestNoNegotiator:
    def test_needs_idle_jobs_and_then_outlasts_them(self):
        def state(second):
            without = ["negotiator"] if 300 <= second < 1200 else []
            return {"without": without, "idle": 3 if 600 <= second < 900 else 0}

        history = polled(1200, state)
        assert [len(ids(history, now)) for now in (570, 600, 1170, 1200)] == [0, 1, 1, 0]

    def test_a_pool_that_never_had_one(self):
        assert ids(polled(300, after(0, without=["negotiator"]))) == ["no-negotiator"]

    def test_a_collector_without_slots_needs_none(self):
        assert ids(polled(300, after(0, without=["negotiator", "slots"]))) == []

    @pytest.mark.parametrize(("period", "expected"), [(60, ["no-negotiator"]), (900, [])])
    def test_an_ad_whose_last_cycle_is_old(self, period, expected):
        last_cycle = {"LastNegotiationCycleEnd0": T0 - 600, "LastNegotiationCyclePeriod0": period}
        history = Written().add("n", [0], "negotiator", **last_cycle)
        assert ids(history.add("s", [0], TotalIdleJobs=5)) == expected


class TestHoldStorm:
    def test_a_small_pool_with_every_job_held(self):
        def state(second):
            held = 300 <= second < 3 * HOUR
            return {
                "running": 0 if held else 4,
                "idle": 0 if held else 2,
                "held": 6 * held,
                "cores": 4,
            }

        history = polled(3 * HOUR, state, step=60)
        seen = [[(f.key, f.severity, f.since) for f in alarms(history, t)] for t in (360, 10_000)]
        assert seen == [[(("hold-storm", "schedd", "ap"), "critical", T0 + 300)]] * 2
        assert ids(history) == []

    def test_held_jobs_that_gather_slowly_are_no_storm(self):
        assert ids(polled(2 * HOUR, lambda second: {"held": second // 10}, step=120)) == []


class TestCollapse:
    def test_every_machine_leaves(self):
        assert ids(polled(600, after(300, cores=0, running=0))) == ["cores-collapse"]

    @pytest.mark.parametrize(("running", "expected"), [(30, []), (100, ["cores-collapse"])])
    def test_an_old_count_of_jobs_is_held_against_the_cores_of_its_time(self, running, expected):
        history = Written().add(
            "ap", [0, 400, 700], TotalRunningJobs=[100, running, running], TotalIdleJobs=0
        )
        times = [0, 300, 600, 900]
        history.add("Claimed", times, "slots", Cpus=[100, 30, 30, 1])
        history.add("Unclaimed", times, "slots", Cpus=0)
        assert ids(history) == expected

    def test_a_wave_just_after_the_queue_emptied_is_new_work(self):
        def state(second):
            gone = {"cores": 0, "running": 0, "idle": 4800 * (second >= 600)}
            return gone if second >= 300 else {"idle": 0}

        assert ids(polled(690, state)) == []

    def test_machines_that_return_are_given_a_cycle_to_fill(self):
        def state(second):
            return {"running": 0, "cores": 100 * (second >= 900)} if second >= 300 else {}

        history = polled(960, state)
        assert [ids(history, now) for now in (870, 900, 960)] == [["cores-collapse"], [], []]

    def test_glideins_that_left_for_lack_of_work_are_not_missed_by_the_next_wave(self):
        def state(second):
            return (
                {"running": 0, "cores": 4, "idle": 2 if second < 900 else 800}
                if second >= 300
                else {}
            )

        history = polled(1500, state)
        assert found(history, "cores-collapse") == found(history, "cores-collapse", now=600) == []

    def test_a_few_large_jobs_in_place_of_many_small_ones(self):
        history = polled(900, after(300, running=6))
        assert ids(history) == ["idle-cores"]
        history.add("Claimed", range(300, 901, 30), "slots", Cpus=96, Slots=6)
        assert ids(history.add("Unclaimed", range(300, 901, 30), "slots", Cpus=4)) == []


class TestStarvation:
    @pytest.mark.parametrize(("rate", "expected"), [(0.2, [("starvation", "bob")]), (0, [])])
    def test_a_long_wait_counts_only_while_others_start_jobs(self, rate, expected):
        times = range(0, 2101, 300)
        started = [rate * time for time in times]
        history = Written().add(
            "ap", times, TotalIdleJobs=20, TotalRunningJobs=8, JobsStarted=started
        )
        history.add("bob/ap", times, "submitter", IdleJobs=20, RunningJobs=0)
        assert [(each.id, each.name) for each in alarms(history)] == expected
        assert ids(history, 1500) == []

    @pytest.mark.parametrize(("second", "expected"), [(1190, []), (1500, ["starvation"])])
    def test_starts_on_claims_from_before_the_wait_do_not_count(self, second, expected):
        def ads(now):
            at = {"LastHeardFrom": T0 + max(0, (now + 120) // 300 * 300 - 120)}
            started = 48 * (at["LastHeardFrom"] > T0 + second)
            pool = whole_pool(now, running=48, idle=40, cores=48)
            pool["schedd"][0] |= at | {"JobsStarted": started}
            pool["submitter"][0] |= {"RunningJobs": 0}
            return pool

        history = Written()
        history.append(list(sampled((now, ads(now)) for now in range(0, 2041, 60))))
        assert [each.id for each in alarms(history, pool="cm")] == expected

    @pytest.mark.parametrize(
        ("usage", "expected"), [([50, 50], ["starvation"]), ([50, 9000], []), (None, [])]
    )
    def test_between_far_snapshots_the_accountant_must_show_that_nothing_ran(self, usage, expected):
        times = [0, HOUR]
        history = Written().add(
            "ap", times, TotalIdleJobs=20, TotalRunningJobs=8, JobsStarted=[0, 700]
        )
        history.add("bob/ap", times, "submitter", IdleJobs=20, RunningJobs=0)
        if usage:
            history.add("bob/cm", times, "accounting", WeightedAccumulatedUsage=usage)
        assert ids(history) == expected


class TestScheddLimit:
    def test_a_full_schedd_in_one_snapshot(self, load, tmp_path):
        ad = {"MyType": "Scheduler", "Name": "ap", "LastHeardFrom": T0, "TotalIdleJobs": 5000}
        ad |= dict.fromkeys(("TotalRunningJobs", "ShadowsRunning", "MaxJobsRunning"), 200)
        ad |= {"TotalSchedulerJobsRunning": 200, "StartSchedulerUniverse": False}
        (tmp_path / "s.ads").write_text("".join(write_long([ad])))
        [finding] = found(load(tmp_path / "s.ads"))
        assert (finding.id, finding.severity) == ("schedd-limit", "warning")
        assert "200 jobs of MaxJobsRunning 200, with 5,000 idle" in finding.summary
        assert "START_SCHEDULER_UNIVERSE is false" in finding.summary

    def test_is_quiet_when_no_job_waits(self):
        full = {"ShadowsRunning": 200, "MaxJobsRunning": 200, "TotalIdleJobs": 0}
        assert ids(Written().add("s", [0], **full)) == []


def assert_noticed_once(name, seed):
    trial = outages.trial(FAULTS[name], seed)
    assert [[id for id, _ in state] for _, state in trial.changes] == [[FAULTS[name].finding], []]
    assert trial.noticed <= outages.GOAL_SECONDS
    assert trial.cleared <= 60


@pytest.mark.parametrize("name", ["the negotiator is shut down", "five machines of six go"])
def test_a_fault_with_many_symptoms_is_one_finding_that_comes_and_goes_once(name):
    assert_noticed_once(name, seed=0)


@pytest.mark.parametrize("name", ["no job matches", "no job runs on claimed slots"])
def test_claims_that_end_together_neither_end_a_collapse_nor_bring_it_back(name):
    assert_noticed_once(name, seed=1)


def test_restarts_of_every_daemon_are_quiet():
    assert outages.false_alarms(list(replies(HEALTHY["planned restarts"], 0, 6 * HOUR))) == []


@pytest.mark.long
@pytest.mark.parametrize("name", FAULTS)
def test_every_fault_is_noticed_once(name):
    assert_noticed_once(name, seed=1)


@pytest.mark.long
@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_days_are_quiet(name):
    polls = list(replies(HEALTHY[name], 1, 2 * DAY))
    assert outages.false_alarms(polls) == outages.false_alarms_of_imports(polls, 1, 6) == []
