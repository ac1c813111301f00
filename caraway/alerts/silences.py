"""Silences: for a while, and for a stated reason, nobody is told of some of a pool's alerts."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, select

from caraway.alerts.coverage import check_finding, is_finding
from caraway.alerts.firing import Alert
from caraway.alerts.stored import pool_id
from caraway.analysis.series.lookup import find_pool
from caraway.errors import InputError
from caraway.findings.rules import is_named, rules_in_force
from caraway.limits import MAX_SILENCE_SECONDS, MAX_SILENCES
from caraway.store import Store
from caraway.store.backends.database import beyond_newest, next_id
from caraway.store.erasing import BEING_ERASED
from caraway.store.schema import pools
from caraway.store.schema.alerts import silences

MAX_SILENCE_TEXT = 500

# In the order of a Silence's fields, after its pool.
_COLUMNS = "finding", "name", "first_time", "last_time", "reason", "id"


class Silence(NamedTuple):
    """`finding` and `name` are patterns. It holds from `start` until just before `end`."""

    pool: str
    finding: str
    name: str
    start: int
    end: int
    reason: str
    id: int = 0

    def covers(self, alert: Alert, now: float) -> bool:
        return (
            self.pool == alert.pool
            and now < self.end
            and is_finding(alert.finding.id, self.finding)
            and is_named(alert.finding.name, self.name)
        )


def silence_of(alert: Alert, known: Iterable[Silence], now: float) -> Silence | None:
    """Of the silences that cover an alert, the one that ends last."""
    covering = (silence for silence in known if silence.covers(alert, now))
    return max(covering, key=lambda silence: silence.end, default=None)


def read_silences(store: Store, pool: str | None = None) -> list[Silence]:
    """Of one pool or of all, those that end last first."""
    statement = (
        select(pools.c.name, *silences.c[_COLUMNS])
        .join_from(silences, pools, silences.c.pool_id == pools.c.id)
        .where(pools.c.origin != BEING_ERASED if pool is None else pools.c.name == pool)
        .order_by(silences.c.last_time.desc(), silences.c.id.desc())
    )
    return [Silence(*row) for row in store.rows(statement)]


def add_silence(store: Store, silence: Silence) -> None:
    """An error's option is the field that is wrong."""
    _check(silence)
    find_pool(store, silence.pool)
    check_finding(silence.finding, rules_in_force(store), "finding")
    own = silences.c.pool_id == pool_id(silence.pool)
    has_ended = silences.c.last_time <= silence.start
    with store.writing() as connection:
        in_force = connection.execute(select(func.count()).where(own, ~has_ended)).scalar_one()
        if in_force >= MAX_SILENCES:
            raise InputError(f"{silence.pool} has {MAX_SILENCES} silences, the limit; end one")
        row = dict(zip(_COLUMNS, silence[1:], strict=True), id=next_id(connection, silences))
        connection.execute(silences.insert().values(pool_id=pool_id(silence.pool), **row))
        is_old = beyond_newest(MAX_SILENCES, silences.c.id, silences.c.last_time, own, has_ended)
        connection.execute(silences.delete().where(is_old))


def end_silence(store: Store, id: int, now: int) -> None:
    in_force = silences.c.id == id, silences.c.last_time > now
    with store.writing() as connection:
        connection.execute(silences.update().where(*in_force).values(last_time=now))


def _check(silence: Silence) -> None:
    if silence.end <= silence.start:
        raise InputError("that end has passed; give a duration such as 2h", option="end")
    if silence.end - silence.start > MAX_SILENCE_SECONDS:
        days = MAX_SILENCE_SECONDS // 86_400
        raise InputError(f"a silence lasts {days} days at most", option="end")
    if not silence.reason:
        raise InputError("give a reason, for whoever wonders why it is quiet", option="reason")
    for option in ("finding", "name", "reason"):
        if len(getattr(silence, option)) > MAX_SILENCE_TEXT:
            raise InputError(f"over the limit of {MAX_SILENCE_TEXT} characters", option=option)
