"""A simulated HTCondor pool. Its spec and the times of direct queries fix all that it does."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from random import Random
from typing import cast

from caraway.condor.ads.ad import Ad
from caraway.condor.config import Config
from caraway.twin.clock import SCHEDD_PUSH
from caraway.twin.collector import PoolCollector
from caraway.twin.environment import Environment
from caraway.twin.ledger import Outcome
from caraway.twin.matching import Matching
from caraway.twin.negotiator.constraints import apply_slot_constraint
from caraway.twin.negotiator.negotiator import Negotiator
from caraway.twin.schedd.autoclusters import AutoclusterFactory
from caraway.twin.schedd.claim import Claim
from caraway.twin.schedd.job_ads import JobAds
from caraway.twin.schedd.job_queue import JobQueue
from caraway.twin.schedd.jobs import Job, Submitter, WorkflowManager
from caraway.twin.schedd.matches import Matches
from caraway.twin.schedd.requests import Request, Requests
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.schedd.run_records import RunRecords
from caraway.twin.schedd.schedd import Schedd, schedd_name
from caraway.twin.schedd.shadows import Shadows
from caraway.twin.spec import EventName, InitialAccount, PoolSpec
from caraway.twin.startd.defrag import Defrag
from caraway.twin.startd.fleet import Fleet
from caraway.twin.startd.slots import Slots
from caraway.twin.startd.startds import Startds
from caraway.twin.unmodelled import note_unmodelled_attributes, note_unmodelled_config
from caraway.twin.workflows.dagman import Dagman
from caraway.twin.workflows.factory import Factory
from caraway.twin.workflows.manager import Manager
from caraway.twin.workload import Submission, Workflow

__all__ = ["Outcome", "Pool"]

_SCHEDD_COMMANDS = {
    "reschedule": Schedd.reschedule,
    "remove": Schedd.remove_all,
    "reconfig": Schedd.reconfig,
}
_MANAGERS: dict[str, type[Dagman | Factory]] = {"dag": Dagman, "factory": Factory}
_JOB_ID = attrgetter("cluster", "proc")


class Pool:
    """Starts at the epoch second `start`. Raises InputError for a config that cannot run.

    With `wanted`, schedds may leave every other statistic out of their ads, which saves time.
    """

    def __init__(
        self,
        spec: PoolSpec,
        start: int,
        keep_jobs: bool = False,
        wanted: frozenset[str] | None = None,
    ) -> None:
        self._env = env = Environment(spec, start, wanted)
        config, clock = env.config, env.clock
        shapes = spec.machine_shapes()
        fleet = Fleet(shapes, config, env.notes)
        apply_slot_constraint(env, fleet)
        self._slots = slots = Slots(config, clock, fleet)
        self._startds = startds = Startds(config, clock, slots)
        self._defrag = Defrag(env, slots, startds)
        matching = Matching(clock, slots)
        self._rounding = Rounding(config)
        self._requests = Requests(config, self._rounding, matching, fleet.asset_names)
        self._autoclusters = AutoclusterFactory(fleet, matching, env.notes, spec.machines is None)
        named = (each._replace(submitter=env.with_domain(each.submitter)) for each in spec.accounts)
        self._collector = collector = PoolCollector(config, clock, slots, named)
        self._negotiator = negotiator = Negotiator(env, slots, collector, matching, startds.retire)
        self._evictions = Random(f"evictions {spec.seed}")
        self._history: list[tuple[JobAds, Job | WorkflowManager]] = []
        self._forgotten = 0
        numbers = range(1, config.integer("SIM_SCHEDDS") + 1)
        self._schedds = [self._new_schedd(number, keep_jobs) for number in numbers]
        self._homes: dict[str, Schedd] = {}
        # The workflows of the latest instant in which one came.
        self._arriving: tuple[float, dict[tuple[Workflow, Schedd], Manager]] = 0, {}
        self.notes = env.notes.lines
        note_unmodelled_config(env, fleet)
        for account in _initial_accounts(spec):
            negotiator.open_account(account)
        for name, factor in spec.setfactors:
            negotiator.accountant.set_factor(env.with_domain(name), factor)
        for event in spec.events:
            env.clock.at(event.time, self._run_command, event.what)
        self._submissions = iter(spec.workload.submissions(spec.seed))
        self._schedule_next_submission()

    def advance(self, seconds_since_start: float) -> None:
        self._env.clock.run(seconds_since_start)

    def poll(self, kind: str, via: str = "collector") -> list[Ad]:
        """The ads of one kind. An ad is never changed once it is returned.

        Only schedds and the negotiator answer directly, and a schedd that is down does not.
        """
        collector = self._collector
        match kind:
            case "schedd" if via == "direct":
                return [schedd.query() for schedd in self._schedds if schedd.up]
            case "schedd":
                return collector.daemon_ads("Scheduler")
            case "negotiator" if via == "direct":
                ad = self._negotiator.query()
                return [ad] if ad else []
            case "negotiator":
                return collector.daemon_ads("Negotiator")
            case "submitter":
                return collector.submitter_ads()
            case "accounting" if via == "direct":
                return collector.accounting.ads() + self._negotiator.unmatched_accounting_ads()
            case "accounting":
                return collector.accounting.ads()
            case "slots":
                return list(self._slots.ads())
            case "collector":
                return [collector.own_ad]
        return []

    def userprio(self) -> Ad:
        """Every record, in the numbered form of `condor_userprio -l`."""
        return self._negotiator.userprio()

    def jobs(self) -> Iterator[Ad]:
        """A brief ad of every job so far, by schedd and id. Those that left need `keep_jobs`."""
        finished: defaultdict[JobAds, list[Job]] = defaultdict(list)
        for ads, job in self._history:
            if isinstance(job, Job):
                finished[ads].append(job)
        for schedd in self._schedds:
            jobs = (*finished[schedd.queue.ads], *schedd.queued_jobs())
            for job in sorted(jobs, key=_JOB_ID):
                yield from schedd.queue.ads.brief(job)

    def every_job(self, finished: bool = True) -> Iterator[Job]:
        """The twin's own records, in no order. Those that have `finished` need `keep_jobs`."""
        if finished:
            yield from (job for _, job in self._history if isinstance(job, Job))
        for schedd in self._schedds:
            yield from schedd.queued_jobs()

    def workflows(self) -> Iterator[WorkflowManager]:
        """The DAGs and factories that are not over."""
        return (manager for schedd in self._schedds for manager in schedd.queue.workflows)

    def full_name(self, submitter: str) -> str:
        return self._env.with_domain(submitter)

    def expects_jobs(self) -> bool:
        """Whether a workflow, a release or a deferral is yet to bring jobs by itself."""
        return any(schedd.queue.expects_jobs() for schedd in self._schedds)

    def queued_job_ads(self, grouped: bool = False) -> Iterator[Ad]:
        """What `condor_q -long` shows of every schedd, whether or not it is up.

        If `grouped`, the like idle jobs of a cluster share an ad, with JobCount and JobIds.
        """
        now = self._env.clock.epoch()
        for schedd in self._schedds:
            for own in filter(None, (manager.own_ad() for manager in schedd.queue.workflows)):
                yield own | {"ServerTime": now}
            for job in sorted(schedd.queued_jobs(), key=_JOB_ID):
                ads = schedd.queue.ads
                for ad in [ads.grouped(job, now)] if grouped else ads.whole(job, now):
                    yield ad | {"ServerTime": now}

    def finished_job_ads(self, cursor: int = 0) -> tuple[list[Ad], int]:
        """The history ads since a cursor, oldest first, and the next cursor. Needs `keep_jobs`.

        The jobs before the cursor are forgotten, so an endless run stays small.
        """
        del self._history[: max(cursor - self._forgotten, 0)]
        self._forgotten = max(cursor, self._forgotten)
        found: list[Ad] = []
        for ads, job in self._history:
            if isinstance(job, Job):
                found += ads.whole(job, job.entered_status)
            elif own := job.own_ad():
                found.append(own)
        return found, self._forgotten + len(self._history)

    def outcome(self) -> Outcome:
        now, ledger = self._env.clock.now, self._env.ledger
        self._slots.catch_up()
        core_seconds = self._core_seconds()
        used, offered = sum(core_seconds.values()), self._slots.cores_present.until(now)
        ages = self._ages_of_waiting_jobs()
        median, median_at_least = ledger.wait_quantile(0.5, ages)
        p95, p95_at_least = ledger.wait_quantile(0.95, ages)
        return Outcome(
            jobs_submitted=ledger.submitted,
            jobs_started=ledger.started,
            jobs_completed=ledger.completed,
            jobs_waiting=sum(ages.values()),
            wait_median=median,
            wait_median_at_least=median_at_least,
            wait_p95=p95,
            wait_p95_at_least=p95_at_least,
            utilisation=used / offered if offered else None,
            shares={name: part / used for name, part in core_seconds.items()} if used else {},
            goodput=ledger.committed / ledger.wall_clock if ledger.wall_clock else None,
            autoclusters=sum(schedd.queue.autoclusters_peak for schedd in self._schedds),
            cycle_period=self._negotiator.mean_period(),
            overstated=ledger.overstated(),
            evictions=ledger.evictions,
            holds=ledger.holds,
            lost_core_hours=ledger.lost_core_seconds / 3600,
            drained_core_hours=self._slots.cores_drained.until(now) / 3600,
        )

    def _new_schedd(self, number: int, keep_jobs: bool) -> Schedd:
        env, slots, startds = self._env, self._slots, self._startds
        ads = JobAds(schedd_name(env.config, number), self._rounding, slots.fleet.asset_names)
        on_leaving = self._keep if keep_jobs else None
        queue = JobQueue(env, ads, self._autoclusters, self._new_submitter, on_leaving)
        records = RunRecords(env, self._rounding)
        shadows = Shadows(env, slots, startds, queue, records, self._evictions)
        matches = Matches(env, slots, startds, queue, shadows)
        return Schedd(env, self._collector, queue, shadows, matches, self._negotiator.reschedule)

    def _new_submitter(self, name: str) -> Submitter:
        return Submitter(self._slots.holder(name), self._negotiator.tree.user_of(name))

    def _keep(self, ads: JobAds, job: Job | WorkflowManager) -> None:
        self._history.append((ads, job))

    def _schedule_next_submission(self) -> None:
        submission = next(self._submissions, None)
        if submission is not None:
            self._env.clock.at(submission.time, self._arrive, submission)

    def _arrive(self, submission: Submission) -> None:
        self._submit(submission)
        self._schedule_next_submission()

    def _submit(self, submission: Submission) -> None:
        env, schedds = self._env, self._schedds
        request = self._requests.of(submission.cpus, submission.memory, submission.attributes)
        if submission.attributes:
            note_unmodelled_attributes(env, submission.attributes, submission.origin)
        if len(schedds) == 1:
            schedd = schedds[0]
        elif request.schedd:
            schedd = schedds[(request.schedd - 1) % len(schedds)]
        else:
            next_in_turn = schedds[len(self._homes) % len(schedds)]
            schedd = self._homes.setdefault(submission.submitter, next_in_turn)
        if not schedd.up:  # the submitter tries again, keeping its jobs as far apart as they were
            env.clock.at(env.clock.now + schedd.downtime, self._submit, submission)
            return
        manager = self._manager_of(submission, schedd) if submission.workflow else None
        if submission.ran is not None or (submission.waited and not isinstance(manager, Factory)):
            self._take_over(schedd, submission, request, manager)
        elif manager:
            manager.add(submission, request)
        else:
            schedd.submit(submission, request)

    def _manager_of(self, submission: Submission, schedd: Schedd) -> Manager:
        workflow, now = submission.workflow, self._env.clock.now
        assert workflow
        if self._arriving[0] != now:
            self._arriving = now, {}
        managers, key = self._arriving[1], (workflow, schedd)
        if key not in managers:
            managers[key] = _MANAGERS[workflow.type](self._env, schedd, workflow)
        return managers[key]

    def _take_over(
        self, schedd: Schedd, submission: Submission, request: Request, manager: Manager | None
    ) -> None:
        """Jobs from before the pool's start, which ask for no cycle. Running ones come first."""
        shadows, clock = schedd.shadows, self._env.clock
        last = schedd.queue.add(submission, request, clock.start - submission.waited, manager)
        schedd.reconfig()  # so that the negotiator hears of them
        if submission.ran is None or last is None or not last.submitter.queue.remove(last):
            return
        idle = last.submitter.queue
        for job in [*(last.split_first() for _ in range(last.count - 1)), last]:
            job.runs, job.first_start = 1, clock.start - max(submission.ran, 1)
            self._env.ledger.started += 1
            wanted = job.autocluster
            size = wanted.cpus, wanted.memory, wanted.assets
            if submission.ran and (slot := self._startds.make_room(submission.machine, *size)):
                shadows.start(slot, job, wanted.claim_rank(slot.kind) if wanted.is_ranked else 0.0)
                job.runs = 1
                # The claim is at least as old as its job.
                cast(Claim, slot.tenant).since = job.first_start
            else:  # once the others have been taken over, so that finding each stays quick
                clock.at(clock.now, idle.add, job, SCHEDD_PUSH)

    def _run_command(self, what: EventName) -> None:
        first, clock = self._schedds[0], self._env.clock
        if not first.up:
            clock.at(clock.now + first.downtime, self._run_command, what)
        elif what == "restart":
            first.restart()
        else:
            for schedd in self._schedds:
                _SCHEDD_COMMANDS[what](schedd)
            if what == "reconfig":
                self._negotiator.reconfig()
                self._collector.reconfig()

    def _ages_of_waiting_jobs(self) -> dict[float, int]:
        """How many jobs that have never started are of each age."""
        now = self._env.clock.epoch()
        ages: defaultdict[float, int] = defaultdict(int)
        for schedd in self._schedds:
            for job in schedd.queued_jobs():
                if not job.runs:
                    ages[job.wait_so_far(now)] += job.count
        return ages

    def _core_seconds(self) -> dict[str, float]:
        seconds: defaultdict[str, float] = defaultdict(float)
        for schedd in self._schedds:
            for name, part in schedd.core_seconds():
                seconds[name] += part
        return {self._env.without_domain(name): part for name, part in sorted(seconds.items())}


def _initial_accounts(spec: PoolSpec) -> list[InitialAccount]:
    """The spec's, with the floors and ceilings of the config laid over them."""
    accounts = {account.submitter: account for account in spec.accounts}
    for name, floor in _by_submitter(spec.config, "SIM_FLOOR_"):
        accounts[name] = accounts.get(name, InitialAccount(name))._replace(floor=floor)
    for name, ceiling in _by_submitter(spec.config, "SIM_CEILING_"):
        accounts[name] = accounts.get(name, InitialAccount(name))._replace(ceiling=ceiling)
    return list(accounts.values())


def _by_submitter(config: Config, prefix: str) -> list[tuple[str, int]]:
    return [(knob[len(prefix) :], config.integer(knob)) for knob in config.names(prefix)]
