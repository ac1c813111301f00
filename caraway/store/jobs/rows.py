"""A job's row, and the conditions that find rows."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, false

from caraway.model.jobs.job import JobFilter, first_start, job_time, last_machine
from caraway.model.jobs.record import JobRecord
from caraway.store.damage import DamageLog
from caraway.store.jobs.accounts import Accounts
from caraway.store.jobs.changes import MAX_JOB_NUMBER, job_number
from caraway.store.jobs.packing import pack_accounts, unpack_accounts
from caraway.store.packing import DamageError
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, storable
from caraway.store.schema.jobs import jobs

# PostgreSQL cannot index long text, so a name is found by this many of its first characters.
MAX_INDEXED_CHARACTERS = 400


@lru_cache(maxsize=2**14)
def indexed(name: str) -> str:
    return storable(name[:MAX_INDEXED_CHARACTERS])


def job_columns(job: JobRecord, accounts: Accounts) -> tuple[Any, ...]:
    """The columns that follow the key, in their order."""
    time, started = job_time(job), first_start(job)
    return (
        time,
        job.id.submitted,
        started,
        None if started is None else (time - started).bit_length(),
        indexed(job.id.schedd),
        indexed(job.submitter),
        indexed(last_machine(job)),
        job.status,
        job.finished,
        job.failed,
        pack_accounts(accounts),
    )


def accounts_in(rows: Iterable[Any], pool: str, damage: DamageLog) -> Iterator[Accounts]:
    """The accounts of rows that have `time` and `data`, but for those that are damaged."""
    for row in rows:
        try:
            yield unpack_accounts(row.data)
        except DamageError:
            damage.note(f"a job in pool {pool}", row.time, row.time)


def conditions(where: JobFilter) -> list[ColumnElement[bool]]:
    found = [
        jobs.c[column] == indexed(name)
        for column in ("submitter", "schedd", "machine", "status")
        if (name := getattr(where, column)) is not None
    ]
    finished = where.finished
    if finished is None and where.status not in (None, "completed", "removed"):
        # Said outright, it lets the database use its index of the queue.
        finished = False
    for column, wanted in (jobs.c.finished, finished), (jobs.c.failed, where.failed):
        if wanted is not None:
            found.append(column if wanted else ~column)
    if where.start is not None:
        found.append(jobs.c.time >= within_limits(where.start))
    latest = {"time": where.end, "submitted": where.submitted_by, "started": where.started_by}
    found += [jobs.c[c] <= within_limits(time) for c, time in latest.items() if time is not None]
    if where.cluster is not None:
        found.append(_is_numbered(where.cluster, where.proc))
    return found


def within_limits(time: int) -> int:
    return int(min(max(time, EARLIEST_TIME - 1), LATEST_TIME + 1))


def _is_numbered(cluster: int, proc: int | None) -> ColumnElement[bool]:
    if max(abs(cluster), abs(proc or 0)) > MAX_JOB_NUMBER:
        return false()
    if proc is None:
        return jobs.c.number.between(job_number(cluster, -1), job_number(cluster, MAX_JOB_NUMBER))
    return jobs.c.number == job_number(cluster, proc)
