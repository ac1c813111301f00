"""What is left of erased jobs: a mark that each has counted."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection, bindparam, select

from caraway.model.jobs.job import job_time
from caraway.model.jobs.record import JobRecord
from caraway.model.usage.table import DAY
from caraway.model.usage.tally import Integers
from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.packing import pack_integers, unpack_integers
from caraway.store.jobs.sources import log_offset
from caraway.store.packing import DamageError
from caraway.store.schema.jobs import (
    expired_jobs,
    job_blocks,
)

BLOCKS_DUE = (
    select(job_blocks.c.id)
    .where(job_blocks.c.pool_id == bindparam("pool"), job_blocks.c.first_time < bindparam("cutoff"))
    .limit(1)
)
_OF_POOL = expired_jobs.c.pool_id == bindparam("pool")
_DAY = select(*expired_jobs.c["last_time", "data"]).where(
    _OF_POOL, expired_jobs.c.day == bindparam("day")
)
_LAST = select(expired_jobs.c.last_time).where(_OF_POOL).order_by(expired_jobs.c.day.desc())
_NO_MARKS = np.empty((2, 0), np.int64)


class ExpiredJobs:
    def __init__(self, connection: Connection, pool_id: int, pool: str, damage: DamageLog) -> None:
        self._connection, self._pool_id = connection, pool_id
        self._pool, self._damage = pool, damage
        # The time of the last of them.
        self.until: int | None = connection.scalar(_LAST.limit(1), {"pool": pool_id})
        self._days: dict[int, tuple[int, Integers | None]] = {}

    def includes(self, number: int, job: JobRecord) -> bool:
        """Whether the job has been stored and erased already."""
        time = job_time(job)
        if not job.finished:
            # It may be an early report of a job that has since finished and expired.
            return self.until is not None and time <= self.until
        # An event log may be in another zone.
        for day in (time // DAY * DAY + days * DAY for days in (0, -1, 1)):
            last, marks = self._marks(day)
            if marks is None:
                if day <= time <= last:
                    return True
                continue
            low, high = np.searchsorted(marks[0], [number, number + 1])
            if any(log_offset(time, ended) is not None for ended in marks[1, low:high].tolist()):
                return True
        return False

    def add(self, numbers: Integers, times: Integers) -> None:
        upsert(self._connection, expired_jobs, list(self._rows_with(np.array([numbers, times]))))
        self._days.clear()

    def _rows_with(self, new: Integers) -> Iterator[dict[str, object]]:
        days = new[1] // DAY * DAY
        for day in np.unique(days).tolist():
            (last, old), added = self._marks(day), new[:, days == day]
            # A day that is damaged stays so, or its jobs could be counted again.
            data = b""
            if old is not None:
                marks = np.hstack([old, added])
                data = pack_integers(marks[:, marks[0].argsort(kind="stable")])
            last = max(last, int(added[1].max()))
            yield {"pool_id": self._pool_id, "day": day, "last_time": last, "data": data}

    def _marks(self, day: int) -> tuple[int, Integers | None]:
        """A day's last time, and its jobs' numbers in order with their times. None is damage."""
        if day not in self._days:
            row = self._connection.execute(_DAY, {"pool": self._pool_id, "day": day}).first()
            try:
                self._days[day] = (row[0], unpack_integers(row[1])) if row else (0, _NO_MARKS)
            except DamageError:
                what = f"which jobs of pool {self._pool} have counted, so that none is taken again"
                self._days[day] = row[0] if row else 0, None
                self._damage.note(what, day, self._days[day][0])
        return self._days[day]
