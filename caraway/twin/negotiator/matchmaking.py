"""One cycle's matchmaking: the pie is divided among submitters, who take their turns."""

import math
from collections import defaultdict
from dataclasses import dataclass

from caraway.condor.config import Config
from caraway.twin.clock import Clock
from caraway.twin.collector import SubmitterAd
from caraway.twin.fairshare.accountant import Accountant, Record
from caraway.twin.fairshare.groups import Group
from caraway.twin.protocol import ResourceRequest, ScheddContact
from caraway.twin.startd.slots import Slot, SlotClass, Slots
from caraway.twin.stats.cycle_stats import CycleStats

_FETCH_PART = 0.75  # of the cost of a slot ad; accounting for it takes the rest


class Policy:
    """The settings that matchmaking reads."""

    def __init__(self, config: Config) -> None:
        self.preemption = config.boolean("NEGOTIATOR_CONSIDER_PREEMPTION", "NEGOTIATOR")
        self.cycle_seconds, self.schedd_seconds, self.submitter_seconds, self.turn_seconds = (
            config.integer(f"NEGOTIATOR_MAX_TIME_PER_{what}", "NEGOTIATOR")
            for what in ("CYCLE", "SCHEDD", "SUBMITTER", "PIESPIN")
        )
        self.shortest_limit = min(
            self.cycle_seconds, self.schedd_seconds, self.submitter_seconds, self.turn_seconds
        )
        self.slot_cost, self.turn_cost, self.scan_cost, self.request_cost = (
            config.real(f"SIM_CYCLE_COST_{what}")
            for what in ("SLOT", "SUBMITTER", "SCAN", "REQUEST")
        )


@dataclass(slots=True)
class Bidder:
    """A submitter ad in this cycle."""

    ad: SubmitterAd
    record: Record
    priority: float
    seconds: float = 0.0


@dataclass(slots=True)
class _Turn:
    limit: float  # reaching it ends the turn
    slot_limit: float  # no slot may take the submitter past it, unless it is the turn's first
    deadline: float
    taken: float = 0.0
    refused: bool = False


