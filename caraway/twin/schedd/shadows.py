"""A schedd's claims, and the runs of jobs on them."""

import math
from collections.abc import Iterator
from functools import partial
from random import Random

from caraway.twin.environment import Environment
from caraway.twin.schedd.job_queue import JobQueue
from caraway.twin.schedd.jobs import COMPLETED, IDLE, REMOVED, RUNNING, IdleQueue, Job
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.startd.slots import Slot, Slots
from caraway.twin.stats import job_stats as stat
from caraway.twin.stats.daemon_stats import DaemonStats
from caraway.twin.stats.job_stats import JobStats


class Claim:
    __slots__ = ("began", "job", "reconnected", "shadow_since", "since", "slot", "work")

    def __init__(self, slot: Slot, job: Job, now: int) -> None:
        self.slot = slot
        self.job = job
        self.since = self.shadow_since = now
        self.reconnected = False
        self.began = self.work = 0.0  # of the current run: its start, and the runtime it does


class Shadows:
    """Starts matched jobs, and reuses each claim without the negotiator for as long as it may."""

    stats: JobStats
    daemon: DaemonStats

    def __init__(
        self, env: Environment, slots: Slots, queue: JobQueue, rounding: Rounding, evictions: Random
    ) -> None:
        config = env.config
        self._clock, self._slots, self._ledger = env.clock, slots, env.ledger
        self._queue = queue
        self._evictions = evictions
        self._evict_after = config.integer("SIM_EVICT_AFTER") or math.inf
        self._evict_mean = config.integer("SIM_EVICT_MEAN")
        self._checkpoint = config.boolean("SIM_CHECKPOINT")
        self._overhead = config.real("SIM_JOB_OVERHEAD")
        self._run_cost = config.real("SIM_SCHEDD_COST_RUN")
        self._claim_worklife = _worklife(config.integer("CLAIM_WORKLIFE", "STARTD"))
        self._shadow_worklife = _worklife(config.integer("SHADOW_WORKLIFE", "SHADOW")) or -1
        self._rounding = rounding
        self._rounds_committed = rounding.has_rule("CommittedTime")
        self._rounds_wall_clock = rounding.has_rule("RemoteWallClockTime")
        self._fill_leftovers = slots.weighted
        if config.is_set("CLAIM_PARTITIONABLE_LEFTOVERS", "SCHEDD"):
            self._fill_leftovers = config.boolean("CLAIM_PARTITIONABLE_LEFTOVERS", "SCHEDD")
        self.pool_cores = self._limit = slots.cores
        if config.is_set("MAX_JOBS_RUNNING", "SCHEDD"):
            self._limit = min(self._limit, config.integer("MAX_JOBS_RUNNING", "SCHEDD"))
        self._limited = self._limit < slots.cores
        self._ended_while_down: list[Claim] | None = None
        self._claims: dict[Claim, None] = {}
        self._matched: dict[Slot, Job] = {}
        self.sizes = [0] * stat.SIZE_BUCKETS
        self.start_dates: dict[int, int] = {}

    def count(self) -> int:
        return len(self._claims)

    def jobs(self) -> Iterator[Job]:
        """Those that run, and those that are matched and about to."""
        yield from (claim.job for claim in self._claims)
        yield from self._matched.values()

    def has_room(self) -> bool:
        """Whether MAX_JOBS_RUNNING allows another match."""
        return not self._limited or len(self._claims) + len(self._matched) < self._limit

    def add_match(self, slot: Slot, job: Job) -> None:
        self._matched[slot] = job

    def claim(self, slots: list[Slot]) -> None:
        """Start the jobs matched to these slots, then fill what is left of partitionable ones."""
        self._slots.catch_up()  # or what is left would depend on whether a query came first
        started = [(slot, self._matched.pop(slot)) for slot in slots if slot in self._matched]
        for slot, job in started:
            self._claim(slot, job)
        # Each claim's reply brings the leftovers, so the slots fill side by side, a job at a time.
        filling = [(s, job.submitter.queue) for s, job in started if s.kind.partitionable]
        while filling and self._fill_leftovers:
            filling = [pair for pair in filling if self._claim_leftover(*pair)]
        for slot in slots:
            self._slots.unmatch(slot)

    def remove_all(self) -> None:
        now = self._tick()
        for job in self._matched.values():
            self._queue.remove_idle(job, now)
        self._matched.clear()
        for claim in list(self._claims):
            self._kill(claim, now)
            self._release(claim)

    def disconnect(self) -> None:
        """Jobs run on without their schedd, but matches that it had not claimed are lost."""
        self._ended_while_down = []
        for job in self._matched.values():
            job.submitter.queue.add(job)
        self._matched.clear()

    def reconnect(self) -> None:
        ended, self._ended_while_down = self._ended_while_down or [], None
        self.stats.totals[stat.SHADOWS_STARTED] += len(self._claims)
        self.stats.count_shadows(len(self._claims))
        for claim in self._claims:
            claim.reconnected = True
        for claim in ended:
            self._clock.at(self._clock.now + self._overhead, self._end_run, claim)

    def core_seconds_so_far(self) -> Iterator[tuple[str, float]]:
        for claim in self._claims:
            job = claim.job
            yield job.submitter.name, (self._clock.now - claim.began) * job.request.cpus

    def _claim_leftover(self, slot: Slot, queue: IdleQueue) -> bool:
        job = queue.take_fitting(slot.kind) if slot.kind.cpus and self.has_room() else None
        if job:
            self._claim(slot, job)
        return job is not None

    def _claim(self, slot: Slot, job: Job) -> None:
        now = self._clock.epoch()
        wanted = job.autocluster
        claimed = self._slots.claim(slot, job.submitter.holder, wanted.cpus, wanted.memory)
        claim = Claim(claimed, job, now)
        self._claims[claim] = None
        self.stats.ring.tick(now)
        self.stats.totals[stat.SHADOWS_STARTED] += 1
        self._start_run(claim, now)

    def _start_run(self, claim: Claim, now: int) -> None:
        job = claim.job
        submitter, request = job.submitter, job.request
        submitter.idle -= 1
        submitter.idle_cpus -= request.cpus
        submitter.running += 1
        submitter.running_weight += claim.slot.weight
        if not job.runs:
            job.first_start = now
            totals = self.stats.totals
            totals[stat.STARTED] += 1
            totals[stat.TIME_TO_START] += now - job.queued
            self._ledger.started += 1
            self._ledger.add_wait(now - job.queued)
        job.runs += 1
        job.status = RUNNING
        job.current_start = job.entered_status = now
        self.sizes[request.raw_size] += 1
        self.start_dates[job.first_start] = self.start_dates.get(job.first_start, 0) + 1
        self.stats.count_shadows(len(self._claims))
        self.daemon.handle_message(self._run_cost)
        work = job.remaining if job.remaining < self._evict_after else self._evict_after
        if self._evict_mean:
            work = min(work, self._evictions.expovariate(1 / self._evict_mean))
        claim.began, claim.work = self._clock.now, work
        self._clock.at(claim.began + self._overhead + work, self._end_run, claim)

    def _end_run(self, claim: Claim) -> None:
        job = claim.job
        if job.status == REMOVED:
            return
        if self._ended_while_down is not None:
            self._ended_while_down.append(claim)
            return
        now = self._tick()
        evicted = claim.work < job.remaining
        if job.to_be_removed and not evicted:
            self._kill(claim, now)
            self._reuse(claim, now, same_shadow=False)
            return
        self._close_run(claim, now, goodput=True)
        if evicted:
            self._evict(claim, now)
            return
        self._commit(job, now - job.current_start)
        totals = self.stats.totals
        totals[stat.COMPLETED] += 1
        totals[stat.EXITED_NORMALLY] += 1
        self._ledger.completed += 1
        if self._queue.dirty and not claim.reconnected:
            self._queue.rebuild(now)
        self._queue.retire(job, COMPLETED, now)
        if now - claim.since > self._claim_worklife:
            totals[stat.CLAIM_CLOSING] += 1
        self._reuse(claim, now, same_shadow=now - claim.shadow_since <= self._shadow_worklife)

    def _kill(self, claim: Claim, now: int) -> None:
        self._close_run(claim, now, goodput=False)
        self.stats.totals[stat.KILLED] += 1
        self._queue.retire(claim.job, REMOVED, now)

    def _reuse(self, claim: Claim, now: int, same_shadow: bool) -> None:
        job = None
        if now - claim.since <= self._claim_worklife and not claim.reconnected:
            job = claim.job.submitter.queue.take_fitting(claim.slot.kind)
        if job is None:
            self._release(claim)
            return
        if not same_shadow:
            claim.shadow_since = now
        self.stats.totals[stat.SHADOWS_RECYCLED if same_shadow else stat.SHADOWS_STARTED] += 1
        claim.job = job
        self._start_run(claim, now)

    def _evict(self, claim: Claim, now: int) -> None:
        job = claim.job
        self.stats.totals[stat.REQUEUED] += 1
        if self._checkpoint:
            job.remaining -= claim.work
            self._count_checkpoint(job)
            self._commit(job, now - job.current_start)
        job.status = IDLE
        job.entered_status = now
        self._queue.make_idle(job)
        self._release(claim)

    def _count_checkpoint(self, job: Job) -> None:
        job.checkpoints += 1
        if self._rounding.has_rule("NumCkpts"):
            stored = partial(self._rounding.stored, "NumCkpts")
            growth = stored(job.checkpoints) - stored(job.checkpoints - 1)
            self._ledger.add_rounded("NumCkpts", growth, 1)

    def _tick(self) -> int:
        now = self._clock.epoch()
        self.stats.catch_up(now, self._queue.submitted, self._queue.autoclusters)
        return now

    def _close_run(self, claim: Claim, now: int, goodput: bool) -> None:
        job, clock = claim.job, self._clock
        submitter, request = job.submitter, job.request
        seconds = now - job.current_start
        setting_up = int(claim.began + self._overhead / 2) - int(claim.began)
        self.stats.add_run(
            seconds, setting_up if setting_up < seconds else seconds, request.size, goodput
        )
        submitter.running -= 1
        submitter.running_weight -= claim.slot.weight
        submitter.core_seconds += (clock.now - claim.began) * request.cpus
        self.sizes[request.raw_size] -= 1
        if (alike := self.start_dates.pop(job.first_start)) > 1:
            self.start_dates[job.first_start] = alike - 1
        if self._rounds_wall_clock:
            job.wall_clock, grown = self._add_rounded(
                "RemoteWallClockTime", job.wall_clock, seconds
            )
            self._ledger.wall_clock += grown
        else:
            job.wall_clock += seconds
            self._ledger.wall_clock += seconds

    def _commit(self, job: Job, seconds: float) -> None:
        if self._rounds_committed:
            job.committed, grown = self._add_rounded("CommittedTime", job.committed, seconds)
            self._ledger.committed += grown
        else:
            job.committed += seconds
            self._ledger.committed += seconds

    def _add_rounded(self, name: str, written: float, amount: float) -> tuple[float, float]:
        """A sum is read back rounded before it is added to, so its error compounds.

        Returns the value now written, and how much the job ad's value grew.
        """
        before = self._rounding.stored(name, written)
        growth = self._rounding.stored(name, before + amount) - before
        self._ledger.add_rounded(name, growth, amount)
        return before + amount, growth

    def _release(self, claim: Claim) -> None:
        del self._claims[claim]
        self._slots.release(claim.slot)


def _worklife(seconds: int) -> float:
    return math.inf if seconds < 0 else seconds
