"""The half of the stored History that is about jobs, queues and machines."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    bindparam,
    desc,
    exists,
    func,
    or_,
    select,
)

from caraway.model.jobs.job import ALL_JOBS, HistoryGap, Job, JobFilter
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.table import DAY, NO_USAGE, UsageTable, names_of
from caraway.store.backends.database import Database
from caraway.store.damage import DamageLog
from caraway.store.jobs.packing import decode_machines
from caraway.store.jobs.paging import in_order, pages
from caraway.store.jobs.snapshots import DecodedSnapshots, Snapshot, Snapshots
from caraway.store.packing import DamageError
from caraway.store.schema import EARLIEST_TIME, POOL_ID, between, pools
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


def _of_pool(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """They are of one table."""
    [table] = select(*columns).columns_clause_froms
    return select(*columns).where(table.c.pool_id == POOL_ID)


_IS_STARTED = job_blocks.c.stage == "started"
_JOB_SPAN = _of_pool(func.min(job_blocks.c.first_time), func.max(job_blocks.c.last_time)).where(
    ~_IS_STARTED
)
_USE_SPAN = _of_pool(func.min(job_blocks.c.use_start), func.max(job_blocks.c.use_end))
_SUMMED_DAYS = _of_pool(func.min(daily_usage.c.day), func.max(daily_usage.c.day))
_EXPIRED_UNTIL = _of_pool(func.max(expired_jobs.c.last_time))
_STARTED_TIMES = _of_pool(job_blocks.c.last_time).where(_IS_STARTED)
_SCHEDDS = _of_pool(*job_schedds.c["schedd", "cursor"])
_GAPS = _of_pool(*history_gaps.c["schedd", "first_time", "last_time", "cause"])
_QUEUE_TIMES, _MACHINE_TIMES = (
    _of_pool(time).where(time.between(bindparam("start"), bindparam("end")))
    for time in (queue_snapshots.c.time, machine_snapshots.c.time)
)


class StoredJobs:
    """See JobHistory for what each method returns."""

    is_one_users = False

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
        found = self.job_tables(pool, where, newest_first=newest_first, with_ads=with_ads)
        if only:
            found = ([table.only(only) for table in page] for page in found)
        return iter(()) if limit == 0 else in_order(found, newest_first, offset, limit)

    def job_tables(
        self,
        pool: str,
        where: JobFilter = ALL_JOBS,
        *,
        newest_first: bool = False,
        with_ads: bool = True,
    ) -> Iterator[list["JobTable"]]:
        for (pool_id,) in self._rows(_HAS_JOBS, pool=pool):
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
        return self._span(_JOB_SPAN, pool)

    def job_schedds(self, pool: str) -> list[str]:
        return sorted(schedd for schedd, _ in self._rows(_SCHEDDS, pool=pool) if schedd)

    def usage(
        self,
        pool: str,
        by: str | Sequence[str],
        start: int | None = None,
        end: int | None = None,
        of: Mapping[str, str] = {},
    ) -> UsageTable:
        low, high = between(start or EARLIEST_TIME, end).values()
        found = self._rows(_HAS_JOBS, pool=pool)
        if not found or high <= low:
            return NO_USAGE
        from caraway.store.jobs.daily_usage import DIMENSIONS, DailyUsage
        from caraway.store.jobs.expired import ExpiredJobs

        keys = [by] if isinstance(by, str) else by
        dimension = "machine" if "machine" in keys else "account"
        with self._blocks(found[0].id, pool) as blocks:
            expired = ExpiredJobs(blocks.connection, blocks.pool_id, pool, self._damage)
            wanted = cache(names_of(DIMENSIONS[dimension], of)) if of else None
            table = DailyUsage(blocks, expired.until).read(dimension, low, high, wanted)
        return table.regrouped(DIMENSIONS[dimension], keys, of)

    def usage_span(self, pool: str) -> tuple[int, int] | None:
        spans = [self._span(_USE_SPAN, pool)]
        if (expired := self.jobs_expired_until(pool)) is not None:
            days = self._span(_SUMMED_DAYS, pool)
            spans.append(days and (days[0], min(days[1] + DAY, max(days[0], expired) + 1)))
        starts, ends = [span[0] for span in spans if span], [span[1] for span in spans if span]
        return (min(starts), max(ends)) if starts else None

    def jobs_expired_until(self, pool: str) -> int | None:
        until: int | None = self._rows(_EXPIRED_UNTIL, pool=pool)[0][0]
        return until

    def started_times(self, pool: str) -> list[int]:
        return [time for (time,) in self._rows(_STARTED_TIMES, pool=pool)]

    def history_cursors(self, pool: str) -> dict[str, str]:
        rows = self._rows(_SCHEDDS, pool=pool)
        return {schedd: cursor for schedd, cursor in rows if cursor is not None}

    def history_gaps(self, pool: str) -> list[HistoryGap]:
        return sorted(HistoryGap(*row) for row in self._rows(_GAPS, pool=pool))

    def queues(self, pool: str, at: int | None = None) -> list[QueueSnapshot]:
        # With the empty name, if a saved queue did not say whose it was.
        schedds = sorted(schedd for schedd, _ in self._rows(_SCHEDDS, pool=pool))
        decode = partial(self._decoded.decode, form=QueueSnapshot)
        found = (self._newest(pool, schedd, at, decode) for schedd in schedds)
        return [queue for queue in found if queue is not None]

    def queue_times(self, pool: str, start: int | None = None, end: int | None = None) -> list[int]:
        return sorted({t for (t,) in self._rows(_QUEUE_TIMES, pool=pool, **between(start, end))})

    def machines(
        self, pool: str, at: int | None = None, wanted: Callable[[str], bool] | None = None
    ) -> MachineSnapshot | None:
        if wanted is None:
            return self._newest(pool, None, at, partial(self._decoded.decode, form=MachineSnapshot))

        def some(of: Snapshots, connection: Connection, time: int, blob: bytes) -> MachineSnapshot:
            return decode_machines(of.unpack(connection, blob), wanted)

        return self._newest(pool, None, at, some)

    def machine_times(
        self, pool: str, start: int | None = None, end: int | None = None
    ) -> list[int]:
        return sorted(t for (t,) in self._rows(_MACHINE_TIMES, pool=pool, **between(start, end)))

    def _newest(
        self,
        pool: str,
        schedd: str | None,
        at: int | None,
        decode: Callable[[Snapshots, Connection, int, bytes], Snapshot],
    ) -> Snapshot | None:
        if not (found := self._rows(_POOL_ID, pool=pool)):
            return None
        table = machine_snapshots if schedd is None else queue_snapshots
        snapshots = Snapshots(table, found[0].id, schedd)
        until = table.c.time <= between(None, at)["end"]
        newest = select(table.c.time, table.c.data).where(snapshots.rows, until)
        with self._database.reading() as connection:
            for taken, blob in connection.execute(newest.order_by(desc("time")).limit(1)).all():
                try:
                    return decode(snapshots, connection, taken, blob)
                except DamageError:
                    self._damage.note(f"a snapshot of pool {pool}", taken, taken)
        return None

    def _span(self, ends: Executable, pool: str, **more: Hashable) -> tuple[int, int] | None:
        [(first, last)] = self._rows(ends, pool=pool, **more)
        return None if first is None else (first, last)

    @contextmanager
    def _blocks(self, pool_id: int, pool: str) -> Iterator["JobBlocks"]:
        from caraway.store.jobs.blocks import JobBlocks

        with self._database.reading() as connection:
            yield JobBlocks(connection, pool_id, pool, self._damage)
