"""Decides among the causes. Those that no free slot would cure come first."""

from functools import cached_property

import numpy as np

from caraway.analysis.jobs.holds import describe_hold
from caraway.analysis.jobs.listing import has_several_schedds
from caraway.condor.ads.ad import figure
from caraway.condor.classad import Budget, OverBudgetError
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.records import AD_LIFETIME
from caraway.model.snapshots import MachineSnapshot, QueueGroup, QueueSnapshot
from caraway.state import PoolState
from caraway.state.concurrency import LimitUse, limits_of
from caraway.state.schedds import GRID_UNIVERSE, OWN_UNIVERSES
from caraway.text.counts import count_of, number
from caraway.text.times import format_time
from caraway.why.explanation import MAX_JOBS_NAMED, Evidence, Explanation, Reason
from caraway.why.matching.fit import Fit, Fitter
from caraway.why.matching.matcher import WaitingJob
from caraway.why.matching.slot_table import SlotTable
from caraway.why.mismatch import Mismatches
from caraway.why.schedd_limits import schedd_reason
from caraway.why.shares import Shares
from caraway.why.wording import joined, slots_fit

MAX_REFUSALS_LISTED = 20

_PARALLEL_UNIVERSE = 11
# A startd reports a change about a second late, and a submitter's ad follows a job by a few.
_REPORTING_SECONDS = 10
# CPU time for matching one group.
_GROUP_SECONDS, _SECONDS_PER_SLOT = 1.0, 0.0001
_TOO_COSTLY = Reason(
    "unknown",
    "Matching it, or its submitter's other jobs, takes more time or memory than Caraway allows.",
    "Simplify its Requirements, or ask the pool itself, with condor_q -better-analyze.",
)
_NO_MACHINES = Reason(
    "unknown",
    "No slot ads are stored for that time, so the job cannot be matched.",
    "Import the output of condor_status -any -l, saved together with the queue.",
)
_NO_SLOTS = Reason("unknown", "The pool has no slots at all.", "See that its startds are running.")
_ON_THE_SCHEDD = Reason(
    "unknown",
    "The schedd itself starts it, and the ads show nothing in its way.",
    "If it stays idle, check its Requirements, and read the SchedLog.",
)
_GRID = Reason(
    "unknown",
    "It is a grid universe job, which waits in another system and not for a slot of this pool.",
    "Read its GridJobStatus, and the GridmanagerLog.",
)


