"""Jobs whose last record shows them queued, although a later queue lacks them."""

from collections.abc import Sequence

from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobRecord
from caraway.model.snapshots import QueueSnapshot


class DepartedJobs:
    def __init__(self, queues: Sequence[QueueSnapshot]) -> None:
        self._queues = {queue.schedd: _Contents(queue) for queue in queues if not queue.caveat}
        if len(queues) == len(self._queues) == 1:
            # An event log names no schedd.
            self._queues[""] = self._queues[queues[0].schedd]

    def has_left(self, job: JobRecord) -> bool:
        queue = self._queues.get(job.id.schedd)
        if queue is None or job.finished or job.role == "factory" or job.as_of >= queue.time:
            return False
        # condor_q shows only its caller's jobs unless it is told otherwise.
        is_covered = job.submitter in queue.submitters or job.source == "queue"
        return is_covered and job.name not in queue.jobs and job.submitter not in queue.unnamed

    def settled(self, job: Job) -> Job:
        """One that has left ended in a way that is not known, and runs no more."""
        if not self.has_left(job.record):
            return job
        runs = tuple(run._replace(over=True) for run in job.record.runs)
        record = job.record._replace(status="unknown", runs=runs, to_come=0)
        return job._replace(record=record, ad=job.ad | {"JobStatus": None})


class _Contents:
    def __init__(self, queue: QueueSnapshot) -> None:
        self.time = queue.time
        self.jobs = {job for group in queue.groups for job in group.jobs}
        self.submitters = {group.submitter for group in queue.groups}
        self.unnamed = {group.submitter for group in queue.groups if len(group.jobs) < group.size}
