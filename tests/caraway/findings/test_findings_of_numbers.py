"""Findings about numbers that mislead."""

import json

import numpy as np
import pytest

from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.request.scenario import builtin_scenario, read_scenario, scenario_names
from caraway.findings import CHECKS
from caraway.model.kinds import AD_KINDS
from tests.caraway.experiments.running import run
from tests.caraway.findings.findings import configured, found, ids
from tests.caraway.histories import T0, Written, column, only_name, simulated

RATE = "JobCompletionRate"


def recorded(recordings, load, folder, *files):
    return load(*(recordings / folder / file for file in files))


def cycles(times, history=None, duration=0, **columns):
    times = np.array(times)
    columns = {"Period": [None, *np.diff(times)], "Matches": 0, "NumIdleJobs": 0} | columns
    return (history or Written()).add("n", times, "cycle", End=T0 + times + duration, **columns)


def test_findings_have_ids_of_their_own_and_link_to_the_scenarios_of_the_five_faults():
    assert len({check.id for check in CHECKS}) == len(CHECKS) >= 14
    faults = {"sawtooth", "cycle-statistics", "cycle-delay", "priority-factor", "rounding"}
    assert faults <= {check.scenario for check in CHECKS} - {None} <= set(scenario_names())


def test_a_stock_pool_working_off_a_backlog_gives_true_rates_and_no_false_finding():
    jobs = "once count=800 runtime=50"
    history, pool = simulated({}, jobs, 7200, 15, "collector", kinds=AD_KINDS)
    name = only_name(history, pool)
    rates = column(history, RATE, name, pool=pool, start=T0 + 900)
    assert len(rates) == 21
    # Four cores and 50 s jobs, less a wait for the next cycle whenever the claims expire.
    assert np.mean(rates) == pytest.approx(4 / 50, rel=0.1)
    assert 0.05 < min(rates) <= max(rates) <= 24 / 300
    findings = found(history, pool=pool)
    assert {each.severity for each in findings} == {"info"}
    assert {each.id for each in findings} == {
        "claim-reuse",
        "false-zero-period",
        "idle-count-lag",
        "missed-cycles",
        "sawtooth",
    }
    [sawtooth] = found(history, "sawtooth", pool)
    assert (sawtooth.evidence["window"], sawtooth.evidence["quantum"]) == (1200, 240)
    json.dumps([each.as_json() for each in findings], allow_nan=False)


def test_a_config_that_sets_nothing_of_note_and_an_empty_pool_have_no_findings():
    assert configured("NUM_CPUS = 8\nNEGOTIATOR_INTERVAL = 60") == []
    assert found(Written(), now=0) == []


class TestSawtooth:
    def test_fires_on_a_real_daemon_history_alone(self, recordings, load):
        [finding] = found(recorded(recordings, load, "daemon-history", "schedd_daemon_history"))
        assert (finding.id, finding.severity) == ("sawtooth", "info")
        assert (finding.evidence["quantum"], finding.evidence["window"]) == (20, 60)
        assert finding.remedy.splitlines()[-1] == "STATISTICS_WINDOW_QUANTUM = 1"

    @pytest.mark.parametrize("file", ["schedd-direct.csv", "schedd-collector.csv"])
    def test_is_quiet_at_a_real_quantum_of_1(self, recordings, load, file):
        assert found(recorded(recordings, load, "quantum-1", file)) == []

    def test_looks_past_the_hour_when_records_are_few(self):
        history, pool = simulated({}, "poisson rate=0.02 runtime=60", 8 * 3600, 1500)
        [finding] = found(history, "sawtooth", pool)
        assert finding.evidence["drop"] == 0.2

    def test_forgets_the_teeth_from_before_a_restart(self, recordings, load):
        store = recorded(recordings, load, "schedd-restart", "schedd-direct.csv")
        [restart] = store.events("p")
        assert ids(store, now=restart.time - T0 + 10) == ["restart"]

    @pytest.mark.parametrize(
        ("config", "remedies"),
        [
            ("STATISTICS_WINDOW_SECONDS = 1200", ["STATISTICS_WINDOW_QUANTUM = 20"]),
            ("STATISTICS_WINDOW_QUANTUM = 60", []),
            ("STATISTICS_WINDOW_SECONDS = 5\nSTATISTICS_WINDOW_QUANTUM = 1", []),
            (
                "STATISTICS_WINDOW_QUANTUM = 1\nSTATISTICS_WINDOW_QUANTUM_SCHEDD = 300",
                ["STATISTICS_WINDOW_QUANTUM_SCHEDD = 20"],
            ),
        ],
    )
    def test_from_a_config(self, config, remedies):
        assert [f.remedy.splitlines()[-1] for f in configured(config, "sawtooth")] == remedies


