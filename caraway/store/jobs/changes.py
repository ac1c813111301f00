"""What batches add to one pool's jobs, queues and machines, with nothing private left in it."""

from collections.abc import Iterable
from typing import Any

from caraway.limits import MAX_JOB_NUMBER
from caraway.model.jobs.job import HistoryGap, Job, PackedJobs, job_time
from caraway.model.jobs.record import JobRecord
from caraway.model.records import Batch
from caraway.store.jobs.accounts import Account
from caraway.store.jobs.packing import (
    account_of,
    pack_machines,
    pack_numbered,
    pack_queue,
    unpack_numbered,
)
from caraway.store.packing import EARLIEST_TIME, LATEST_TIME

JOB_RULE = f"a cluster or proc is from 0 to {MAX_JOB_NUMBER:,}, and a date is from 1970 to 9999"

_PROCS = 2**32
# About what a job's record takes in memory.
_RECORD_BYTES = 1200


class JobChanges:
    def __init__(self) -> None:
        self._accounts: dict[int, list[Account]] = {}
        # Accounts that came after those, and stay packed until they are needed.
        self._packed: list[bytes] = []
        # The names of the jobs that break JOB_RULE.
        self.unstorable: list[str] = []
        self.cursors: dict[str, str] = {}
        self.gaps: dict[tuple[str, int], HistoryGap] = {}
        # Packed snapshots, by schedd and time, and by time.
        self.queues: dict[tuple[str, int], bytes] = {}
        self.machines: dict[int, bytes] = {}
        self.size = 0

    @property
    def accounts(self) -> dict[int, list[Account]]:
        """By `job_number`, in the order in which they came."""
        for data in self._packed:
            for number, accounts in unpack_numbered(data).items():
                self._accounts.setdefault(number, []).extend(accounts)
        self._packed.clear()
        return self._accounts

    def add_jobs(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            if not _is_storable(job.record):
                self.unstorable.append(job.record.name)
                continue
            account = account_of(job)
            number = job_number(job.record.id.cluster, job.record.id.proc)
            self.accounts.setdefault(number, []).append(account)
            self.size += _RECORD_BYTES + len(account.ad)

    def add(self, batch: Batch) -> None:
        self.add_jobs(batch.jobs)
        for packed in batch.packed_jobs:
            self._packed.append(packed.data)
            self.size += packed.size
        self.cursors.update(batch.cursors)
        self.gaps.update({(gap.schedd, gap.start): gap for gap in batch.gaps})
        queues = {(queue.schedd, queue.time): pack_queue(queue) for queue in batch.queues}
        machines = {snapshot.time: pack_machines(snapshot) for snapshot in batch.machines}
        self.queues.update(queues)
        self.machines.update(machines)
        self.size += sum(map(len, [*queues.values(), *machines.values()]))

    def __getstate__(self) -> dict[str, Any]:
        """Pickle takes several times as long over so many named tuples."""
        packed = [pack_numbered(self._accounts), *self._packed]
        return vars(self) | {"_accounts": {}, "_packed": packed}

    def __bool__(self) -> bool:
        return any((self.accounts, self.cursors, self.gaps, self.queues, self.machines))

    def schedds(self) -> set[str]:
        of_jobs = (a.record.id.schedd for accounts in self.accounts.values() for a in accounts)
        return {*filter(None, of_jobs), *self.cursors, *(schedd for schedd, _ in self.queues)}


def pack_jobs(jobs: Iterable[Job]) -> PackedJobs | None:
    """For `Batch.packed_jobs`. None if any of them breaks JOB_RULE."""
    changes = JobChanges()
    changes.add_jobs(jobs)
    return None if changes.unstorable else PackedJobs(pack_numbered(changes.accounts), changes.size)


def job_number(cluster: int, proc: int) -> int:
    """One number for both, in their order."""
    return cluster * _PROCS + proc


def _is_storable(job: JobRecord) -> bool:
    return (
        0 <= job.id.cluster <= MAX_JOB_NUMBER
        and -1 <= job.id.proc <= MAX_JOB_NUMBER
        and EARLIEST_TIME <= job_time(job) <= LATEST_TIME
    )
