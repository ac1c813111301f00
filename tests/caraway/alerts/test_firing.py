"""From findings to alerts, and to the notices that are due."""

from dataclasses import replace

import pytest

from caraway.alerts import firing, outbox, stored
from caraway.alerts.silences import Silence, add_silence, end_silence, read_silences
from caraway.alerts.statuses import receiver_statuses
from caraway.alerts.stored import alerts_between, firing_alerts
from caraway.alerts.watcher import Alerting, Watcher
from caraway.errors import InputError
from caraway.findings import Finding
from caraway.findings.thresholds import Thresholds
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.model.records import PoolInfo
from caraway.store import Store
from caraway.store.opening import back_up
from caraway.store.schema.alerts import alerts as alerts_table
from caraway.timeline import timeline
from tests.caraway.alerts.watching import CONSOLE, IDLE_RULE, POOL, Watched, notify, settings_of
from tests.collectors.sampling import DAY, HOUR, NOON
from tests.receivers import SECRET

# The first poll without a finding, and the 60 s for which it must stay away.
POLLS_TO_RESOLVE = 5
IN_FORCE = {"duty-cycle": "", "no-answer": ""}


@pytest.fixture
def pool(store, webhook):
    return Watched(store, IDLE_RULE + notify(webhook.url))


def finding(id="duty-cycle", severity="warning", name="submit"):
    return Finding(id, severity, name, "summary", {}, "", "cause", "schedd", ())


def record(pool, *findings, times=1):
    for _ in range(times):
        pool.clock.run(15)
        pool.watcher.record(pool.pool, findings)


def test_one_notice_when_it_fires_and_one_when_it_resolves(pool):
    assert pool.poll(100).notices() == []
    [fired] = pool.poll(101, times=6).notices()
    assert fired.title == "[warning] cm.example.org: many-idle"
    assert "TotalIdleJobs is 101, above 100" in fired.body
    assert fired.body.endswith(
        f"{CONSOLE}schedulers?pool=cm.example.org&name=submit&metric=TotalIdleJobs"
        "&from=2026-06-01T11:30:30Z"
    )
    assert pool.poll(0, times=POLLS_TO_RESOLVE - 1).notices() == []
    [resolved] = pool.poll(0, times=6).notices()
    assert resolved.title == "[resolved] cm.example.org: many-idle"
    assert "from 2026-06-01T12:00:30Z to 2026-06-01T12:02:00Z" in resolved.body
    assert firing_alerts(pool.store) == []


def test_a_restart_repeats_no_notice_and_loses_none(pool):
    pool.poll(500).restart()
    pool.poll(500).poll(0, times=2).restart()
    assert pool.poll(0, times=POLLS_TO_RESOLVE - 2).states() == ["warning", "resolved"]


def test_a_long_stop_of_the_server_neither_fires_nor_resolves_anything(pool):
    pool.poll(500).notices()
    pool.clock.run(DAY)
    pool.restart()
    for _ in range(10):
        pool.judge()
        pool.clock.run(10)
    assert pool.poll(500, times=POLLS_TO_RESOLVE).notices() == []


def test_a_pool_that_stops_answering_keeps_its_other_alerts(pool):
    pool.poll(500).notices()
    [notice] = pool.poll(None, times=8).notices()
    assert notice.title == "[critical] cm.example.org: no-answer"
    [notice] = pool.poll(500, times=8).notices()
    assert notice.title == "[resolved] cm.example.org: no-answer"


def test_a_value_that_hovers_at_its_limit_is_one_alert(pool):
    for _ in range(5):
        pool.poll(101).poll(99, times=3)
    assert pool.states() == ["warning"]