class TestFalseZeroPeriod:
    def test_fires_on_one_real_snapshot(self, site_files, load):
        store = load(site_files / "ads" / "ospool-2026-negotiator.ads")
        means = {
            (each.evidence["mean_period"], each.evidence["mean_with_zero"])
            for each in found(store, "false-zero-period")
        }
        assert means == {(95.5, 63.7), (61.5, 41)}

    def test_fires_on_a_recording(self, recordings, load):
        store = recorded(recordings, load, "cycle-delay", "negotiator.csv")
        [finding] = found(store, "false-zero-period")
        assert finding.evidence["periods"] == [20, 20, 0]

    def test_is_quiet_for_the_very_first_cycle(self, recordings, load):
        assert found(recorded(recordings, load, "quantum-20", "negotiator.ad")) == []

    @pytest.mark.parametrize("length", [1, 3])
    @pytest.mark.parametrize("exact", [False, True])
    def test_is_quiet_only_with_exact_periods(self, length, exact):
        settings = {"NEGOTIATION_CYCLE_STATS_LENGTH": length, "SIM_EXACT_CYCLE_PERIOD": exact}
        history, pool = simulated(settings, "once", 700, 50, kinds=("negotiator",))
        assert ("false-zero-period" in ids(history, pool=pool)) != exact

    def test_from_a_config(self):
        assert configured("NEGOTIATION_CYCLE_STATS_LENGTH = 1", "false-zero-period")
        assert not configured("NEGOTIATION_CYCLE_STATS_LENGTH = 2", "false-zero-period")


class TestMissedCycles:
    TIMES = (0, 60, 120, 300, 360, 420)
    PERIODS = (None, 60, 60, None, 60, 60)

    def test_fires_when_an_ad_holds_three_cycles_in_five(self):
        [finding] = found(cycles(self.TIMES, Period=self.PERIODS), "missed-cycles")
        assert (finding.evidence["missed"], finding.since) == (2, T0 + 120)

    @pytest.mark.parametrize(("updates", "advised"), [(1, True), (5, False)])
    def test_advises_an_ad_after_each_cycle_only_where_there_is_none(self, updates, advised):
        history = cycles(self.TIMES, Period=self.PERIODS)
        history.add("n", [120, 420], "negotiator", UpdateSequenceNumber=[1, 1 + updates])
        [finding] = found(history, "missed-cycles")
        assert ("NEGOTIATOR_UPDATE_AFTER_CYCLE" in finding.remedy) == advised

    def test_is_quiet_when_a_long_period_is_known_to_be_one(self):
        assert not found(cycles(self.TIMES), "missed-cycles")

    def test_is_quiet_about_an_outage(self):
        assert not found(cycles(self.TIMES, Period=self.PERIODS).poll(200, False), "missed-cycles")
        restarted = cycles(self.TIMES, Period=self.PERIODS).event("n", 300, "restart", "negotiator")
        assert not found(restarted, "missed-cycles")

    def test_from_a_config(self):
        assert configured("NEGOTIATOR_INTERVAL = 20", "missed-cycles")
        assert not configured("NEGOTIATOR_INTERVAL = 20\nNEGOTIATOR_UPDATE_AFTER_CYCLE = true")


class TestIdleCountLag:
    def test_fires_while_a_real_count_stands_at_200(self, recordings, load):
        store = recorded(recordings, load, "idle-lag-300", "negotiator.csv", "submitters.csv")
        [finding] = found(store, "idle-count-lag")
        assert finding.evidence["idle_jobs"] == 200
        assert finding.evidence["started"] == pytest.approx(30, abs=2)

    def test_is_quiet_when_the_schedd_reports_often(self, recordings, load):
        store = recorded(recordings, load, "idle-lag-15", "negotiator.csv", "submitters.csv")
        assert not found(store, "idle-count-lag")

    def test_is_quiet_when_the_queue_truly_stands_still(self):
        assert not found(cycles([0, 60, 120], NumIdleJobs=50), "idle-count-lag")

    def test_is_quiet_when_new_jobs_take_the_place_of_those_that_start(self):
        def steady():
            return cycles([0, 60, 120], NumIdleJobs=50, Matches=5)

        assert found(steady(), "idle-count-lag")
        submitting = steady().add("s", [0, 120], JobsSubmitted=[0, 10], JobsStarted=[0, 10])
        assert not found(submitting, "idle-count-lag")
        assert not found(steady().add("alice", [70], "submitter", IdleJobs=50), "idle-count-lag")

    @pytest.mark.parametrize(("folder", "fires"), [("idle-lag-300", True), ("idle-lag-15", False)])
    def test_from_a_config(self, recordings, folder, fires):
        config = (recordings / folder / "pool.conf").read_text()
        assert bool(configured(config, "idle-count-lag")) == fires


