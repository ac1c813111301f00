"""Adding jobs, cursors and snapshots to one pool, within one transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from caraway.model.jobs.record import JobRecord
from caraway.store.backends.database import insert_many, upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.accounts import Account, add_accounts, record_of
from caraway.store.jobs.changes import JobChanges
from caraway.store.jobs.daily_usage import DailyUsage
from caraway.store.jobs.expiry import DELETE_JOB, ExpiredJobs
from caraway.store.jobs.rows import accounts_in, indexed, job_columns
from caraway.store.schema.jobs import (
    history_gaps,
    job_schedds,
    jobs,
    machine_snapshots,
    queue_snapshots,
)

# SQLite before 3.32 takes 999 variables in a statement.
_NUMBERS_AT_A_TIME = 900
_NUMBERED = select(*jobs.c["number", "variant", "time", "data"]).where(
    jobs.c.pool_id == bindparam("pool"), jobs.c.number.in_(bindparam("numbers", expanding=True))
)
_SCHEDDS = select(job_schedds.c.schedd).where(job_schedds.c.pool_id == bindparam("pool"))


class _Changes(NamedTuple):
    deleted_keys: list[dict[str, int]]
    new_rows: list[tuple[Any, ...]]
    # What leaves the usage, and what enters it.
    old_records: list[JobRecord]
    new_records: list[JobRecord]


class JobWriter:
    """Call `finish` after the last `write`."""

    def __init__(self, connection: Connection, pool_id: int, pool: str, damage: DamageLog) -> None:
        self._connection = connection
        self._pool_id, self._pool = pool_id, pool
        self._damage = damage
        self._usage = DailyUsage(connection, pool_id, pool, damage)
        # By the fields of Stored.
        self.counts: Counter[str] = Counter()

    def write(self, changes: JobChanges) -> None:
        self._write_jobs(changes.accounts)
        self._write_schedds(changes)
        key = {"pool_id": self._pool_id}
        gaps = [
            key | {"schedd": indexed(schedd), "first_time": start, "last_time": end, "cause": cause}
            for schedd, start, end, cause in changes.gaps.values()
        ]
        queues = [
            key | {"schedd": indexed(schedd), "time": time, "data": data}
            for (schedd, time), data in changes.queues.items()
        ]
        machines = [key | {"time": time, "data": data} for time, data in changes.machines.items()]
        upsert(self._connection, history_gaps, gaps)
        upsert(self._connection, queue_snapshots, queues)
        upsert(self._connection, machine_snapshots, machines)

    def finish(self) -> None:
        self._usage.flush()

    def _write_schedds(self, changes: JobChanges) -> None:
        known = set(self._connection.scalars(_SCHEDDS, {"pool": self._pool_id}))
        cursors: dict[str, str | None] = dict.fromkeys(set(map(indexed, changes.schedds())) - known)
        cursors.update({indexed(schedd): cursor for schedd, cursor in changes.cursors.items()})
        rows = [{"pool_id": self._pool_id, "schedd": s, "cursor": c} for s, c in cursors.items()]
        upsert(self._connection, job_schedds, rows)

    def _write_jobs(self, offered: dict[int, list[Account]]) -> None:
        expired = ExpiredJobs(self._connection, self._pool_id)
        changes = _Changes([], [], [], [])
        numbers = sorted(offered)
        for offset in range(0, len(numbers), _NUMBERS_AT_A_TIME):
            some = numbers[offset : offset + _NUMBERS_AT_A_TIME]
            stored = self._stored_rows(some)
            for number in some:
                accounts = [a for a in offered[number] if not expired.includes(number, a.record)]
                self._merge(number, stored.get(number, ()), accounts, changes)
        if changes.deleted_keys:
            self._connection.execute(DELETE_JOB, changes.deleted_keys)
        insert_many(self._connection, jobs, changes.new_rows)
        self._usage.change(changes.old_records, changes.new_records)

    def _merge(
        self, number: int, rows: Sequence[Any], accounts: list[Account], changes: _Changes
    ) -> None:
        """Note what the accounts change of the rows that have their number."""
        if not rows and len(accounts) == 1:
            # As a rule, a job is new.
            only = accounts[0].record
            changes.new_rows.append((self._pool_id, number, 0, *job_columns(only, (accounts[0],))))
            changes.new_records.append(only)
            self.counts["new_jobs"] += 1
            return
        old = list(accounts_in(rows, self._pool, self._damage))
        new = add_accounts(old, accounts)
        before, after = list(map(record_of, old)), list(map(record_of, new))
        self._count(before, after)
        if new == old:
            return
        for row in rows:
            key = {"pool_id": self._pool_id, "number": number, "variant": row.variant}
            changes.deleted_keys.append(key)
        for variant, job in enumerate(new):
            columns = job_columns(after[variant], job)
            changes.new_rows.append((self._pool_id, number, variant, *columns))
        # What a damaged row added to the usage is not known, and is taken to be the same.
        if len(old) == len(rows) and before != after:
            changes.old_records.extend(before)
            changes.new_records.extend(after)

    def _stored_rows(self, numbers: list[int]) -> dict[int, list[Any]]:
        found = defaultdict(list)
        ordered = _NUMBERED.order_by(jobs.c.number, jobs.c.variant)
        for row in self._connection.execute(ordered, {"pool": self._pool_id, "numbers": numbers}):
            found[row.number].append(row)
        return found

    def _count(self, before: list[JobRecord], after: list[JobRecord]) -> None:
        if after and not before:
            self.counts["new_jobs"] += len(after)
            return
        different = sum(job not in before for job in after)
        new = max(len(after) - len(before), 0)
        self.counts["new_jobs"] += new
        self.counts["changed_jobs"] += different - new
        self.counts["known_jobs"] += not different
