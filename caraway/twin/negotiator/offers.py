"""The best slot for a request in one cycle, within what a submitter's turn allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from caraway.condor.ads.ad import Ad
from caraway.twin.fairshare.accountant import Record
from caraway.twin.fairshare.groups import ROOT, Group
from caraway.twin.negotiator.preemption import NO_PREEMPTION, Preemption, Victim
from caraway.twin.negotiator.ranks import Ranks, tightest_fit
from caraway.twin.protocol import ResourceRequest
from caraway.twin.startd.slot import Slot, SlotClass
from caraway.twin.startd.slots import Slots

_Order = Callable[[SlotClass], Any]
_CPUS, _MEMORY = attrgetter("cpus"), attrgetter("memory")
# A list is cleared of what was taken once it is this many times as long as all that is left.
_MOST_STALE = 1.1


@dataclass(slots=True)
class Turn:
    """All amounts are slot weight."""

    record: Record
    group: Group | None  # whose pie this is
    limit: float  # reaching it ends the turn, but for preemption by rank
    unclaimed_limit: float
    ceiling: float
    deadline: float
    taken: float = 0.0
    taken_unclaimed: float = 0.0
    refused: bool = False  # a slot that matched, because of a limit
    # As in HTCondor, the claimed slots are listed once for a run of like requests.
    listed_for: tuple[ResourceRequest, bool] | None = None
    victims: list[Victim] = field(default_factory=list)

    def admits_unclaimed(self, weight: float) -> bool:
        """No slot may take the submitter past a limit, unless it is the turn's first."""
        taken, limit = self.taken_unclaimed, self.unclaimed_limit
        return taken + weight <= limit or taken <= 0 < limit

    def admits_claimed(self, weight: float) -> bool:
        return self.taken + weight <= self.limit or self.taken <= 0 < self.limit


class Offers:
    """Within a cycle slots only go off offer, so each list is made once and then shortened."""

    def __init__(self, slots: Slots, ranks: Ranks, preemption: Preemption, reported: bool) -> None:
        self._slots = slots
        self._ranks = ranks
        self._preemption = preemption
        self._by_size = sorted(slots.offers, key=tightest_fit) if reported else []
        self._weights: set[float] = set()
        # By the greatest weight that they hold. The best comes last.
        self._lists: dict[tuple[_Order, float], list[SlotClass]] = {}
        self._candidates: dict[tuple[ResourceRequest, float], list[SlotClass]] = {}

    def largest(self, turn: Turn) -> tuple[int, int]:
        """The most cores, and the most memory, of any slot that can still matter to the turn.

        One that is past its limit matters only until such a slot has been refused.
        """
        heaviest = self._heaviest(turn) if turn.refused else math.inf
        by_cpus, by_memory = self._sorted(_CPUS, heaviest), self._sorted(_MEMORY, heaviest)
        return (by_cpus[-1].cpus, by_memory[-1].memory) if by_cpus else (0, 0)

    def take_best(self, request: ResourceRequest, turn: Turn, seconds: int) -> Slot | None:
        """`seconds` have passed since the cycle began."""
        rank_only = turn.taken >= turn.limit
        kind = None if rank_only else self._best_unclaimed(request, turn)
        victim = self._best_claimed(request, turn, rank_only) if self._preemption.possible else None
        ranking = self._ranks.for_request
        if victim and (not kind or victim.order > (*ranking(request)(kind), NO_PREEMPTION)):
            slot = turn.victims.pop().slot
            self._preemption.take(slot, seconds)
        elif kind:
            slot = self._slots.match(kind)
            turn.taken_unclaimed += slot.weight
        else:
            return None
        turn.taken += slot.weight
        return slot

    def _best_unclaimed(self, request: ResourceRequest, turn: Turn) -> SlotClass | None:
        kind = self._best(request, math.inf)
        if kind and not turn.admits_unclaimed(self._slots.weight_of(kind)):
            kind = self._best(request, self._heaviest(turn))
            turn.refused |= not kind
        return kind

    def _best(self, request: ResourceRequest, heaviest: float) -> SlotClass | None:
        offers, ranks = self._slots.offers, self._ranks
        kinds = self._candidates.get((request, heaviest))
        if kinds is None:
            by_size = ranks.only_size_matters(request)
            order: _Order = tightest_fit if by_size else ranks.for_request(request)
            kinds = self._candidates[request, heaviest] = self._sorted(order, heaviest).copy()
        # A class is tried only once it is the best left, as most requests take one of the first.
        while kinds:
            if kinds[-1] in offers and request.fits(kinds[-1]):
                return kinds[-1]
            kinds.pop()
        return None

    def _heaviest(self, turn: Turn) -> float:
        self._weights = self._weights or set(map(self._slots.weight_of, self._by_size))
        return max(filter(turn.admits_unclaimed, self._weights), default=-1)

    def _sorted(self, order: _Order, heaviest: float) -> list[SlotClass]:
        """Its last class is still on offer."""
        kinds = self._lists.get((order, heaviest))
        if kinds is None:
            if heaviest == math.inf:
                kinds = sorted(self._by_size, key=order)
            else:
                weigh = self._slots.weight_of
                kinds = [kind for kind in self._sorted(order, math.inf) if weigh(kind) <= heaviest]
            self._lists[order, heaviest] = kinds
        offers = self._slots.offers
        if len(kinds) > _MOST_STALE * len(offers):
            kinds[:] = filter(offers.__contains__, kinds)
        while kinds and kinds[-1] not in offers:
            kinds.pop()
        return kinds

    def _best_claimed(self, request: ResourceRequest, turn: Turn, rank_only: bool) -> Victim | None:
        """Preemption by rank ignores the limits, but only for the first match from a new list."""
        is_new = turn.listed_for != (request, rank_only)
        if is_new:
            turn.listed_for = request, rank_only
            name, asker = turn.record.name, self._asker(turn)
            turn.victims = self._preemption.victims(request, name, asker, rank_only)
        victims = turn.victims
        while victims:
            weight = victims[-1].slot.weight
            if (is_new and victims[-1].by_rank) or turn.admits_claimed(weight):
                return victims[-1]
            if not is_new and turn.admits_unclaimed(weight):
                return victims[-1]
            victims.pop()
            turn.refused = True
        return None

    def _asker(self, turn: Turn) -> Ad:
        ad = self._preemption.standing("Submitter", turn.record, turn.taken)
        ad["SubmittorPrio"] = ad["SubmitterUserPrio"]
        ad["SubmitterNegotiatingGroup"] = turn.group.name if turn.group else ROOT
        ad["SubmitterAutoregroup"] = turn.group is None and turn.record.group.autoregroup
        return ad
