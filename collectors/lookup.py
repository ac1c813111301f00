"""One submitter's or one job's ads as they are in the queue now, for any kind of pool."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from caraway.model.history import History
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.corrections import STATUS_CODES
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job, JobFilter
from caraway.model.snapshots import QueueGroup, QueueSnapshot, job_numbers
from caraway.state import PoolState
from caraway.state.workflows import Workflow
from caraway.store.users import UsersStore
from caraway.workflows.listing import with_queued
from caraway.workflows.members import Member, Members

# Of each schedd.
MAX_JOBS_LOOKED_UP = 1000
# After this long, a lookup asks no further schedd.
MAX_ASKING_SECONDS = 5.0


class QueuedJobs(NamedTuple):
    jobs: tuple[Job, ...] = ()
    time: int | None = None
    # Sentences on what is missing, and why.
    notes: tuple[str, ...] = ()


class QueueReader(Protocol):
    def read(self, wanted: JobFilter, queue: QueueSnapshot) -> QueuedJobs:
        """The jobs of the snapshot's schedd. If it cannot tell, the time is None."""

    def close(self) -> None: ...


class JobLookup:
    """A pool with no reader, or whose reader cannot tell, is answered from what is stored."""

    def __init__(self, history: History, readers: Mapping[str, QueueReader] | None = None) -> None:
        self._history = history
        self._readers = readers or {}

    def of_submitter(self, pool: str, submitter: str) -> QueuedJobs:
        return self._find(pool, JobFilter(submitter=submitter, finished=False))

    def of_job(self, pool: str, cluster: int, proc: int, schedd: str = "") -> QueuedJobs:
        wanted = JobFilter(schedd=schedd or None, cluster=cluster, proc=proc, finished=False)
        return self._find(pool, wanted)

    def of_workflow(
        self, pool: str, workflow: Workflow, members: Members, at: int | None
    ) -> list[Member]:
        """Its stored jobs and, unless it has ended or the past is asked for, its queued ones."""
        if workflow.outcome or at is not None:
            return members.jobs
        return with_queued(members, self.of_submitter(pool, workflow.submitter).jobs)

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def _find(self, pool: str, wanted: JobFilter) -> QueuedJobs:
        state = PoolState(self._history, pool).as_of_queues()
        is_imported = state.info is not None and state.info.origin == "imported"
        if is_imported and self._history.count_jobs(pool, wanted):
            stored = self._history.jobs(pool, wanted, with_ads=True)
            jobs = (job for job in stored if not state.departed_jobs.has_left(job.record))
            found = queued_jobs(jobs, None)
            return found._replace(time=max((job.record.as_of for job in found.jobs), default=None))
        queues = (each for each in state.queues.queues if wanted.schedd in (None, each.schedd))
        reader, deadline = self._readers.get(pool), time.monotonic() + MAX_ASKING_SECONDS
        parts = [
            _of_schedd(reader if time.monotonic() < deadline else None, wanted, queue)
            for queue in queues
        ]
        parts = list(map(self._permitted, parts))
        return QueuedJobs(
            tuple(job for part in parts for job in part.jobs),
            min((part.time for part in parts if part.time and part.jobs), default=None),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def _permitted(self, found: QueuedJobs) -> QueuedJobs:
        """A schedd gives anybody's job, and one reply serves all who ask."""
        if not isinstance(store := self._history, UsersStore):
            return found
        own = (job for job in found.jobs if store.owns(job.record.owner, job.record.submitter))
        return found._replace(jobs=tuple(own))


def _of_schedd(reader: QueueReader | None, wanted: JobFilter, queue: QueueSnapshot) -> QueuedJobs:
    read = reader.read(wanted, queue) if reader else QueuedJobs()
    if read.time is not None:
        return read
    named = queued_jobs(_named_jobs(queue, wanted), queue.time)
    note = "These are only the jobs that the last snapshot of the queue names."
    return named._replace(notes=(*read.notes, *named.notes, *([note] if named.jobs else [])))


def queued_jobs(jobs: Iterable[Job], as_of: int | None) -> QueuedJobs:
    """The first of the jobs, in order, with a note if there are more."""
    first = list(islice(jobs, MAX_JOBS_LOOKED_UP + 1))
    notes = []
    if len(first) > MAX_JOBS_LOOKED_UP:
        notes.append(f"Only {MAX_JOBS_LOOKED_UP:,} of a schedd's queued jobs are listed.")
    first.sort(key=lambda job: job.record.id[:3])
    return QueuedJobs(tuple(first[:MAX_JOBS_LOOKED_UP]), as_of, tuple(notes))


def groups_of(queue: QueueSnapshot, wanted: JobFilter) -> Sequence[QueueGroup]:
    return [group for group in queue.groups if wanted.submitter in (None, group.submitter)]


def _named_jobs(queue: QueueSnapshot, wanted: JobFilter) -> Iterator[Job]:
    one = f"{wanted.cluster}.{wanted.proc}"
    for group in groups_of(queue, wanted):
        names = group.jobs if wanted.cluster is None else [one] * (one in group.jobs)
        for cluster, proc in map(job_numbers, names):
            own = {"ClusterId": cluster, "ProcId": proc, "JobStatus": STATUS_CODES[group.status]}
            ad = group.ad | own
            record = job_from_ad(JobAttributes(ad), queue.time)
            named = record.id._replace(schedd=queue.schedd)
            yield Job(record._replace(id=named, submitter=group.submitter), ad)
