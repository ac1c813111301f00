"""One schedd's queue: its submitters, their jobs, and the autoclusters that these form."""

from collections.abc import Hashable

from caraway.twin.environment import Environment
from caraway.twin.schedd.autoclusters import Autocluster, Request, Requests
from caraway.twin.schedd.jobs import REMOVED, Job, Submitter
from caraway.twin.startd.slots import Slots
from caraway.twin.workload import Submission

MAX_QUEUED_JOBS = 4_000_000
_REBUILD_SECONDS = 1200


class JobQueue:
    """Survives a restart of its schedd."""

    def __init__(self, env: Environment, slots: Slots, requests: Requests, keep_jobs: bool) -> None:
        self._slots = slots
        self._start = requests.start
        self.history: list[Job] | None = [] if keep_jobs else None
        self._env = env
        self._autoclusters: dict[Hashable, Autocluster] = {}
        self._clusters = self._rebuilt = 0
        self.submitters: dict[str, Submitter] = {}
        self.listed: dict[Submitter, None] = {}  # those that still get a submitter ad
        self.jobs = self.submitted = 0
        self.dirty = False
        self.autoclusters = self.autoclusters_peak = 0

    def add(self, submission: Submission, request: Request, now: int) -> None:
        count = submission.count
        if self.jobs + count > MAX_QUEUED_JOBS:
            text = f"jobs were refused, because a queue holds at most {MAX_QUEUED_JOBS:,}"
            self._env.notes.add_once("full queue", submission.origin, text)
            return
        submitter = self.submitters.get(submission.submitter) or self._add_submitter(
            submission.submitter
        )
        autocluster = self._autoclusters.get(request.key) or self._add_autocluster(
            request, submission
        )
        self._clusters += 1
        job = Job(submitter, request, autocluster, self._clusters, count, submission.runtime, now)
        job.to_be_removed = submission.removed
        autocluster.jobs += count
        self.jobs += count
        self.submitted += count
        self._env.ledger.submitted += count
        for name, stored, true in request.rounded:
            self._env.ledger.add_rounded(name, count * stored, count * true)
        self.listed[submitter] = None
        self.make_idle(job)

    def make_idle(self, job: Job) -> None:
        submitter = job.submitter
        submitter.idle += job.count
        submitter.idle_cpus += job.count * job.request.cpus
        submitter.queue.add(job)
        self.dirty = True

    def remove_idle(self, job: Job, now: int) -> None:
        job.submitter.idle -= job.count
        job.submitter.idle_cpus -= job.count * job.request.cpus
        if not job.runs:
            self._env.ledger.add_wait(now - job.queued, job.count)
        self.retire(job, REMOVED, now)

    def retire(self, job: Job, status: int, now: int) -> None:
        job.status = status
        job.entered_status = now
        self.jobs -= job.count
        autocluster = job.autocluster
        autocluster.jobs -= job.count
        if not autocluster.jobs:
            del self._autoclusters[autocluster.key]
        if self.history is not None:
            self.history.append(job)

    def rebuild(self, now: int) -> None:
        """Autoclusters are counted only when the schedd sorts its queue, to look for a job."""
        self.dirty = False
        self._rebuilt = now
        self.autoclusters = len(self._autoclusters)
        if self.autoclusters > self.autoclusters_peak:
            self.autoclusters_peak = self.autoclusters

    def rebuild_if_old(self, now: int) -> None:
        if self.autoclusters and now - self._rebuilt >= _REBUILD_SECONDS:
            self.rebuild(now)

    def reload(self) -> None:
        self.submitted = self.autoclusters = 0
        self.dirty = True

    def _add_submitter(self, written: str) -> Submitter:
        name = self._env.with_domain(written)
        submitter = self.submitters.get(name) or Submitter(self._slots.holder(name))
        self.submitters[name] = self.submitters[written] = submitter
        return submitter

    def _add_autocluster(self, request: Request, submission: Submission) -> Autocluster:
        autocluster = self._autoclusters[request.key] = Autocluster(request, self._start)
        kinds = self._slots.empty_classes
        if not any(map(autocluster.fits, kinds)):
            autocluster.can_never_run = not any(map(autocluster.may_fit_part_of, kinds))
        if autocluster.can_never_run:
            self._env.notes.add_once(
                (request.cpus, request.memory), submission.origin, self._why_never(request)
            )
        return autocluster

    def _why_never(self, request: Request) -> str:
        kinds = self._slots.empty_classes
        if any(request.cpus <= kind.cpus and request.memory <= kind.memory for kind in kinds):
            return "jobs like this can never run: START or their Requirements refuses every slot"
        largest = max(kinds)
        return (
            f"jobs of {request.cpus} cores and {request.memory} MiB can never run: the largest "
            f"slot has {largest.cpus} and {largest.memory} MiB (see NUM_CPUS and MEMORY)"
        )
