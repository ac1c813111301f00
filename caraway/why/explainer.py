"""Explains groups of jobs from one state of the pool. What they share is worked out once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache, cached_property

from caraway.analysis.jobs.listing import has_several_schedds
from caraway.condor.ads.ad import Value, figure
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.state import PoolState
from caraway.why import evidence
from caraway.why.causes import (
    CAPS,
    MISMATCHES,
    ORDER,
    busy,
    first_reason,
    next_cycle,
    parallel,
    quota,
    throttle,
    unavailable,
    unknown,
)
from caraway.why.claims import Claims
from caraway.why.constraints import Constraints
from caraway.why.cycle import Cycles
from caraway.why.explanation import MAX_JOBS_NAMED, Evidence, Explanation, Reason
from caraway.why.matching.slots import slots_of
from caraway.why.matching.witnesses import Witnesses
from caraway.why.rivals import Rivals
from caraway.why.totals import Totals
from caraway.why.waiting import Pool, Waiting

# The jobs that start by this cycle are told so apart from those that start later.
_SOON = 2
# Most groups of a full pool are ruled out by these, without being matched.
_PLAIN_SIZES = {"RequestCpus": "cpus", "RequestMemory": "memory"}

_Part = tuple[int, Reason]


class Explainer:
    """`more` are groups that are not in a queue, and that join those who wait."""

    def __init__(
        self, state: PoolState, more: Iterable[tuple[QueueSnapshot, QueueGroup]] = ()
    ) -> None:
        slots = slots_of(state)
        self.pool = Pool(state, slots, Constraints(state), {}, state.negotiator_stop)
        self._totals = Totals(state)
        queued = [(queue, group) for queue in state.queues.queues for group in queue.groups]
        self._waiting = {id(g): Waiting(self.pool, q, g, self._totals) for q, g in (*queued, *more)}
        self._witnesses = Witnesses(slots.empty.table, slots.snapshot.time)
        self._obstacles: dict[Waiting, Reason | None] = {}
        self._explained: dict[int, list[Explanation]] = {}

    def explain(self, group: QueueGroup) -> list[Explanation]:
        """One for each part of the group whose cause differs, and for the work behind it."""
        if id(group) not in self._explained:
            self._explained[id(group)] = list(self._explain(self._waiting[id(group)]))
        return self._explained[id(group)]

    def on_machine(self, group: QueueGroup, pool: Pool) -> list[Explanation]:
        """Why the jobs do not run on the one machine that `pool` has."""
        whole = self._waiting[id(group)]
        if not whole.needs_slot:
            return self.explain(group)
        waiting = Waiting(pool, whole.queue, group, self._totals)
        facts = self._evidence(waiting)
        reason = self._obstacle(waiting)
        if reason is None and waiting.room.sure:
            lead = f"{pool.machine} has room for it now. "
            found = (each for each in self.explain(group) if each.cause != "throttle")
            return [each._replace(summary=lead + each.summary, evidence=facts) for each in found]
        reason = reason or busy.on_one_machine(waiting)
        reason = _continuing(f"On {pool.machine}, ", reason)
        # Another machine may take it.
        reason = reason._replace(outlook="needs-action") if reason.lasting else reason
        return [self._explanation(waiting, group, reason, facts)]

    def lasting_reason(self, group: QueueGroup) -> Reason | None:
        """Why no slot takes an idle group, or None if one would. Quicker than `explain`."""
        waiting = self._waiting[id(group)]
        if not waiting.needs_slot or not self.pool.slots.empty.table.size:
            return None

        def judged() -> Reason | None:
            if not waiting.is_parallel and self._witnesses.take(waiting.ad):
                return None
            self._witnesses.add_one_of(waiting.empty.whole.sure & waiting.suitable)
            return first_reason(waiting, (*MISMATCHES, unavailable.reason))

        return waiting.within_budget(judged, unknown.TOO_COSTLY)

    def places(self, group: QueueGroup) -> Evidence:
        waiting = self._waiting[id(group)]
        if not waiting.needs_slot:
            return {}
        return waiting.within_budget(lambda: evidence.of_places(waiting), {})

    def _explain(self, waiting: Waiting) -> Iterator[Explanation]:
        group, obstacle = waiting.group, None
        if group.status != "running" and group.size:
            obstacle = self._obstacle(waiting)
            parts = [(group.size, obstacle)] if obstacle else self._dealt(waiting)
            facts = self._evidence(waiting)
            for part, (_, reason) in zip(_split(group, parts), parts, strict=True):
                yield self._explanation(waiting, part, reason, facts)
        # The jobs that follow these would fare no better.
        if not (obstacle and obstacle.lasting):
            for unmade, reason in throttle.held_back(waiting.state, waiting.queue.schedd, group):
                yield self._explanation(waiting, unmade, reason, {})

    def _obstacle(self, waiting: Waiting) -> Reason | None:
        """What keeps the jobs from every slot, however much is free."""
        if waiting not in self._obstacles:
            self._obstacles[waiting] = waiting.within_budget(
                lambda: self._first(waiting), unknown.TOO_COSTLY
            )
        return self._obstacles[waiting]

    def _first(self, waiting: Waiting) -> Reason | None:
        if waiting not in self._obstacles:
            self._obstacles[waiting] = first_reason(waiting, ORDER)
        return self._obstacles[waiting]

    def _dealt(self, waiting: Waiting) -> list[_Part]:
        """How many of the jobs have each reason, in the order in which they would start."""
        if waiting.is_parallel:
            return [(waiting.group.size, parallel.gathering(waiting))]
        parts = [(self._starting[waiting], next_cycle.STARTING)]
        starts = self._cycles.starts[waiting] if waiting.room.sure else Counter()
        for cycles in ([n for n in starts if n <= _SOON], [n for n in starts if n > _SOON]):
            if cycles:
                reason = next_cycle.reason(waiting, min(cycles), max(cycles))
                parts.append((sum(starts[cycle] for cycle in cycles), reason))
        dealt = sum(count for count, _ in parts)
        if dealt < waiting.group.size:
            parts.append((waiting.group.size - dealt, self._left_waiting(waiting, dealt)))
        return [part for part in parts if part[0]]

    def _left_waiting(self, waiting: Waiting, dealt: int) -> Reason:
        if waiting.room.sure and (reason := self._cap(waiting, self._cycles.totals)):
            return _continuing("Once the jobs before it have started, ", reason)
        if waiting.room.sure and self._totals.quotas.groups and self._cycles.has_room_for(waiting):
            return quota.no_surplus(waiting)
        room = self._cycles.room if waiting.room.sure else None
        ahead = self._rivals.ahead_of(waiting, self._left)
        return waiting.within_budget(
            lambda: busy.reason(waiting, room, ahead, dealt), unknown.TOO_COSTLY
        )

    def _stops(self, waiting: Waiting, totals: Totals) -> Reason | None:
        return self._obstacle(waiting) or self._cap(waiting, totals)

    @staticmethod
    def _cap(waiting: Waiting, totals: Totals) -> Reason | None:
        later = copy(waiting)
        later.totals = totals
        return first_reason(later, CAPS)

    @cached_property
    def _contenders(self) -> list[Waiting]:
        groups = (each for each in self._waiting.values() if each.group.status == "idle")
        return [each for each in groups if each.needs_slot and not each.is_parallel]

    @cached_property
    def _claims(self) -> Claims:
        return Claims(self.pool)

    @cached_property
    def _starting(self) -> Counter[Waiting]:
        """The jobs that were given a slot while the queue and the slots were being read."""
        claims = self._claims
        groups = (each for each in self._contenders if claims.has_new(each))
        return Counter({each: claims.starting(each) for each in groups if not self._obstacle(each)})

    @cached_property
    def _cycles(self) -> Cycles:
        @cache
        def may_fit(*asked: Value) -> bool:
            pairs = zip(_PLAIN_SIZES.values(), asked, strict=True)
            sizes = {name: size for name, size in pairs if isinstance(size, int | float)}
            return bool(self.pool.slots.room.large_enough(sizes).any())

        def has_room(waiting: Waiting) -> bool:
            is_small = may_fit(*map(waiting.group.ad.get, _PLAIN_SIZES))
            return bool(is_small and waiting.within_budget(lambda: waiting.room.sure, 0))

        bids = {
            each: each.group.size - self._starting[each]
            for each in self._contenders
            if has_room(each)
        }
        cycles = Cycles(self.pool, self._claims, self._contenders, bids, self._stops)
        cycles.deal()
        return cycles

    @cached_property
    def _rivals(self) -> Rivals:
        return Rivals(self._contenders)

    def _left(self, waiting: Waiting) -> int:
        # Why no machine takes it is of no account here, and costly to find.
        if waiting.within_budget(lambda: not waiting.has_a_machine or self._first(waiting), True):
            return 0
        dealt = self._cycles.starts[waiting].total() if waiting.room.sure else 0
        return waiting.group.size - self._starting[waiting] - dealt

    def _evidence(self, waiting: Waiting) -> Evidence:
        if not waiting.needs_slot:
            return evidence.of_group(waiting)
        slots = waiting.within_budget(lambda: evidence.of_slots(waiting), None) or {}
        return slots | evidence.of_standing(waiting, self._priorities) | evidence.of_group(waiting)

    def _explanation(
        self, waiting: Waiting, group: QueueGroup, reason: Reason, facts: Evidence
    ) -> Explanation:
        schedd = waiting.queue.schedd
        suffix = f"/{schedd}" if self._names_schedds and schedd else ""
        jobs = [name + suffix for name in group.jobs[:MAX_JOBS_NAMED]]
        return Explanation(jobs, schedd, group, *reason, facts)

    @cached_property
    def _names_schedds(self) -> bool:
        return has_several_schedds(self.pool.state.history, self.pool.state.pool)

    @cached_property
    def _priorities(self) -> list[float]:
        accounts = map(self._totals.account, {each.submitter for each in self._contenders})
        return sorted(filter(None, (figure(ad, "Priority") for ad in accounts)))


def _continuing(lead: str, reason: Reason) -> Reason:
    first, space, rest = reason.summary.partition(" ")
    return reason._replace(
        summary=lead + (first.lower() if first.istitle() else first) + space + rest
    )


def _split(group: QueueGroup, parts: list[_Part]) -> Iterator[QueueGroup]:
    """A schedd may name only a group's first jobs and its last, which goes to the last part."""
    names, start = group.jobs, 0
    named = len(names) if len(names) >= group.size else max(len(names) - 1, 1)
    for size, _ in parts[:-1]:
        end = min(start + size, named)
        yield group._replace(size=size, jobs=names[start:end], to_come=0)
        start = end
    yield group._replace(size=parts[-1][0], jobs=names[start:])
