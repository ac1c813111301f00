"""Alerts in the store: those that fire now, and their history."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import Connection, ScalarSelect, Select, bindparam, func, or_, select

from caraway.alerts.firing import DAMAGED, Alert
from caraway.findings import Finding
from caraway.findings.judge import told_to_user
from caraway.findings.thresholds import SEVERITIES, Severity
from caraway.store import Store
from caraway.store.backends.database import beyond_newest, upsert
from caraway.store.erasing import BEING_ERASED
from caraway.store.packing import DamageError, pack, unpack
from caraway.store.schema import LATEST_TIME, pools
from caraway.store.schema.alerts import alerts
from caraway.store.users import UsersStore

MAX_ENDED_ALERTS = 10_000

_ALERTS = (
    select(alerts.c.data, pools.c.name, *alerts.c["number", "fired", "ended", "severity"])
    .join_from(alerts, pools, alerts.c.pool_id == pools.c.id)
    .where(pools.c.origin != BEING_ERASED)
    .order_by(alerts.c.fired.desc(), alerts.c.number.desc())
)
_IS_FIRING = alerts.c.ended.is_(None)


def pool_id(pool: str) -> ScalarSelect[Any]:
    return select(pools.c.id).where(pools.c.name == pool).correlate(None).scalar_subquery()


def firing_alerts(store: Store, pool: str | None = None) -> list[Alert]:
    """Of one pool or of all, the worst first and then the newest."""
    found = _read(store, _of_pool(_ALERTS.where(_IS_FIRING), pool))
    return sorted(found, key=lambda alert: -SEVERITIES.index(alert.finding.severity))


def alerts_between(
    store: Store,
    pool: str | None,
    start: int,
    end: int | None = None,
    *,
    least: Severity = "info",
    limit: int | None = None,
) -> list[Alert]:
    """Those that fired at any time of the range and were ever as bad as `least`, newest first."""
    until = LATEST_TIME if end is None else end
    return _read(store, _between(pool, least, limit), start=start, end=until)


def next_number(store: Store, pool: str) -> int:
    last = select(func.max(alerts.c.number)).where(alerts.c.pool_id == pool_id(pool))
    rows = store.rows(last)
    return 1 + max((number or 0 for (number,) in rows), default=0)


def write_alerts(connection: Connection, owner: int, changed: Iterable[Alert]) -> None:
    """Add or replace alerts of the pool whose id is `owner`."""
    rows = [
        {
            "pool_id": owner,
            "number": alert.number,
            "fired": alert.fired,
            "ended": alert.ended,
            "severity": alert.worst,
            "data": pack(json.dumps(asdict(alert)).encode()),
        }
        for alert in changed
    ]
    upsert(connection, alerts, rows)


def erase_old_alerts(connection: Connection, owner: int, cutoff: int) -> None:
    """Erase those that ended before `cutoff`, and the oldest past the limit."""
    ended = alerts.c.pool_id == owner, ~_IS_FIRING
    too_many = beyond_newest(MAX_ENDED_ALERTS, alerts.c.number, alerts.c.number, *ended)
    connection.execute(alerts.delete().where(*ended, or_(alerts.c.ended < cutoff, too_many)))


def _of_pool(statement: Select[Any], pool: str | None) -> Select[Any]:
    return statement if pool is None else statement.where(pools.c.name == pool)


@lru_cache(maxsize=256)  # Every chart asks, and building it costs more than running it.
def _between(pool: str | None, least: Severity, limit: int | None) -> Select[Any]:
    statement = _of_pool(_ALERTS, pool).where(
        or_(_IS_FIRING, alerts.c.ended >= bindparam("start")),
        alerts.c.fired <= bindparam("end"),
        alerts.c.severity.in_(SEVERITIES[SEVERITIES.index(least) :]),
    )
    return statement.limit(limit)


def _read(store: Store, statement: Select[Any], **parameters: int) -> list[Alert]:
    if not isinstance(store, UsersStore):
        return [_alert(*row) for row in store.rows(statement, **parameters)]
    return [
        Alert(each.pool, each.number, each.fired, told, each.worst, **_course(each))
        for each in _read(store.whole, statement, **parameters)
        if (told := told_to_user(store, each.pool, each.finding))
    ]


def _course(alert: Alert) -> dict[str, Any]:
    return {name: getattr(alert, name) for name in ("ended", "clear_since", "closed_because")}


def _alert(
    data: bytes, pool: str, number: int, fired: int, ended: int | None, worst: Severity
) -> Alert:
    try:
        return msgspec.convert(json.loads(unpack(data)), Alert)
    except DamageError:
        summary = "An alert fired here, but the store's record of it is damaged"
        cause = "If its finding still holds, that fires again. Have the store's disk checked."
        finding = Finding(DAMAGED, worst, pool, summary, {}, "", cause, "collector", ())
        return Alert(pool, number, fired, finding, worst, ended=ended)
