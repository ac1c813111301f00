"""Format 2 kept a row for each job, and summed usage by each key apart.

A finished job is read afresh from its ad, which mends what an earlier release got wrong. The daily
usage is then made from the jobs. Of the old sums only the part of the expired jobs is carried over.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, func, select, tuple_

from caraway.condor.ads.ad import Ad
from caraway.model.columns.jobs import JobTable
from caraway.model.columns.runs import RunTable
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import is_job_ad, job_from_ad
from caraway.model.jobs.job import Job, last_machine
from caraway.model.jobs.record import JobRecord
from caraway.model.usage.flocking import Flocking
from caraway.model.usage.table import (
    DAY,
    FIGURES,
    NOT_KEPT,
    PERIODS,
    SEPARATOR,
    UsageTable,
    join_usage,
    name_part,
)
from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs import block_writer
from caraway.store.jobs.block_writer import BlockWriter
from caraway.store.jobs.blocks import Block
from caraway.store.jobs.daily_usage import DIMENSIONS
from caraway.store.jobs.merging import table_of
from caraway.store.jobs.packing import unpack_usage
from caraway.store.jobs.sources import Report, record_of
from caraway.store.migrations.ad_dictionary import ad_decompressor
from caraway.store.packing import is_intact, unpack
from caraway.store.schema import old_jobs, pools
from caraway.store.schema.jobs import daily_usage

_OLD_FIGURES = FIGURES.index("invalid") + 1
_ROWS_AT_A_TIME = 4096


class _OldReport(NamedTuple):
    record: JobRecord
    ad: bytes
    attribute_count: int


_REPORTS = msgspec.msgpack.Decoder(list[_OldReport])
_AD = msgspec.msgpack.Decoder(Ad)


def keep_by_column(connection: Connection) -> Iterator[float]:
    total = connection.execute(select(func.count()).select_from(old_jobs.jobs)).scalar_one()
    done = 0
    for pool_id, name in connection.execute(select(pools.c.id, pools.c.name)).all():
        writer = BlockWriter(connection, pool_id, name, DamageLog())
        expired = _ExpiredUsage(writer)
        tables: list[JobTable] = []
        for rows in _old_rows(connection, pool_id):
            if jobs := [_REPORTS.decode(unpack(r.data)) for r in rows if _keeps(writer, r)]:
                expired.subtract(jobs)
                tables.append(_as_table(jobs))
            if sum(jobs.size for jobs in tables) >= block_writer.JOBS_IN_A_BLOCK:
                writer.add(tables)
                tables = []
            done += len(rows)
            yield done / total
        writer.add(tables)
        writer.finish()
        expired.carry_over()


def _old_rows(connection: Connection, pool_id: int) -> Iterator[Any]:
    jobs, order = old_jobs.jobs, old_jobs.JOB_ORDER
    ordered = select(*order, jobs.c.finished, jobs.c.data).where(jobs.c.pool_id == pool_id)
    ordered = wanted = ordered.order_by(*order).limit(_ROWS_AT_A_TIME)
    while rows := connection.execute(wanted).all():
        yield rows
        wanted = ordered.where(tuple_(*order) > tuple(rows[-1][: len(order)]))


def _keeps(writer: BlockWriter, row: Any) -> bool:
    """False for a damaged job. It becomes a block of its own, so that whoever reads it is told."""
    if is_intact(row.data):
        return True
    block = Block(writer.blocks.new_id(), "finished" if row.finished else "queued", jobs=1)
    block = block._replace(first_time=row.time, last_time=row.time, earliest=row.time)
    writer.blocks.put_packed(block, {"records": row.data})
    return False


def _as_table(jobs: list[list[_OldReport]]) -> JobTable:
    decompress = ad_decompressor().decompress
    ads = [_AD.decode(decompress(reports[0].ad)) for reports in jobs]
    new = []
    for (first, *others), ad in zip(jobs, ads, strict=True):
        record, attributes = first.record, JobAttributes(ad)
        if record.source == "history":
            afresh = job_from_ad(attributes) if is_job_ad(attributes) else record
            record = afresh if (afresh.id, afresh.source) == (record.id, "history") else record
        rest = (Report(other.record, other.attribute_count) for other in others)
        new.append((Report(record, first.attribute_count), *rest))
    return table_of(new, ads)


class _ExpiredUsage:
    """The old sums, less what the jobs that are still stored put into them."""

    def __init__(self, writer: BlockWriter) -> None:
        self._writer = writer
        until = writer.expired.until
        self._end = 0 if until is None else until // DAY * DAY + DAY
        self._stored: dict[str, list[UsageTable]] = {by: [] for by in PERIODS}

    def subtract(self, jobs: list[list[_OldReport]]) -> None:
        counted = []
        for reports in jobs if self._end else ():
            job = record_of(tuple(Report(report.record, 0) for report in reports))
            is_final = job.finished or any(each.record.source == "epoch" for each in reports)
            # Format 2 put a run whose machine is not known down to the job's last one.
            named = (run._replace(machine=run.machine or last_machine(job)) for run in job.runs)
            runs = tuple(run for run in named if run.over)
            if is_final and runs and runs[0].start < self._end:
                counted.append(Job(job._replace(runs=runs), {}))
        if counted:
            table = RunTable(JobTable.of(counted), Flocking())
            for by, parts in self._stored.items():
                usage = table.usage([by], PERIODS[by]).between(0, self._end)
                parts.append(usage.regrouped([by], [by], {}).negated())

    def carry_over(self) -> None:
        blocks, old = self._writer.blocks, old_jobs.daily_usage
        stored = {by: join_usage(parts) for by, parts in self._stored.items()}
        expired = old.c.pool_id == blocks.pool_id, old.c.day < self._end
        for by, day in blocks.connection.execute(
            select(*old.c["dimension", "day"]).where(*expired)
        ).all():
            dimension = "machine" if by == "machine" else "account"
            that_day = select(old.c.data).where(*expired, old.c.dimension == by, old.c.day == day)
            blob = blocks.connection.execute(that_day).scalar_one()
            if is_intact(blob):
                left = _remainder(unpack_usage(blob), stored[by].between(day, day + DAY))
                self._writer.usage.change(dimension, _named(left, by, DIMENSIONS[dimension]))
                self._writer.usage.flush()
            else:
                key = {"pool_id": blocks.pool_id, "dimension": dimension, "day": day}
                upsert(blocks.connection, daily_usage, [key | {"data": blob}])


def _remainder(old: UsageTable, stored: UsageTable) -> UsageTable:
    """Waste can be told only from the sums, and the time of failed jobs not at all."""
    padded = np.pad(old.sums.values, ((0, len(FIGURES) - _OLD_FIGURES), (0, 0)))
    left = join_usage([old._replace(sums=old.sums._replace(values=padded)), stored]).summed()
    left.waits.values.clip(0, out=left.waits.values)
    figures = dict(zip(FIGURES, left.sums.values.clip(0, out=left.sums.values), strict=True))
    figures["unused_memory"][:] = (figures["memory_provisioned"] - figures["memory_used"]).clip(0)
    idle = figures["measured_core_seconds"] - figures["cpu_seconds"]
    figures["idle_core_seconds"][:] = idle.clip(0)
    figures["untimed_failures"][:] = figures["failed"]
    return left


def _named(table: UsageTable, by: str, keys: tuple[str, ...]) -> UsageTable:
    return table.renamed(
        {
            name: SEPARATOR.join([*(name_part(name) if k == by else NOT_KEPT for k in keys), ""])
            for name in (*table.sums.names, *table.waits.names)
        }
    )