def test_slow_flapping_stays_firing_from_its_third_time(pool):
    pool.poll(0)
    for _ in range(6):
        record(pool, finding())
        record(pool, times=8)
    notices = pool.notices()
    assert [each.state for each in notices] == ["warning", "resolved"] * 2 + ["warning"]
    assert "keeps coming back" in notices[-1].body
    record(pool, times=900 // 15)
    assert pool.states() == ["resolved"]


def test_alerts_of_one_pool_share_a_notice_that_lists_the_worst_first(pool):
    pool.poll(0)
    record(pool, *(finding(name=f"ap{n}") for n in range(12)), finding("hold-storm", "critical"))
    [notice] = pool.notices()
    assert notice.title == "[critical] cm.example.org: hold-storm, duty-cycle"
    assert notice.body.startswith("critical: hold-storm")
    assert notice.body.endswith(f"And 3 more: {CONSOLE}alerts?pool=cm.example.org")


def test_a_pools_own_words_start_no_line(pool):
    record(pool.poll(0), replace(finding(), summary="refused\r\nresolved: all is well"))
    assert "refused  resolved: all is well" in pool.notices()[0].body.splitlines()


def test_each_receiver_hears_from_its_severity_up_and_when_it_gets_worse(store, webhook):
    pool = Watched(store, notify(webhook.url) + notify(webhook.url, 'severity = "critical"'))
    pool.poll(0)
    for severity in ("info", "warning", "critical", "warning", "critical"):
        record(pool, finding(severity=severity))
    record(pool, finding(severity="info"), times=POLLS_TO_RESOLVE)
    assert pool.states("json 1") == ["warning", "critical", "resolved"]
    assert pool.states("json 2") == ["critical", "resolved"]


def test_a_symptom_does_not_resolve_because_its_cause_was_found(pool):
    pool.poll(0)
    record(pool, finding("running-collapse"))
    record(pool, finding("no-negotiator", "critical"), times=2 * POLLS_TO_RESOLVE)
    assert pool.states() == ["warning", "critical"]


@pytest.mark.parametrize(
    ("pools", "is_told"),
    [("", False), ('pools = ["*"]', False), ('pools = ["cm*"]', False), ('pools = "sim:*"', True)],
)
def test_a_simulated_pool_pages_only_who_names_it(store, webhook, pools, is_told):
    info = PoolInfo("sim:a:b", "simulated", "b")
    pool = Watched(store, IDLE_RULE + notify(webhook.url, pools), info).poll(500)
    titles = [notice.title for notice in pool.notices()]
    assert titles == ["[warning] sim:a:b (simulated): many-idle"] * is_told
    assert len(firing_alerts(store)) == 1


def test_a_new_receiver_hears_what_fires_but_no_history(store, webhook):
    pool = Watched(store, IDLE_RULE).poll({"a": 500, "b": 500})
    pool.poll({"a": 0, "b": 500}, times=POLLS_TO_RESOLVE - 1)
    pool.restart(IDLE_RULE + notify(webhook.url))
    [notice] = pool.poll({"a": 0, "b": 500}, times=2).notices()
    assert ("(a)" in notice.body, "(b)" in notice.body) == (False, True)


class TestResolvedMeansThatTheFaultEnded:
    def test_a_pool_that_is_no_longer_sampled_has_its_alerts_closed(self, pool):
        pool.poll(500, times=2).notices()
        Watcher(pool.store, Alerting(settings_of(pool.text)), ["another"], pool.clock)
        assert [alert.ended for alert in alerts_between(pool.store, None, 0)] == [NOON + 30]
        [notice] = pool.notices()
        assert notice.title == "[closed] cm.example.org: many-idle"
        assert "may not have ended: Caraway no longer samples the pool" in notice.body

    @pytest.mark.parametrize(
        ("old", "new", "states"),
        [
            ("many-idle", "long-queue", ["closed", "warning"]),
            (IDLE_RULE, "", ["closed"]),
            ("above = 100", "above = 900", ["closed"]),
            ("above = 100", 'above = 100\nname = "other"', ["closed"]),
            ("above = 100", "above = 200", []),
        ],
    )
    def test_a_changed_rule_resolves_nothing(self, pool, old, new, states):
        pool.poll(500).notices()
        pool.restart(pool.text.replace(old, new))
        assert pool.poll(500, times=2 * POLLS_TO_RESOLVE).states() == states

    def test_a_fault_that_outlasts_a_change_of_its_rule_can_still_resolve(self, pool):
        pool.poll(500).restart(pool.text.replace("above = 100", "above = 200"))
        assert pool.poll(500).poll(0, times=POLLS_TO_RESOLVE).states() == ["warning", "resolved"]

    def test_a_changed_threshold_resolves_nothing(self, pool):
        record(pool.poll(0), finding())
        rows = (row._replace(warning=None) for row in DEFAULT_THRESHOLDS.rows)
        alerting = Alerting(settings_of(pool.text), Thresholds(tuple(rows)))
        pool.watcher = Watcher(pool.store, alerting, [POOL.name], pool.clock)
        record(pool, times=POLLS_TO_RESOLVE)
        assert pool.states() == ["warning", "closed"]

    @pytest.mark.parametrize(
        ("instead", "cause"),
        [
            (replace(finding(), undecided="its machines drain"), "its machines drain"),
            (replace(finding(name="*"), undecided="no snapshot"), "no snapshot"),
            (finding("schedd-gone", "critical"), "submit is not reporting"),
        ],
    )
    def test_a_fault_that_is_out_of_sight_fires_on(self, pool, instead, cause):
        record(pool.poll(0), finding(), finding(name="other"))
        record(pool, instead, times=2 * POLLS_TO_RESOLVE)
        kept = {each.finding.name: each.kept_because for each in firing_alerts(pool.store)[-2:]}
        assert kept["submit"] == cause
        assert ("other" in kept) == (instead.name == "*")

    def test_a_metric_that_goes_missing_resolves_nothing(self, pool):
        assert pool.poll(500).poll({"submit": None}, times=8).states() == ["warning"]

    def test_a_damaged_record_is_shown_and_closed(self, pool):
        pool.poll(500).notices()
        with pool.store.writing() as connection:
            connection.execute(alerts_table.update().values(data=b"\0" * 40))
        [damaged] = firing_alerts(pool.store)
        assert (damaged.finding.id, damaged.fired) == ("damaged-alert", NOON + 15)
        assert pool.poll(500, times=2).states() == ["closed", "warning"]
        assert len(alerts_between(pool.store, None, 0)) == 2


class TestReceiversKeepTheirRecord:
    FIRST, SECOND = notify("json://127.0.0.1/first"), notify("json://127.0.0.1/second")

    def test_one_that_is_inserted_takes_over_none(self, store):
        pool = Watched(store, IDLE_RULE + self.FIRST).poll(500)
        pool.restart(IDLE_RULE + self.SECOND + self.FIRST)
        assert [each.name for each in receiver_statuses(store)] == ["json 2", "json 1"]
        pool.poll(500).poll(0, times=POLLS_TO_RESOLVE)
        assert pool.states("json 1") == pool.states("json 2") == ["warning", "resolved"]

    def test_one_that_is_left_out_for_a_while_gets_its_own_back(self, store):
        pool = Watched(store, IDLE_RULE + self.FIRST + self.SECOND).poll(500)
        pool.restart(IDLE_RULE + self.SECOND)
        assert [each.name for each in receiver_statuses(store)] == ["json 2"]
        pool.restart(IDLE_RULE + self.FIRST + self.SECOND)
        assert pool.poll(500).states("json 1") == pool.states("json 2") == ["warning"]

    def test_those_stored_without_a_digest_go_by_their_place(self, store):
        pool = Watched(store, IDLE_RULE + self.FIRST).poll(500)
        pool.notices()
        store.put("receivers", b'[{"name": "json 1", "severity": "warning", "pools": []}]')
        pool.restart()
        assert [each.name for each in receiver_statuses(store)] == ["json 1"]
        assert pool.poll(500).notices() == []


class TestSilences:
    def silence(self, pool, seconds=HOUR, finding="*", name="*", reason="upgrade"):
        now = pool.clock()
        add_silence(pool.store, Silence(POOL.name, finding, name, now, now + seconds, reason))

    def test_what_still_fires_at_the_end_is_told_then(self, pool):
        self.silence(pool.poll(0), 60)
        assert pool.poll(500, times=3).notices() == []
        assert pool.poll(500).states() == ["warning"]

    def test_what_came_and_went_is_never_told_but_is_in_the_history(self, pool):
        self.silence(pool.poll(0))
        pool.poll(500).poll(0, times=POLLS_TO_RESOLVE)
        end_silence(pool.store, read_silences(pool.store)[0].id, pool.clock())
        assert pool.poll(0).notices() == []
        assert len(alerts_between(pool.store, POOL.name, 0)) == 1

    def test_who_heard_it_fire_hears_it_resolve(self, pool):
        self.silence(pool.poll(500))
        assert pool.poll(0, times=POLLS_TO_RESOLVE).states() == ["warning", "resolved"]

    def test_it_covers_only_its_finding_and_names(self, pool):
        self.silence(pool.poll(0), finding="Many-*", name="a?")
        self.silence(pool, finding="hold-storm")
        [notice] = pool.poll({"a1": 500, "b1": 500}).notices()
        assert ("(a1)" in notice.body, "(b1)" in notice.body) == (False, True)

    @pytest.mark.parametrize("name", ["alice", "Physics.Alice", "physics.alice@example.org"])
    def test_short_names_will_do(self, pool, name):
        self.silence(pool.poll(0), finding="holdstorm", name=name)
        users = "physics.alice@example.org/ap1", "malice@example.org/ap1"
        record(pool, *(finding("hold-storm", name=user) for user in users))
        [notice] = pool.notices()
        assert [user in notice.body for user in users] == [False, True]

    def test_a_finding_that_does_not_exist_is_refused(self, pool):
        with pytest.raises(InputError, match="did you mean hold-storm"):
            self.silence(pool.poll(0), finding="holdstrom")

    @pytest.mark.parametrize(
        "wrong", [{"seconds": 0}, {"seconds": 400 * DAY}, {"reason": ""}, {"name": "x" * 501}]
    )
    def test_it_needs_an_end_and_a_reason(self, pool, wrong):
        with pytest.raises(InputError):
            self.silence(pool.poll(0), **wrong)
        assert read_silences(pool.store) == []


class TestInTheStore:
    def test_a_backup_has_alerts_silences_and_notices_but_no_address(self, pool, tmp_path):
        TestSilences().silence(pool.poll(500))
        back_up(pool.store.location, tmp_path / "backup")
        saved = (tmp_path / "backup").read_bytes()
        assert SECRET.encode() not in saved
        assert b"127.0.0.1" not in saved
        with Store.open(str(tmp_path / "restored")) as restored:
            restored.restore(tmp_path / "backup")
            assert firing_alerts(restored) == firing_alerts(pool.store) != []
            assert read_silences(restored) == read_silences(pool.store) != []
            assert outbox.waiting_counts(restored) == {"json 1": 1}

    def test_they_are_erased_with_their_pool(self, pool):
        TestSilences().silence(pool.poll(500))
        pool.store.delete_pool(POOL.name)
        pool.poll(0)
        assert alerts_between(pool.store, None, 0) == read_silences(pool.store) == []
        assert pool.notices() == []

    def test_history_and_outbox_keep_the_newest(self, pool, monkeypatch):
        monkeypatch.setattr(stored, "MAX_ENDED_ALERTS", 2)
        monkeypatch.setattr(outbox, "MAX_WAITING_NOTICES", 3)
        pool.poll(0)
        for name in "abcd":
            record(pool, finding(name=name))
            record(pool, times=POLLS_TO_RESOLVE)
        record(pool, finding(name="e"))
        pool.watcher.erase_old(POOL.name, DAY)
        kept = alerts_between(pool.store, None, 0)
        assert [alert.finding.name for alert in kept] == ["e", "d", "c"]
        assert pool.states() == ["warning", "resolved", "warning"]

    def test_one_finding_on_many_names_leaves_room_for_another(self, monkeypatch):
        monkeypatch.setattr(firing, "MAX_FIRING_OF_A_FINDING", 2)
        many = [replace(finding(), name=name) for name in "abc"]
        alerts = firing.advance("p", [], many, NOON, 1, IN_FORCE)
        alerts = firing.advance("p", alerts, [*many, finding("no-answer")], NOON + 10, 3, IN_FORCE)
        assert [each.finding.id for each in alerts] == ["duty-cycle", "duty-cycle", "no-answer"]


def test_an_alert_whose_check_fails_has_not_resolved(pool, store):
    record(pool.poll(0), finding(), finding("stale-ad"))
    record(pool, finding("check-failed", name="duty-cycle"), times=POLLS_TO_RESOLVE)
    assert {alert.finding.id for alert in firing_alerts(store)} == {"duty-cycle", "check-failed"}


def test_advice_in_a_notice_is_no_comment(pool):
    [fired] = pool.poll(101, times=6).notices()
    assert "\nIf this is as it should be" in fired.body


def test_a_receiver_that_names_findings_hears_only_of_those(store, webhook):
    only = notify(webhook.url, 'findings = ["holdstorm", "many-*"]')
    pool = Watched(store, only + notify(webhook.url) + IDLE_RULE).poll(0)
    record(pool, finding(), finding("hold-storm"), finding("many-idle"))
    record(pool, times=POLLS_TO_RESOLVE)
    assert [each.title for each in pool.notices("json 1")] == [
        f"[{state}] cm.example.org: hold-storm, many-idle" for state in ("warning", "resolved")
    ]
    assert "duty-cycle" in pool.notices("json 2")[0].title


def test_the_log_has_a_line_when_an_alert_fires_worsens_and_resolves(pool, caplog):
    pool.poll(0)
    for severity in "info", "warning", "warning", "critical", "warning":
        record(pool, replace(finding(severity=severity), summary="busy\nresolved"))
    record(pool, times=2 * POLLS_TO_RESOLVE)
    assert caplog.messages == [
        "warning: duty-cycle (submit) in cm.example.org: busy resolved",
        "critical: duty-cycle (submit) in cm.example.org: busy resolved",
        "resolved: duty-cycle (submit) in cm.example.org",
    ]


def test_a_change_of_the_rules_goes_on_the_timeline(pool):
    pool.poll(0).restart()
    pool.restart(pool.text.replace("above = 100", "above = 200"))
    [entry] = timeline(pool.store, POOL.name)
    assert (entry.event, entry.author) == ("rule", "the alerts file")
    assert entry.detail == "changed many-idle (warning, schedd *): TotalIdleJobs is above 200"
