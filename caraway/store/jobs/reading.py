"""The half of the stored History that is about jobs, queues and machines."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import Executable, Select, asc, bindparam, desc, func, select, tuple_

from caraway.model.jobs.job import ALL_JOBS, HistoryGap, Job, JobFilter
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.table import DAY, NO_USAGE, UsageTable
from caraway.store.backends.database import Database
from caraway.store.damage import DamageLog
from caraway.store.jobs.daily_usage import DailyUsage
from caraway.store.jobs.packing import job_of, unpack_snapshot
from caraway.store.jobs.rows import accounts_in, conditions, job_order, within_limits
from caraway.store.packing import DamageError
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, pools
from caraway.store.schema.jobs import (
    JOB_ORDER,
    daily_usage,
    expired_jobs,
    history_gaps,
    job_schedds,
    jobs,
    machine_snapshots,
    queue_snapshots,
)

_Snapshot = TypeVar("_Snapshot", QueueSnapshot, MachineSnapshot)

# Each is a read of its own, so a slow consumer holds neither a connection nor a snapshot.
_JOBS_AT_A_TIME = 2000
_POOL_ID = select(pools.c.id).where(pools.c.name == bindparam("pool"))


class StoredJobs:
    """See JobHistory for what each method returns."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = database.rows
        self._damage = DamageLog()

    def rows(self, statement: Executable, **parameters: Hashable) -> Sequence[Any]:
        return self._rows(statement, **parameters)

    def jobs(
        self,
        pool: str,
        where: JobFilter = ALL_JOBS,
        *,
        newest_first: bool = False,
        offset: int = 0,
        limit: int | None = None,
        with_ads: bool = True,
    ) -> Iterator[Job]:
        order = job_order(where)
        ordered = select(*JOB_ORDER, jobs.c.data).order_by(
            *map(desc if newest_first else asc, order)
        )
        statement = ordered.where(*conditions(where)).offset(offset)
        # The bound that has been passed must go, or the database may start from it each time.
        rest = conditions(where._replace(end=None) if newest_first else where._replace(start=None))
        while limit is None or limit > 0:
            count = min(limit or _JOBS_AT_A_TIME, _JOBS_AT_A_TIME)
            rows = self._of_pool(pool, statement.limit(count))
            for accounts in accounts_in(rows, pool, self._damage):
                yield job_of(accounts, with_ads)
            if len(rows) < count:
                return
            place, last = tuple_(*order), tuple(rows[-1][: len(order)])
            statement = ordered.where(*rest, place < last if newest_first else place > last)
            limit = None if limit is None else limit - count

    def count_jobs(self, pool: str, where: JobFilter = ALL_JOBS) -> int:
        rows = self._of_pool(pool, select(func.count(jobs.c.pool_id)).where(*conditions(where)))
        return int(rows[0][0]) if rows else 0

    def job_span(self, pool: str) -> tuple[int, int] | None:
        return self._ends(pool, select(jobs.c.time))

    def job_schedds(self, pool: str) -> list[str]:
        return list(filter(None, self._schedds(pool)))

    def usage(
        self,
        pool: str,
        by: str,
        start: int | None = None,
        end: int | None = None,
        name: str | None = None,
    ) -> UsageTable:
        low = EARLIEST_TIME if start is None else within_limits(start)
        high = within_limits(LATEST_TIME + 1 if end is None else end)
        pool_id = self._pool_id(pool)
        if pool_id is None or high <= low:
            return NO_USAGE
        with self._database.reading() as connection:
            return DailyUsage(connection, pool_id, pool, self._damage).read(by, low, high, name)

    def usage_span(self, pool: str) -> tuple[int, int] | None:
        days = self._ends(
            pool, select(daily_usage.c.day).where(daily_usage.c.dimension == "schedd")
        )
        return days and (days[0], days[1] + DAY)

    def jobs_expired_until(self, pool: str) -> int | None:
        rows = self._of_pool(pool, select(func.max(expired_jobs.c.last_time)))
        return rows[0][0] if rows else None

    def history_cursors(self, pool: str) -> dict[str, str]:
        rows = self._of_pool(pool, select(job_schedds.c.schedd, job_schedds.c.cursor))
        return {schedd: cursor for schedd, cursor in rows if cursor is not None}

    def history_gaps(self, pool: str) -> list[HistoryGap]:
        rows = self._of_pool(
            pool, select(*history_gaps.c["schedd", "first_time", "last_time", "cause"])
        )
        return sorted(HistoryGap(*row) for row in rows)

    def queues(self, pool: str, at: int | None = None) -> list[QueueSnapshot]:
        of_pool = select(queue_snapshots.c.time, queue_snapshots.c.data)
        found = (
            self._newest(pool, of_pool.where(queue_snapshots.c.schedd == schedd), at, QueueSnapshot)
            for schedd in self._schedds(pool)
        )
        return [queue for queue in found if queue is not None]

    def queue_times(self, pool: str, start: int | None = None, end: int | None = None) -> list[int]:
        return self._times(pool, select(queue_snapshots.c.time), start, end)

    def machines(self, pool: str, at: int | None = None) -> MachineSnapshot | None:
        of_pool = select(machine_snapshots.c.time, machine_snapshots.c.data)
        return self._newest(pool, of_pool, at, MachineSnapshot)

    def machine_times(
        self, pool: str, start: int | None = None, end: int | None = None
    ) -> list[int]:
        return self._times(pool, select(machine_snapshots.c.time), start, end)

    def _schedds(self, pool: str) -> list[str]:
        """With the empty name, if a saved queue did not say whose it was."""
        return sorted(schedd for (schedd,) in self._of_pool(pool, select(job_schedds.c.schedd)))

    def _newest(
        self, pool: str, snapshots: Select[Any, Any], at: int | None, form: type[_Snapshot]
    ) -> _Snapshot | None:
        time = snapshots.selected_columns.time
        if at is not None:
            snapshots = snapshots.where(time <= within_limits(at))
        for taken, blob in self._of_pool(pool, snapshots.order_by(time.desc()).limit(1)):
            try:
                return unpack_snapshot(blob, form)
            except DamageError:
                self._damage.note(f"a snapshot of pool {pool}", taken, taken)
        return None

    def _times(
        self, pool: str, times: Select[Any], start: int | None, end: int | None
    ) -> list[int]:
        low, high = start or EARLIEST_TIME, LATEST_TIME if end is None else end
        inside = times.selected_columns.time.between(within_limits(low), within_limits(high))
        return sorted({time for (time,) in self._of_pool(pool, times.where(inside))})

    def _ends(self, pool: str, times: Select[Any]) -> tuple[int, int] | None:
        """Asked for one at a time, each end is one step along an index."""
        [column] = times.selected_columns
        first, last = (
            self._of_pool(pool, times.order_by(order).limit(1)) for order in (column, column.desc())
        )
        return (first[0][0], last[0][0]) if first and last else None

    def _of_pool(self, pool: str, statement: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        """The rows that a statement about one of the job tables gives for a pool."""
        pool_id = self._pool_id(pool)
        if pool_id is None:
            return []
        [table] = statement.columns_clause_froms
        with self._database.connected() as connection:
            return connection.execute(statement.where(table.c.pool_id == pool_id)).all()

    def _pool_id(self, pool: str) -> int | None:
        rows = self._rows(_POOL_ID, pool=pool)
        return rows[0].id if rows else None
