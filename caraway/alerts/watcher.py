"""Judges the pools that are being sampled, and stores their alerts along with the notices due."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select

from caraway.alerts import stored
from caraway.alerts.alerts_file import AlertSettings
from caraway.alerts.coverage import BUILT_IN_IDS
from caraway.alerts.delivery import Dispatcher
from caraway.alerts.firing import DAMAGED, FLAPPING_WINDOW, Alert, advance, closed, is_worse
from caraway.alerts.links import ChartLinks
from caraway.alerts.notices import (
    Notice,
    NoticeWriter,
    as_text,
    as_told,
    is_owed,
    problem_notice,
    state_of,
)
from caraway.alerts.outbox import add_notices, erase_old_notices
from caraway.alerts.receivers import Receiver
from caraway.alerts.silences import read_silences, silence_of
from caraway.alerts.statuses import with_known_names
from caraway.findings import CHECKS, Finding
from caraway.findings.judge import NOT_SAMPLED, judge_pool, thresholds_in_force
from caraway.findings.onsets import save_onsets
from caraway.findings.rules import rules_in_force, save_rules
from caraway.findings.thresholds import Thresholds
from caraway.model.records import AD_LIFETIME, PoolInfo
from caraway.store import Store
from caraway.store.timeline import record_action

# A fault of the server itself is told once it has lasted this long.
PROBLEM_SECONDS = 60

log = logging.getLogger(__name__)


class Alerting(NamedTuple):
    """How a server judges, and whom it tells."""

    settings: AlertSettings = AlertSettings()
    thresholds: Thresholds | None = None
    # Where people reach the console, ending in a slash.
    console_url: str = "/"


class Watcher:
    """For the one process that holds the sampler's lock, from when it takes it."""

    def __init__(
        self,
        store: Store,
        alerting: Alerting,
        pools: Collection[str],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._store, self._alerting, self._clock = store, alerting, clock
        self._started = clock()
        self._receivers = with_known_names(store, alerting.settings.receivers)
        # By pool, the work on jobs that its last judgement left for `judge_jobs`.
        self._deferred: dict[str, list[Callable[[], object]]] = {}
        self._last_well, self._told_problem = self._started, ""
        self._put_rules_in_force()
        self.dispatcher = Dispatcher(store, self._receivers, clock)
        self._close_alerts_of_others(pools)

    def judge(self, pool: str) -> list[Finding]:
        """Of jobs it says what `judge_jobs` last found, since one job can make that take long."""
        thresholds, rules = self._alerting.thresholds, self._alerting.settings.rules
        deferred: list[Callable[[], object]] = []
        findings = judge_pool(
            self._store, pool, self._clock(), thresholds, rules=rules, defer=deferred.append
        )
        self._deferred[pool] = deferred
        return findings

    def judge_jobs(self, pool: str) -> None:
        for work in self._deferred.pop(pool, ()):
            work()

    def record(self, pool: PoolInfo, findings: Sequence[Finding]) -> None:
        """Alerts and notices change in one transaction, so each change is told exactly once."""
        now = int(self._clock())
        is_known = all(finding.id != NOT_SAMPLED for finding in findings)
        # That nothing was sampled before this process began is no news.
        if not is_known and now - self._started < AD_LIFETIME:
            return
        before = stored.alerts_between(self._store, pool.name, now - FLAPPING_WINDOW)
        number = stored.next_number(self._store, pool.name)
        alerts = advance(pool.name, before, findings, now, number, self._criteria())
        alerts, notices = self._tell(pool, alerts, now)
        was = {alert.number: alert for alert in before}
        changed = [each for each in alerts if each != was.get(each.number)]
        self._write(pool.name, changed, notices)
        _log_news(each for each in changed if _is_news(each, was.get(each.number)))
        save_onsets(self._store, pool.name, (a.finding for a in alerts if a.ended is None))

    def report_problem(self, problem: str) -> None:
        """Tell the receivers what keeps the server from storing or judging, and when that ends."""
        now = self._clock()
        if not problem:
            self._last_well = now
        has_ended = bool(self._told_problem) and not problem
        if has_ended or (not self._told_problem and now - self._last_well >= PROBLEM_SECONDS):
            general = [each for each in self._receivers if not each.findings]
            self.dispatcher.add_unstored(
                problem_notice(each, int(now), problem or self._told_problem, has_ended=has_ended)
                for each in general or self._receivers
            )
            self._told_problem = problem

    def erase_old(self, pool: str, keep_seconds: float) -> None:
        """An alert stays for as long as the samples of its time do, whatever the clock says."""
        span, now = self._store.span(pool), int(self._clock())
        with self._store.writing() as connection:
            erase_old_notices(connection, now)
            if span and (owner := connection.scalar(select(stored.pool_id(pool)))):
                stored.erase_old_alerts(connection, owner, min(span[0], now - int(keep_seconds)))

    def _put_rules_in_force(self) -> None:
        rules = self._alerting.settings.rules
        old, new = (
            {rule.id: rule for rule in each} for each in (rules_in_force(self._store), rules)
        )
        save_rules(self._store, rules)
        for id, rule in (old | new).items():
            if old.get(id) != new.get(id):
                verb = "added" if id not in old else "changed" if id in new else "removed"
                detail = f"{verb} {id} ({rule.severity}, {rule.kind} {rule.name}): {rule.condition}"
                record_action(self._store, "the alerts file", "rule", detail, self._clock())

    def _criteria(self) -> dict[str, str]:
        levels = thresholds_in_force(self._store, self._alerting.thresholds)
        built_in = {
            check.id: str([levels.of(t.signal, t.kind).levels for t in check.default_thresholds()])
            for check in CHECKS
        }
        own = {rule.id: str(tuple(rule)) for rule in self._alerting.settings.rules}
        return dict.fromkeys(BUILT_IN_IDS, "") | built_in | own

    def _tell(
        self, pool: PoolInfo, alerts: list[Alert], now: int
    ) -> tuple[list[Alert], list[Notice]]:
        """The notices that are due, and the alerts with who has then been told of them."""
        receivers = [each for each in self._receivers if each.follows(pool)]
        silences = read_silences(self._store, pool.name) if receivers else []
        audible = {
            alert.number
            for alert in alerts
            if alert.ended is None and not silence_of(alert, silences, now)
        }
        writer = NoticeWriter(ChartLinks(self._store), pool, self._alerting.console_url, now)
        notices = []
        for receiver in receivers:
            # Whoever heard that it fired hears that it is over, silenced or not.
            ended = [a for a in alerts if a.ended is not None and _has_heard(receiver, a)]
            owed = {a.number: a for a in alerts if a.number in audible and is_owed(a, receiver)}
            notices += writer.notices(receiver, [*ended, *owed.values()])
            alerts = [as_told(a, receiver, now) if a.number in owed else a for a in alerts]
        return alerts, notices

    def _write(self, pool: str, changed: Sequence[Alert], notices: Sequence[Notice]) -> None:
        if changed:
            with self._store.writing() as connection:
                # The pool may have been deleted meanwhile.
                if owner := connection.scalar(select(stored.pool_id(pool))):
                    stored.write_alerts(connection, owner, changed)
                    add_notices(connection, owner, notices)

    def _close_alerts_of_others(self, pools: Collection[str]) -> None:
        now, cause = int(self._clock()), "Caraway no longer samples the pool"
        for name in {alert.pool for alert in stored.firing_alerts(self._store)} - {*pools}:
            if pool := self._store.pool(name):
                poll, firing = self._store.last_poll(name), stored.firing_alerts(self._store, name)
                alerts = [closed(each, poll.time if poll else 0, cause) for each in firing]
                self._write(name, *self._tell(pool, alerts, now))
                _log_news(alerts)


def _is_news(alert: Alert, before: Alert | None) -> bool:
    return before is None or alert.ended is not None or alert.worst != before.worst


def _log_news(alerts: Iterable[Alert]) -> None:
    """Findings that are only for information come and go too often."""
    for alert in (each for each in alerts if each.worst != "info"):
        finding = alert.finding
        detail = alert.closed_because if alert.ended else finding.summary
        line = f"{state_of(alert)}: {finding.id} ({finding.name}) in {alert.pool}"
        log.warning("%s", as_text(f"{line}: {detail}" if detail else line))


def _has_heard(receiver: Receiver, alert: Alert) -> bool:
    """Of a damaged record, whoever may have."""
    may_have = alert.finding.id == DAMAGED and not is_worse(receiver.severity, alert.worst)
    return may_have or receiver.name in alert.told