class Explainer:
    """Explains any number of groups from one state of the pool."""

    def __init__(self, state: PoolState) -> None:
        self._state, self.machines = state, state.queue_machines
        self._names_schedds = has_several_schedds(state.history, state.pool)
        self._budgets: dict[str, Budget] = {}

    def explain(self, queue: QueueSnapshot, group: QueueGroup) -> Explanation:
        """The group need not be one of the queue's own: it may be of ads fetched since."""
        evidence: Evidence = {}
        job = JobAttributes(group.ad)
        if group.status == "held":
            reason = _held(job, evidence)
        elif (universe := job.whole("jobuniverse")) == GRID_UNIVERSE:
            reason = _GRID
        elif universe in OWN_UNIVERSES:
            reason = self._at_schedd_limit(queue, group) or _ON_THE_SCHEDD
        else:
            try:
                with self._budget(group.submitter), Budget(self._group_seconds):
                    reason = self._idle(queue, group, universe == _PARALLEL_UNIVERSE, evidence)
            except OverBudgetError:
                reason = _TOO_COSTLY
        if group.to_come:
            evidence["to_come"] = group.to_come
        if group.since:
            evidence["since"] = format_time(group.since)
        if group.rejection:
            evidence["rejection"] = group.rejection
        suffix = f"/{queue.schedd}" if self._names_schedds and queue.schedd else ""
        jobs = [name + suffix for name in group.jobs[:MAX_JOBS_NAMED]]
        return Explanation(jobs, queue.schedd, group, *reason, evidence)

    def lasting_reason(self, group: QueueGroup) -> Reason | None:
        """Why an idle group can run on no machine of the pool, if so. Quicker than `explain`."""
        universe = JobAttributes(group.ad).whole("jobuniverse")
        if universe in (*OWN_UNIVERSES, GRID_UNIVERSE) or not self._empty.table.size:
            return None
        try:
            with self._budget(group.submitter), Budget(self._group_seconds):
                fit = self._empty.fit(WaitingJob(group.ad, group.omitted))
                reason = None if fit.whole.possible else self._mismatches.reason(fit)
        except OverBudgetError:
            return None
        return reason if reason and reason.lasting else None

    def notes(self) -> list[str]:
        """On what the answers lack."""
        notes, read = [], self._state.queues.read
        if self.machines and abs(self.machines.time - read) > AD_LIFETIME:
            taken = f"{format_time(self.machines.time)}, and the queue of"
            notes.append(f"the slots are of {taken} {format_time(read)}")
        if not self._state.accounts and not self._state.negotiator_stop:
            notes.append("there are no accounting ads, so quotas and ceilings were not checked")
        return notes

    @cached_property
    def _group_seconds(self) -> float:
        return _GROUP_SECONDS + _SECONDS_PER_SLOT * self._empty.table.size

    def _budget(self, submitter: str) -> Budget:
        """So that many costly groups of one submitter cost little more than a few."""
        budget = self._budgets.setdefault(submitter, Budget(2 * self._group_seconds))
        budget.seconds += self._group_seconds / 50
        return budget

    def _idle(
        self, queue: QueueSnapshot, group: QueueGroup, is_parallel: bool, evidence: Evidence
    ) -> Reason:
        job = WaitingJob(group.ad, group.omitted)
        empty, free = self._empty.fit(job), self._free.fit(job)
        has_slots = self._empty.table.size > 0
        if has_slots:
            evidence |= self._slot_evidence(empty, free)
        evidence |= self._shares.evidence(group.submitter)
        if (schedd := self._state.schedd_of(queue)).max_running is not None:
            figures = {"running": schedd.running, "limit": schedd.max_running}
            evidence["schedd"] = {"name": schedd.name, **figures}
        limits = [(self._limit(name), amount) for name, amount in limits_of(group).items()]
        if limits:
            evidence["limits"] = [
                {"name": use.name, "used": use.used, "cap": use.cap, "requested": amount}
                for use, amount in limits
            ]
        if has_slots and not empty.whole.possible:
            return self._mismatches.reason(empty)
        if group.status != "idle":
            summary = "Slots suit these jobs, which may be running or held: their ads do not say."
            return Reason("unknown", summary, "Import the output of condor_q -allusers -l.")
        if held_back := (
            self._without_negotiator()
            or self._at_schedd_limit(queue, group)
            or _at_limit(limits)
            or self._shares.at_ceiling(group.submitter)
            or self._shares.at_quota(group.submitter)
        ):
            return held_back
        if not has_slots:
            return _NO_SLOTS if self.machines else _NO_MACHINES
        if not empty.whole.sure or (free.whole.possible and not free.whole.sure):
            doubts = joined(evidence["not_evaluated"][:3])
            summary = f"Whether a slot takes it depends on {doubts}."
            return Reason("unknown", summary, "Ask the pool itself, with condor_q -better-analyze.")
        if not free.whole.sure:
            return self._busy(empty, free, evidence)
        if is_parallel:
            summary = "It is a parallel job, and waits for the dedicated scheduler to gather slots."
            return Reason("unknown", summary, "Check the slots' DedicatedScheduler.")
        return self._fits_now(group, free, [use for use, _ in limits])

    def _slot_evidence(self, empty: Fit, free: Fit) -> Evidence:
        passing = self._empty.table.all
        for each in empty.clauses.values():
            passing &= each.sure
        refusals = sorted(empty.refusals.items(), key=lambda item: -item[1].bit_count())
        evidence: Evidence = {
            "slots": self._empty.table.size,
            "requirements": [
                {"clause": clause, "slots": each.sure.bit_count()}
                for clause, each in empty.clauses.items()
            ],
            "pass_requirements": passing.bit_count(),
            "pass_start": empty.start.sure.bit_count(),
            "start_refusals": [
                {"clause": clause, "slots": rows.bit_count()}
                for clause, rows in refusals[:MAX_REFUSALS_LISTED]
            ],
            "fit_when_empty": empty.whole.sure.bit_count(),
            "fit_now": free.whole.sure.bit_count(),
        }
        if unsettled := empty.whole.unsettled + free.whole.unsettled:
            evidence["not_evaluated"] = list(dict.fromkeys(unsettled))
        return evidence

    def _without_negotiator(self) -> Reason | None:
        if (stop := self._state.negotiator_stop) is None:
            return None
        remedy = "An administrator must start the negotiator again, and read the NegotiatorLog."
        return Reason("no-negotiator", f"{stop.summary} since {format_time(stop.since)}.", remedy)

    def _at_schedd_limit(self, queue: QueueSnapshot, group: QueueGroup) -> Reason | None:
        schedd = self._state.schedd_of(queue)
        limit = schedd.limit_on(group.ad)
        return schedd_reason(schedd, limit) if limit else None

    def _last_cycles(self, attribute: str) -> float:
        return max((figure(each.ad, attribute) or 0 for each in self._state.negotiators), default=0)

    def _busy(self, empty: Fit, free: Fit, evidence: Evidence) -> Reason:
        count = empty.whole.sure.bit_count()
        summary = f"{count_of(count, 'slot')} would fit it when empty, but "
        summary += "it has no room now." if count == 1 else "none has room now."
        advice = self._free_mismatches.smaller_requests(free, " now")
        priority = evidence.get("priority")
        if priority and priority["of"] > 1:
            place = f"{priority['rank']:,} of the {priority['of']:,} who wait"
            advice.append(f"Freed slots go by fair share, in which its submitter ranks {place}.")
        return Reason("busy", summary, " ".join(["It starts when enough jobs end.", *advice]))

    def _fits_now(self, group: QueueGroup, free: Fit, limits: list[LimitUse]) -> Reason:
        """A slot that has been free since before the negotiator looked shows that it said no."""
        table, fits = self._free.table, slots_fit(free.whole.sure.bit_count())
        changed = np.fmax(*map(table.numbers, ("enteredcurrentstate", "numdynamicslotstime")))
        free_since = np.fmin.reduce(changed[table.flags(free.whole.sure)], initial=np.inf)
        settled = free_since + _REPORTING_SECONDS
        cycle = self._last_cycles("LastNegotiationCycleTime1")
        was_queued = group.since is not None and group.since + _REPORTING_SECONDS < cycle
        was_queued |= self._shares.has_quota_below_one(group.submitter)
        if not (settled < (group.rejected or 0) or (was_queued and settled < cycle)):
            period = self._last_cycles("LastNegotiationCyclePeriod0")
            rhythm = f" Cycles come about every {number(period)} s." if period else ""
            summary = f"{fits} it now, so it waits only for the negotiator's next cycle."
            return Reason("next-cycle", summary, f"Wait, or run condor_reschedule.{rhythm}")
        cores = JobAttributes(group.ad).positive("requestcpus") or 1
        if quota := self._shares.passed_over_for_quota(group.submitter, cores):
            return quota
        suspects = [f"the cap of the limit {use.name}" for use in limits if use.cap is None]
        suspects += [] if self._state.accounts else ["a quota or a ceiling"]
        suspects += ["the negotiator's own constraints on slots and jobs"]
        summary = f"{fits} it now, yet the negotiator has passed it over, and no ad says why."
        return Reason("unknown", summary, f"Check {joined(suspects)}, and read the NegotiatorLog.")

    def _limit(self, name: str) -> LimitUse:
        return self._state.limits.get(name) or LimitUse(name, 0, None)

    @cached_property
    def _snapshot(self) -> MachineSnapshot:
        return self.machines or MachineSnapshot(self._state.time, ())

    @cached_property
    def _empty(self) -> Fitter:
        machines = self._snapshot
        return Fitter(SlotTable.when_empty(machines), machines.time, machines.omitted)

    @cached_property
    def _free(self) -> Fitter:
        machines = self._snapshot
        return Fitter(SlotTable.free_now(machines), machines.time, machines.omitted)

    @cached_property
    def _mismatches(self) -> Mismatches:
        return Mismatches(self._empty)

    @cached_property
    def _free_mismatches(self) -> Mismatches:
        return Mismatches(self._free)

    @cached_property
    def _shares(self) -> Shares:
        groups = (group for queue in self._state.queues.queues for group in queue.groups)
        waiting = (group.submitter for group in groups if group.status == "idle")
        return Shares(self._state, waiting)


def _held(job: JobAttributes, evidence: Evidence) -> Reason:
    code = job.whole("holdreasoncode")
    hold = describe_hold(code, job.whole("holdreasonsubcode"))
    told = {"hold_code": code, "hold_reason": job.text("holdreason") or None}
    evidence.update({key: value for key, value in told.items() if value is not None})
    return Reason("held", f"It is held because {hold.cause}.", hold.remedy)


def _at_limit(limits: list[tuple[LimitUse, float]]) -> Reason | None:
    for use, amount in limits:
        if not use.blocks(amount):
            continue
        knob = f"{use.name.upper()}_LIMIT"
        if use.cap is not None and amount > use.cap:
            summary = (
                f"It asks for {number(amount)} of the concurrency limit {use.name}, "
                f"whose cap is {number(use.cap)}."
            )
            remedy = f"Ask for less, or have an administrator raise {knob}."
            return Reason("concurrency-limit", summary, remedy, lasting=True)
        of_cap = "" if use.cap is None else f" of {number(use.cap)}"
        return Reason(
            "concurrency-limit",
            f"The concurrency limit {use.name} is reached, with {number(use.used)}{of_cap} in use.",
            f"It starts when jobs that hold the limit end. An administrator can raise {knob}.",
        )
    return None
