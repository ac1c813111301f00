"""Jobs, and each submitter's queue of idle ones."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.classad import ClassAd
from caraway.twin.expressions import as_integer
from caraway.twin.schedd.autoclusters import Autocluster
from caraway.twin.schedd.requests import Request
from caraway.twin.startd.slot import Holder, Limits, Slot, SlotClass
from caraway.twin.workload import Submission, Workflow

IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5  # JobStatus
_RUN_ORDER = attrgetter("order", "proc")

Rejection = tuple[int, str]  # when, and why


class WorkflowManager(ABC):
    """The DAGMan or factory that submitted a job."""

    workflow: Workflow
    cluster: int
    submitted: int

    @abstractmethod
    def admit(self, job: "Job") -> None:
        """Number the job, which is about to be queued."""

    @abstractmethod
    def notice(self, job: "Job") -> None:
        """The job's status has changed."""

    @abstractmethod
    def attributes(self, job: "Job") -> Ad: ...

    @abstractmethod
    def to_come(self) -> Iterator[Submission]:
        """The members that it has yet to submit."""

    @abstractmethod
    def stop(self) -> None:
        """condor_rm: it submits nothing more."""

    def claim_time(self, job: "Job") -> int:
        """The KeepClaimIdle that it gives the job."""
        return 0

    def own_ad(self) -> Ad | None:
        """If it is a job itself."""
        return None

    def unmaterialized(self) -> int:
        return 0


class Job:
    """One job or, until they start, `count` jobs of one cluster with consecutive proc ids."""

    __slots__ = (
        *("autocluster", "checkpoints", "cluster", "committed", "count", "current_start"),
        *("entered_status", "first_start", "order", "proc", "queued", "remaining", "request"),
        *("manager", "ready", "runs", "status", "submission", "submitter", "wall_clock"),
        *("last_run", "plan", "rejection", "remarks", "slot"),
    )
    autocluster: Autocluster  # its queue gives it one

    def __init__(
        self,
        submitter: "Submitter",
        request: Request,
        submission: Submission,
        cluster: int,
        queued: int,
    ) -> None:
        self.submitter = submitter
        self.request = request
        self.cluster = cluster
        self.proc = 0
        self.submission = submission
        self.count = submission.count
        self.order = cluster - (request.priority << 40)
        self.remaining = submission.runtime
        self.manager: WorkflowManager | None = None
        self.status = IDLE
        self.queued = self.entered_status = queued
        self.ready = queued  # its wait for a slot counts from here: after any hold or deferral
        self.first_start = self.current_start = self.runs = self.last_run = 0
        self.checkpoints = request.checkpoints
        # The values last written to CommittedTime and RemoteWallClockTime, before any rounding.
        self.committed: float = request.committed
        self.wall_clock: float = 0
        self.slot: Slot | None = None  # of its latest run
        self.remarks: Ad | None = None  # the attributes that holds, evictions and failures set
        self.rejection: Rejection | None = None  # the negotiator's latest
        self.plan: object = None  # what periodic policies have in store, while it waits

    def remark(self, **attributes: Value) -> None:
        self.remarks = (self.remarks or {}) | attributes

    def tally(self, attribute: str) -> None:
        self.remark(**{attribute: as_integer((self.remarks or {}).get(attribute)) + 1})

    def renumber(self, cluster: int, proc: int) -> None:
        self.order += cluster - self.cluster
        self.cluster, self.proc = cluster, proc

    def has_failed(self) -> bool:
        """Of one that has left the queue. A removal that a history replays is no failure."""
        if self.status == REMOVED:
            return not (self.submission.removed and self.runs)
        return bool((self.remarks or {}).get("ExitCode", self.request.behaviour.exit_code))

    def waited_until(self) -> float:
        """When it first started, or else was held or removed. Infinite while it waits."""
        if self.runs:
            return self.first_start
        return math.inf if self.status == IDLE else self.entered_status

    def wait_so_far(self, now: int) -> int:
        return max(int(min(self.waited_until(), now)) - self.ready, 0)

    def split_first(self) -> "Job":
        first = Job(self.submitter, self.request, self.submission, self.cluster, self.queued)
        first.autocluster, first.remarks = self.autocluster, self.remarks
        first.proc, first.count, first.ready, first.manager = self.proc, 1, self.ready, self.manager
        self.proc += 1
        self.count -= 1
        return first


# The jobs of one autocluster and priority, oldest first, under the order of the oldest. The
# autocluster's number breaks the tie where the jobs of one cluster have come to differ.
IdleJobs = tuple[int, int, Autocluster, deque[Job]]


