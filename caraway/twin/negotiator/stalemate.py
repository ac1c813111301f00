"""Cycles that can only repeat the one before. Most cycles of a long, quiet run are of this kind."""

from collections.abc import Hashable

from caraway.twin.fairshare.accountant import BEST_PRIORITY
from caraway.twin.negotiator.matchmaking import Bidder, Matchmaker


class Stalemate:
    """A cycle that matched nothing, for reasons that no drift of priorities can alter."""

    def __init__(self, cycle: Matchmaker, bidders: list[Bidder], pool_state: Hashable) -> None:
        self.bidders = bidders
        self.stats = cycle.stats
        self.seconds = cycle.now - cycle.began
        self.pie = cycle.pool_weight
        self.prefetches = cycle.prefetches
        self._state = pool_state, self._queue_states()

    def holds(self, now: float, pool_state: Hashable) -> bool:
        return now % 1 == 0 and self._state == (pool_state, self._queue_states())

    def _queue_states(self) -> list[Hashable]:
        return [schedd.queue_state() for schedd in self.prefetches[0]]


def find_stalemate(
    cycle: Matchmaker, bidders: list[Bidder], pool_state: Hashable
) -> Stalemate | None:
    """Whoever holds nothing may take a slot at any priority, so only holders' limits can matter."""
    if cycle.stats.matches or not cycle.stats.total_slots:
        return None
    # Published durations are differences of whole seconds, so they depend on when a cycle starts.
    if cycle.began % 1 or cycle.may_have_run_out_of_time():
        return None
    holders = [bidder for bidder in bidders if bidder.ad.idle and bidder.record.slots]
    if len(holders) > 1 or (holders and _may_fall_below_share(holders[0], bidders, cycle)):
        return None
    return Stalemate(cycle, bidders, pool_state)


def _may_fall_below_share(holder: Bidder, bidders: list[Bidder], cycle: Matchmaker) -> bool:
    """Even at the best priority. Those who hold nothing only get better, which shrinks a share."""
    record = holder.record
    best = holder.priority * BEST_PRIORITY / record.real_priority
    rivals = {
        bidder.record: best / bidder.priority for bidder in bidders if not bidder.record.slots
    }
    return cycle.pool_weight / (1 + sum(rivals.values())) >= record.weight
