"""What batches add to one pool's jobs, queues and machines, with nothing private left in it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from caraway.limits import MAX_JOB_NUMBER
from caraway.model.jobs.job import HistoryGap, Job, job_time
from caraway.model.jobs.record import JobRecord
from caraway.model.records import Batch
from caraway.store.jobs.packing import pack_machines, pack_queue
from caraway.store.packing import EARLIEST_TIME, LATEST_TIME

if TYPE_CHECKING:
    from caraway.model.columns.jobs import JobTable

JOB_RULE = f"a cluster or proc is from 0 to {MAX_JOB_NUMBER:,}, and a date is from 1970 to 9999"

# Making a table has a cost of its own, so the jobs of small batches wait for more.
_JOBS_IN_A_TABLE = 2000


class JobChanges:
    def __init__(self) -> None:
        self._tables: list[JobTable] = []
        self._waiting: list[Job] = []
        # By schedd. None if it has no started jobs.
        self.started: dict[str, JobTable | None] = {}
        self._schedds: set[str] = set()
        # The names of the jobs that break JOB_RULE.
        self.unstorable: list[str] = []
        self.cursors: dict[str, str] = {}
        self.gaps: dict[tuple[str, int], HistoryGap] = {}
        # Packed snapshots, by schedd and time, and by time.
        self.queues: dict[tuple[str, int], bytes] = {}
        self.machines: dict[int, bytes] = {}
        self.size = 0

    def tables(self) -> list["JobTable"]:
        """The jobs, in the order in which they came."""
        if self._waiting:
            self._tables.append(self._table(self._waiting))
            self._waiting = []
        return self._tables

    def add(self, batch: Batch) -> None:
        self._waiting += self._storable(batch.jobs)
        if len(self._waiting) >= _JOBS_IN_A_TABLE:
            self.tables()
        for schedd, given in batch.started.items():
            jobs = self._storable(given)
            self.started[schedd] = self._table(jobs) if jobs else None
        self.cursors.update(batch.cursors)
        self.gaps.update({(gap.schedd, gap.start): gap for gap in batch.gaps})
        queues = {(queue.schedd, queue.time): pack_queue(queue) for queue in batch.queues}
        machines = {snapshot.time: pack_machines(snapshot) for snapshot in batch.machines}
        self.queues.update(queues)
        self.machines.update(machines)
        self.size += sum(map(len, [*queues.values(), *machines.values()]))

    def __bool__(self) -> bool:
        others = self.started, self.cursors, self.gaps, self.queues, self.machines
        return any((self._tables, self._waiting, *others))

    def schedds(self) -> set[str]:
        return {*filter(None, self._schedds), *self.cursors, *(name for name, _ in self.queues)}

    def _storable(self, jobs: Sequence[Job]) -> list[Job]:
        kept = []
        for job in jobs:
            if _is_storable(job.record):
                kept.append(job)
                self._schedds.add(job.record.id.schedd)
            else:
                self.unstorable.append(job.record.name)
        return kept

    def _table(self, jobs: list[Job]) -> "JobTable":
        from caraway.model.columns.jobs import JobTable

        table = JobTable.of(jobs)
        self.size += table.records.table().nbytes + table.ads.columns.table().nbytes
        return table


def _is_storable(job: JobRecord) -> bool:
    return (
        0 <= job.id.cluster <= MAX_JOB_NUMBER
        and -1 <= job.id.proc <= MAX_JOB_NUMBER
        and EARLIEST_TIME <= job_time(job) <= LATEST_TIME
    )
