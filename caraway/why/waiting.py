"""A group of waiting jobs and the pool that it waits in: all that a cause may read."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached
from numpy.typing import NDArray

from caraway.condor.ads.ad import figure
from caraway.condor.classad import Budget, OverBudgetError
from caraway.condor.classad.budget import free_of_charge
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.state import PoolState
from caraway.state.concurrency import limits_of
from caraway.state.negotiation import NegotiatorStop
from caraway.state.schedds import GRID_UNIVERSE, OWN_UNIVERSES
from caraway.why.constraints import Constraint, Constraints
from caraway.why.matching.fit import Fit
from caraway.why.matching.matcher import Passing, WaitingJob
from caraway.why.matching.slot_table import Rows
from caraway.why.matching.slots import Slots
from caraway.why.totals import Totals

_PARALLEL_UNIVERSE = 11
# CPU time for matching one group.
_GROUP_SECONDS, _SECONDS_PER_SLOT = 1.0, 0.0001
# A startd reports a change about a second late, and a submitter's ad follows a job by a few.
_REPORTING_SECONDS = 10

_Result = TypeVar("_Result")
_Other = TypeVar("_Other")


class Pool(NamedTuple):
    state: PoolState
    slots: Slots
    constraints: Constraints
    # By submitter, so that many costly groups cost little more than a few.
    budgets: dict[str, Budget]
    stop: NegotiatorStop | None
    # The one machine that `slots` are of, if they are not the whole pool's.
    machine: str = ""

    def of_last_cycles(self, attribute: str) -> float:
        return max((figure(each.ad, attribute) or 0 for each in self.state.negotiators), default=0)


class Waiting:
    """Nothing is matched until it is asked for."""

    def __init__(self, pool: Pool, queue: QueueSnapshot, group: QueueGroup, totals: Totals) -> None:
        self.pool, self.state, self.slots = pool, pool.state, pool.slots
        self.queue, self.group, self.submitter = queue, group, group.submitter
        self.schedd = pool.state.schedd_of(queue)
        self.job = JobAttributes(group.ad)
        self.universe = self.job.whole("jobuniverse")
        # Those of now, or those after the next cycles for jobs that these leave waiting.
        self.totals = totals

    def within_budget(self, work: Callable[[], _Result], otherwise: _Other) -> _Result | _Other:
        """All that matches the jobs goes through here."""
        with suppress(OverBudgetError):
            if self.budget.seconds:
                with self.pool.budgets[self.submitter], self.budget:
                    return work()
        self.budget.seconds = 0
        return otherwise

    @cached_property
    def budget(self) -> Budget:
        seconds = _GROUP_SECONDS + _SECONDS_PER_SLOT * self.slots.empty.table.size
        self.pool.budgets.setdefault(self.submitter, Budget(2 * seconds)).seconds += seconds / 50
        return Budget(seconds)

    @property
    def needs_slot(self) -> bool:
        is_elsewhere = self.universe in (*OWN_UNIVERSES, GRID_UNIVERSE) or self.is_routed
        return self.group.status not in ("held", "running") and not is_elsewhere

    @property
    def is_routed(self) -> bool:
        return self.job.text("managed").lower() == "external"

    @property
    def is_parallel(self) -> bool:
        wants = self.job.value("wantparallelscheduling") is True
        return wants or self.universe == _PARALLEL_UNIVERSE

    def schedd_has_room(self, started: int) -> bool:
        """Whether its schedd may run one more job, once it has started so many."""
        most = self.schedd.max_running
        return most is None or self.schedd.running + started < most

    @cached_property
    def limits(self) -> dict[str, float]:
        return limits_of(self.group)

    @cached_property
    def ad(self) -> WaitingJob:
        return WaitingJob(self.group.ad, self.group.omitted)

    @cached_property
    def empty(self) -> Fit:
        """Against every slot as it would be with no job on it, and with no fault."""
        return self.slots.empty.fit(self.ad)

    @cached_property
    def free(self) -> Fit:
        """Against what is unclaimed now."""
        return self.slots.free.fit(self.ad)

    @cached_property
    def gone(self) -> Rows:
        """The slots that would suit it, of machines that have lately left."""
        gone = self.slots.gone
        return gone.fit(self.ad).whole.possible if gone.table.size else 0

    @property
    def suitable(self) -> Rows:
        """The rows of `empty` that may take it, and that take jobs."""
        return self.empty.whole.possible & self.slots.available

    @property
    def has_a_machine(self) -> bool:
        """An empty slot need not accept what a used one does, and so both are tried."""
        return bool(self.suitable or self.free.whole.possible)

    @cached_property
    def matches_nothing(self) -> bool:
        """Whether the pool has slots, and no drain, repair or ending job would make one suit it."""
        if not self.slots.empty.table.size:
            return False
        return not (self.empty.whole.possible or self.free.whole.possible or self.gone)

    @cached_property
    def offered(self) -> tuple[Rows, list[Constraint]]:
        """The rows of `empty` that a negotiator tries it on, and what leaves out the others."""
        where = self.submitter, self.schedd.name
        return self.pool.constraints.slots_offered(self.slots.empty, self.ad, *where)

    @cached_property
    def room(self) -> Passing:
        """The rows of `free` on which nothing that is known keeps it from starting."""
        fitting, constraints, free = self.free.whole, self.pool.constraints, self.slots.free
        if not fitting.possible:
            return fitting
        offered, _ = constraints.slots_offered(free, self.ad, self.submitter, self.schedd.name)
        fitting = fitting.both(Passing(offered, offered))
        if self.is_parallel:
            return fitting.both(free.matcher.passing(self.dedication, self.ad))
        return fitting.both(constraints.schedd_starts(free, self.ad, self.queue))

    @property
    def dedication(self) -> str:
        """The clause that a slot must pass to be given to a parallel job."""
        if self.job.text("scheduler"):
            return "TARGET.DedicatedScheduler == MY.Scheduler"
        return "TARGET.DedicatedScheduler =!= undefined"

    @cached_property
    def was_passed_over(self) -> bool:
        """A slot that has been free since before the negotiator looked shows that it said no."""
        if not self.room.sure or self._was_lately_held_back:
            return False
        # The earlier snapshot is read only if the slots' own dates leave no doubt.
        if not self._has_been_seen(self.slots.changed):
            return False
        return self._has_been_seen(_changed(self.state, self.slots))

    def _has_been_seen(self, changed: NDArray[np.float64]) -> bool:
        """Whether a cycle has had both the jobs and a free slot for them, by these dates."""
        group, flags = self.group, self.slots.free.table.flags(self.room.sure)
        settled = np.fmin.reduce(changed[flags], initial=np.inf) + _REPORTING_SECONDS
        # Whatever was queued and free when the last cycle but one began has been looked at.
        cycle = self.pool.of_last_cycles("LastNegotiationCycleTime1")
        since = max(group.since or np.inf, self.job.date("jobcooldownexpiration") or 0)
        own = next(iter(self.totals.quotas.lineage(self.submitter)), None)
        is_starved = own is not None and 0 < own.quota < 1 and own.requested > 0 and not own.used
        was_queued = since + _REPORTING_SECONDS < cycle or is_starved
        return bool(settled < (group.rejected or 0) or (was_queued and settled < cycle))

    @property
    def _was_lately_held_back(self) -> bool:
        """By something that is known to have passed, and that explains why it was not matched."""
        caps = [self.totals.limit(name).cap for name in self.limits]
        return bool(self.empty.deferrals or (caps and None not in caps))


@cached(WeakKeyDictionary(), key=lambda state, slots: slots, lock=Lock())
@free_of_charge()
def _changed(state: PoolState, slots: Slots) -> NDArray[np.float64]:
    """A startd may take minutes to date the end of a dynamic slot. An earlier reading shows it."""
    time, table = slots.snapshot.time, slots.free.table
    before = (
        PoolState(state.history, state.pool, time - 1).machines_time if state.is_polled else None
    )
    free = set(table.machines_of(table.all))
    earlier = before and state.history.machines(state.pool, before, free.__contains__)
    had = (
        {slot["Name"]: slot.get("Cpus") for each in earlier.classes for slot in each.slots}
        if earlier
        else {}
    )
    cores = zip(table.names, table.numbers("cpus"), strict=True)
    return np.where([had.get(name, now) != now for name, now in cores], time, slots.changed)
