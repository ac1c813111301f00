"""The sums of usage for each day, which outlive the jobs.

They hold the jobs that have expired and those of full blocks. The few others are summed when they
are read, so a poll rewrites no day.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from sqlalchemy import bindparam, select

from caraway.model.columns.columns import as_numpy
from caraway.model.columns.jobs import JobTable
from caraway.model.jobs.job import JobFilter
from caraway.model.usage.table import ACCOUNT_KEYS, DAY, PERIODS, UsageTable, join_usage, widened
from caraway.model.usage.tally import TIME
from caraway.store.backends.database import upsert
from caraway.store.jobs.blocks import JobBlocks
from caraway.store.jobs.packing import pack_usage, unpack_usage
from caraway.store.packing import DamageError, is_intact
from caraway.store.schema.jobs import daily_usage

# The keys of each dimension's names.
DIMENSIONS = {"account": ACCOUNT_KEYS, "machine": ("machine",)}
# Changes wait in memory up to this many entries, so that an import rewrites each day seldom.
MAX_PENDING_ENTRIES = 500_000

_IN_DAYS = (
    (daily_usage.c.pool_id == bindparam("pool"))
    & (daily_usage.c.dimension == bindparam("by"))
    & daily_usage.c.day.between(bindparam("first"), bindparam("last"))
)
_DAYS = select(daily_usage.c.day, daily_usage.c.data).where(_IN_DAYS)
_DELETE_DAYS = daily_usage.delete().where(_IN_DAYS)


class DailyUsage:
    """One pool's usage, as one transaction sees it."""

    def __init__(self, blocks: JobBlocks, expired_until: int | None) -> None:
        self._blocks, self._expired_until = blocks, expired_until
        self._pending: dict[str, list[UsageTable]] = {dimension: [] for dimension in DIMENSIONS}

    def read(
        self, dimension: str, start: int, end: int, wanted: Callable[[str], bool] | None = None
    ) -> UsageTable:
        """From `start` to just before `end`. Jobs that have expired count by whole periods."""
        parts = self._parts(dimension, start, end)
        return join_usage([part.only(wanted) if wanted else part for part in parts])

    def _parts(self, dimension: str, start: int, end: int) -> Iterator[UsageTable]:
        keys, period, blocks = DIMENSIONS[dimension], _period(dimension), self._blocks
        start, end = widened(start, end, period, self._expired_until)
        # As a rule a range ends now, after all that is in the sums, and then cuts none of it.
        is_cut = any(block.summed and (block.use_end or 0) > end for block in blocks.all(end))
        summed_end = end if is_cut else -(-end // period) * period
        whole = -(-start // period) * period, summed_end // period * period
        if whole[0] < whole[1]:
            days = self._stored(dimension, whole[0] // DAY * DAY, whole[1] - 1)
            yield from (self._sound(dimension, *day).between(*whole) for day in days)
        running = JobFilter(start, started_by=end)
        unsummed = [block for block in blocks.find(running) if not block.summed]
        for jobs in (*blocks.tables(unsummed, running), *blocks.started(running)):
            yield blocks.runs(jobs).usage(keys, period, start, end)
        for cut in {edge // period * period for edge in (start, summed_end) if edge % period}:
            for jobs in self._summed_jobs(max(cut, start), min(cut + period, end)):
                yield blocks.runs(jobs).usage(keys, period, start, end, only=cut)
                # A job that ran just before the range and again later must count at that later run.
                has_reruns = as_numpy(jobs.records["runs"].value_lengths()) > 1
                if cut < start and has_reruns.any():
                    reruns = blocks.runs(jobs.take(has_reruns))
                    wrong, right = (
                        reruns.usage(keys, period),
                        reruns.usage(keys, period, start, end),
                    )
                    yield join_usage([wrong.negated(), right]).between(*whole).summed()

    def add(self, jobs: JobTable) -> None:
        """Like `remove`, this is in the tables once `flush` has been called."""
        for dimension, table in self._usage(jobs):
            self.change(dimension, table)

    def remove(self, jobs: JobTable) -> None:
        for dimension, table in self._usage(jobs):
            self.change(dimension, table.negated())

    def change(self, dimension: str, table: UsageTable) -> None:
        self._pending[dimension].append(table)

    @property
    def is_due(self) -> bool:
        return sum(t.size for each in self._pending.values() for t in each) > MAX_PENDING_ENTRIES

    def compact(self) -> None:
        """Let the changes that cancel each other go, without writing any."""
        for tables in self._pending.values():
            tables[:] = [join_usage(tables).summed()]

    def flush(self) -> None:
        """The blocks must be as the changes say by now, since a damaged day is made from them."""
        for dimension, tables in self._pending.items():
            change = join_usage(tables)
            tables.clear()
            for day in np.unique(change.sums.keys[TIME] // DAY * DAY).tolist():
                try:
                    old = [unpack_usage(blob) for _, blob in self._stored(dimension, day, day)]
                except DamageError:
                    self._rebuild(dimension, day)
                else:
                    self._write(dimension, day, join_usage([*old, change.between(day, day + DAY)]))

    def mend(self, until: int) -> None:
        """Rebuild the damaged days up to then, while they still have all their jobs."""
        first = 0 if self._expired_until is None else self._expired_until + 1
        for dimension in DIMENSIONS:
            for day, blob in self._stored(dimension, first, until):
                if not is_intact(blob):
                    self._rebuild(dimension, day)

    def can_rebuild(self, time: int) -> bool:
        """Whether the day of that time, and so every later one, has all its jobs."""
        return self._expired_until is None or self._expired_until < time // DAY * DAY

    def rebuild(self, start: int, end: int) -> None:
        for dimension in DIMENSIONS:
            for day in range(start // DAY * DAY, end, DAY):
                self._rebuild(dimension, day)

    def _rebuild(self, dimension: str, day: int) -> None:
        """A day whose jobs have expired stays damaged, so that whoever reads it is told."""
        table = self._from_jobs(dimension, day)
        if self.can_rebuild(day):
            self._write(dimension, day, table)

    def _sound(self, dimension: str, day: int, blob: bytes) -> UsageTable:
        try:
            return unpack_usage(blob)
        except DamageError:
            return self._from_jobs(dimension, day)

    def _from_jobs(self, dimension: str, day: int) -> UsageTable:
        if not self.can_rebuild(day):
            what = f"the usage of expired jobs by {dimension} in pool {self._blocks.pool}"
            self._blocks.damage.note(what, day, day + DAY - 1)
        runs = map(self._blocks.runs, self._summed_jobs(day, day + DAY))
        tables = (each.usage(DIMENSIONS[dimension], _period(dimension)) for each in runs)
        return join_usage([table.between(day, day + DAY) for table in tables])

    def _summed_jobs(self, start: int, end: int) -> Iterable[JobTable]:
        running = JobFilter(start, started_by=end)
        return self._blocks.tables([b for b in self._blocks.find(running) if b.summed], running)

    def _usage(self, jobs: JobTable) -> Iterator[tuple[str, UsageTable]]:
        runs = self._blocks.runs(jobs)
        return ((name, runs.usage(keys, _period(name))) for name, keys in DIMENSIONS.items())

    def _write(self, dimension: str, day: int, table: UsageTable) -> None:
        table, connection = table.summed(), self._blocks.connection
        if table.size:
            key = {"pool_id": self._blocks.pool_id, "dimension": dimension, "day": day}
            upsert(connection, daily_usage, [key | {"data": pack_usage(table)}])
        else:
            connection.execute(_DELETE_DAYS, self._within(dimension, day, day))

    def _stored(self, dimension: str, first: int, last: int) -> list[tuple[int, bytes]]:
        rows = self._blocks.connection.execute(_DAYS, self._within(dimension, first, last))
        return [(day, blob) for day, blob in rows]

    def _within(self, dimension: str, first: int, last: int) -> dict[str, object]:
        return {"pool": self._blocks.pool_id, "by": dimension, "first": first, "last": last}


def _period(dimension: str) -> int:
    return PERIODS[DIMENSIONS[dimension][0]]
