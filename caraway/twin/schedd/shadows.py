"""A schedd's claims, and the runs of jobs on them."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from caraway.twin.clock import SCHEDD_PUSH, Timer
from caraway.twin.environment import Environment
from caraway.twin.schedd.claim import Claim, ClaimContext
from caraway.twin.schedd.job_queue import JobQueue
from caraway.twin.schedd.jobs import COMPLETED, REMOVED, Job
from caraway.twin.schedd.run_records import RunRecords
from caraway.twin.startd.slot import Interruption, Slot
from caraway.twin.startd.slots import Slots
from caraway.twin.startd.startds import Startds
from caraway.twin.stats import job_stats as stat
from caraway.twin.stats.daemon_stats import SHADOW_UPDATE, DaemonStats
from caraway.twin.stats.job_stats import JobStats


class Shadows:
    """Runs jobs, and reuses each claim without the negotiator for as long as it may."""

    stats: JobStats
    daemon: DaemonStats

    def __init__(
        self,
        env: Environment,
        slots: Slots,
        startds: Startds,
        queue: JobQueue,
        records: RunRecords,
        evictions: Random,
    ) -> None:
        config = env.config
        self._clock, self._ledger = env.clock, env.ledger
        self._slots, self._startds = slots, startds
        self._queue, self._policy = queue, queue.policy
        self.records = records
        self._evictions = evictions
        self._evict_after = config.integer("SIM_EVICT_AFTER") or math.inf
        self._evict_mean = config.integer("SIM_EVICT_MEAN")
        self._checkpoint = config.boolean("SIM_CHECKPOINT")
        self._checkpoint_always = self._checkpoint and config.is_set("SIM_CHECKPOINT")
        self._overhead = config.real("SIM_JOB_OVERHEAD")
        self._jitter = env.jitter if env.jitter.on else None
        self._run_cost = config.real("SIM_SCHEDD_COST_RUN")
        self._claim_worklife = _worklife(config.integer("CLAIM_WORKLIFE", "STARTD"))
        self._shadow_worklife = _worklife(config.integer("SHADOW_WORKLIFE", "SHADOW")) or -1
        job_attributes = config.items("STARTD_JOB_ATTRS", "STARTD")
        self._context = ClaimContext(queue.ads, env.clock.start, job_attributes, self._evict)
        self._postponed: list[tuple[Callable[[Claim], None], Claim]] | None = None
        self._claims: dict[Claim, None] = {}
        # Those that KeepClaimIdle holds with no job, each with the second until which it does.
        self._kept: dict[Claim, int] = {}
        self._interval = max(config.integer("SCHEDD_INTERVAL", "SCHEDD"), 1)
        # The schedd goes through its claims in the order of the startds' addresses.
        self._place = env.jitter.place
        self._last_look = 0.0
        self._kept_timer = Timer(env.clock, self._use_kept_claims, SCHEDD_PUSH)

    def count(self) -> int:
        return len(self._claims)

    def jobs(self) -> Iterator[Job]:
        return (claim.job for claim in self._claims)

    def start(self, slot: Slot, job: Job, rank: float) -> None:
        """Claim a static or dynamic slot, and run the job."""
        now = self._clock.epoch()
        self._slots.claim(slot, job.submitter.holder, job.autocluster.limits)
        slot.tenant = claim = Claim(self._context, slot, job, rank, now)
        self._claims[claim] = None
        self.stats.ring.tick(now)
        self.stats.totals[stat.SHADOWS_STARTED] += 1
        self.look_at_kept_claims()
        self._start_run(claim, now)

    def look_at_kept_claims(self) -> None:
        """The schedd does so at a submission, a release or a new shadow, and at its interval."""
        self._last_look = self._clock.now
        if self._kept:
            self._kept_timer.set(self._clock.now)

    def remove_all(self) -> None:
        now = self._tick()
        for claim in list(self._claims):
            self._kill(claim, now)
            self._release(claim)

    def disconnect(self) -> None:
        """Jobs run on without their schedd, which learns of their ends when it is back."""
        self._postponed = []
        for claim in self._kept:
            self._give_back(claim.slot)
        self._kept.clear()

    def reconnect(self) -> None:
        postponed, self._postponed = self._postponed or [], None
        self.stats.totals[stat.SHADOWS_STARTED] += len(self._claims)
        self.stats.count_shadows(len(self._claims))
        for claim in self._claims:
            claim.reconnected = True
        for action, claim in postponed:
            self._clock.at(self._clock.now + self._overhead, action, claim)

    def core_seconds_so_far(self) -> Iterator[tuple[str, float]]:
        for claim in self._claims:
            job = claim.job
            yield job.submitter.name, (self._clock.now - claim.began) * job.request.cpus

    def _start_run(self, claim: Claim, now: int) -> None:
        job, slot = claim.job, claim.slot
        self.records.start(claim, self.stats, now)
        self.stats.count_shadows(len(self._claims))
        self.daemon.handle_message(SHADOW_UPDATE, self._run_cost)
        work = job.remaining if job.remaining < self._evict_after else self._evict_after
        if self._evict_mean:
            work = min(work, self._evictions.expovariate(1 / self._evict_mean))
        claim.began, claim.work = self._clock.now, work
        overhead = self._jitter.stretched(self._overhead) if self._jitter else self._overhead
        claim.ends = claim.began + overhead + work
        if job.submission.deferral:  # the starter sleeps until then
            claim.ends += max(job.queued + int(job.submission.deferral) - now, 0)
        slot.ad = None
        if slot.rank or job.autocluster.is_ranked:
            slot.rank = job.autocluster.claim_rank(slot.kind)
            self._slots.any_ranked_below_zero |= slot.rank < 0
        if self._startds.have_policy:
            self._startds.activate(slot, claim)
        if self._policy.watches_running or job.request.has_policy:
            self._watch(claim)
        self._clock.at(claim.ends, self._end_run, claim)

    def _watch(self, claim: Claim) -> None:
        if claim.over:
            return
        plan = self._policy.plan_run(claim.job, claim.slot, claim.began, claim.ends)
        if plan:
            why = plan.interruption
            action = partial(self._interrupt, why=why) if why else self._watch
            self._clock.at(plan.time, action, claim)

    def _end_run(self, claim: Claim) -> None:
        if claim.over:
            return
        if self._postponed is not None:
            self._postponed.append((self._end_run, claim))
            return
        job, now = claim.job, self._tick()
        if claim.work < job.remaining:
            self._requeue(claim, now, checkpoint=self._checkpoint)
            self._release(claim)
        elif job.submission.removed:
            self._kill(claim, now)
            self._reuse(claim, now, same_shadow=False)
        else:
            self._exit(claim, now, job.request.behaviour.exit_code)

    def _exit(self, claim: Claim, now: int, exit_code: int) -> None:
        job = claim.job
        if job.request.has_policy:
            job.tally("NumJobCompletions")
        has_rules = job.request.has_policy or self._policy.watches_waiting
        if has_rules and (why := self._policy.on_exit(job, exit_code)):
            job.remark(ExitCode=exit_code)
            self._stop(claim, now, why)
            return
        if job.remarks and "ExitCode" in job.remarks:
            job.remark(ExitCode=exit_code)
        self.records.end(claim, self.stats, now, goodput=True)
        self.records.commit(job)
        totals = self.stats.totals
        totals[stat.COMPLETED] += 1
        totals[stat.EXITED_NORMALLY] += 1
        self._ledger.completed += 1
        if self._queue.dirty and not claim.reconnected:
            self._queue.rebuild(now)
        self._queue.retire(job, COMPLETED, now)
        if now - claim.since > self._claim_worklife or claim.slot.closing:
            totals[stat.CLAIM_CLOSING] += 1
        self._reuse(claim, now, same_shadow=now - claim.shadow_since <= self._shadow_worklife)

    def _evict(self, claim: Claim, why: Interruption) -> None:
        claim.slot.closing = claim.slot.closing or why
        self._interrupt(claim, why)

    def _interrupt(self, claim: Claim, why: Interruption) -> None:
        """End a run before its time."""
        if claim.over:
            return
        if self._postponed is not None:
            self._postponed.append((partial(self._interrupt, why=why), claim))
            return
        now, old, claim = self._tick(), claim, claim.renewed()
        del self._claims[old]
        self._claims[claim] = None
        claim.work = min(max(self._clock.now - claim.began - self._overhead, 0), old.work)
        if why.outcome == "exit":
            claim.job.remark(ExitCode=why.code)
            self._exit(claim, now, why.code)
        else:
            self._stop(claim, now, why)

    def _stop(self, claim: Claim, now: int, why: Interruption) -> None:
        """What a policy decided. The run's work is lost, unless the job has a checkpoint."""
        job = claim.job
        if why.outcome == "requeue":
            if why.reason:
                job.remark(VacateReason=why.reason, VacateReasonCode=why.code, LastVacateTime=now)
                job.tally("NumVacates")
            self._requeue(claim, now, checkpoint=self._checkpoint_always and bool(why.reason))
            self._release(claim)
            return
        self.records.lose(claim)
        if why.outcome == "hold":
            self.records.end(claim, self.stats, now, goodput=False)
            self.stats.totals[stat.SHOULD_HOLD] += 1
            self._queue.hold(job, why, now)
        else:
            job.remark(RemoveReason=why.reason)
            self.stats.totals[stat.SHOULD_REMOVE] += 1
            self._kill(claim, now)
        self._reuse(claim, now, same_shadow=False)

    def _requeue(self, claim: Claim, now: int, checkpoint: bool) -> None:
        self.records.end(claim, self.stats, now, goodput=True)  # as the schedd counts it
        self.stats.totals[stat.REQUEUED] += 1
        self._ledger.evictions += 1
        if checkpoint:
            self.records.checkpoint(claim.job, claim.work)
        else:
            self.records.lose(claim)
        self._queue.requeue(claim.job, now)

    def _kill(self, claim: Claim, now: int) -> None:
        self.records.end(claim, self.stats, now, goodput=False)
        self.stats.totals[stat.KILLED] += 1
        self._queue.retire(claim.job, REMOVED, now)

    def _reuse(self, claim: Claim, now: int, same_shadow: bool) -> None:
        last, slot = claim.job, claim.slot
        if now - claim.since > self._claim_worklife or claim.reconnected or slot.closing:
            self._release(claim)
        elif job := last.submitter.queue.take_fitting(slot.kind, slot.limits, claim.rank):
            self._switch(claim, job, now, same_shadow)
        elif seconds := last.request.keep_claim or (last.manager and last.manager.claim_time(last)):
            self._keep(claim, now + seconds)
        else:
            self._release(claim)

    def _keep(self, claim: Claim, until: int) -> None:
        del self._claims[claim]
        self._kept[claim.renewed()] = until
        claim.slot.tenant = None
        self._slots.touch(claim.slot, self._clock.now)
        self._plan_look()

    def _plan_look(self) -> None:
        looks = (self._clock.now - self._last_look) // self._interval + 1
        due = self._last_look + looks * self._interval
        if due <= self._clock.now:  # by rounding; this look would then repeat for ever
            due += self._interval
        self._kept_timer.set(min(due, self._kept_timer.due))

    def _use_kept_claims(self) -> None:
        """A claim that is past its time still takes a job, if there is one."""
        now = self._tick()
        for claim in sorted(self._kept, key=lambda each: self._place(each.slot.machine.number)):
            slot, until = claim.slot, self._kept.pop(claim)
            queue = claim.job.submitter.queue
            if slot.machine.draining or now - claim.since > self._claim_worklife:
                self._give_back(slot)
            elif job := queue.take_fitting(slot.kind, slot.limits, claim.rank):
                slot.tenant, self._claims[claim] = claim, None
                self._switch(claim, job, now, same_shadow=False)
            elif until < now:
                self._slots.release(slot, was_idle=True)
            else:
                self._kept[claim] = until
        if self._kept:
            self._plan_look()

    def _switch(self, claim: Claim, job: Job, now: int, same_shadow: bool) -> None:
        if not same_shadow:
            claim.shadow_since = now
            self.look_at_kept_claims()
        self.stats.totals[stat.SHADOWS_RECYCLED if same_shadow else stat.SHADOWS_STARTED] += 1
        claim.job = job
        self._start_run(claim, now)

    def _tick(self) -> int:
        now = self._clock.epoch()
        self.stats.catch_up(now, self._queue.submitted, self._queue.autoclusters)
        return now

    def _release(self, claim: Claim) -> None:
        del self._claims[claim]
        claim.over = True
        self._give_back(claim.slot)

    def _give_back(self, slot: Slot) -> None:
        slot.tenant = slot.ad = None
        if slot.closing or slot.machine.draining:
            self._startds.release_closing(slot)
        else:
            self._slots.release(slot)


def _worklife(seconds: int) -> float:
    return math.inf if seconds < 0 else seconds
