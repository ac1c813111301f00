"""The best slot for a request in one cycle, within what a submitter's turn allows."""

from collections.abc import Callable
from dataclasses import dataclass, field

from caraway.condor.ads.ad import Ad
from caraway.twin.fairshare.accountant import Record
from caraway.twin.fairshare.groups import ROOT, Group
from caraway.twin.negotiator.preemption import NO_PREEMPTION, Preemption, Victim
from caraway.twin.negotiator.ranks import Ranks, SlotRank, tightest_fit
from caraway.twin.protocol import ResourceRequest
from caraway.twin.startd.slot import Slot, SlotClass
from caraway.twin.startd.slots import Slots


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
    def __init__(self, slots: Slots, ranks: Ranks, preemption: Preemption, reported: bool) -> None:
        self._slots = slots
        self._ranks = ranks
        self._preemption = preemption
        self._by_size = sorted(slots.offers, key=tightest_fit) if reported else []
        self._candidates: dict[ResourceRequest, list[SlotClass]] = {}  # the best comes last
        self._rankings: dict[ResourceRequest, Callable[[SlotClass], SlotRank]] = {}

    def largest(self, turn: Turn) -> tuple[int, int]:
        """The most cores, and the most memory, of any slot that can still matter to the turn.

        One that is past its limit matters only until such a slot has been refused.
        """
        cpus = memory = 0
        for kind in self._slots.offers:
            if not turn.refused or turn.admits_unclaimed(self._slots.weight_of(kind)):
                cpus, memory = max(cpus, kind.cpus), max(memory, kind.memory)
        return cpus, memory

    def take_best(self, request: ResourceRequest, turn: Turn, seconds: int) -> Slot | None:
        """`seconds` have passed since the cycle began."""
        rank_only = turn.taken >= turn.limit
        kind = None if rank_only else self._best_unclaimed(request, turn)
        victim = self._best_claimed(request, turn, rank_only) if self._preemption.possible else None
        if victim and (not kind or victim.order > (*self._ranking(request)(kind), NO_PREEMPTION)):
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
        offers = self._slots.offers
        kinds = self._candidates.get(request)
        if kinds is None:
            kinds = self._candidates[request] = self._in_order(request)
        # A class is tried only once it is the best left, as most requests take one of the first.
        while kinds and not (kinds[-1] in offers and request.fits(kinds[-1])):
            kinds.pop()
        for kind in reversed(kinds):
            admitted = kind in offers and turn.admits_unclaimed(self._slots.weight_of(kind))
            if admitted and request.fits(kind):
                return kind
        turn.refused |= bool(kinds)
        return None

    def _in_order(self, request: ResourceRequest) -> list[SlotClass]:
        if self._ranks.only_size_matters(request):
            return self._by_size.copy()
        offers = self._slots.offers
        kinds = [kind for kind in self._by_size if kind in offers and request.fits(kind)]
        return sorted(kinds, key=self._ranking(request)) if len(kinds) > 1 else kinds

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

    def _ranking(self, request: ResourceRequest) -> Callable[[SlotClass], SlotRank]:
        if request not in self._rankings:
            self._rankings[request] = self._ranks.for_request(request)
        return self._rankings[request]

    def _asker(self, turn: Turn) -> Ad:
        ad = self._preemption.standing("Submitter", turn.record, turn.taken)
        ad["SubmittorPrio"] = ad["SubmitterUserPrio"]
        ad["SubmitterNegotiatingGroup"] = turn.group.name if turn.group else ROOT
        ad["SubmitterAutoregroup"] = turn.group is None and turn.record.group.autoregroup
        return ad
