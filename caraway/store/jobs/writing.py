"""Adding jobs, cursors and snapshots to one pool, within one transaction."""

from collections import Counter
from typing import TYPE_CHECKING

from sqlalchemy import Connection, bindparam, select

from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.changes import JobChanges
from caraway.store.jobs.packing import indexed
from caraway.store.schema.jobs import history_gaps, job_schedds, machine_snapshots, queue_snapshots

if TYPE_CHECKING:
    from caraway.store.jobs.merging import JobMerger

_SCHEDDS = select(job_schedds.c.schedd).where(job_schedds.c.pool_id == bindparam("pool"))


class JobWriter:
    """Call `finish` after the last `write`."""

    def __init__(self, connection: Connection, pool_id: int, pool: str, damage: DamageLog) -> None:
        self._connection = connection
        self._pool_id, self._pool = pool_id, pool
        self._damage = damage
        self._merger: JobMerger | None = None
        # By the fields of Stored.
        self.counts: Counter[str] = Counter()

    def write(self, changes: JobChanges) -> None:
        if changes.tables() or changes.started:
            self._write_jobs(changes)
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
        if self._merger:
            self._merger.writer.finish()

    def _write_schedds(self, changes: JobChanges) -> None:
        known = set(self._connection.scalars(_SCHEDDS, {"pool": self._pool_id}))
        cursors: dict[str, str | None] = dict.fromkeys(set(map(indexed, changes.schedds())) - known)
        cursors.update({indexed(schedd): cursor for schedd, cursor in changes.cursors.items()})
        rows = [{"pool_id": self._pool_id, "schedd": s, "cursor": c} for s, c in cursors.items()]
        upsert(self._connection, job_schedds, rows)

    def _write_jobs(self, changes: JobChanges) -> None:
        # Only a pool that has jobs pays for loading pyarrow.
        from caraway.store.jobs.block_writer import BlockWriter
        from caraway.store.jobs.merging import JobMerger

        if self._merger is None:
            writer = BlockWriter(self._connection, self._pool_id, self._pool, self._damage)
            self._merger = JobMerger(writer, self.counts)
        if changes.tables():
            self._merger.add(changes.tables())
        for schedd, jobs in changes.started.items():
            self._merger.writer.replace_started(schedd, jobs)
