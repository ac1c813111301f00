"""Erasing old history without trusting the clock.

A clock that is a year ahead looks just like a year in which nothing was sampled. So age is
counted in time that was watched: a pause, however long, adds at most a hundredth of the retention.
"""

import numpy as np
from sqlalchemy import Connection, bindparam, exists, func, select

from caraway.errors import InputError
from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Times
from caraway.model.usage.table import DAY, HOUR
from caraway.store.backends.database import upsert
from caraway.store.packing import is_intact, unpack
from caraway.store.schema import (
    configs,
    documents,
    events,
    kinds,
    latest_ads,
    pools,
    series,
    spells,
    timeline,
    user_times,
)
from caraway.store.schema.jobs import (
    daily_usage,
    expired_jobs,
    history_gaps,
    machine_snapshots,
    queue_snapshots,
)
from caraway.text.times import format_duration, format_time

_OF_POOL = spells.c.pool_id == bindparam("pool")
_SPELLS = (
    select(spells.c.first_time, spells.c.last_time)
    .where(_OF_POOL, spells.c.last_time >= bindparam("start"))
    .where(spells.c.first_time <= bindparam("end"))
    .order_by(spells.c.first_time.desc())
)
_NEWEST = select(func.max(spells.c.last_time)).where(_OF_POOL)
_DELETE_SPELL = spells.delete().where(_OF_POOL, spells.c.first_time == bindparam("first"))


def leeway(keep_seconds: float) -> int:
    """The most that a pause counts for, and how long a sample may outstay the retention."""
    return int(keep_seconds // 100)


def record_watched(connection: Connection, pool_id: int, times: Times) -> None:
    """Add sorted times to the pool's spells, joining those that no long pause parts."""
    if not len(times):
        return
    nearby = {"start": int(times[0]) - AD_LIFETIME, "end": int(times[-1]) + AD_LIFETIME}
    old: dict[int, int] = dict(connection.execute(_SPELLS, {"pool": pool_id, **nearby}).all())
    pauses = np.flatnonzero(np.diff(times) > AD_LIFETIME)
    firsts, lasts = times[[0, *(pauses + 1)]].tolist(), times[[*pauses, -1]].tolist()
    new = _join([*old.items(), *zip(firsts, lasts, strict=True)])
    for first in old.keys() - new.keys():
        connection.execute(_DELETE_SPELL, {"pool": pool_id, "first": first})
    rows = [
        {"pool_id": pool_id, "first_time": first, "last_time": last}
        for first, last in new.items()
        if old.get(first) != last
    ]
    upsert(connection, spells, rows)


def find_cutoff(connection: Connection, pool_id: int, keep_seconds: float, now: int) -> int | None:
    """The time before which history has expired, or None if there is not yet that much."""
    left, reached = int(keep_seconds), now
    for first, last in connection.execute(_SPELLS, {"pool": pool_id, "start": 0, "end": now}).all():
        end = min(last, now)
        pause = reached - end
        left -= min(pause, leeway(keep_seconds))
        if left <= end - first:
            return int(end - left)
        left -= end - first
        reached = first
    return None


def retention_key(pool: str) -> str:
    """The document that holds the seconds for which a sampled pool was last told to keep."""
    return f"retention/{pool}"


def check_import(connection: Connection, pool: str, first: int, last: int) -> list[str]:
    """A note if imported samples are older than their pool keeps. InputError if none would stay."""
    kept = connection.scalar(
        select(documents.c.data).where(documents.c.name == retention_key(pool))
    )
    found = connection.execute(select(pools).where(pools.c.name == pool)).one()
    if kept is None or found.origin == "imported" or not is_intact(kept):
        return []
    keep_seconds = int(unpack(kept))
    newest = connection.execute(_NEWEST, {"pool": found.id}).scalar_one()
    cutoff = find_cutoff(connection, found.id, keep_seconds, newest)
    keeps = f"the pool {pool} is sampled and keeps {format_duration(keep_seconds)}"
    if cutoff is not None and last < cutoff:
        raise InputError(
            f"{keeps}, so these samples would be erased at once; store them under another name",
            option="pool",
        )
    if first >= newest - keep_seconds:
        return []
    return [
        f"{keeps}, so samples from before {format_time(newest - keep_seconds)} will be erased; "
        "to keep them, store them under another name"
    ]


def erase_records(connection: Connection, pool_id: int, cutoff: int, usage_cutoff: int) -> None:
    """Erase all that is older than `cutoff`, but for samples, polls, jobs and their usage."""
    timed = events, latest_ads, timeline, queue_snapshots, machine_snapshots
    of_usage = daily_usage.c.day, expired_jobs.c.day, history_gaps.c.last_time
    for column, oldest in (
        *((table.c.time, cutoff) for table in timed),
        (spells.c.last_time, cutoff),
        # A row may build on one that is up to an hour older.
        (user_times.c.time, cutoff - HOUR),
        # A day goes once it has ended.
        *((column, usage_cutoff - DAY) for column in of_usage),
    ):
        table = column.table
        connection.execute(table.delete().where(table.c.pool_id == pool_id, column < oldest))
    # The config that was in force at the cutoff stays, however old.
    later = configs.alias("later")
    replaced = exists().where(
        *(later.c[part] == configs.c[part] for part in ("pool_id", "kind", "name")),
        later.c.time > configs.c.time,
        later.c.time < cutoff,
    )
    connection.execute(configs.delete().where(configs.c.pool_id == pool_id, replaced))
    unused = ~exists().where(series.c.kind_id == kinds.c.id)
    connection.execute(kinds.delete().where(kinds.c.pool_id == pool_id, unused))


def _join(stretches: list[tuple[int, int]]) -> dict[int, int]:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(stretches):
        if joined and first - joined[-1][1] <= AD_LIFETIME:
            joined[-1] = joined[-1][0], max(joined[-1][1], last)
        else:
            joined.append((first, last))
    return dict(joined)
