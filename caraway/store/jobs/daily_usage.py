"""The sums of usage for each day, which change with every job and outlive it."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, select, union_all

from caraway.model.jobs.record import JobRecord
from caraway.model.usage.runs import RunTable
from caraway.model.usage.table import DAY, NO_USAGE, PERIODS, UsageTable, join_usage
from caraway.model.usage.tally import TIME
from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.accounts import record_of
from caraway.store.jobs.packing import pack_usage, unpack_usage
from caraway.store.jobs.rows import accounts_in, indexed
from caraway.store.packing import DamageError
from caraway.store.schema import LATEST_TIME
from caraway.store.schema.jobs import daily_usage, jobs

# Changes wait in memory up to this many entries, so that an import rewrites each day seldom.
MAX_PENDING_ENTRIES = 500_000

_IN_DAYS = (
    (daily_usage.c.pool_id == bindparam("pool"))
    & (daily_usage.c.dimension == bindparam("by"))
    & daily_usage.c.day.between(bindparam("first"), bindparam("last"))
)
_DAYS = select(daily_usage.c.day, daily_usage.c.data).where(_IN_DAYS)
_DELETE_DAYS = daily_usage.delete().where(_IN_DAYS)
# A job that had started by the end of a range has a time at most its span beyond that.
_JOBS_RUNNING = union_all(
    *(
        select(*jobs.c["time", "submitter", "data"]).where(
            jobs.c.pool_id == bindparam("pool"),
            jobs.c.span_bits == bits,
            jobs.c.time.between(bindparam("start"), bindparam(f"latest_{bits}")),
            jobs.c.started < bindparam("end"),
        )
        for bits in range(LATEST_TIME.bit_length() + 1)
    )
)


class DailyUsage:
    """One pool's usage, as one transaction sees it."""

    def __init__(self, connection: Connection, pool_id: int, pool: str, damage: DamageLog) -> None:
        self._connection = connection
        self._pool_id, self._pool = pool_id, pool
        self._damage = damage
        self._pending: dict[str, list[UsageTable]] = {by: [] for by in PERIODS}

    def read(self, by: str, start: int, end: int, name: str | None = None) -> UsageTable:
        """From `start` to just before `end`. Jobs that have expired count by whole periods."""
        period = PERIODS[by]
        days = self._days(by, start // DAY * DAY, end - 1)
        if name is not None:
            days = [day.named(name) for day in days]
        whole = -(-start // period) * period, end // period * period
        parts = [day.between(*whole) for day in days]
        # A period that the range cuts is put right by the jobs that ran in it.
        for begins in {edge // period * period for edge in (start, end) if edge % period}:
            running = self._jobs_running(
                begins, begins + period, name if by == "submitter" else None
            )
            runs = RunTable(running)
            changes = [day.between(begins, begins + period) for day in days]
            changes += [runs.usage_by(by, only=begins).negated()]
            changes += [runs.usage_by(by, start, end, only=begins)]
            if begins < start:
                # A job that ran just before the range and again later must count at that later run.
                reruns = RunTable([job for job in running if len(job.runs) > 1])
                changes += [reruns.usage_by(by).between(*whole).negated()]
                changes += [reruns.usage_by(by, start, end).between(*whole)]
            part = join_usage(changes).summed()
            parts.append(part if name is None else part.named(name))
        return join_usage(parts)

    def change(self, removed: Sequence[JobRecord], added: Sequence[JobRecord]) -> None:
        """Note a change, which is in the tables once `flush` has been called."""
        old, new = RunTable(removed), RunTable(added)
        for by, tables in self._pending.items():
            tables += [old.usage_by(by).negated()] if removed else []
            tables += [new.usage_by(by)] if added else []
        if sum(t.size for tables in self._pending.values() for t in tables) > MAX_PENDING_ENTRIES:
            self.flush()

    def flush(self) -> None:
        for by, tables in self._pending.items():
            change = join_usage(tables)
            tables.clear()
            for day in np.unique(change.sums.keys[TIME] // DAY * DAY).tolist():
                total = join_usage([*self._days(by, day, day), change.between(day, day + DAY)])
                self._write_day(by, day, total.summed())

    def _write_day(self, by: str, day: int, table: UsageTable) -> None:
        if table.size:
            row = {"pool_id": self._pool_id, "dimension": by, "day": day, "data": pack_usage(table)}
            upsert(self._connection, daily_usage, [row])
        else:
            self._connection.execute(_DELETE_DAYS, self._within(by, day, day))

    def _days(self, by: str, first: int, last: int) -> list[UsageTable]:
        found = [NO_USAGE]
        for day, blob in self._connection.execute(_DAYS, self._within(by, first, last)).all():
            try:
                found.append(unpack_usage(blob))
            except DamageError:
                self._damage.note(f"usage by {by} in pool {self._pool}", day, day + DAY - 1)
        return found

    def _within(self, by: str, first: int, last: int) -> dict[str, object]:
        return {"pool": self._pool_id, "by": by, "first": first, "last": last}

    def _jobs_running(self, start: int, end: int, submitter: str | None) -> list[JobRecord]:
        latest = {f"latest_{bits}": end + 2**bits for bits in range(LATEST_TIME.bit_length() + 1)}
        within = {"pool": self._pool_id, "start": start, "end": end, **latest}
        found = self._connection.execute(_JOBS_RUNNING, within)
        rows = (row for row in found if submitter is None or row.submitter == indexed(submitter))
        return [record_of(accounts) for accounts in accounts_in(rows, self._pool, self._damage)]
