"""The half of MemoryHistory that is about jobs, queues and machines."""

from collections.abc import Iterable, Iterator

from caraway.model.jobs.job import ALL_JOBS, HistoryGap, Job, JobFilter, job_time
from caraway.model.jobs.record import JobRecord
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.runs import RunTable
from caraway.model.usage.table import DAY, UsageTable
from caraway.model.usage.tally import TIME
from caraway.store.jobs.accounts import Accounts, add_accounts, record_of
from caraway.store.jobs.changes import JobChanges
from caraway.store.jobs.packing import job_of, unpack_snapshot


class MemoryJobs:
    """See JobHistory for what each method returns."""

    def _job_changes(self, pool: str) -> JobChanges:
        """All that was ever added to a pool."""
        raise NotImplementedError

    def jobs(
        self,
        pool: str,
        where: JobFilter = ALL_JOBS,
        *,
        newest_first: bool = False,
        offset: int = 0,
        limit: int | None = None,
        with_ads: bool = True,
    ) -> Iterator[Job]:
        found = [accounts for job, accounts in self._ordered(pool) if where.passes(job)]
        if newest_first:
            found.reverse()
        return (job_of(accounts, with_ads) for accounts in found[offset:][:limit])

    def count_jobs(self, pool: str, where: JobFilter = ALL_JOBS) -> int:
        return sum(where.passes(job) for job, _ in self._ordered(pool))

    def job_span(self, pool: str) -> tuple[int, int] | None:
        found = self._ordered(pool)
        return (job_time(found[0][0]), job_time(found[-1][0])) if found else None

    def job_schedds(self, pool: str) -> list[str]:
        return sorted(filter(None, self._job_changes(pool).schedds()))

    def usage(
        self,
        pool: str,
        by: str,
        start: int | None = None,
        end: int | None = None,
        name: str | None = None,
    ) -> UsageTable:
        table = RunTable([job for job, _ in self._ordered(pool)]).usage_by(by, start, end)
        return table if name is None else table.named(name)

    def usage_span(self, pool: str) -> tuple[int, int] | None:
        days = (self.usage(pool, "schedd").sums.keys[TIME] // DAY * DAY).tolist()
        return (min(days), max(days) + DAY) if days else None

    def jobs_expired_until(self, pool: str) -> int | None:
        return None

    def history_cursors(self, pool: str) -> dict[str, str]:
        return dict(self._job_changes(pool).cursors)

    def history_gaps(self, pool: str) -> list[HistoryGap]:
        return sorted(self._job_changes(pool).gaps.values())

    def queues(self, pool: str, at: int | None = None) -> list[QueueSnapshot]:
        packed = sorted(self._job_changes(pool).queues.items())
        newest = {schedd: blob for (schedd, time), blob in packed if at is None or time <= at}
        return [unpack_snapshot(blob, QueueSnapshot) for blob in newest.values()]

    def queue_times(self, pool: str, start: int | None = None, end: int | None = None) -> list[int]:
        return _within((time for _, time in self._job_changes(pool).queues), start, end)

    def machines(self, pool: str, at: int | None = None) -> MachineSnapshot | None:
        times = self.machine_times(pool, end=at)
        packed = self._job_changes(pool).machines
        return unpack_snapshot(packed[times[-1]], MachineSnapshot) if times else None

    def machine_times(
        self, pool: str, start: int | None = None, end: int | None = None
    ) -> list[int]:
        return _within(self._job_changes(pool).machines, start, end)

    def _ordered(self, pool: str) -> list[tuple[JobRecord, Accounts]]:
        found = [
            (record_of(accounts), accounts)
            for _, offered in sorted(self._job_changes(pool).accounts.items())
            for accounts in add_accounts([], offered)
        ]
        return sorted(found, key=lambda each: job_time(each[0]))


def _within(times: Iterable[int], start: int | None, end: int | None) -> list[int]:
    return sorted({t for t in times if (start is None or t >= start) and (end is None or t <= end)})
