"""One cycle's matchmaking: the pie is divided among submitters, who take their turns."""

import math
from collections import defaultdict
from dataclasses import dataclass

from caraway.condor.config import Config
from caraway.twin.clock import Clock
from caraway.twin.collector import SubmitterAd
from caraway.twin.fairshare.accountant import Accountant, Record
from caraway.twin.fairshare.groups import Group
from caraway.twin.negotiator.limits import ConcurrencyLimits
from caraway.twin.negotiator.offers import Offers, Turn
from caraway.twin.negotiator.preemption import Preemption
from caraway.twin.negotiator.ranks import Ranks
from caraway.twin.protocol import RequestList, ResourceRequest, ScheddContact
from caraway.twin.startd.slots import Slots
from caraway.twin.stats.cycle_stats import CycleStats

_FETCH_PART = 0.75  # of the cost of a slot ad; accounting for it takes the rest
_NO_MATCH = "no match found"


class Policy:
    """The settings and rules that matchmaking follows."""

    def __init__(
        self, config: Config, ranks: Ranks, preemption: Preemption, limits: ConcurrencyLimits
    ) -> None:
        self.ranks, self.preemption, self.limits = ranks, preemption, limits
        self.considers_claimed = config.boolean("NEGOTIATOR_CONSIDER_PREEMPTION", "NEGOTIATOR")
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
        trimmed = stats.total_slots - (
            policy.preemption.start_cycle() if policy.considers_claimed else slots.claimed
        )
        policy.limits.recount(slots.limits_held)
        stats.trimmed_slots = stats.candidate_slots = trimmed
        self.pool_weight = slots.total_weight() if reported else 0.0
        self._lightest = min(slots.weights, default=0.0)
        self._offers = Offers(slots, policy.ranks, policy.preemption, reported)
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
        """Those who hold less than their floor have a spin to themselves first."""
        below = [b for b in bidders if b.record.floor and b.record.weight < b.record.floor]
        if below:
            self._spin(below, quota, group, to_floors=True)
        self._spin(bidders, quota, group, to_floors=False)

    def _spin(
        self, bidders: list[Bidder], quota: float, group: Group | None, to_floors: bool
    ) -> None:
        """Spin the pie until it stops shrinking. Bidders that want no more leave the list."""
        stats, preemption = self.stats, self._policy.considers_claimed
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
                unclaimed_limit = min(limit, unused)
                if to_floors:
                    limit = min(limit, record.floor)
                if self._visit(bidder, group, limit, unclaimed_limit, first):
                    stats.share_limited.add(record.name)
                    staying.append(bidder)
            progress = self._pie_left < pie_before or len(staying) < len(bidders)
            bidders[:] = staying
            if to_floors or not (progress and bidders and stats.trimmed_slots > stats.matches):
                return
            first = False

    def _visit(
        self, bidder: Bidder, group: Group | None, limit: float, unclaimed_limit: float, first: bool
    ) -> bool:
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
        record = bidder.record
        ceiling = record.ceiling - int(record.weight) if record.ceiling >= 0 else math.inf
        if ceiling <= 0 or ceiling < self._lightest:
            return False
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
            turn = Turn(record, group, limit, unclaimed_limit, ceiling, began + seconds)
            wants_more = self._negotiate(bidder, turn, first)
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

    def _negotiate(self, bidder: Bidder, turn: Turn, first: bool) -> bool:
        policy, requests = self._policy, bidder.ad.requests
        beyond_limit = first and policy.considers_claimed
        matches = 0
        scanned: set[ResourceRequest] = set()
        while (request := requests.first()) and self.now < turn.deadline:
            at_limit = turn.taken >= turn.limit
            if turn.taken >= turn.ceiling or (at_limit and not beyond_limit):
                break
            needs_a_look = policy.preemption.possible or policy.limits.any_seen() or request.limits
            if (at_limit or not self._slots.offers) and not needs_a_look:
                self._reject(requests.count(), turn.deadline)
                break
            if request not in scanned:
                scanned.add(request)
                self.now += self._scan_seconds()
            self.now += policy.request_cost
            if self._match(requests, request, turn):
                matches += 1
                continue
            if turn.refused and not policy.considers_claimed and not self._slots.weighted:
                break  # every slot weighs the same, so every other request would be refused too
            scanned.clear()
            if self._slots.offers and not (at_limit or policy.preemption.possible):
                self._reject_too_large(requests, turn)
        requests.end_turn(self.now)
        if matches:
            self._accountant.charge(bidder.record, matches, turn.taken, self._whole_seconds())
        stopped = turn.taken >= turn.limit or turn.taken >= turn.ceiling
        return stopped or turn.refused or self.now >= turn.deadline

    def _match(self, requests: RequestList, request: ResourceRequest, turn: Turn) -> bool:
        limits = self._policy.limits
        reached = limits.first_reached(request.limits) if request.limits else None
        slot = None if reached else self._offers.take_best(request, turn, self._whole_seconds())
        if slot is None:
            self.stats.rejections += 1
            requests.reject(f"concurrency limit {reached} reached" if reached else _NO_MATCH)
            return False
        self.stats.matches += 1
        self._pie_left -= slot.weight
        if request.limits:
            limits.take(request.limits)
        requests.match(slot)
        return True

    def _reject_too_large(self, requests: RequestList, turn: Turn) -> None:
        """What trying them one by one would come to, but many times as quickly."""
        count = requests.count_larger_than(*self._offers.largest(turn))
        requests.reject(_NO_MATCH, self._reject(count, turn.deadline))

    def _whole_seconds(self) -> int:
        return int(self.now) - int(self.began)

    def _reject(self, requests: int, deadline: float) -> int:
        """Charge the time that trying each would take. Returns for how many there was time."""
        each = self._scan_seconds() + self._policy.request_cost
        seconds = deadline - self.now
        if requests * each > seconds:
            requests = math.ceil(seconds / each) if seconds > 0 else 0
        self.stats.rejections += requests
        self.now += requests * each
        return requests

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
