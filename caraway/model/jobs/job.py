"""A job as a history takes and gives it, and the ways to ask for jobs."""

from typing import Literal, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.record import JobRecord, JobRun, JobStatus
from caraway.model.jobs.user import is_in_domain


class Job(NamedTuple):
    record: JobRecord
    # A history drops the private attributes. A job known only from an event log has few or none.
    ad: Ad
    # Filled in by a history: the runs one by one, as far as epochs and event logs tell of them.
    known_runs: tuple[JobRun, ...] = ()


class HistoryGap(NamedTuple):
    """A time whose finished jobs a schedd's history no longer gave when it was read."""

    schedd: str
    start: int
    end: int
    # They had rotated away, lay past the limit of a query, or are known only from the schedd's
    # counters. It is empty where the first two cannot be told apart.
    cause: Literal["rotation", "limit", "count", ""] = ""


class JobFilter(NamedTuple):
    """A job passes if it meets every condition that is given."""

    # The range of `job_time`, with both ends.
    start: int | None = None
    end: int | None = None
    submitter: str | None = None
    schedd: str | None = None
    # Where it last ran.
    machine: str | None = None
    status: JobStatus | None = None
    finished: bool | None = None
    failed: bool | None = None
    cluster: int | None = None
    # Counts only together with a cluster.
    proc: int | None = None
    submitted_by: int | None = None
    started_by: int | None = None
    owner: str | None = None
    # The submitter's, in any letter case.
    domain: str | None = None

    def passes(self, job: JobRecord) -> bool:
        wanted_and_found = (
            (self.submitter, job.submitter),
            (self.owner, job.owner),
            (self.schedd, job.id.schedd),
            (self.machine, last_machine(job)),
            (self.status, job.status),
            (self.finished, job.finished),
            (self.failed, job.failed),
            (self.cluster, job.id.cluster),
            (None if self.cluster is None else self.proc, job.id.proc),
        )
        latest_and_found = (
            (self.end, job_time(job)),
            (self.submitted_by, job.id.submitted),
            (self.started_by, first_start(job)),
        )
        return (
            (self.start is None or job_time(job) >= self.start)
            and is_in_domain(job.submitter, self.domain)
            and all(wanted in (None, found) for wanted, found in wanted_and_found)
            and all(
                latest is None or (found is not None and found <= latest)
                for latest, found in latest_and_found
            )
        )


ALL_JOBS = JobFilter()


def job_time(job: JobRecord) -> int:
    """When a job ended or, if it has not, when it was last seen."""
    return max(job.as_of, job.runs[-1].end) if job.runs else job.as_of


def first_start(job: JobRecord) -> int | None:
    return job.runs[0].start if job.runs else None


def last_machine(job: JobRecord) -> str:
    return job.runs[-1].machine if job.runs else ""
