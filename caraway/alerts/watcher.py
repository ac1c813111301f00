"""Judges the pools that are being sampled, and stores their alerts along with the notices due."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select

from caraway.alerts import stored
from caraway.alerts.alerts_file import AlertSettings
from caraway.alerts.delivery import Courier
from caraway.alerts.firing import FLAPPING_WINDOW, Alert, advance
from caraway.alerts.links import ChartLinks
from caraway.alerts.notices import Notice, NoticeWriter, as_told, is_owed
from caraway.alerts.outbox import add_notices, erase_old_notices
from caraway.alerts.silences import read_silences, silence_of
from caraway.findings import Finding
from caraway.findings.judge import NOT_SAMPLED, judge_pool
from caraway.findings.rules import save_rules
from caraway.findings.thresholds import Thresholds
from caraway.model.records import AD_LIFETIME, PoolInfo
from caraway.store import Store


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
        save_rules(store, alerting.settings.rules)
        self._end_alerts_of_others(pools)
        self.courier = Courier(store, alerting.settings.receivers, clock)

    def judge(self, pool: str) -> list[Finding]:
        alerting = self._alerting
        return judge_pool(
            self._store, pool, self._clock(), alerting.thresholds, rules=alerting.settings.rules
        )

    def record(self, pool: PoolInfo, findings: Sequence[Finding]) -> None:
        """Alerts and notices change in one transaction, so each change is told exactly once."""
        now = int(self._clock())
        is_known = all(finding.id != NOT_SAMPLED for finding in findings)
        # That nothing was sampled before this process began is no news.
        if not is_known and now - self._started < AD_LIFETIME:
            return
        before = stored.alerts_between(self._store, pool.name, now - FLAPPING_WINDOW)
        number = stored.next_number(self._store, pool.name)
        alerts = advance(pool.name, before, findings, now, number, can_resolve=is_known)
        alerts, notices = self._tell(pool, alerts, now)
        was = {alert.number: alert for alert in before}
        self._write(pool.name, [each for each in alerts if each != was.get(each.number)], notices)

    def erase_old(self, pool: str, keep_seconds: float) -> None:
        """An alert stays for as long as the samples of its time do, whatever the clock says."""
        span, now = self._store.span(pool), int(self._clock())
        with self._store.writing() as connection:
            erase_old_notices(connection, now)
            if span and (owner := connection.scalar(select(stored.pool_id(pool)))):
                stored.erase_old_alerts(connection, owner, min(span[0], now - int(keep_seconds)))

    def _tell(
        self, pool: PoolInfo, alerts: list[Alert], now: int
    ) -> tuple[list[Alert], list[Notice]]:
        """The notices that are due, and the alerts with who has then been told of them."""
        receivers = [each for each in self._alerting.settings.receivers if each.follows(pool)]
        silences = read_silences(self._store, pool.name) if receivers else []
        audible = {alert.number for alert in alerts if not silence_of(alert, silences, now)}
        writer = NoticeWriter(ChartLinks(self._store), pool, self._alerting.console_url, now)
        notices = []
        for receiver in receivers:
            # Whoever heard that it fired hears that it is over, silenced or not.
            if ended := [a for a in alerts if a.ended is not None and receiver.name in a.told]:
                notices.append(writer.resolved(receiver, ended))
            if owed := {
                a.number: a for a in alerts if a.number in audible and is_owed(a, receiver)
            }:
                notices.append(writer.firing(receiver, list(owed.values())))
                alerts = [as_told(a, receiver) if a.number in owed else a for a in alerts]
        return alerts, notices

    def _write(self, pool: str, changed: Sequence[Alert], notices: Sequence[Notice] = ()) -> None:
        if changed:
            with self._store.writing() as connection:
                # The pool may have been deleted meanwhile.
                if owner := connection.scalar(select(stored.pool_id(pool))):
                    stored.write_alerts(connection, owner, changed)
                    add_notices(connection, owner, notices)

    def _end_alerts_of_others(self, pools: Collection[str]) -> None:
        """Nobody watches those pools any more. That is no recovery, so no notice says it is."""
        left = [each for each in stored.firing_alerts(self._store) if each.pool not in pools]
        for pool in {alert.pool for alert in left}:
            poll = self._store.last_poll(pool)
            last_seen = poll.time if poll else 0
            own = (alert for alert in left if alert.pool == pool)
            self._write(pool, [replace(each, ended=max(each.fired, last_seen)) for each in own])
