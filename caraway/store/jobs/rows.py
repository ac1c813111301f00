"""A job's row, and the conditions that find rows."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, false

from caraway.limits import MAX_JOB_NUMBER
from caraway.model.jobs.job import JobFilter, first_start, job_time, last_machine
from caraway.model.jobs.record import JobRecord
from caraway.store.damage import DamageLog
from caraway.store.jobs.accounts import Accounts
from caraway.store.jobs.changes import job_number
from caraway.store.jobs.packing import pack_accounts, unpack_accounts
from caraway.store.packing import DamageError
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, storable
from caraway.store.schema.jobs import JOB_ORDER, jobs

# PostgreSQL cannot index long text, so a name is found by this many of its first characters.
MAX_INDEXED_CHARACTERS = 400

_FINISHED = ("completed", "removed")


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
    """Written so that SQLite, which knows no statistics, takes the index with the fewest rows.

    That is a cluster's or else the queue's. It passes over an index whose column is in a sum.
    """
    is_queued = where.finished is False or where.status not in (None, *_FINISHED)
    has_few = is_queued or where.cluster is not None
    found = [
        (jobs.c[column] + "" if has_few else jobs.c[column]) == indexed(name)
        for column in ("submitter", "schedd", "machine", "status")
        if (name := getattr(where, column)) is not None
    ]
    if is_queued:
        found.append(~jobs.c.finished)
    if where.finished:
        found.append(jobs.c.status.in_(_FINISHED))
    if where.failed is not None:
        found.append(jobs.c.failed if where.failed else ~jobs.c.failed)
    time = job_order(where)[0]
    if where.start is not None:
        found.append(time >= within_limits(where.start))
    bounds = where.end, where.submitted_by, where.started_by
    for column, latest in zip((time, jobs.c.submitted, jobs.c.started), bounds, strict=True):
        if latest is not None:
            found.append(column <= within_limits(latest))
    if where.cluster is not None:
        found.append(_is_numbered(where.cluster, where.proc))
    return found


def job_order(where: JobFilter) -> tuple[ColumnElement[int], ...]:
    """The time, number and variant. A cluster's jobs are found first and sorted afterwards."""
    return JOB_ORDER if where.cluster is None else (jobs.c.time + 0, *JOB_ORDER[1:])


def within_limits(time: int) -> int:
    return int(min(max(time, EARLIEST_TIME - 1), LATEST_TIME + 1))


def _is_numbered(cluster: int, proc: int | None) -> ColumnElement[bool]:
    if max(abs(cluster), abs(proc or 0)) > MAX_JOB_NUMBER:
        return false()
    if proc is None:
        return jobs.c.number.between(job_number(cluster, -1), job_number(cluster, MAX_JOB_NUMBER))
    return jobs.c.number == job_number(cluster, proc)