class IdleQueue:
    """Unmatched idle jobs in the order that they run: by priority, then cluster and proc id."""

    __slots__ = (
        *("_by_key", "_first", "_least_cpus", "_least_memory", "_lines", "_rejections"),
        "_runnable",
    )

    def __init__(self) -> None:
        self._lines: list[IdleJobs] = []  # sorted
        # Of each line's first job. Every cycle rejects thousands, and few are ever looked at.
        self._rejections: list[Rejection | None] = []
        self._first = 0  # the lines before it are set aside for the rest of a turn
        self._runnable = 0  # how many of the lines could ever run
        self._by_key: dict[tuple[Autocluster, int], deque[Job]] = {}
        # No line asks for less, so a search for a smaller slot's job ends at once.
        self._least_cpus = self._least_memory = math.inf

    def __iter__(self) -> Iterator[Job]:
        self._write_rejections()
        return (job for *_, line in self._lines for job in line)

    def count_requests(self) -> int:
        return len(self._lines) - self._first

    def any_can_run(self) -> bool:
        return self._runnable > 0

    def first(self) -> Autocluster | None:
        return self._lines[self._first][2] if self._first < len(self._lines) else None

    def add(self, job: Job) -> None:
        wanted = job.autocluster
        key = wanted, job.request.priority
        jobs = self._by_key.get(key)
        if jobs is None:
            jobs = self._by_key[key] = deque([job])
            self._insert((job.order, wanted.number, wanted, jobs))
            self._runnable += not wanted.can_never_run
            cpus, memory = _size(wanted)
            self._least_cpus = min(self._least_cpus, cpus)
            self._least_memory = min(self._least_memory, memory)
        elif job.order > jobs[-1].order:
            jobs.append(job)
        else:
            if is_first := _RUN_ORDER(job) < _RUN_ORDER(jobs[0]):
                self._write_rejections()
            insort(jobs, job, key=_RUN_ORDER)
            if is_first:
                self._reorder()

    def take_first(self) -> Job:
        return self._take(self._first)

    def take_fitting(self, kind: SlotClass, limits: Limits, rank: float) -> Job | None:
        """The next job for a claim: with its limits or none, and ranked no lower by the machine."""
        cpus, memory = kind.cpus, kind.memory
        if not self._runnable or cpus < self._least_cpus or memory < self._least_memory:
            return None
        for place, (_, _, wanted, _) in enumerate(self._lines):
            if (
                wanted.memory <= memory
                and wanted.cpus <= cpus
                and (not wanted.limits or wanted.limits == limits)
                and wanted.fits(kind)
                and (wanted.claim_rank(kind) if wanted.is_ranked else 0.0) >= rank
            ):
                return self._take(place)
        self._find_least()
        return None

    def remove(self, job: Job) -> bool:
        """Returns whether the job was in line. One that is matched is not."""
        key = job.autocluster, job.request.priority
        jobs = self._by_key.get(key, deque())
        place = bisect_left(jobs, _RUN_ORDER(job), key=_RUN_ORDER)
        if place == len(jobs) or jobs[place] is not job:
            return False
        if place == 0:
            self._write_rejections()
        del jobs[place]
        if not jobs:
            del self._by_key[key]
            self._runnable -= not job.autocluster.can_never_run
        if place == 0:
            self._reorder()
        return True

    def count_larger_than(self, cpus: int, memory: int) -> int:
        """How many of the first requests each need more of one, and name no limit."""
        if cpus >= self._least_cpus and memory >= self._least_memory:
            for count, (_, _, wanted, _) in enumerate(islice(self._lines, self._first, None)):
                if (wanted.memory <= memory and wanted.cpus <= cpus) or wanted.limits:
                    return count
            self._find_least()
        return self.count_requests()

    def reject(self, count: int, time: int, reason: str) -> None:
        """Set the first requests aside, to reach those behind them."""
        self._rejections[self._first : self._first + count] = [(time, reason)] * count
        self._first += count

    def restore_rejected(self) -> None:
        self._first = 0

    def take_all(self) -> list[Job]:
        jobs = list(self)
        self._lines.clear()
        self._rejections.clear()
        self._by_key.clear()
        self._runnable = 0
        return jobs

    def _take(self, place: int) -> Job:
        _, number, wanted, jobs = self._lines[place]
        job = jobs[0]
        if job.count > 1:
            return job.split_first()
        jobs.popleft()
        del self._lines[place]
        job.rejection = self._rejections.pop(place) or job.rejection
        if jobs:
            self._insert((jobs[0].order, number, wanted, jobs), place)
        else:
            self._runnable -= not wanted.can_never_run
            del self._by_key[wanted, job.request.priority]
        return job

    def _insert(self, line: IdleJobs, earliest: int = 0) -> None:
        place = bisect_right(self._lines, line, earliest)
        self._lines.insert(place, line)
        self._rejections.insert(place, None)

    def _write_rejections(self) -> None:
        """Before anyone looks at the jobs, or a line gets another first job."""
        for (*_, jobs), rejection in zip(self._lines, self._rejections, strict=True):
            jobs[0].rejection = rejection or jobs[0].rejection

    def _find_least(self) -> None:
        """After a search in vain, as the smallest jobs may have gone."""
        sizes = [_size(wanted) for _, _, wanted, _ in self._lines]
        self._least_cpus = min((cpus for cpus, _ in sizes), default=math.inf)
        self._least_memory = min((memory for _, memory in sizes), default=math.inf)

    def _reorder(self) -> None:
        lines = self._lines
        lines[:] = sorted((jobs[0].order, n, wanted, jobs) for _, n, wanted, jobs in lines if jobs)
        self._rejections = [None] * len(lines)


def _size(wanted: Autocluster) -> tuple[int, int]:
    """A request that names a limit is looked at whatever its size: the limit is tried first."""
    return (0, 0) if wanted.limits else (wanted.cpus, wanted.memory)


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
