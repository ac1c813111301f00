"""The half of the stored History that is about jobs, queues and machines."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlalchemy import Executable, Select, bindparam, exists, func, or_, select

from caraway.model.jobs.job import ALL_JOBS, HistoryGap, Job, JobFilter
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.table import DAY, NO_USAGE, UsageTable
from caraway.store.backends.database import Database
from caraway.store.damage import DamageLog
from caraway.store.jobs.snapshots import DecodedSnapshots, Snapshot, Snapshots
from caraway.store.packing import DamageError
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, pools
from caraway.store.schema.jobs import (
    daily_usage,
    expired_jobs,
    history_gaps,
    job_blocks,
    job_schedds,
    machine_snapshots,
    queue_snapshots,
)

# These load pyarrow, which only a pool that has jobs pays for.
if TYPE_CHECKING:
    from caraway.model.columns.jobs import JobTable
    from caraway.model.columns.runs import RunTable
    from caraway.store.jobs.blocks import JobBlocks

_POOL_ID = select(pools.c.id).where(pools.c.name == bindparam("pool"))
_HAS_JOBS = _POOL_ID.where(
    or_(*(exists().where(table.c.pool_id == pools.c.id) for table in (job_blocks, expired_jobs)))
)


class StoredJobs:
    """See JobHistory for what each method returns."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = database.rows
        self._damage = DamageLog()
        self._decoded = DecodedSnapshots()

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
        only: Collection[str] = (),
    ) -> Iterator[Job]:
        if limit == 0 or not self._rows(_HAS_JOBS, pool=pool):
            return iter(())
        from caraway.store.jobs.paging import in_order

        pages = self.job_tables(pool, where, newest_first=newest_first, with_ads=with_ads)
        if only:
            pages = ([table.only(only) for table in page] for page in pages)
        return in_order(pages, newest_first, offset, limit)

    def job_tables(
        self,
        pool: str,
        where: JobFilter = ALL_JOBS,
        *,
        newest_first: bool = False,
        with_ads: bool = True,
    ) -> Iterator[list["JobTable"]]:
        for (pool_id,) in self._rows(_HAS_JOBS, pool=pool):
            from caraway.store.jobs.paging import pages

            yield from pages(partial(self._blocks, pool_id, pool), where, newest_first, with_ads)

    def runs(
        self, pool: str, where: JobFilter = ALL_JOBS, *, with_ads: bool = False
    ) -> Iterator["RunTable"]:
        for (pool_id,) in self._rows(_HAS_JOBS, pool=pool):
            with self._blocks(pool_id, pool) as blocks:
                stored = blocks.tables(blocks.find(where), where, with_ads)
                yield from map(blocks.runs, chain(stored, blocks.started(where, with_ads)))

    def count_jobs(self, pool: str, where: JobFilter = ALL_JOBS) -> int:
        for (pool_id,) in self._rows(_HAS_JOBS, pool=pool):
            with self._blocks(pool_id, pool) as blocks:
                return blocks.count(where)
        return 0

    def job_span(self, pool: str) -> tuple[int, int] | None:
        ends = select(func.min(job_blocks.c.first_time), func.max(job_blocks.c.last_time))
        return self._span(pool, ends.where(job_blocks.c.stage != "started"))

    def job_schedds(self, pool: str) -> list[str]:
        return list(filter(None, self._schedds(pool)))

    def usage(
        self,
        pool: str,
        by: str | Sequence[str],
        start: int | None = None,
        end: int | None = None,
        of: Mapping[str, str] = {},
    ) -> UsageTable:
        low = EARLIEST_TIME if start is None else _within_limits(start)
        high = _within_limits(LATEST_TIME + 1 if end is None else end)
        found = self._rows(_HAS_JOBS, pool=pool)
        if not found or high <= low:
            return NO_USAGE
        from caraway.store.jobs.daily_usage import DIMENSIONS, DailyUsage
        from caraway.store.jobs.expired import ExpiredJobs

        keys = [by] if isinstance(by, str) else by
        dimension = "machine" if "machine" in keys else "account"
        with self._blocks(found[0].id, pool) as blocks:
            expired = ExpiredJobs(blocks.connection, blocks.pool_id, pool, self._damage)
            table = DailyUsage(blocks, expired.until).read(dimension, low, high)
        return table.regrouped(DIMENSIONS[dimension], keys, of)

    def usage_span(self, pool: str) -> tuple[int, int] | None:
        stored = select(func.min(job_blocks.c.use_start), func.max(job_blocks.c.use_end))
        spans = [self._span(pool, stored)]
        if (expired := self.jobs_expired_until(pool)) is not None:
            days = self._span(
                pool, select(func.min(daily_usage.c.day), func.max(daily_usage.c.day))
            )
            spans.append(days and (days[0], min(days[1] + DAY, max(days[0], expired) + 1)))
        starts, ends = [span[0] for span in spans if span], [span[1] for span in spans if span]
        return (min(starts), max(ends)) if starts else None

    def jobs_expired_until(self, pool: str) -> int | None:
        rows = self._of_pool(pool, select(func.max(expired_jobs.c.last_time)))
        return rows[0][0] if rows else None

    def started_times(self, pool: str) -> list[int]:
        query = select(job_blocks.c.last_time).where(job_blocks.c.stage == "started")
        return [time for (time,) in self._of_pool(pool, query)]

    def history_cursors(self, pool: str) -> dict[str, str]:
        rows = self._of_pool(pool, select(job_schedds.c.schedd, job_schedds.c.cursor))
        return {schedd: cursor for schedd, cursor in rows if cursor is not None}

    def history_gaps(self, pool: str) -> list[HistoryGap]:
        rows = self._of_pool(
            pool, select(*history_gaps.c["schedd", "first_time", "last_time", "cause"])
        )
        return sorted(HistoryGap(*row) for row in rows)

    def queues(self, pool: str, at: int | None = None) -> list[QueueSnapshot]:
        found = (self._newest(pool, schedd, at, QueueSnapshot) for schedd in self._schedds(pool))
        return [queue for queue in found if queue is not None]

    def queue_times(self, pool: str, start: int | None = None, end: int | None = None) -> list[int]:
        return self._times(pool, select(queue_snapshots.c.time), start, end)

    def machines(self, pool: str, at: int | None = None) -> MachineSnapshot | None:
        return self._newest(pool, None, at, MachineSnapshot)

    def machine_times(
        self, pool: str, start: int | None = None, end: int | None = None
    ) -> list[int]:
        return self._times(pool, select(machine_snapshots.c.time), start, end)

    def _schedds(self, pool: str) -> list[str]:
        """With the empty name, if a saved queue did not say whose it was."""
        return sorted(schedd for (schedd,) in self._of_pool(pool, select(job_schedds.c.schedd)))

    def _newest(
        self, pool: str, schedd: str | None, at: int | None, form: type[Snapshot]
    ) -> Snapshot | None:
        if (pool_id := self._pool_id(pool)) is None:
            return None
        table = machine_snapshots if schedd is None else queue_snapshots
        snapshots = Snapshots(table, pool_id, schedd)
        newest = select(table.c.time, table.c.data).where(snapshots.rows)
        if at is not None:
            newest = newest.where(table.c.time <= _within_limits(at))
        with self._database.reading() as connection:
            for taken, blob in connection.execute(
                newest.order_by(table.c.time.desc()).limit(1)
            ).all():
                try:
                    return self._decoded.decode(snapshots, connection, taken, blob, form)
                except DamageError:
                    self._damage.note(f"a snapshot of pool {pool}", taken, taken)
        return None

    def _times(
        self, pool: str, times: Select[Any], start: int | None, end: int | None
    ) -> list[int]:
        low, high = start or EARLIEST_TIME, LATEST_TIME if end is None else end
        inside = times.selected_columns.time.between(_within_limits(low), _within_limits(high))
        return sorted({time for (time,) in self._of_pool(pool, times.where(inside))})

    def _span(self, pool: str, ends: Select[Any, Any]) -> tuple[int, int] | None:
        rows = self._of_pool(pool, ends)
        return (rows[0][0], rows[0][1]) if rows and rows[0][0] is not None else None

    @contextmanager
    def _blocks(self, pool_id: int, pool: str) -> Iterator["JobBlocks"]:
        from caraway.store.jobs.blocks import JobBlocks

        with self._database.reading() as connection:
            yield JobBlocks(connection, pool_id, pool, self._damage)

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


def _within_limits(time: int) -> int:
    return int(min(max(time, EARLIEST_TIME - 1), LATEST_TIME + 1))
