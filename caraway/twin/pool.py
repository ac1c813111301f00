"""A simulated HTCondor pool. Its spec and the times of direct queries fix all that it does."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from random import Random

from caraway.condor.ads.ad import Ad
from caraway.twin.collector import PoolCollector
from caraway.twin.environment import Environment
from caraway.twin.ledger import Outcome
from caraway.twin.negotiator.negotiator import Negotiator
from caraway.twin.schedd.autoclusters import Requests
from caraway.twin.schedd.job_ads import job_ads
from caraway.twin.schedd.job_queue import JobQueue
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.schedd.schedd import Schedd
from caraway.twin.schedd.shadows import Shadows
from caraway.twin.spec import EventName, PoolSpec
from caraway.twin.startd.slots import Slots
from caraway.twin.workload import Submission

__all__ = ["Outcome", "Pool"]

_SCHEDD_COMMANDS = {
    "reschedule": Schedd.reschedule,
    "remove": Schedd.remove_all,
    "reconfig": Schedd.reconfig,
}
_PREEMPTION_KNOBS = {"PREEMPTION_REQUIREMENTS": "NEGOTIATOR", "PREEMPT": "STARTD", "RANK": "STARTD"}


class Pool:
    """Starts at the epoch second `start`. Raises InputError for a config that cannot run."""

    def __init__(self, spec: PoolSpec, start: int, keep_jobs: bool = False) -> None:
        self._env = env = Environment(spec, start)
        config, clock = env.config, env.clock
        self._rounding = Rounding(config)
        self._requests = Requests(config, self._rounding, env.notes)
        self._slots = slots = Slots(config, clock)
        self._collector = collector = PoolCollector(config, clock, slots)
        self._negotiator = negotiator = Negotiator(env, slots, collector)
        self._schedds: list[Schedd] = []
        evictions = Random(f"evictions {spec.seed}")
        for number in range(1, config.integer("SIM_SCHEDDS") + 1):
            queue = JobQueue(env, slots, self._requests, keep_jobs)
            shadows = Shadows(env, slots, queue, self._rounding, evictions)
            schedd = Schedd(number, env, collector, queue, shadows, negotiator.reschedule)
            self._schedds.append(schedd)
        self._homes: dict[str, Schedd] = {}
        self.notes = env.notes.lines
        self._note_preemption()
        for name, factor in spec.setfactors:
            negotiator.set_factor(env.with_domain(name), factor)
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
        """Every job so far, by schedd and job id. Those that have left need `keep_jobs`."""
        for schedd in self._schedds:
            jobs = (*schedd.finished_jobs(), *schedd.queued_jobs())
            for job in sorted(jobs, key=attrgetter("cluster", "proc")):
                owner = self._negotiator.user_of(job.submitter.name)
                yield from job_ads(job, schedd.name, owner, self._rounding)

    def outcome(self) -> Outcome:
        env, ledger = self._env, self._env.ledger
        core_seconds = self._core_seconds()
        used, offered = sum(core_seconds.values()), self._slots.cores * env.clock.now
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
            autoclusters=sum(schedd.peak_autoclusters() for schedd in self._schedds),
            cycle_period=self._negotiator.mean_period(),
            overstated=ledger.overstated(),
        )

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
        if len(schedds) == 1:
            schedd = schedds[0]
        elif request.schedd:
            schedd = schedds[(request.schedd - 1) % len(schedds)]
        else:
            next_in_turn = schedds[len(self._homes) % len(schedds)]
            schedd = self._homes.setdefault(submission.submitter, next_in_turn)
        if schedd.up:
            schedd.submit(submission, request)
        else:  # the submitter tries again, keeping its jobs as far apart as they were
            env.clock.at(env.clock.now + schedd.downtime, self._submit, submission)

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

    def _note_preemption(self) -> None:
        for knob, subsystem in _PREEMPTION_KNOBS.items():
            if (self._env.config.text(knob, subsystem) or "0").lower() not in ("0", "false"):
                text = f"{knob} is not modelled: the twin never preempts one job for another"
                self._env.notes.about_knob(knob, subsystem, text)

    def _ages_of_waiting_jobs(self) -> dict[float, int]:
        """How many jobs that have never started are of each age."""
        now = self._env.clock.epoch()
        ages: defaultdict[float, int] = defaultdict(int)
        for schedd in self._schedds:
            for job in schedd.queued_jobs():
                if not job.runs:
                    ages[now - job.queued] += job.count
        return ages

    def _core_seconds(self) -> dict[str, float]:
        seconds: defaultdict[str, float] = defaultdict(float)
        for schedd in self._schedds:
            for name, part in schedd.core_seconds():
                seconds[name] += part
        return {self._env.without_domain(name): part for name, part in sorted(seconds.items())}
