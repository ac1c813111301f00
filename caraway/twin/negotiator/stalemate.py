"""Cycles that can only repeat the one before. Most cycles of a long, quiet run are of this kind."""

from caraway.twin.fairshare.accountant import BEST_PRIORITY
from caraway.twin.negotiator.matchmaking import Bidder, Matchmaker
from caraway.twin.site import Site


class Stalemate:
    """A cycle that matched nothing, for reasons that no drift of priorities can alter."""

    def __init__(self, site: Site, cycle: Matchmaker, bidders: list[Bidder]) -> None:
        self.bidders = bidders
        self.stats = cycle.stats
        self.seconds = cycle.now - site.clock.now
        self.pie = cycle.pool_weight
        self.prefetches = cycle.prefetches
        self._site = site
        self._state = self._state_now()

    def holds(self) -> bool:
        self._site.slots.catch_up()
        return self._site.clock.now % 1 == 0 and self._state == self._state_now()

    def _state_now(self) -> object:
        """Nothing is matched meanwhile, so every change to slots or queues moves one of these."""
        site = self._site
        schedds = [(s.up, s.queue.jobs, len(s.shadows.claims)) for s in self.prefetches[0]]
        return site.ledger.submitted, site.collector.demand_changes, site.slots.claimed, schedds


def find_stalemate(site: Site, cycle: Matchmaker, bidders: list[Bidder]) -> Stalemate | None:
    """Whoever holds nothing may take a slot at any priority, so only holders' limits can matter."""
    if cycle.stats.matches or not cycle.stats.total_slots:
        return None
    # Published durations are differences of whole seconds, so they depend on when a cycle starts.
    if site.clock.now % 1 or cycle.may_have_run_out_of_time():
        return None
    holders = [bidder for bidder in bidders if bidder.demand.idle and bidder.record.slots]
    if len(holders) > 1 or (holders and _may_fall_below_share(holders[0], bidders, cycle)):
        return None
    return Stalemate(site, cycle, bidders)


def _may_fall_below_share(holder: Bidder, bidders: list[Bidder], cycle: Matchmaker) -> bool:
    """Even at the best priority. Those who hold nothing only get better, which shrinks a share."""
    record = holder.record
    best = holder.priority * BEST_PRIORITY / record.real_priority
    rivals = {
        bidder.record: best / bidder.priority for bidder in bidders if not bidder.record.slots
    }
    return cycle.pool_weight / (1 + sum(rivals.values())) >= record.weight
