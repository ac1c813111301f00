"""Writing staged changes, all within one transaction."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from caraway.store import retention
from caraway.store.changes import is_sampled
from caraway.store.damage import DamageLog
from caraway.store.jobs.writing import JobWriter
from caraway.store.pools import write_description, write_records
from caraway.store.series.writing import SampleWriter
from caraway.store.staging import StagedChanges


class Stored(NamedTuple):
    """How many samples were new, changed a stored one, or were stored already."""

    new: int = 0
    replaced: int = 0
    unchanged: int = 0
    # What a poll lost to a limit, or an import will lose to the retention.
    notes: tuple[str, ...] = ()
    # The same three counts, of jobs.
    new_jobs: int = 0
    changed_jobs: int = 0
    known_jobs: int = 0


def write_changes(
    connection: Connection, parts: Iterable[StagedChanges], damage: DamageLog
) -> Stored:
    samples = SampleWriter(connection, damage)
    job_writers: dict[str, JobWriter] = {}
    notes: list[str] = []
    imported_times: dict[str, list[int]] = {}
    for changes in parts:
        pool = changes.info.name
        pool_id = write_description(connection, changes)
        for kind, tables in changes.tables.items():
            samples.write(pool_id, pool, kind, tables, changes.excess)
        if changes.jobs:
            if pool not in job_writers:
                job_writers[pool] = JobWriter(connection, pool_id, pool, damage)
            job_writers[pool].write(changes.jobs)
        write_records(connection, pool_id, changes, damage)
        retention.record_watched(connection, pool_id, changes.times)
        notes += changes.excess.notes
        if len(changes.times) and not is_sampled(changes.info):
            imported_times.setdefault(pool, []).extend(changes.times[[0, -1]].tolist())
    for pool, times in imported_times.items():
        notes += retention.check_import(connection, pool, min(times), max(times))
    counts = samples.counts
    for writer in job_writers.values():
        writer.finish()
        counts.update(writer.counts)
    return Stored(**counts, notes=tuple(dict.fromkeys(notes)))
