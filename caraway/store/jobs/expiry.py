"""Erasing old jobs and snapshots. A finished job leaves its usage, and a mark that it counted."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection, bindparam, select

from caraway.model.jobs.job import job_time
from caraway.model.jobs.record import JobRecord
from caraway.model.usage.table import DAY
from caraway.model.usage.tally import Integers
from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.accounts import log_offset, record_of
from caraway.store.jobs.daily_usage import DailyUsage
from caraway.store.jobs.packing import pack_integers, unpack_integers
from caraway.store.jobs.rows import accounts_in
from caraway.store.packing import DamageError
from caraway.store.schema.jobs import (
    daily_usage,
    expired_jobs,
    history_gaps,
    jobs,
    machine_snapshots,
    queue_snapshots,
)

_JOBS_AT_A_TIME = 2000
_OLDEST = (
    select(*jobs.c["number", "variant", "time", "finished", "data"])
    .where(jobs.c.pool_id == bindparam("pool"), jobs.c.time < bindparam("cutoff"))
    .order_by(jobs.c.time)
    .limit(_JOBS_AT_A_TIME)
)
DELETE_JOB = jobs.delete().where(*(key == bindparam(key.name) for key in jobs.primary_key))
_OF_POOL = expired_jobs.c.pool_id == bindparam("pool")
_MARKS = select(expired_jobs.c.data).where(_OF_POOL, expired_jobs.c.day == bindparam("day"))
_LAST_EXPIRED = select(expired_jobs.c.last_time).where(_OF_POOL).order_by(expired_jobs.c.day.desc())


class ExpiredJobs:
    """Tells whether a job has been stored and erased already."""

    def __init__(self, connection: Connection, pool_id: int) -> None:
        self._connection, self._pool_id = connection, pool_id
        self._last: int | None = connection.scalar(_LAST_EXPIRED.limit(1), {"pool": pool_id})
        self._days: dict[int, Integers] = {}

    def includes(self, number: int, job: JobRecord) -> bool:
        time = job_time(job)
        # An event log may be in another zone.
        if self._last is None or time > self._last + DAY:
            return False
        if not job.finished:
            # It may be an early account of a job that has since finished and expired.
            return time <= self._last
        for day in (time // DAY * DAY + days * DAY for days in (0, -1, 1)):
            if day not in self._days:
                self._days[day] = _marks(self._connection, self._pool_id, day)
            numbers, times = self._days[day]
            low, high = np.searchsorted(numbers, [number, number + 1])
            if any(log_offset(time, ended) is not None for ended in times[low:high].tolist()):
                return True
        return False


def erase_some_jobs(
    connection: Connection, pool_id: int, pool: str, cutoff: int, damage: DamageLog
) -> bool:
    """Erase the oldest of the jobs from before `cutoff`. True if there may be more."""
    rows = connection.execute(_OLDEST, {"pool": pool_id, "cutoff": cutoff}).all()
    if not rows:
        return False
    keys = [{"pool_id": pool_id, "number": row.number, "variant": row.variant} for row in rows]
    connection.execute(DELETE_JOB, keys)
    _add_marks(connection, pool_id, [(row.number, row.time) for row in rows if row.finished])
    # A job that has not finished brings all of its runs again when it does.
    unfinished = accounts_in((row for row in rows if not row.finished), pool, damage)
    usage = DailyUsage(connection, pool_id, pool, damage)
    usage.change(removed=list(map(record_of, unfinished)), added=[])
    usage.flush()
    return len(rows) == _JOBS_AT_A_TIME


def erase_snapshots(connection: Connection, pool_id: int, cutoff: int) -> None:
    for table in queue_snapshots, machine_snapshots:
        connection.execute(table.delete().where(table.c.pool_id == pool_id, table.c.time < cutoff))


def erase_usage(connection: Connection, pool_id: int, cutoff: int) -> None:
    """Erase the days that ended before `cutoff`."""
    for column in daily_usage.c.day, expired_jobs.c.day, history_gaps.c.last_time:
        of_pool = column.table.c.pool_id == pool_id
        connection.execute(column.table.delete().where(of_pool, column < cutoff - DAY))


def _marks(connection: Connection, pool_id: int, day: int) -> Integers:
    """The numbers of a day's expired jobs, in order, and their times."""
    with suppress(DamageError):
        if blob := connection.scalar(_MARKS, {"pool": pool_id, "day": day}):
            return unpack_integers(blob)
    return np.empty((2, 0), np.int64)


def _add_marks(connection: Connection, pool_id: int, expired: Iterable[tuple[int, int]]) -> None:
    new = np.array(list(expired), np.int64).reshape(-1, 2).T
    days = new[1] // DAY * DAY
    for day in np.unique(days).tolist():
        marks = np.hstack([_marks(connection, pool_id, day), new[:, days == day]])
        data = pack_integers(marks[:, marks[0].argsort(kind="stable")])
        row = {"pool_id": pool_id, "day": day, "last_time": int(marks[1].max()), "data": data}
        upsert(connection, expired_jobs, [row])
