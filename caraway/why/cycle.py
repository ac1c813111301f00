"""Deals the free slots out among all who wait, as the next negotiation cycles would.

Groups take their quotas, and submitters their shares by priority. A slot is matched once in a
cycle, and the schedd then fills the rest of it with that submitter's jobs. A slot's weight is taken
to be its cores, ranks to be the stock ones, and no job to end, arrive or be preempted.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count, groupby
from math import inf

import numpy as np
from numpy.typing import NDArray

from caraway.limits import MAX_JOB_NUMBER
from caraway.model.snapshots import job_numbers
from caraway.twin.fairshare.groups import ROOT
from caraway.why.allotment import Allotment
from caraway.why.claims import Claims
from caraway.why.matching.room import Room, needs_of
from caraway.why.totals import Totals
from caraway.why.waiting import Pool, Waiting

# In this cycle a slot may be matched any number of times, so that the dealing ends.
LAST_CYCLE = 10

_CANDIDATES = 256


@dataclass(slots=True, eq=False)
class _Request:
    """Jobs of one group and cluster that have no slot yet."""

    waiting: Waiting
    count: int
    needs: dict[str, float]
    fitting: NDArray[np.bool_]
    # Slots that it may still be matched with in this cycle, the best last. None once it is refused.
    candidates: list[int] | None = None


@dataclass(slots=True, eq=False)
class _Bidder:
    """A submitter at one schedd."""

    name: str
    priority: float
    ceiling: float
    requests: list[_Request] = field(default_factory=list)


class Cycles:
    """`bids` counts the jobs of those `idle` groups that a free slot suits.

    `cap` gives what keeps a group from one more slot, once the pool's totals are as given.
    """

    def __init__(
        self,
        pool: Pool,
        claims: Claims,
        idle: list[Waiting],
        bids: dict[Waiting, int],
        cap: Callable[[Waiting, Totals], object],
    ) -> None:
        self.totals, self.room = Totals(pool.state), Room(pool.slots.free)
        # For each group, how many of its jobs start in each cycle.
        self.starts: defaultdict[Waiting, Counter[int]] = defaultdict(Counter)
        self._table, self._cap = pool.slots.free.table, cap
        self._cores = float(np.nansum(pool.slots.empty.table.numbers("cpus")))
        self._held = claims.cores.copy()
        claims.catch_up(self.room)
        self._now = Totals(pool.state)
        self._allotment = Allotment(pool.state, self._cores)
        wanted = self._held.copy()
        for waiting in idle:
            cores = (waiting.job.positive("requestcpus") or 1) * waiting.group.size
            wanted[waiting.submitter.partition("@")[0]] += cores
        self._demand: defaultdict[str, float] = defaultdict(float)
        for name, cores in wanted.items():
            self._demand[self._group_of(name)] += cores
        self._requests: dict[Waiting, _Request] = {}
        self._bidders = self._sort_into_groups(bids, set(wanted))

    def deal(self) -> None:
        for self._cycle in count(1):
            room = self.room
            self._offered, self._matches = room.is_open.copy(), 0
            # The stock NEGOTIATOR_PRE_JOB_RANK prefers the fewest cores, then the least memory.
            self._order = np.lexsort((room.left("memory"), room.left("cpus")))
            # Until the next cycle, a match is charged with all that was free of its slot.
            self._charged = self._held.copy()
            for bidder in (bidder for some in self._bidders.values() for bidder in some):
                bidder.requests = [request for request in bidder.requests if request.count]
                for request in bidder.requests:
                    request.candidates = []
            for groups, allowed in self._allotment.turns(self._demand, self._used):
                self._divide(groups, allowed)
            if not self._matches:
                del self._cap  # It refers to whoever keeps this, and would keep them in turn.
                return

    def has_room_for(self, waiting: Waiting) -> bool:
        """Whether a slot that fits the jobs is left over after all."""
        if (request := self._requests.get(waiting)) is None:
            return False
        rows = np.flatnonzero(request.fitting & self.room.large_enough(request.needs))
        return any(self._accepts(request, row) for row in rows[:_CANDIDATES].tolist())

    def _sort_into_groups(
        self, bids: dict[Waiting, int], others: set[str]
    ) -> dict[str, list[_Bidder]]:
        """Those who can use no free slot are among them: they narrow the others' first shares."""
        totals = self.totals
        ordered: defaultdict[tuple[str, str], list[tuple[tuple[float, int], _Request]]]
        ordered = defaultdict(list)
        for waiting, jobs in bids.items():
            needs, fitting = needs_of(waiting.free), self._table.flags(waiting.room.sure)
            for cluster, size in _clusters(waiting.group.jobs[waiting.group.size - jobs :], jobs):
                place = -(waiting.job.number("jobprio") or 0), cluster
                request = _Request(waiting, size, needs, fitting)
                self._requests[waiting] = request
                ordered[waiting.submitter, waiting.queue.schedd].append((place, request))
        bidding = {name.partition("@")[0] for name, _ in ordered}
        ordered.update({(name, ""): [] for name in others - bidding})
        groups = defaultdict(list)
        for (name, _), some in ordered.items():
            requests = [request for _, request in sorted(some, key=lambda each: each[0])]
            ceiling = totals.ceiling(name) or inf
            bidder = _Bidder(name.partition("@")[0], totals.priority(name), ceiling, requests)
            groups[self._group_of(name)].append(bidder)
        return groups

    def _group_of(self, submitter: str) -> str:
        return next((each.group.lower() for each in self.totals.quotas.lineage(submitter)), ROOT)

    def _used(self, group: str) -> float:
        return sum(self._charged[name] for name in {each.name for each in self._bidders[group]})

    def _divide(self, groups: list[str], allowed: float) -> None:
        """Spins the pie until it stops shrinking. Whoever wants no more leaves the list."""
        bidders = [bidder for group in groups for bidder in self._bidders[group]]
        bidders.sort(key=lambda each: (each.priority, self._charged[each.name], each.name))
        pie, unused = min(allowed, self._cores), allowed - sum(map(self._used, groups))
        is_first = True
        while bidders and unused > 0:
            matches, staying = self._matches, []
            weights = sum({each.name: 1 / each.priority for each in bidders}.values())
            for bidder in filter(_wants_more, bidders):
                share = pie / bidder.priority / weights - self._charged[bidder.name]
                limit = min(share, unused, bidder.ceiling - self._charged[bidder.name])
                if limit > 0 and (is_first or limit >= 1):
                    unused -= self._take_turn(bidder, limit)
                staying += [bidder] * _wants_more(bidder)
            if self._matches == matches and len(staying) == len(bidders):
                return
            bidders, is_first = staying, False

    def _take_turn(self, bidder: _Bidder, limit: float) -> float:
        """No slot may take a submitter past its limit, unless it is the turn's first."""
        taken, cores = 0.0, self.room.left("cpus")
        for request in bidder.requests:
            while request.count and taken < limit and (row := self._best(request)) is not None:
                weight = float(cores[row])
                if taken and taken + weight > limit:
                    break
                self._matches += 1
                self._start(bidder, request, row)
                self._fill(bidder, row)
                self._offered[row] = self._cycle >= LAST_CYCLE and self.room.is_open[row]
                self._charged[bidder.name] += weight - self._offered[row] * cores[row]
                taken += weight
        return taken

    def _best(self, request: _Request) -> int | None:
        waiting, room = request.waiting, self.room
        while request.candidates is not None:
            if not request.candidates:
                flags = request.fitting & self._offered & room.large_enough(request.needs)
                best = self._order[flags[self._order]][:_CANDIDATES]
                request.candidates = best[::-1].tolist() or None
            elif not self._offered[row := request.candidates[-1]]:
                request.candidates.pop()
            elif self._cap(waiting, self.totals):
                request.candidates = None
            elif self._accepts(request, row):
                return row
            else:
                request.fitting[request.candidates.pop()] = False
        return None

    def _fill(self, bidder: _Bidder, row: int) -> None:
        """Only the negotiator grants a concurrency limit. It alone knows quotas and ceilings."""
        for request in bidder.requests:
            if not self.room.is_open[row]:
                return
            waiting = request.waiting
            is_eligible = request.count and request.fitting[row] and not waiting.limits
            if is_eligible and self._accepts(request, row) and not self._cap(waiting, self._now):
                while (
                    request.count
                    and waiting.schedd_has_room(self.totals.started[waiting.queue.schedd])
                    and self._accepts(request, row)
                ):
                    self._start(bidder, request, row)

    def _accepts(self, request: _Request, row: int) -> bool:
        waiting = request.waiting
        return self.room.accepts(row, waiting.free, request.needs, waiting.budget)

    def _start(self, bidder: _Bidder, request: _Request, row: int) -> None:
        waiting = request.waiting
        cores = self.room.take(row, waiting.free, request.needs)
        request.count -= 1
        self.starts[waiting][min(self._cycle, LAST_CYCLE)] += 1
        self._held[bidder.name] += cores
        self.totals.add(waiting.submitter, waiting.queue.schedd, cores, waiting.limits)


def _wants_more(bidder: _Bidder) -> bool:
    return any(each.count and each.candidates is not None for each in bidder.requests)


def _clusters(jobs: tuple[str, ...], size: int) -> list[tuple[int, int]]:
    """The number and size of each of a group's clusters, as far as its jobs are named."""
    first, last = (job_numbers(jobs[end])[0] if jobs else MAX_JOB_NUMBER for end in (0, -1))
    if len(jobs) != size or first == last:
        return [(first, size)]
    return [(int(n), len(list(some))) for n, some in groupby(jobs, lambda j: j.partition(".")[0])]