class TestClaimReuse:
    def test_fires_when_a_real_queue_drains_with_no_matches(self, recordings, load):
        store = recorded(recordings, load, "claim-reuse", "negotiator.csv")
        [finding] = found(store, "claim-reuse")
        # The count falls from 200 to 168, and two of those jobs were matched.
        assert finding.evidence == {"started": 32, "reused": 30}

    def test_is_quiet_when_each_real_job_is_matched(self, recordings, load):
        assert not found(recorded(recordings, load, "idle-lag-15", "negotiator.csv"), "claim-reuse")

    @pytest.mark.parametrize(
        "sign",
        [
            {"TotalSchedulerJobsRunning": 3},
            {"TotalLocalJobsRunning": [0, 3]},
            {"ShadowsRunning": 0},
            {"ShadowsRecycled": 0},
        ],
    )
    def test_is_quiet_about_jobs_that_need_no_shadow(self, sign):
        history = cycles([0]).add("s", [0, 300], JobsStarted=[0, 100], ShadowsStarted=0)
        assert found(history, "claim-reuse")
        history = cycles([0]).add("s", [0, 300], JobsStarted=[0, 100], ShadowsStarted=0, **sign)
        assert not found(history, "claim-reuse")

    def test_is_quiet_when_jobs_are_removed(self):
        assert not found(cycles([0, 60, 120, 180], NumIdleJobs=[90, 90, 0, 0]), "claim-reuse")

    @pytest.mark.parametrize(("shadows", "fires"), [(8, True), (90, False)])
    def test_one_snapshot_shows_it_by_starts_without_a_shadow(self, shadows, fires):
        history = cycles([0]).add("s", [0], RecentJobsStarted=100, RecentShadowsStarted=shadows)
        assert bool(found(history, "claim-reuse")) == fires

    def test_from_a_config(self):
        assert configured("CLAIM_WORKLIFE = -1", "claim-reuse")
        assert not configured("CLAIM_WORKLIFE = 0")


class TestIntervalBelowDelay:
    ID = "interval-below-delay"

    def test_fires_on_a_real_negotiator_with_an_interval_of_5(self, recordings, load):
        [finding] = found(recorded(recordings, load, "cycle-delay", "negotiator.csv"), self.ID)
        assert (finding.severity, finding.evidence["period"]) == ("info", 20)

    @pytest.mark.parametrize(("period", "duration"), [(60, 0), (30, 0), (60, 40), (90, 70)])
    def test_is_quiet_where_an_interval_explains_the_period(self, period, duration):
        assert not found(cycles(range(0, 600, period), duration=duration), self.ID)

    @pytest.mark.parametrize("interval", [5, 60])
    @pytest.mark.parametrize("workload", ["steady every=4", "bursts every=150 count=2"])
    def test_submissions_that_prompt_cycles_are_not_blamed_on_the_interval(
        self, workload, interval
    ):
        settings = {"NEGOTIATOR_INTERVAL": interval, "NEGOTIATOR_UPDATE_AFTER_CYCLE": True}
        history, pool = simulated(settings, f"{workload} runtime=2", 600, 5, kinds=("cycle",))
        from_samples = [each for each in found(history, self.ID, pool) if each.since]
        assert bool(from_samples) == (interval == 5 and "bursts" in workload)
        assert bool(found(history, self.ID, pool)) == (interval == 5)

    def test_is_quiet_where_the_delay_is_known_to_be_another(self):
        settings = {"NEGOTIATOR_INTERVAL": 20, "NEGOTIATOR_CYCLE_DELAY": 10}
        history, pool = simulated(settings, "once", 600, 5, kinds=("cycle",))
        assert not found(history, self.ID, pool)

    def test_from_a_config_whose_remedy_cures_it(self):
        [finding] = configured("\nNEGOTIATOR_INTERVAL = 2", self.ID)
        assert (finding.severity, finding.evidence["where"]) == ("warning", "site.conf:2")
        assert not configured(f"NEGOTIATOR_INTERVAL = 2\n{finding.remedy}", self.ID)
        assert not configured("NEGOTIATOR_INTERVAL = 20", self.ID)


