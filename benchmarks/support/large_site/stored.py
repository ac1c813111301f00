"""Fills a store as days of sampling the large site would have, but for most of the snapshots.

What is old goes straight to the store's writers, since ads would take a hundred times as long.
"""

from functools import partial
from itertools import chain, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.support.large_site import daemons, jobs, slots
from benchmarks.support.large_site.size import POOL, Size, schedd_name
from caraway.analysis.series.summaries import summarise
from caraway.condor.ads.ad import Ad
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.ingest.queue_groups import grouping_attributes
from caraway.model.columns.ads import AdColumns
from caraway.model.columns.columns import Columns
from caraway.model.columns.jobs import JobTable
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.records import Batch, Poll, Sample
from caraway.model.samples import Times
from caraway.model.usage.table import DAY, HOUR
from caraway.store import Store
from caraway.store.changes import Excess
from caraway.store.damage import DamageLog
from caraway.store.jobs.block_writer import BlockWriter
from caraway.store.series.table import SampleTable
from caraway.store.series.writing import STRAIGHT_TO_BLOCKS, SampleWriter
from collectors.live.jobs.questions import JOB_ATTRIBUTES, QueueQuery, ScheddAddress
from collectors.live.jobs.queue import put_query, read_queue, read_started

POLL_SECONDS, SLOT_POLL_SECONDS = 15, 90
# So long a stretch of jobs is made, and then copied back in time.
STRETCH = 2 * HOUR
_POOL_ID = 1
_NAMES_AT_A_TIME = 200


def reading(size: Size, time: int) -> Batch:
    """The machines, the queues and the slots' totals."""
    whole = {ad["Name"]: ad for ad in slots.described_slots(size, time)}
    machines = snapshot_of(time, (whole.get(ad["Name"], ad) for ad in slots.slot_ads(size, time)))
    batch, matching, nowhere = Batch(POOL), grouping_attributes(machines), ScheddAddress("", "")
    Normaliser(POOL).add_machines(batch, machines)
    for schedd in range(size.schedds):
        ask, name = partial(_answer, size, schedd, time), schedd_name(schedd)
        batch.queues.append(read_queue(ask, name, nowhere, matching, time))
        batch.started[name] = read_started(partial(put_query, ask, nowhere), JOB_ATTRIBUTES, time)
    return batch


def add_samples(store: Store, size: Size, days: int, end: int, slot_totals: list[Sample]) -> None:
    start, publishers, last = end - days * DAY, list(daemons.publishers(size)), Batch(POOL)
    Normaliser(POOL).add(last, [each.ad(end) for each in publishers], end)
    newest = [sample for sample in last.samples if sample.kind != "cycle"]
    tables = []
    for model, publisher in zip(newest, publishers, strict=True):
        times = publisher.times(start, end)[:-1]
        tables.append(_drawn_out(model, times, publisher.columns(times)))
        if len(tables) == _NAMES_AT_A_TIME:
            _write(store, tables)
            tables.clear()
    cycle = next(sample for sample in last.samples if sample.kind == "cycle")
    times = np.arange(start, cycle.time - 180, 60)
    tables.append(_drawn_out(cycle, times, {"End": times + 30, "Time": times}))
    times = np.arange(start, end, SLOT_POLL_SECONDS)
    _write(store, [*tables, *(_drawn_out(model, times, {}) for model in slot_totals)])
    last.polls += [Poll(time, True, 0.5) for time in range(start, end + 1, POLL_SECONDS)]
    store.append([last])
    while store.seal():
        pass
    summarise(store)


def finished_stretch(size: Size, end: int) -> JobTable:
    each = (jobs.finished_jobs(size, schedd, end - STRETCH, end) for schedd in range(size.schedds))
    ads = sorted(chain(*each), key=lambda ad: ad["CompletionDate"])
    return JobTable.of([Job(job_from_ad(JobAttributes(ad)), ad) for ad in ads])


def add_jobs(store: Store, stretch: JobTable, stretches_ago: int) -> None:
    with store.writing() as connection:
        writer = BlockWriter(connection, _POOL_ID, POOL.name, DamageLog())
        writer.add([_earlier(stretch, stretches_ago * STRETCH)])
        writer.finish()


def _answer(size: Size, schedd: int, time: int, query: QueueQuery, seconds: float) -> list[Ad]:
    ads = jobs.queue_reply(size, schedd, time, query.constraint, query.option)
    return jobs.projected(ads, query.projection, query.limit)


def _drawn_out(model: Sample, times: Times, moving: daemons.Numbers) -> tuple[Sample, SampleTable]:
    """The model's other numbers stand still."""
    values = np.empty((len(model.values), len(times)))
    for row, (name, value) in zip(values, model.values.items(), strict=True):
        row[:] = moving.get(name, value)
    return model, SampleTable(times, tuple(model.values), values)


def _write(store: Store, tables: list[tuple[Sample, SampleTable]]) -> None:
    """The newest samples stay unsealed, as in service."""
    cut = 1 - STRAIGHT_TO_BLOCKS
    with store.writing() as connection:
        writer = SampleWriter(connection, DamageLog())
        for kind, part in product({m.kind for m, _ in tables}, [slice(cut), slice(cut, None)]):
            parts = {model.name: table.take(part) for model, table in tables if model.kind == kind}
            writer.write(_POOL_ID, POOL.name, kind, parts, Excess(POOL))


def _earlier(table: JobTable, seconds: int) -> JobTable:
    def moved(columns: pa.Table, names: list[str]) -> pa.Table:
        for name in names:
            place = columns.schema.get_field_index(name)
            columns = columns.set_column(place, name, pc.subtract(columns[name], seconds))
        return columns

    dates = "QDate", "EnteredCurrentStatus", "CompletionDate", "JobStartDate", "JobCurrentStartDate"
    ads = moved(table.ads.columns.table(), [f"i {name}" for name in dates])
    records = moved(table.records.table(), ["submitted", "as_of", "ended", "time", "started"])
    lists = table.records["runs"]
    runs = moved(pa.Table.from_struct_array(lists.flatten()), ["start", "end"])
    lists = pa.ListArray.from_arrays(lists.offsets, runs.to_struct_array().combine_chunks())
    records = records.set_column(records.schema.get_field_index("runs"), "runs", lists)
    return JobTable(Columns(records), AdColumns(Columns(ads)))
