"""One schedd's queue: its submitters, their jobs, and the autoclusters that these form."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial

from caraway.condor.ads.ad import Ad
from caraway.condor.classad import ClassAd
from caraway.limits import MAX_QUEUED_JOBS
from caraway.twin.environment import Environment
from caraway.twin.schedd.autoclusters import Autocluster, AutoclusterFactory
from caraway.twin.schedd.job_ads import JobAds
from caraway.twin.schedd.job_policy import (
    HELD_AT_FIRST,
    SUBMITTED_ON_HOLD,
    JobPolicy,
    Plan,
    hold_of,
)
from caraway.twin.schedd.jobs import HELD, IDLE, REMOVED, Job, Submitter, WorkflowManager
from caraway.twin.schedd.requests import OF_SUBMITTER, Request
from caraway.twin.startd.slot import Interruption
from caraway.twin.workload import Submission

_REBUILD_SECONDS = 1200
_RETRY_SECONDS = 5
_RELEASED = Interruption("release", "via condor_release")


class JobQueue:
    """Survives a restart of its schedd."""

    def __init__(
        self,
        env: Environment,
        ads: JobAds,
        factory: AutoclusterFactory,
        new_submitter: Callable[[str], Submitter],
        on_leaving: Callable[[JobAds, Job | WorkflowManager], None] | None,
    ) -> None:
        self._env = env
        self.ads = ads
        self.policy = JobPolicy(env.config, env.clock, ads)
        self._factory = factory
        self._new_submitter = new_submitter
        self._on_leaving = on_leaving
        self._autoclusters: dict[Hashable, Autocluster] = {}
        self._held: dict[Job, None] = {}
        self._deferred: dict[Job, None] = {}
        self._interval = env.config.integer("SCHEDD_INTERVAL", "SCHEDD")
        self._clusters = self._rebuilt = 0
        self.workflows: dict[WorkflowManager, None] = {}
        self.submitters: dict[str, Submitter] = {}
        self.listed: dict[Submitter, None] = {}  # those that still get a submitter ad
        self.jobs = self.held = self.submitted = 0
        self.moves = 0  # of jobs to or from a hold, or back from a run
        self.dirty = False
        self.autoclusters = self.autoclusters_peak = 0
        self.served = True  # while the schedd is up
        self.on_release: Callable[[], None] = lambda: None

    def new_cluster(self) -> int:
        self._clusters += 1
        return self._clusters

    def submitter(self, written: str) -> Submitter:
        return self.submitters.get(written) or self._add_submitter(written)

    def add(
        self,
        submission: Submission,
        request: Request,
        queued: int,
        manager: WorkflowManager | None = None,
    ) -> Job | None:
        """None if the queue is full."""
        count = submission.count
        if self.jobs + count > MAX_QUEUED_JOBS:
            text = f"jobs were refused, because a queue holds at most {MAX_QUEUED_JOBS:,}"
            self._env.notes.add_once("full queue", submission.origin, text)
            return None
        submitter = self.submitter(submission.submitter)
        job = Job(submitter, request, submission, 0 if manager else self.new_cluster(), queued)
        if manager:
            job.manager = manager
            manager.admit(job)
        self._join_autocluster(job, submission.origin)
        self.jobs += count
        self.submitted += count
        self._env.ledger.submitted += count
        for name, stored, true in request.rounded:
            self._env.ledger.add_rounded(name, count * stored, count * true)
        self.listed[submitter] = None
        if request.behaviour.hold_code == SUBMITTED_ON_HOLD:
            self.hold(job, hold_of(job), queued)
        elif submission.held or submission.deferral:
            self._add_for_later(job)
        else:
            self._count_idle(job, +1)
            self.offer(job)
        return job

    def end_workflow(self, manager: WorkflowManager) -> None:
        del self.workflows[manager]
        if self._on_leaving:
            self._on_leaving(self.ads, manager)

    def expects_jobs(self) -> bool:
        """Whether jobs are yet to come in line, with no other job's help."""
        if self._deferred or any(job.submission.held and not job.runs for job in self._held):
            return True
        busy = {job.manager for job in self.waiting()}
        return any(manager not in busy for manager in self.workflows)

    def waiting(self) -> Iterator[Job]:
        """The held jobs, and the idle ones that are not matched."""
        yield from self._held
        yield from self._deferred
        for submitter in self.listed:
            yield from submitter.queue

    def offer(self, job: Job) -> None:
        """Put an idle job in line for a slot."""
        job.submitter.queue.add(job)
        self.dirty = True
        if self.policy.watches_waiting or job.request.has_policy:
            self._watch(job)

    def requeue(self, job: Job, now: int) -> None:
        """A job that ran or was held is idle again."""
        job.status, job.entered_status = IDLE, now
        self.moves += 1
        if job.request.varying:
            self._leave_autocluster(job)
            self._join_autocluster(job, origin="")
        self._count_idle(job, +1)
        self.offer(job)
        if job.manager:
            job.manager.notice(job)

    def hold(self, job: Job, why: Interruption, now: int) -> None:
        job.status, job.entered_status = HELD, now
        job.remark(HoldReason=why.reason, HoldReasonCode=why.code, HoldReasonSubCode=why.subcode)
        job.tally("NumHolds")
        self._held[job] = None
        self._count_held(job, +1)
        self._env.ledger.holds += job.count
        self._watch(job)
        if job.manager:
            job.manager.notice(job)

    def remove_waiting(self, job: Job, now: int) -> None:
        """A held job, or an idle one that is out of line."""
        if not job.runs:
            self._env.ledger.add_wait(job.wait_so_far(now), job.count)
        if job.status == HELD:
            self._end_hold(job)
        else:
            self._count_idle(job, -1)
        self.retire(job, REMOVED, now)

    def remove_all_waiting(self, now: int) -> None:
        idle = [job for submitter in self.listed for job in submitter.queue.take_all()]
        for job in (*idle, *self._deferred, *self._held):
            self.remove_waiting(job, now)
        self._deferred.clear()
        for manager in list(self.workflows):
            manager.stop()

    def retire(self, job: Job, status: int, now: int) -> None:
        job.status = status
        job.entered_status = now
        self.jobs -= job.count
        self._leave_autocluster(job)
        if self._on_leaving:
            self._on_leaving(self.ads, job)
        if job.manager:
            job.manager.notice(job)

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
        self.dirty = self.served = True

    def _add_for_later(self, job: Job) -> None:
        clock, submission = self._env.clock, job.submission
        if submission.deferral:
            job.remark(DeferralTime=job.queued + int(submission.deferral))
        early = job.request.deferral_prep + self._interval
        later = max(submission.held, submission.deferral - early, 0)
        due = job.queued - clock.start + later
        if due > clock.now and later == submission.held:
            self.hold(job, HELD_AT_FIRST, job.queued)
            if submission.apart == "hold" and self._env.jitter.on:
                sooner = later * self._env.jitter.part_of_hold(job.queued - clock.start)
                clock.at(max(due - sooner, clock.now), self._release_early, job)
            clock.at(due, self._release_on_time, job)
            return
        job.ready += int(later)
        self._count_idle(job, +1)
        if due > clock.now:
            self._deferred[job] = None
            clock.at(due, self._end_deferral, job)
        else:
            self.offer(job)

    def _release_early(self, job: Job) -> None:
        """Nobody knows when this hold ended, only that the job got no slot before its time.

        Until then it may have been idle, which takes a share of the pie from everybody else.
        """
        if job.status == HELD and not job.runs:
            self._end_hold(job)
            job.status, job.entered_status = IDLE, self._env.clock.epoch()
            self._count_idle(job, +1)
            self._deferred[job] = None
            self.on_release()

    def _release_on_time(self, job: Job) -> None:
        if job in self._deferred:
            self._end_deferral(job)
            self.on_release()
        elif job.status == HELD and not job.runs:
            job.plan = plan = Plan(self._env.clock.now, _RELEASED)
            self._carry_out(plan, job)

    def _end_deferral(self, job: Job) -> None:
        if job in self._deferred:
            del self._deferred[job]
            self.moves += 1
            self.offer(job)

    def _add_submitter(self, written: str) -> Submitter:
        name = self._env.with_domain(written)
        submitter = self.submitters.get(name) or self._new_submitter(name)
        self.submitters[name] = self.submitters[written] = submitter
        return submitter

    def _join_autocluster(self, job: Job, origin: str) -> None:
        request = job.request
        key, own = request.key, self._varying_attributes(job) if request.varying else {}
        if own:
            key = key, *own.items()
        autocluster = self._autoclusters.get(key)
        if autocluster is None:
            autocluster = self._autoclusters[key] = self._factory.form(key, request, own, origin)
        autocluster.jobs += job.count
        job.autocluster = autocluster

    def _leave_autocluster(self, job: Job) -> None:
        autocluster = job.autocluster
        autocluster.jobs -= job.count
        if not autocluster.jobs:
            del self._autoclusters[autocluster.key]

    def _varying_attributes(self, job: Job) -> Ad:
        names, ad = job.request.varying, job.submitter.class_ad
        if not OF_SUBMITTER.issuperset(names):
            ad = ClassAd(self.ads.first(job, job.entered_status))
        return {name: ad[name] for name in names if isinstance(ad[name], int | float | str)}

    def _count_idle(self, job: Job, sign: int) -> None:
        job.submitter.idle += sign * job.count
        job.submitter.idle_cpus += sign * job.count * job.request.cpus

    def _count_held(self, job: Job, sign: int) -> None:
        job.submitter.held += sign * job.count
        self.held += sign * job.count
        self.moves += 1

    def _end_hold(self, job: Job) -> None:
        del self._held[job]
        if not job.runs:
            job.ready += self._env.clock.epoch() - job.entered_status
        self._count_held(job, -1)
        job.remarks = {
            f"Last{name}" if name.startswith("HoldReason") else name: value
            for name, value in (job.remarks or {}).items()
        }

    def _watch(self, job: Job) -> None:
        job.plan = plan = self.policy.plan_wait(job)
        if plan:
            self._env.clock.at(plan.time, partial(self._carry_out, plan), job)

    def _carry_out(self, plan: Plan, job: Job) -> None:
        clock, action = self._env.clock, plan.interruption
        if job.plan is not plan or job.status not in (IDLE, HELD):
            return
        if action is None:
            self._watch(job)
        elif not self.served or (job.status == IDLE and not job.submitter.queue.remove(job)):
            clock.at(clock.now + _RETRY_SECONDS, partial(self._carry_out, plan), job)
        elif action.outcome == "remove":
            job.remark(RemoveReason=action.reason)
            self.remove_waiting(job, clock.epoch())
        elif action.outcome == "hold":
            self._count_idle(job, -1)
            self.hold(job, action, clock.epoch())
        else:
            self._end_hold(job)
            job.remark(ReleaseReason=action.reason)
            self.requeue(job, clock.epoch())
            self.on_release()