class TestFactorLost:
    CONFIG = "DEFAULT_PRIO_FACTOR = 1\nGROUP_NAMES = a1\nGROUP_PRIO_FACTOR_a1 = 4\n"

    def history(self, user, factors, usages):
        def ad(name, factor, usage):
            values = {"PriorityFactor": factor, "AccumulatedUsage": usage}
            return {"MyType": "Accounting", "Name": name, "NegotiatorName": "n", **values}

        replies = {
            60 * index: [ad("a1", 4, 0), ad(user, factor, usage)]
            for index, (factor, usage) in enumerate(zip(factors, usages, strict=True))
        }
        return Written().replies("accounting", replies)

    @pytest.mark.parametrize("usages", [(0, 0, 50), (900, 0, 50)])
    def test_fires_when_a_fresh_record_takes_the_groups_factor(self, usages):
        [finding] = found(self.history("a1.j.doe@x.org", (1, 4, 4), usages))
        assert (finding.id, finding.name, finding.since) == (
            "factor-lost",
            "a1.j.doe@x.org/n",
            T0 + 60,
        )
        assert (finding.evidence["was"], finding.evidence["factor"]) == (1, 4)

    @pytest.mark.parametrize(
        ("user", "factors", "usages"),
        [
            ("a1.u@x.org", (1, 4, 4), (10, 20, 30)),
            ("a1.u@x.org", (4, 1, 1), (0, 0, 0)),
            ("a1.u@x.org", (4, 4, 4), (0, 0, 0)),
            ("j.doe@x.org", (1, 4, 4), (0, 0, 0)),
        ],
    )
    def test_is_quiet_when_a_factor_is_kept_or_changed_on_purpose(self, user, factors, usages):
        assert found(self.history(user, factors, usages)) == []

    def test_is_quiet_on_a_real_accountant(self, recordings, load):
        assert found(recorded(recordings, load, "prio-factor", "accounting.csv")) == []

    def test_from_a_config(self):
        assert configured(self.CONFIG + "SIM_ACCOUNTANT_VERSION = 7.6.3", "factor-lost")
        assert not configured(self.CONFIG + "SIM_ACCOUNTANT_VERSION = 7.6.4")
        assert not configured(self.CONFIG)


class TestRoundedSum:
    @pytest.mark.parametrize("line", ["CommittedTime = 2", "remotewallclocktime = 10%"])
    def test_fires_on_a_sum_and_its_remedy_cures_it(self, line):
        [finding] = configured(f"SCHEDD_ROUND_ATTR_{line}")
        assert (finding.id, finding.severity) == ("rounded-sum", "warning")
        assert not configured(f"SCHEDD_ROUND_ATTR_{line}\n{finding.remedy}")

    @pytest.mark.parametrize(
        "line",
        [
            "ImageSize = 25%",
            "NumCkpts = 4",
            "CommittedTime = 0%",
            "CommittedTime =",
            "CommittedTime = 2\nSIM_ROUND_SEPARATELY = true",
        ],
    )
    def test_is_quiet_where_rounding_is_safe(self, line):
        assert not configured(f"SCHEDD_ROUND_ATTR_{line}")

    def test_fires_on_a_pool_that_is_stored_with_its_config(self):
        history, pool = simulated({"SCHEDD_ROUND_ATTR_CommittedTime": 2}, "once", 10)
        assert ids(history, pool=pool) == ["rounded-sum"]


@pytest.mark.parametrize(
    ("scenario", "finding"),
    [
        ("sawtooth", "sawtooth"),
        ("cycle-statistics", "false-zero-period"),
        ("cycle-statistics", "idle-count-lag"),
        ("cycle-delay", "interval-below-delay"),
        ("priority-factor", "factor-lost"),
        ("rounding", "rounded-sum"),
    ],
)
def test_a_scenarios_fault_is_recognised_and_its_remedy_is_not(scenario, finding):
    source = builtin_scenario(scenario)
    request = RunRequest(PoolOptions(source), 600, 5, kinds=AD_KINDS)
    result = run(request)
    roles = {variant.name: variant.role for variant in read_scenario(source).variants}
    fired = {
        (
            roles[each.info.name.split(":", 2)[2]],
            bool(found(result.history, finding, each.info.name)),
        )
        for each in result.variants
    }
    assert {case for case in fired if case[0]} == {("fault", True), ("remedy", False)}
