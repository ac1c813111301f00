"""A simulated HTCondor pool. Its spec and the times of direct queries fix all that it does."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from caraway.condor.ads.ad import Ad
from caraway.twin.fairshare.accounting_ads import numbered_ad
from caraway.twin.ledger import Outcome
from caraway.twin.negotiator.negotiator import Negotiator
from caraway.twin.schedd.job_ads import job_ads
from caraway.twin.schedd.jobs import Job
from caraway.twin.schedd.schedd import Schedd
from caraway.twin.site import Site
from caraway.twin.spec import EventName, PoolSpec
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
        self._site = site = Site(spec, start, keep_jobs)
        self._negotiator = Negotiator(site)
        numbers = range(1, spec.config.integer("SIM_SCHEDDS") + 1)
        self._schedds = [Schedd(site, n, self._negotiator.reschedule) for n in numbers]
        self._homes: dict[str, Schedd] = {}
        self.notes = site.notes.lines
        self._note_preemption()
        for name, factor in spec.setfactors:
            self._negotiator.accountant.set_factor(site.qualified(name), factor)
        for event in spec.events:
            site.clock.at(event.time, self._obey, event.what)
        self._submissions = iter(spec.workload.submissions(spec.seed))
        self._await_submission()

    def advance(self, seconds_since_start: float) -> None:
        self._site.clock.run(seconds_since_start)

    def poll(self, kind: str, via: str = "collector") -> list[Ad]:
        """The ads of one kind. An ad is never changed once it is returned.

        Only schedds and the negotiator answer directly, and a schedd that is down does not.
        """
        collector = self._site.collector
        match kind:
            case "schedd" if via == "direct":
                return [schedd.query() for schedd in self._schedds if schedd.up]
            case "schedd":
                return list(collector.schedds.values())
            case "negotiator" if via == "direct":
                ad = self._negotiator.query()
                return [ad] if ad else []
            case "negotiator":
                return list(collector.negotiators.values())
            case "submitter":
                return [demand.ad() for demand in collector.submitters.values()]
            case "accounting" if via == "direct":
                return collector.accounting.ads() + self._negotiator.unmatched()
            case "accounting":
                return collector.accounting.ads()
            case "slots":
                return list(self._site.slots.ads())
            case "collector":
                return [collector.own_ad]
        raise ValueError(f"a pool has no ads of kind {kind}")

    def userprio(self) -> Ad:
        """Every record, in the numbered form of `condor_userprio -l`."""
        return numbered_ad(self._negotiator.accountant)

    def jobs(self) -> Iterator[Ad]:
        """Every job so far, by schedd and job id. Those that have left need `keep_jobs`."""
        for schedd in self._schedds:
            for job in sorted(self._jobs_of(schedd), key=attrgetter("cluster", "proc")):
                owner = self._negotiator.tree.user_of(job.submitter.name)
                yield from job_ads(job, schedd.name, owner, self._site.rounding)

    def outcome(self) -> Outcome:
        site, ledger = self._site, self._site.ledger
        core_seconds = self._core_seconds()
        used, offered = sum(core_seconds.values()), site.slots.cores * site.clock.now
        return Outcome(
            jobs_submitted=ledger.submitted,
            jobs_started=sum(ledger.waits.values()),
            jobs_completed=ledger.completed,
            wait_median=ledger.wait_quantile(0.5),
            wait_p95=ledger.wait_quantile(0.95),
            utilisation=used / offered if offered else None,
            shares={name: part / used for name, part in core_seconds.items()} if used else {},
            goodput=ledger.committed / ledger.wall_clock if ledger.wall_clock else None,
            autoclusters=sum(schedd.queue.autoclusters_peak for schedd in self._schedds),
            cycle_period=self._negotiator.mean_period(),
            overstated=ledger.overstated(),
        )

    def _await_submission(self) -> None:
        submission = next(self._submissions, None)
        if submission is not None:
            self._site.clock.at(submission.time, self._arrive, submission)

    def _arrive(self, submission: Submission) -> None:
        self._submit(submission)
        self._await_submission()

    def _submit(self, submission: Submission) -> None:
        site, schedds = self._site, self._schedds
        request = site.requests.of(submission.cpus, submission.memory, submission.attributes)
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
            site.clock.at(site.clock.now + schedd.downtime, self._submit, submission)

    def _obey(self, what: EventName) -> None:
        first, clock = self._schedds[0], self._site.clock
        if not first.up:
            clock.at(clock.now + first.downtime, self._obey, what)
        elif what == "restart":
            first.restart()
        else:
            for schedd in self._schedds:
                _SCHEDD_COMMANDS[what](schedd)
            if what == "reconfig":
                self._negotiator.reconfig()
                self._site.collector.reconfig()

    def _note_preemption(self) -> None:
        for knob, subsystem in _PREEMPTION_KNOBS.items():
            if (self._site.config.text(knob, subsystem) or "0").lower() not in ("0", "false"):
                text = f"{knob} is not modelled: the twin never preempts one job for another"
                self._site.notes.about_knob(knob, subsystem, text)

    def _jobs_of(self, schedd: Schedd) -> Iterator[Job]:
        own = set(schedd.queue.submitters.values())
        yield from (job for job in self._site.ledger.history or () if job.submitter in own)
        yield from (claim.job for claim in schedd.shadows.claims)
        yield from schedd.shadows.matched.values()
        yield from (job for who in own for _, line in who.queue.lines for job in line)

    def _core_seconds(self) -> dict[str, float]:
        seconds: defaultdict[str, float] = defaultdict(float)
        for schedd in self._schedds:
            for submitter in dict.fromkeys(schedd.queue.submitters.values()):
                seconds[submitter.name] += submitter.core_seconds
            for name, part in schedd.shadows.core_seconds_so_far():
                seconds[name] += part
        return {self._site.plain(name): part for name, part in sorted(seconds.items())}
