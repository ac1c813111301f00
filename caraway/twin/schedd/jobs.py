"""Jobs, and each submitter's queue of idle ones."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from heapq import heapify, heappop, heappush, heapreplace
from operator import attrgetter

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.classad import ClassAd
from caraway.twin.expressions import as_integer
from caraway.twin.schedd.autoclusters import Autocluster
from caraway.twin.schedd.requests import Request
from caraway.twin.startd.slot import Holder, Limits, Slot, SlotClass

IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5  # JobStatus
_RUN_ORDER = attrgetter("order", "proc")


class Job:
    """One job or, until they start, `count` jobs of one cluster with consecutive proc ids."""

    __slots__ = (
        *("autocluster", "checkpoints", "cluster", "committed", "count", "current_start"),
        *("entered_status", "first_start", "order", "proc", "queued", "remaining", "request"),
        *("runs", "status", "to_be_removed", "submitter", "wall_clock"),
        *("last_run", "plan", "rejection", "remarks", "slot"),
    )
    autocluster: Autocluster  # its queue gives it one

    def __init__(
        self,
        submitter: "Submitter",
        request: Request,
        cluster: int,
        count: int,
        runtime: float,
        queued: int,
    ) -> None:
        self.submitter = submitter
        self.request = request
        self.cluster = cluster
        self.proc = 0
        self.count = count
        self.order = cluster - (request.priority << 40)
        self.remaining = runtime
        self.to_be_removed = False  # at the end of its runtime, as a replayed history says
        self.status = IDLE
        self.queued = self.entered_status = queued
        self.first_start = self.current_start = self.runs = self.last_run = 0
        self.checkpoints = request.checkpoints
        # The values last written to CommittedTime and RemoteWallClockTime, before any rounding.
        self.committed: float = request.committed
        self.wall_clock: float = 0
        self.slot: Slot | None = None  # of its latest run
        self.remarks: Ad | None = None  # the attributes that holds, evictions and failures set
        self.rejection: tuple[int, str] | None = None  # the negotiator's latest: when, and why
        self.plan: object = None  # what periodic policies have in store, while it waits

    def remark(self, **attributes: Value) -> None:
        self.remarks = (self.remarks or {}) | attributes

    def tally(self, attribute: str) -> None:
        self.remark(**{attribute: as_integer((self.remarks or {}).get(attribute)) + 1})

    def split_first(self) -> "Job":
        first = Job(self.submitter, self.request, self.cluster, 1, self.remaining, self.queued)
        first.autocluster, first.remarks = self.autocluster, self.remarks
        first.proc, first.to_be_removed = self.proc, self.to_be_removed
        self.proc += 1
        self.count -= 1
        return first


# The jobs of one autocluster and priority, oldest first, under the order of the oldest. The
# autocluster's number breaks the tie where the jobs of one cluster have come to differ.
IdleJobs = tuple[int, int, deque[Job]]


class IdleQueue:
    """Unmatched idle jobs in the order that they run: by priority, then cluster and proc id."""

    __slots__ = ("_by_key", "_lines", "_runnable", "_skipped")

    def __init__(self) -> None:
        self._lines: list[IdleJobs] = []  # a heap
        self._skipped: list[IdleJobs] = []
        self._runnable = 0  # how many of the lines could ever run
        self._by_key: dict[tuple[Autocluster, int], deque[Job]] = {}

    def __iter__(self) -> Iterator[Job]:
        return (job for *_, line in self._lines for job in line)

    def count_requests(self) -> int:
        return len(self._lines)

    def any_can_run(self) -> bool:
        return self._runnable > 0

    def first(self) -> Autocluster | None:
        return self._lines[0][2][0].autocluster if self._lines else None

    def add(self, job: Job) -> None:
        key = job.autocluster, job.request.priority
        jobs = self._by_key.get(key)
        if jobs is None:
            jobs = self._by_key[key] = deque([job])
            heappush(self._lines, (job.order, job.autocluster.number, jobs))
            self._runnable += not job.autocluster.can_never_run
        elif job.order > jobs[-1].order:
            jobs.append(job)
        else:
            insort(jobs, job, key=_RUN_ORDER)
            if jobs[0] is job:
                self._reorder()

    def take_first(self) -> Job:
        jobs = self._lines[0][2]
        job = jobs[0]
        if job.count > 1:
            return job.split_first()
        jobs.popleft()
        if jobs:
            heapreplace(self._lines, (jobs[0].order, job.autocluster.number, jobs))
        else:
            heappop(self._lines)
            self._runnable -= not job.autocluster.can_never_run
            del self._by_key[job.autocluster, job.request.priority]
        return job

    def take_fitting(self, kind: SlotClass, limits: Limits, rank: float) -> Job | None:
        """The next job for a claim: with its limits or none, and ranked no lower by the machine."""
        job = None
        while self._runnable and self._lines and job is None:
            wanted = self._lines[0][2][0].autocluster
            if (
                (not wanted.limits or wanted.limits == limits)
                and wanted.fits(kind)
                and (wanted.claim_rank(kind) if wanted.is_ranked else 0.0) >= rank
            ):
                job = self.take_first()
            else:
                self.skip_first()
        if self._skipped:
            self.restore_skipped()
        return job

    def remove(self, job: Job) -> bool:
        """Returns whether the job was in line. One that is matched is not."""
        key = job.autocluster, job.request.priority
        jobs = self._by_key.get(key, deque())
        place = bisect_left(jobs, _RUN_ORDER(job), key=_RUN_ORDER)
        if place == len(jobs) or jobs[place] is not job:
            return False
        del jobs[place]
        if not jobs:
            del self._by_key[key]
            self._runnable -= not job.autocluster.can_never_run
        if place == 0:
            self._reorder()
        return True

    def reject_first(self, time: int, reason: str) -> None:
        self._lines[0][2][0].rejection = time, reason
        self.skip_first()

    def skip_first(self) -> None:
        """Set the first request aside, to reach those behind it."""
        self._skipped.append(heappop(self._lines))

    def restore_skipped(self) -> None:
        for line in self._skipped:
            heappush(self._lines, line)
        self._skipped.clear()

    def take_all(self) -> list[Job]:
        jobs = list(self)
        self._lines.clear()
        self._by_key.clear()
        self._runnable = 0
        return jobs

    def _reorder(self) -> None:
        self._lines[:] = [(jobs[0].order, number, jobs) for _, number, jobs in self._lines if jobs]
        heapify(self._lines)


class Submitter:
    """One submitter at one schedd."""

    __slots__ = (
        *("advertised", "core_seconds", "holder", "idle", "idle_cpus", "last_active", "name"),
        *("queue", "running", "running_weight", "updates", "ad", "class_ad", "held"),
    )

    def __init__(self, holder: Holder, user: str) -> None:
        """`user` is its name without the group and the domain."""
        account, _, domain = holder.name.rpartition("@")
        self.ad: Ad = {"Owner": user, "User": f"{user}@{domain}", "AcctGroupUser": user}
        self.ad["AccountingGroup"] = account
        if account != user:
            self.ad["AcctGroup"] = account.removesuffix(f".{user}")
        self.class_ad = ClassAd(self.ad)
        self.name = holder.name
        self.holder = holder
        self.queue = IdleQueue()
        self.idle = self.idle_cpus = self.running = self.held = 0
        self.running_weight = 0.0
        self.core_seconds = 0.0
        self.advertised = self.last_active = self.updates = 0
