"""Jobs, and each submitter's queue of idle ones."""

from collections import deque
from heapq import heapify, heappop, heappush, heapreplace

from caraway.twin.schedd.autoclusters import Autocluster, Request
from caraway.twin.startd.slots import Holder, SlotClass

IDLE, RUNNING, REMOVED, COMPLETED = 1, 2, 3, 4  # JobStatus


class Job:
    """One job or, until they start, `count` jobs of one cluster with consecutive proc ids."""

    __slots__ = (
        *("autocluster", "checkpoints", "cluster", "committed", "count", "current_start"),
        *("entered_status", "first_start", "order", "proc", "queued", "remaining", "request"),
        *("runs", "status", "to_be_removed", "submitter", "wall_clock"),
    )

    def __init__(
        self,
        submitter: "Submitter",
        request: Request,
        autocluster: Autocluster,
        cluster: int,
        count: int,
        runtime: float,
        queued: int,
    ) -> None:
        self.submitter = submitter
        self.request = request
        self.autocluster = autocluster
        self.cluster = cluster
        self.proc = 0
        self.count = count
        self.order = cluster - (request.priority << 40)
        self.remaining = runtime
        self.to_be_removed = False  # at the end of its runtime, as a replayed history says
        self.status = IDLE
        self.queued = self.entered_status = queued
        self.first_start = self.current_start = self.runs = 0
        self.checkpoints = request.checkpoints
        # The values last written to CommittedTime and RemoteWallClockTime, before any rounding.
        self.committed: float = request.committed
        self.wall_clock: float = 0

    def split_first(self) -> "Job":
        first = Job(
            self.submitter,
            self.request,
            self.autocluster,
            self.cluster,
            1,
            self.remaining,
            self.queued,
        )
        first.proc, first.to_be_removed = self.proc, self.to_be_removed
        self.proc += 1
        self.count -= 1
        return first


# The jobs of one autocluster and priority, oldest first, under the order of the oldest.
IdleJobs = tuple[int, deque[Job]]


class IdleQueue:
    """Unmatched idle jobs in the order that they run: by priority, then cluster and proc id."""

    __slots__ = ("_by_key", "lines", "viable")

    def __init__(self) -> None:
        self.lines: list[IdleJobs] = []  # a heap
        self.viable = 0  # how many of the lines could ever run
        self._by_key: dict[tuple[Autocluster, int], deque[Job]] = {}

    def add(self, job: Job) -> None:
        key = job.autocluster, job.request.priority
        jobs = self._by_key.get(key)
        if jobs is None:
            jobs = self._by_key[key] = deque([job])
            heappush(self.lines, (job.order, jobs))
            self.viable += not job.autocluster.hopeless
        elif job.order > jobs[-1].order:
            jobs.append(job)
        else:
            jobs.appendleft(job)
            self._reorder()

    def take_first(self) -> Job:
        jobs = self.lines[0][1]
        job = jobs[0]
        if job.count > 1:
            return job.split_first()
        jobs.popleft()
        if jobs:
            heapreplace(self.lines, (jobs[0].order, jobs))
        else:
            heappop(self.lines)
            self.viable -= 1
            del self._by_key[job.autocluster, job.request.priority]
        return job

    def take_fitting(self, kind: SlotClass) -> Job | None:
        passed: list[IdleJobs] = []
        job = None
        while self.viable and self.lines and job is None:
            if self.lines[0][1][0].autocluster.fits(kind):
                job = self.take_first()
            else:
                passed.append(heappop(self.lines))
        if passed:
            self.restore(passed)
        return job

    def restore(self, lines: list[IdleJobs]) -> None:
        """Put back lines that were popped to reach those behind them."""
        for line in lines:
            heappush(self.lines, line)

    def take_all(self) -> list[Job]:
        jobs = [job for _, line in self.lines for job in line]
        self.lines.clear()
        self._by_key.clear()
        self.viable = 0
        return jobs

    def _reorder(self) -> None:
        self.lines[:] = [(jobs[0].order, jobs) for _, jobs in self.lines]
        heapify(self.lines)


class Submitter:
    """One submitter at one schedd."""

    __slots__ = (
        *("advertised", "core_seconds", "holder", "idle", "idle_cpus", "last_active", "name"),
        *("queue", "running", "running_weight", "updates"),
    )

    def __init__(self, holder: Holder) -> None:
        self.name = holder.name
        self.holder = holder
        self.queue = IdleQueue()
        self.idle = self.idle_cpus = self.running = 0
        self.running_weight = 0.0
        self.core_seconds = 0.0
        self.advertised = self.last_active = self.updates = 0
