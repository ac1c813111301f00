"""The stored jobs that were in a pool's queues during a period."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from caraway.clone.figures import Period
from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.condor.ads.ad import Ad, Value
from caraway.errors import InputError
from caraway.limits import MAX_CLONED_JOBS, MAX_JOBS_IN_ROW
from caraway.model.history import History
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import JobFilter, job_time
from caraway.model.jobs.membership import is_dagman
from caraway.model.jobs.record import JobRecord
from caraway.state.staleness import MAX_QUEUE_AGE
from caraway.twin.workload import fields
from caraway.twin.workload.as_submitted import as_submitted
from caraway.twin.workload.membership import DagmanJob, Member, Place, dagman_of
from caraway.twin.workload.model import Apart

# A history is taken to reach back to its first job if it has this share of the clusters since.
_WHOLE = 0.8
_JOBS_PER_REPORT = 2000


class PastRun(NamedTuple):
    start: int
    end: int
    machine: str
    committed: int
    # No ad dated it, so `start` is the earliest that it can have been.
    is_guess: bool = False


class PastJob(NamedTuple):
    """They sort in the order of submission."""

    submitted: int
    schedd: str
    cluster: int
    proc: int
    submitter: str
    cpus: int
    memory: int | None
    disk: float
    hosts: int
    attributes: Mapping[str, Value]
    runs: tuple[PastRun, ...]
    # Otherwise it is still idle, or in its last run if it is `running`.
    finished: bool
    running: bool = False
    removed: bool = False
    memory_used: float | None = None
    # The seconds of its last run that went on starting and ending it.
    overhead: float | None = None
    # Those of them before the job was executing.
    setup: float | None = None
    # Epoch seconds, or 0: when its hold ended, and when it was to execute.
    released: int = 0
    deferral: int = 0
    apart: Apart = ""
    # It may be a node of a DAG, but is not known as one.
    partial: bool = False
    member: Member | None = None
    place: Place | None = None

    @property
    def ended(self) -> float:
        return self.runs[-1].end if self.finished else math.inf

    @property
    def name(self) -> str:
        return f"{self.cluster}.{self.proc}"

    def as_of(self, time: int) -> "PastJob":
        """With no more than was known at that time."""
        if self.finished and self.runs[-1].end <= time:
            return self
        runs = [run._replace(end=min(run.end, time)) for run in self.runs if run.start <= time]
        running = bool(runs) and (runs[-1].end == time or self.running)
        untimed = self._replace(overhead=None, setup=None)
        return untimed._replace(runs=tuple(runs), finished=False, running=running, removed=False)


class PastJobs(NamedTuple):
    jobs: list[PastJob]
    # By the reason, how many were left out.
    dropped: Counter[str]
    # By schedd and cluster, when it was submitted. Those of the dropped jobs are there too.
    clusters: dict[str, dict[int, int]]
    # The schedd, cluster and proc of the dropped jobs.
    others: set[tuple[str, int, int]]
    # By schedd and cluster.
    dagmen: dict[tuple[str, int], DagmanJob]

    def whole_since(self, first_end: int, queued: Iterable[PastJob]) -> int:
        """A rotated history lacks the jobs that ended before its first, but not longer ones."""
        since: list[int] = []
        clusters = {schedd: dict(known) for schedd, known in self.clusters.items()}
        for job in queued:
            clusters.get(job.schedd, {}).setdefault(job.cluster, job.submitted)
        for submitted in clusters.values():
            early = [cluster for cluster, time in submitted.items() if time <= first_end]
            if early and len(early) < _WHOLE * (max(early) - min(early) + 1):
                return first_end
            since += submitted.values()
        return min(since, default=first_end)


def read_past_jobs(
    history: History,
    pool: str,
    period: Period,
    newest: int,
    carried: CarriedAttributes,
    progress: Callable[[float], None],
    queues: Mapping[str, int] | None = None,
) -> PastJobs:
    """`newest` is the time of the pool's last news of any job.

    With the times of schedds' `queues`, only the jobs that had left by then are read.
    """
    where = JobFilter(period[0], submitted_by=period[1])
    if queues is not None:
        where = where._replace(end=newest, finished=True)
    if (count := history.count_jobs(pool, where)) > MAX_CLONED_JOBS:
        message = f"the period has {count:,} jobs, and a clone takes {MAX_CLONED_JOBS:,}"
        raise InputError(f"{message}; give a shorter one", option="from")
    found = PastJobs([], Counter(), defaultdict(dict), set(), {})
    for place, (record, ad, _) in enumerate(history.jobs(pool, where)):
        if place % _JOBS_PER_REPORT == 0:
            progress(place / max(count, place + 1))
        schedd, cluster, proc, submitted = record.id
        if queues and job_time(record) > queues.get(schedd, period[1]):
            continue
        found.clusters[schedd].setdefault(cluster, submitted or 0)
        # A job that no later queue or history mentions is not known to have gone on.
        over = record.finished or job_time(record) < newest - MAX_QUEUE_AGE
        if reason := _reason_to_drop(record, over or record.status in ("held", "unknown")):
            found.others.add((schedd, cluster, proc))
            if is_dagman(JobAttributes(ad)):
                ended = job_time(record) if over else math.inf
                found.dagmen[schedd, cluster] = dagman_of(submitted or 0, ended, ad)
            else:
                found.dropped[reason] += 1
            continue
        found.jobs.append(past_job(record, ad, carried, over))
    return found


def past_job(record: JobRecord, ad: Ad, carried: CarriedAttributes, over: bool) -> PastJob:
    schedd, cluster, proc, submitted = record.id
    asked, runs, attributes = record.requested, record.runs, JobAttributes(ad)
    cpus, memory, released, deferral, apart, member = as_submitted(record, ad, attributes)
    disk, executing = ad.get("RequestDisk"), ad.get("ActivationExecutionDuration")
    if not isinstance(disk, int | float):
        disk = attributes.positive("requestdisk") if disk else None
    overhead, setup = None, ad.get("ActivationSetupDuration")
    if isinstance(executing, int | float) and record.status == "completed" and runs:
        overhead = runs[-1].seconds - executing
    return PastJob(
        submitted or 0,
        sys.intern(schedd),
        cluster,
        proc,
        sys.intern(record.submitter or "unknown"),
        min(cpus, fields.MAX_CPUS),
        memory and min(memory, fields.MAX_MEMORY),
        disk or 0,
        min(record.hosts, MAX_JOBS_IN_ROW),
        carried.of(ad, asked.gpus),
        tuple(PastRun(r.start, r.end, sys.intern(r.machine), r.committed) for r in runs),
        finished=over or record.status in ("held", "unknown"),
        running=not over and record.status == "running" and bool(runs),
        removed=record.status != "completed" and (over or record.status == "held"),
        memory_used=record.memory_used,
        overhead=overhead,
        setup=setup if isinstance(setup, int | float) else None,
        released=released,
        deferral=deferral,
        apart=apart,
        member=member,
    )


def in_period(jobs: Iterable[PastJob], start: int, end: int) -> list[PastJob]:
    return [
        job
        for job in jobs
        if job.submitted <= end and (not job.finished or job.runs[-1].end >= start)
    ]


def _reason_to_drop(job: JobRecord, over: bool) -> str | None:
    if job.role != "slot":
        return "took no slot"
    if over and not job.runs:
        return "were held or removed before they ever ran"
    return None