class Matchmaker:
    """Works a cycle out at its start. `now` runs ahead by the cost model, and matches reach their
    schedds when it says."""

    def __init__(self, clock: Clock, slots: Slots, policy: Policy, accountant: Accountant) -> None:
        self._slots = slots
        self._policy = policy
        self._accountant = accountant
        self.began = self.now = clock.now
        self.stats = stats = CycleStats()
        slots.catch_up()
        # The first cycle runs before any startd has reported.
        reported = self.began > 0
        stats.total_slots = slots.count if reported else 0
        trimmed = stats.total_slots - (0 if policy.preemption else slots.claimed)
        stats.trimmed_slots = stats.candidate_slots = trimmed
        self.pool_weight = slots.total_weight() if reported else 0.0
        self._lightest = min(slots.weights)
        self._ranked = sorted(slots.offers, key=_rank, reverse=True) if reported else []
        self._candidates: dict[ResourceRequest, list[SlotClass]] = {}
        self._schedd_seconds: defaultdict[str, float] = defaultdict(float)
        self.prefetches: list[dict[ScheddContact, int]] = []  # requests by schedd, for each spin
        self._pie_left = 0.0
        self._phase_began = self.now
        self.now += stats.total_slots * policy.slot_cost * _FETCH_PART
        self._end_phase(0)
        self.now += stats.total_slots * policy.slot_cost * (1 - _FETCH_PART)
        self._end_phase(1)

    def finish(self) -> CycleStats:
        self._end_phase(3)
        return self.stats

    def may_have_run_out_of_time(self) -> bool:
        return self.now - self.began >= self._policy.shortest_limit

    def divide(
        self, bidders: list[Bidder], quota: float = math.inf, group: Group | None = None
    ) -> None:
        """Spin the pie until it stops shrinking. Bidders that want no more leave the list."""
        stats, preemption = self.stats, self._policy.preemption
        charged = self._accountant.groups[group] if group else None
        pie = min(self.pool_weight, quota)
        stats.pies += 1
        first = True
        while True:
            stats.spins += 1
            beyond_limit = first and preemption  # a machine's rank could still preempt
            unused = max(0.0, quota - charged.weight) if charged else math.inf
            if not unused and not beyond_limit:
                return
            if not preemption:
                bidders[:] = [bidder for bidder in bidders if bidder.ad.idle]
            shares = shares_of(bidders)
            cap = math.inf if preemption else unused
            limits = {r: min(max(0.0, share * pie - r.weight), cap) for r, share in shares.items()}
            self._pie_left = pie_before = sum([limits[bidder.record] for bidder in bidders])
            if not preemption and pie_before <= 0:
                return
            if first and len(bidders) > 1:
                bidders.sort(key=lambda bidder: _order(bidder, limits[bidder.record]))
            self.prefetches.append(_count_requests(bidders))
            prefetch(self.prefetches[-1])
            staying: list[Bidder] = []
            for index, bidder in enumerate(bidders):
                if charged and charged.weight >= quota and not beyond_limit:
                    staying += bidders[index:]
                    break
                record = bidder.record
                if first:
                    record.share, record.limit = shares[record], shares[record] * pie
                limit = min(max(0.0, shares[record] * pie - record.weight), cap)
                if self._visit(bidder, limit, min(limit, unused), first):
                    stats.share_limited.add(record.name)
                    staying.append(bidder)
            progress = self._pie_left < pie_before or len(staying) < len(bidders)
            bidders[:] = staying
            if not (progress and bidders and stats.trimmed_slots > stats.matches):
                return
            first = False

    def _visit(self, bidder: Bidder, limit: float, slot_limit: float, first: bool) -> bool:
        """Give a submitter its turn, if it is due one. Returns whether it wants another."""
        stats, ad = self.stats, bidder.ad
        schedd, name = ad.requests.schedd, bidder.record.name
        if not ad.idle:
            return False
        seconds = self._time_left(bidder)
        if seconds <= 0:
            return False
        limit = min(limit, self._pie_left)
        if not first and limit < self._lightest:
            return True
        if name not in stats.submitters:
            stats.submitters.add(name)
            stats.idle_jobs += ad.idle
        stats.schedds.add(schedd.name)
        if not schedd.up:
            stats.failed.add(name)
            return False
        began = self.now
        self.now += self._policy.turn_cost
        if ad.requests.any_can_run() or limit <= 0:
            wants_more = self._negotiate(bidder, _Turn(limit, slot_limit, began + seconds), first)
        else:
            self._reject(ad.requests.count(), began + seconds)
            wants_more = self.now >= began + seconds
        bidder.seconds += self.now - began
        self._schedd_seconds[schedd.name] += self.now - began
        return wants_more

    def _time_left(self, bidder: Bidder) -> float:
        policy, schedd = self._policy, bidder.ad.requests.schedd.name
        for_submitter = policy.submitter_seconds - bidder.seconds
        for_schedd = policy.schedd_seconds - self._schedd_seconds[schedd]
        if for_submitter <= 0:
            self.stats.submitters_out_of_time.add(bidder.record.name)
        elif for_schedd <= 0:
            self.stats.schedds_out_of_time.add(schedd)
        for_cycle = policy.cycle_seconds - (self.now - self.began)
        return min(for_submitter, for_schedd, for_cycle, policy.turn_seconds)

    def _negotiate(self, bidder: Bidder, turn: _Turn, first: bool) -> bool:
        policy, requests = self._policy, bidder.ad.requests
        matches = 0
        scanned: set[ResourceRequest] = set()
        while (request := requests.first()) and self.now < turn.deadline:
            if turn.taken >= turn.limit or not self._slots.offers:
                if turn.taken < turn.limit or (first and policy.preemption):
                    self._reject(requests.count(), turn.deadline)
                break
            if request not in scanned:
                scanned.add(request)
                self.now += self._scan_seconds()
            self.now += policy.request_cost
            slot = self._best_slot(request, turn)
            if slot:
                requests.match(slot)
                matches += 1
                continue
            self.stats.rejections += 1
            requests.reject()
            if turn.refused and not policy.preemption and not self._slots.weighted:
                break  # every slot weighs the same, so every other request would be refused too
        requests.end_turn(self.now)
        if matches:
            late = int(self.now) - int(self.began)
            self._accountant.charge(bidder.record, matches, turn.taken, late)
        return turn.taken >= turn.limit or turn.refused or self.now >= turn.deadline

    def _best_slot(self, request: ResourceRequest, turn: _Turn) -> Slot | None:
        offers = self._slots.offers
        kinds = self._candidates.get(request)
        if kinds is None:
            kinds = [kind for kind in self._ranked if kind in offers and request.fits(kind)]
            self._candidates[request] = kinds
        while kinds and kinds[-1] not in offers:
            kinds.pop()
        refused = False
        for kind in reversed(kinds):
            if kind not in offers:
                continue
            weight = self._slots.weight_of(kind)
            if turn.taken + weight <= turn.slot_limit or turn.taken <= 0 < turn.slot_limit:
                turn.taken += weight
                self._pie_left -= weight
                self.stats.matches += 1
                return self._slots.match(kind)
            refused = True
        turn.refused |= refused
        return None

    def _reject(self, requests: int, deadline: float) -> None:
        """Turn these all down at once, charging the time that trying each would take."""
        each = self._scan_seconds() + self._policy.request_cost
        seconds = deadline - self.now
        if requests * each > seconds:
            requests = math.ceil(seconds / each) if seconds > 0 else 0
        self.stats.rejections += requests
        self.now += requests * each

    def _scan_seconds(self) -> float:
        return (self.stats.trimmed_slots - self.stats.matches) * self._policy.scan_cost

    def _end_phase(self, phase: int) -> None:
        self.stats.phase_seconds[phase] = self.now - self._phase_began
        self.stats.phase_durations[phase] = int(self.now) - int(self._phase_began)
        self._phase_began = self.now


def _count_requests(bidders: list[Bidder]) -> dict[ScheddContact, int]:
    requests: defaultdict[ScheddContact, int] = defaultdict(int)
    for bidder in bidders:
        ad = bidder.ad
        if ad.idle:
            requests[ad.requests.schedd] += ad.requests.count()
    return requests


def prefetch(requests: dict[ScheddContact, int]) -> None:
    for schedd, count in requests.items():
        if schedd.up:
            schedd.send_requests(count)


def _rank(kind: SlotClass) -> int:
    """The stock NEGOTIATOR_PRE_JOB_RANK, negated: the tightest fit is best."""
    return 100_000 * kind.cpus + kind.memory


def shares_of(bidders: list[Bidder]) -> dict[Record, float]:
    # In HTCondor's order of operations: a last bit decides whether a limit of 20 admits 20 slots.
    priorities = {bidder.record: bidder.priority for bidder in bidders}
    worst = max(priorities.values(), default=0.0)
    normal = 0.0
    for priority in priorities.values():
        normal += worst / priority
    return {record: worst / (priority * normal) for record, priority in priorities.items()}


def _order(bidder: Bidder, limit: float) -> tuple[float, float, int]:
    held = bidder.record.weight
    starvation = held / (held + limit) if held + limit else math.inf
    return bidder.priority, starvation, bidder.ad.heard % 1009
