"""What batches add to one pool's jobs, queues and machines, with nothing private left in it."""

from typing import Any

from caraway.limits import MAX_JOB_NUMBER
from caraway.model.jobs.job import HistoryGap, job_time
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
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME

JOB_RULE = f"a cluster or proc is from 0 to {MAX_JOB_NUMBER:,}, and a date is from 1970 to 9999"

_PROCS = 2**32
# About what a job's record takes in memory.
_RECORD_BYTES = 1200


class JobChanges:
    def __init__(self) -> None:
        # By `job_number`.
        self.accounts: dict[int, list[Account]] = {}
        # The names of the jobs that break JOB_RULE.
        self.unstorable: list[str] = []
        self.cursors: dict[str, str] = {}
        self.gaps: dict[tuple[str, int], HistoryGap] = {}
        # Packed snapshots, by schedd and time, and by time.
        self.queues: dict[tuple[str, int], bytes] = {}
        self.machines: dict[int, bytes] = {}
        self.size = 0

    def add(self, batch: Batch) -> None:
        for job in batch.jobs:
            if not _is_storable(job.record):
                self.unstorable.append(job.record.name)
                continue
            account = account_of(job)
            number = job_number(job.record.id.cluster, job.record.id.proc)
            self.accounts.setdefault(number, []).append(account)
            self.size += _RECORD_BYTES + len(account.ad)
        self.cursors.update(batch.cursors)
        self.gaps.update({(gap.schedd, gap.start): gap for gap in batch.gaps})
        queues = {(queue.schedd, queue.time): pack_queue(queue) for queue in batch.queues}
        machines = {snapshot.time: pack_machines(snapshot) for snapshot in batch.machines}
        self.queues.update(queues)
        self.machines.update(machines)
        self.size += sum(map(len, [*queues.values(), *machines.values()]))

    def merge(self, other: "JobChanges") -> None:
        for number, accounts in other.accounts.items():
            self.accounts.setdefault(number, []).extend(accounts)
        self.cursors.update(other.cursors)
        self.gaps.update(other.gaps)
        self.queues.update(other.queues)
        self.machines.update(other.machines)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle takes several times as long over so many named tuples."""
        return vars(self) | {"accounts": pack_numbered(self.accounts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, accounts=unpack_numbered(state["accounts"]))

    def __bool__(self) -> bool:
        return any((self.accounts, self.cursors, self.gaps, self.queues, self.machines))

    def schedds(self) -> set[str]:
        of_jobs = (a.record.id.schedd for accounts in self.accounts.values() for a in accounts)
        return {*filter(None, of_jobs), *self.cursors, *(schedd for schedd, _ in self.queues)}


def job_number(cluster: int, proc: int) -> int:
    """One number for both, in their order."""
    return cluster * _PROCS + proc


def _is_storable(job: JobRecord) -> bool:
    return (
        0 <= job.id.cluster <= MAX_JOB_NUMBER
        and -1 <= job.id.proc <= MAX_JOB_NUMBER
        and EARLIEST_TIME <= job_time(job) <= LATEST_TIME
    )
