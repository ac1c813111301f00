"""Findings about daemons and machines in trouble."""

import pytest

from caraway.findings import exit_status
from caraway.findings.thresholds_file import read_thresholds
from caraway.text.source import Source
from tests.caraway.findings.findings import configured, found, ids
from tests.caraway.histories import T0, Written, simulated


def severities(history, **options):
    return [finding.severity for finding in found(history, **options)]


def test_a_large_healthy_pool_raises_no_alarm(site_files, load):
    findings = found(load(site_files / "ads" / "ospool-2026-any.ads"))
    assert exit_status(findings) == 0
    remarks = {"false-zero-period", "slow-cycle", "stranded-cores", "wasted-memory"}
    assert {each.id for each in findings} == remarks


def test_the_worst_finding_comes_first_and_sets_the_exit_status():
    history = Written().add("a", [0], RecentDaemonCoreDutyCycle=0.91)
    assert exit_status(found(history)) == 1
    findings = found(history.add("b", [0], RecentJobsExitException=30))
    assert ([each.name for each in findings], exit_status(findings)) == (["b", "a"], 2)
    assert list(findings[0].as_json()) == [
        "id",
        "severity",
        "name",
        "summary",
        "evidence",
        "remedy",
    ]


def test_every_remedy_is_valid_config():
    history = Written().add("s", [0], RecentJobsExitException=30).event("s", 0, "restart")
    for kind in ("schedd", "negotiator", "collector"):
        history.add("busy", [0], kind, RecentDaemonCoreDutyCycle=1).add("late", [-2000], kind)
    history.add("busy", [0], "cycle", Duration=400)
    history.add("Unclaimed", [0], "slots", Cpus=4, StrandedCpus=4)
    findings = found(history)
    assert len(findings) == 10
    for finding in findings:
        assert " = " in finding.remedy
        assert exit_status(configured(finding.remedy)) == 0


class TestDutyCycle:
    @pytest.mark.parametrize(
        ("kind", "duty", "expected"),
        [
            ("schedd", 0.9, []),
            ("schedd", 0.92, ["warning"]),
            ("schedd", 0.96, ["critical"]),
            ("negotiator", 0.92, []),
            ("negotiator", 0.96, ["warning"]),
            ("collector", 0.99, ["critical"]),
        ],
    )
    def test_one_snapshot_is_judged_by_its_kind(self, kind, duty, expected):
        findings = found(Written().add("d", [0], kind, RecentDaemonCoreDutyCycle=duty))
        assert [(f.id, f.kind, f.severity) for f in findings] == [
            ("duty-cycle", kind, severity) for severity in expected
        ]

    def history(self, duty, end=3600, **more):
        times = range(0, end + 1, 60)
        return Written().add("s", times, RecentDaemonCoreDutyCycle=list(map(duty, times)), **more)

    def test_says_when_it_began_even_hours_ago(self):
        [finding] = found(self.history(lambda time: 0.97 if time >= 1200 else 0.3, end=20_000))
        assert (finding.since, finding.evidence["since"]) == (T0 + 1200, "2026-01-01T00:20:00Z")

    def test_is_quiet_about_one_odd_sample(self):
        assert found(self.history(lambda time: 0.99 if time == 3600 else 0.3)) == []

    def test_a_spell_that_has_passed_is_only_information(self):
        [finding] = found(self.history(lambda time: 0.99 if 600 <= time < 1800 else 0.3))
        assert (finding.severity, finding.since) == ("info", T0 + 600)
        assert finding.evidence["until"] == "2026-01-01T00:30:00Z"

    def test_is_quiet_while_a_daemon_starts(self):
        assert found(Written().add("s", [0], RecentDaemonCoreDutyCycle=1, StatsLifetime=5)) == []

    def test_is_quiet_about_a_daemon_that_has_been_shut_down(self):
        history = self.history(lambda time: 0.99).event("s", 3610, "gone").poll(3610)
        assert found(history, now=3620) == []

    def test_follows_edited_thresholds(self):
        edited = read_thresholds(Source("t", "signal,kind,warning\nduty-cycle,schedd,0.5"))
        assert severities(self.history(lambda time: 0.6), thresholds=edited) == ["warning"]


class TestSlowCycle:
    def history(self, *durations):
        times = [400 * index for index in range(len(durations))]
        return Written().add("n", times, "cycle", Duration=durations, Phase4Duration=durations)

    @pytest.mark.parametrize(
        ("durations", "expected"),
        [
            ((30, 34, 60), []),
            ((5, 5, 390), []),
            ((84, 87, 90), ["info"]),
            ((5, 150, 160), ["warning"]),
            ((350, 360, 20), ["critical"]),
        ],
    )
    def test_judges_the_last_three_cycles(self, durations, expected):
        assert severities(self.history(*durations)) == expected

    def test_names_the_phase_and_the_beginning(self):
        [finding] = found(self.history(5, 5, 200, 210, 220))
        assert finding.summary == "Negotiation cycles take 210 s, mostly negotiating with schedds"
        assert (finding.id, finding.since) == ("slow-cycle", T0 + 800)


