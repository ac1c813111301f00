"""The matches that a schedd has been given, until each is a claim or has failed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from caraway.twin.environment import Environment
from caraway.twin.schedd.job_queue import JobQueue
from caraway.twin.schedd.jobs import IdleQueue, Job
from caraway.twin.schedd.shadows import Shadows
from caraway.twin.startd.slot import Slot, Successor
from caraway.twin.startd.slots import Slots, dynamic_class
from caraway.twin.startd.startds import Startds

_STOCK_MAX_JOBS_RUNNING = 10_000


class _Filling(NamedTuple):
    """A partitionable slot whose leftovers go to a submitter's jobs, one every `seconds`."""

    slot: Slot
    queue: IdleQueue
    seconds: float


class Matches:
    def __init__(
        self, env: Environment, slots: Slots, startds: Startds, queue: JobQueue, shadows: Shadows
    ) -> None:
        config, self._clock, self._jitter = env.config, env.clock, env.jitter
        self._claim_seconds = config.real("SIM_CLAIM_SECONDS")
        self._slots, self._startds = slots, startds
        self._queue, self._shadows = queue, shadows
        self._fill_leftovers = slots.weighted
        if config.is_set("CLAIM_PARTITIONABLE_LEFTOVERS", "SCHEDD"):
            self._fill_leftovers = config.boolean("CLAIM_PARTITIONABLE_LEFTOVERS", "SCHEDD")
        self.max_jobs_running = max(_STOCK_MAX_JOBS_RUNNING, slots.cores)
        if config.is_set("MAX_JOBS_RUNNING", "SCHEDD"):
            self.max_jobs_running = config.integer("MAX_JOBS_RUNNING", "SCHEDD")
        self._limited = self.max_jobs_running < slots.cores
        self._jobs: dict[Slot, Job] = {}

    def jobs(self) -> Iterable[Job]:
        return self._jobs.values()

    def has_room(self) -> bool:
        """Whether MAX_JOBS_RUNNING allows another match."""
        return not self._limited or self._shadows.count() + len(self._jobs) < self.max_jobs_running

    def add(self, slot: Slot, job: Job) -> None:
        self._jobs[slot] = job

    def claim(self, slots: list[Slot]) -> None:
        """Start the jobs matched to these slots, then fill what is left of partitionable ones."""
        self._slots.catch_up()  # or what is left would depend on whether a query came first
        unclaimed = [slot for slot in slots if slot.matched]
        filling = []
        for slot in slots:
            if slot not in self._jobs:
                continue
            if not slot.matched:
                self._preempt(slot)
                continue
            job = self._jobs.pop(slot)
            if self._start(slot, job) and self._has_leftovers(slot):
                filling.append((slot, job.submitter.queue))
        # Each claim's reply brings the leftovers, so the slots fill side by side, a job at a time.
        while filling and not self._claim_seconds:
            filling = [pair for pair in filling if self._claim_leftover(*pair)]
        # One schedd sends the requests in turn, so whatever slows one of them slows all.
        seconds = self._jitter.stretched(self._claim_seconds) if filling else 0
        for slot, queue in filling:
            self._await_leftovers(_Filling(slot, queue, seconds))
        awaited = {slot for slot, _ in filling}
        for slot in unclaimed:
            if slot not in awaited:
                self._slots.unmatch(slot)

    def give_up(self) -> list[Job]:
        """Drop every match. Returns their jobs."""
        dropped, self._jobs = self._jobs, {}
        for slot in dropped:
            self._startds.cancel_preemption(slot)
        return list(dropped.values())

    def _has_leftovers(self, slot: Slot) -> bool:
        return self._fill_leftovers and slot.kind.partitionable and slot.kind.cpus > 0

    def _await_leftovers(self, filling: _Filling) -> None:
        self._clock.at(self._clock.now + filling.seconds, self._receive_leftovers, filling)

    def _receive_leftovers(self, filling: _Filling) -> None:
        """They may go to a job that was submitted after the cycle."""
        slot, queue, _ = filling
        self._slots.catch_up()
        if self._queue.served and self._claim_leftover(slot, queue) and self._has_leftovers(slot):
            self._await_leftovers(filling)
        else:
            self._slots.unmatch(slot)
            self._slots.changes += 1

    def _claim_leftover(self, slot: Slot, queue: IdleQueue) -> bool:
        """Only the negotiator can grant a concurrency limit, so jobs that need one get none."""
        if not slot.kind.cpus or not self.has_room():
            return False
        job = queue.take_fitting(slot.kind, (), -math.inf)
        return job is not None and self._start(slot, job)

    def _start(self, slot: Slot, job: Job) -> bool:
        """The startd has the last word: it tries START again on the slot that it would carve."""
        wanted, kind = job.autocluster, slot.kind
        rank = wanted.claim_rank(kind) if wanted.is_ranked else 0.0  # before any carving
        if kind.partitionable:
            kind = dynamic_class(kind, wanted.cpus, wanted.memory, wanted.assets)
        closed = slot.machine.draining or not slot.machine.present
        if closed or (wanted.start and not wanted.start.holds(kind)):
            self._queue.offer(job)
            return False
        if slot.kind.partitionable:
            slot = self._slots.carve(slot, kind)
        self._shadows.start(slot, job, rank)
        return True

    def _preempt(self, slot: Slot) -> None:
        wanted = self._jobs[slot].autocluster
        successor = Successor(wanted.limits, self._take_over)
        if not self._startds.preempt(slot, wanted.claim_rank(slot.kind), successor):
            self._take_over(slot, granted=False)

    def _take_over(self, slot: Slot, granted: bool) -> None:
        job = self._jobs.pop(slot)
        if granted:
            self._shadows.start(slot, job, job.autocluster.claim_rank(slot.kind))
        else:
            self._queue.offer(job)
