"""A simulated pool's queues, machines and finished jobs, as the records that a live pool gives."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from caraway.condor.ads.ad import Ad
from caraway.ingest.ad_fields import name_of
from caraway.ingest.machines import MachineRecorder
from caraway.ingest.queue_groups import QueueGrouper
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job, JobFilter
from caraway.model.jobs.privacy import without_private
from caraway.model.records import Batch
from caraway.model.snapshots import QueueSnapshot
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from collectors.lookup import QueuedJobs, queued_jobs

SNAPSHOT_SECONDS = 120
# A workload of more jobs than this keeps no finished ones. Its usage is then the accountant's.
MAX_RECORDED_JOBS_PER_HOUR = 20_000
# Of all schedds together. A job that has started is a group by itself.
MAX_SIMULATED_GROUPS = 20_000
MAX_BATCH_JOBS = 500

# Each is a write of several tables, so a pool that ends a job a second does not make one a second.
_HISTORY_SECONDS = 15
_BACKFILL_SNAPSHOT_SECONDS = 600


class SimulatedQueueReader:
    """The queued jobs of the last snapshot, in the process that samples the pool."""

    def __init__(self) -> None:
        self.latest: tuple[int, dict[str, list[Job]]] | None = None

    def read(self, wanted: JobFilter, queue: QueueSnapshot) -> QueuedJobs:
        if self.latest is None or self.latest[0] < queue.time:
            return QueuedJobs()
        time, by_schedd = self.latest
        of_cluster = wanted._replace(proc=None)
        groups = (job for job in by_schedd.get(queue.schedd, ()) if of_cluster.passes(job.record))
        return queued_jobs(_members(groups, wanted.proc), time)

    def close(self) -> None:
        self.latest = None


class JobRecorder:
    """Follows one run of a pool. While that is catching up, its samples come first."""

    def __init__(self, spec: PoolSpec, reader: SimulatedQueueReader) -> None:
        self.keeps_jobs = spec.workload.jobs_within(3600) <= MAX_RECORDED_JOBS_PER_HOUR
        self._machines = MachineRecorder(lambda knob: spec.config.text(knob, "NEGOTIATOR"))
        self._reader = reader
        self._cursor = self._history_time = 0
        self._finished: deque[Ad] = deque()
        self._snapshot_time = 0
        self._is_current = False

    def add_past(self, batch: Batch, pool: Pool, time: int) -> None:
        if time - self._snapshot_time >= _BACKFILL_SNAPSHOT_SECONDS:
            self._add_snapshots(batch, pool, time)
            self._is_current = False

    def add_present(self, batch: Batch, pool: Pool, time: int, interval: int) -> None:
        was_current, self._is_current = self._is_current, True
        if not was_current or time - self._snapshot_time >= SNAPSHOT_SECONDS:
            self._add_snapshots(batch, pool, time)
        if not self._history_time:
            # The back-fill's last samples are stored before its many finished jobs.
            self._history_time = time - _HISTORY_SECONDS
            return
        # With the queues too, or a job that ended between the two readings would be in neither.
        is_due = time == self._snapshot_time or time - self._history_time >= _HISTORY_SECONDS
        if self.keeps_jobs and is_due:
            ads, self._cursor = pool.finished_job_ads(self._cursor)
            self._finished += ads
            self._history_time = time
        for _ in range(min(len(self._finished), MAX_BATCH_JOBS * interval)):
            batch.jobs.append(_job(self._finished.popleft()))

    def _add_snapshots(self, batch: Batch, pool: Pool, time: int) -> None:
        self._snapshot_time = time
        self._machines.add(batch, pool.poll("slots"), time)
        ads = pool.queued_job_ads(grouped=True)
        by_schedd: defaultdict[str, list[Job]] = defaultdict(list)
        for job in map(_job, islice(ads, MAX_SIMULATED_GROUPS)):
            by_schedd[job.record.id.schedd].append(job)
        caveat = (
            "" if next(ads, None) is None else f"only {MAX_SIMULATED_GROUPS:,} groups were read"
        )
        for schedd in (name_of(ad, "schedd") for ad in pool.poll("schedd")):
            grouper = QueueGrouper()
            for job in by_schedd[schedd]:
                if "JobCount" in job.ad:
                    grouper.add_group(job.ad)
                else:
                    grouper.add_job(job.ad, job.record)
            batch.queues.append(grouper.snapshot(schedd, time, caveat))
            if self.keeps_jobs:
                batch.started[schedd] = [job for job in by_schedd[schedd] if job.record.runs]
        self._reader.latest = time, by_schedd


def _members(groups: Iterable[Job], wanted_proc: int | None) -> Iterator[Job]:
    """The jobs that grouped ads stand for. They have consecutive numbers."""
    for record, grouped, _ in groups:
        schedd, cluster, first, submitted = record.id
        procs = range(first, first + (JobAttributes(grouped).whole("jobcount") or 1))
        ad = without_private({n: v for n, v in grouped.items() if n not in ("JobCount", "JobIds")})
        if wanted_proc is not None:
            procs = range(max(procs.start, wanted_proc), min(procs.stop, wanted_proc + 1))
        for proc in procs:
            ids: Ad = {"ProcId": proc, "GlobalJobId": f"{schedd}#{cluster}.{proc}#{submitted}"}
            yield Job(record._replace(id=record.id._replace(proc=proc)), ad | ids)


def _job(ad: Ad) -> Job:
    return Job(job_from_ad(JobAttributes(ad)), ad)