class TestShadowExceptions:
    @pytest.mark.parametrize(
        ("metric", "limit"), [("RecentJobsExitException", 20), ("RecentJobsNotStarted", 40)]
    )
    def test_fires_just_above_the_limit(self, metric, limit):
        assert found(Written().add("s", [0], **{metric: limit})) == []
        [finding] = found(Written().add("s", [0, 300, 600], **{metric: [0, 99, limit + 1]}))
        assert (finding.id, finding.severity) == ("shadow-exceptions", "critical")
        assert (finding.evidence[metric], finding.since) == (limit + 1, T0 + 300)

    def test_is_quiet_about_a_large_lifetime_total(self):
        assert (
            found(Written().add("s", [0], JobsExitException=9000, RecentJobsExitException=1)) == []
        )


class TestStaleAd:
    @pytest.mark.parametrize(
        ("age", "expected"), [(315, []), (400, ["warning"]), (1000, ["critical"])]
    )
    def test_judges_the_age_at_the_last_good_poll(self, age, expected):
        history = Written().add("s", [-600, -300, 0]).poll(age)
        assert severities(history, now=age + 5000 * (not expected)) == expected

    def test_fires_on_one_snapshot_against_its_newest_ad(self):
        [finding] = found(Written().add("late", [0]).add("fresh", [700]))
        assert (finding.id, finding.name, finding.since) == ("stale-ad", "late", T0)

    def test_fires_on_an_ad_from_before_the_hour(self):
        ads = [
            {"MyType": "Scheduler", "Name": name, "LastHeardFrom": T0 + time}
            for name, time in (("late", 0), ("fresh", 5000))
        ]
        assert severities(Written().replies("schedd", {5000: ads})) == ["critical"]

    def test_files_of_different_kinds_and_times_raise_no_alarm(self):
        assert severities(Written().add("s", [0]).add("n", [1000], "negotiator")) == ["info"]

    def test_is_quiet_when_it_is_the_poll_that_fails(self):
        assert found(Written().add("s", [0]).poll(10).poll(800, ok=False), now=800) == []

    def test_is_quiet_for_a_daemon_that_always_reports_seldom(self):
        assert found(Written().add("s", [-1800, -900, 0]).add("other", [800])) == []

    def test_tells_a_crash_from_a_shutdown(self):
        def leaves(time):
            return Written().add("s", [0]).event("s", time, "gone").poll(2000)

        assert severities(leaves(1200), now=2000) == ["critical"]
        assert severities(leaves(100), now=2000) == []


class TestRestart:
    def test_fires_on_a_real_restart(self, recordings, load):
        store = load(recordings / "schedd-restart" / "schedd-collector.csv")
        [finding] = found(store, "restart")
        assert (finding.severity, finding.evidence["restarts"]) == ("info", 1)

    def test_is_quiet_about_a_first_start(self, recordings, load):
        assert found(load(recordings / "quantum-20" / "schedd.ad")) == []

    def test_a_crash_loop_is_a_warning_until_the_hour_has_passed(self):
        history = Written().add("n", range(0, 5000, 100), "negotiator")
        for time in (100, 200, 300):
            history.event("n", time, "restart", "negotiator")
        assert severities(history, now=400) == ["warning"]
        assert severities(history) == []

    @pytest.mark.parametrize(("started", "expected"), [(-600, ["restart"]), (-4000, [])])
    def test_one_snapshot_shows_it_by_an_older_queue(self, started, expected):
        history = Written().add(
            "s", [0], DaemonStartTime=T0 + started, JobQueueBirthdate=T0 - 10**6
        )
        assert ids(history) == expected


class TestStrandedCores:
    def history(self, *stranded):
        times = [60 * index for index in range(len(stranded))]
        history = Written().add("Claimed", times, "slots", Cpus=150, StrandedCpus=0)
        return history.add("Unclaimed", times, "slots", Cpus=100, StrandedCpus=stranded)

    @pytest.mark.parametrize(
        ("stranded", "expected"), [(0, []), (5, []), (26, ["info"]), (70, ["warning"])]
    )
    def test_judges_their_share_of_the_pool(self, stranded, expected):
        assert severities(self.history(stranded)) == expected

    def test_says_how_many_and_since_when(self):
        [finding] = found(self.history(0, 2, 20, 26))
        assert (finding.id, finding.since) == ("stranded-cores", T0 + 120)
        assert finding.summary.startswith("26 of 100 free cores are stranded")


@pytest.mark.parametrize("minutes", [14, 25])
def test_a_swamped_schedd_is_found_by_its_true_duty_cycle(minutes):
    jobs = "steady rate=1 runtime=5; steady start=10m rate=30 runtime=5"
    history, pool = simulated({"NUM_CPUS": 200}, jobs, 60 * minutes, 10)
    [finding] = found(history, "duty-cycle", pool)
    assert finding.severity == "critical"
    assert T0 + 600 < finding.since <= T0 + 640
    assert finding.evidence["since"] in finding.summary


def test_the_slot_weight_that_is_advised_names_only_resources():
    history = Written().add("Unclaimed", [0], "slots", Cpus=4, StrandedCpus=4, Memory=100)
    [finding] = found(history.add("Claimed", [0], "slots", Cpus=4, Memory=23_900))
    assert finding.remedy.splitlines()[-1] == "SLOT_WEIGHT = max({Cpus, Memory / 3000})"
