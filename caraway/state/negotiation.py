"""Whether a pool's negotiator runs cycles."""

from typing import Literal, NamedTuple

import numpy as np

from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Times, merge_times, usual_step
from caraway.state.last_seen import LastSeen, last_seen, whole_snapshots
from caraway.state.polls import REFILL_SECONDS, recent_collector_starts
from caraway.state.readings import DAY, HOUR, WEEK, Readings, once
from caraway.state.rounds import ROOT_GROUP, own_name
from caraway.state.workload import core_totals, is_new_work, job_totals, pool_cores

# Longer than this without news of a cycle is a stall, even at an interval of five minutes.
STALL_SECONDS = 330

_LAST_CYCLE_END = "LastNegotiationCycleEnd0"
_PERIOD = "LastNegotiationCyclePeriod0"
# What a cycle and a poll may add to the usual time between news of cycles.
_LATENESS = 120
# The jobs that wait must come to this share of those that ran.
_WANTED = 0.25


class NegotiatorStop(NamedTuple):
    """A stalled one has crashed or hangs, and is still listed. The last heard is named first."""

    state: Literal["absent", "stalled"]
    since: int
    names: list[str]

    @property
    def summary(self) -> str:
        """To be followed by "since" and the time."""
        if self.state == "absent":
            return "The pool has had no negotiator"
        return "No negotiation cycle has been seen"


def negotiator_stop(pool: Readings, interval: int) -> NegotiatorStop | None:
    """`interval` is NEGOTIATOR_INTERVAL, or 0 if that is not known."""
    seen = last_seen(pool, "negotiator")
    names = sorted(seen, key=lambda name: (-seen[name].heard, name))
    if listed := {name: each for name, each in seen.items() if each.left is None}:
        since = _stall(pool, listed, interval)
        return None if since is None else NegotiatorStop("stalled", since, names)
    since = _departure(pool, seen) if seen else _never_seen(pool)
    return None if since is None else NegotiatorStop("absent", since, names)


@once
def cycle_news(pool: Readings) -> Times:
    """When ads of the last day showed that a cycle had just run.

    Accounting ads come after every cycle, whereas the negotiator's own may come every fifth.
    """
    names = pool.history.names(pool.pool, "accounting", pool.time - DAY, pool.time)
    news = [pool.day("accounting", n, ()).times for n in names if own_name(n) == ROOT_GROUP]
    for name in pool.history.names(pool.pool, "negotiator", pool.time - DAY, pool.time):
        ads = pool.day("negotiator", name, [_LAST_CYCLE_END])
        ends = ads[_LAST_CYCLE_END]
        news.append(ads.times[np.isfinite(ends) & (np.diff(ends, prepend=0) != 0)])
    return merge_times(news)


def _never_seen(pool: Readings) -> int | None:
    """An import may just lack the ad, and a collector with no slots needs no negotiator."""
    span = pool.history.span(pool.pool)
    if span is None or not pool_cores(pool):
        return None
    if pool.is_polled:
        is_live = pool.info is not None and pool.info.origin == "live"
        is_known = is_live and not recent_collector_starts(pool, pool.time)
        return max(span[0], pool.time - WEEK) if is_known else None
    whole = [time for time in whole_snapshots(pool) if time >= pool.time - AD_LIFETIME]
    # Such a file may also have been put together from several, so the pool must bear it out.
    has_signs_of_one = pool.ads("negotiator", ()) or pool.ads("accounting", ())
    has_room = (core_totals(pool)["free"][-1:] > 0).any()
    return min(whole[0], pool.time) if whole and has_room and not has_signs_of_one else None


def _departure(pool: Readings, seen: dict[str, LastSeen]) -> int | None:
    if pool.is_polled:
        return max(each.left or 0 for each in seen.values())
    heard = max(each.heard for each in seen.values())
    cycles_go_on = cycle_news(pool).max(initial=0) > heard + _LATENESS
    return None if cycles_go_on and not _work_has_stopped(pool, heard) else heard


def _stall(pool: Readings, listed: dict[str, LastSeen], interval: int) -> int | None:
    ads = [
        pool.day("negotiator", name, [_LAST_CYCLE_END, _PERIOD]).since(pool.time - HOUR)
        for name, each in listed.items()
        if each.heard >= pool.time - HOUR
    ]
    news = cycle_news(pool)
    ends = np.array([each[_LAST_CYCLE_END][-1] for each in ads])
    longest_cycle = max((np.nan_to_num(each[_PERIOD]).max() for each in ads), default=0)
    allowed = max(STALL_SECONDS, 2 * longest_cycle, interval + _LATENESS)
    ages = np.array([each.times[-1] for each in ads]) - ends
    if len(ads) and (ages > allowed).all():
        return int(ends.max())
    last = int(news[-1]) if len(news) else max(each.heard for each in listed.values())
    if pool.is_polled:
        usual = usual_step(news[-20:]) if len(news) > 1 else REFILL_SECONDS
        is_stalled = pool.time - last > max(allowed, min(usual, AD_LIFETIME) + _LATENESS)
    else:
        # The negotiator's file may just have been saved earlier than the others.
        is_stalled = pool.time - last > max(allowed, REFILL_SECONDS + _LATENESS)
        is_stalled = is_stalled and _work_has_stopped(pool, last)
    return last if is_stalled else None


def _work_has_stopped(pool: Readings, since: int) -> bool:
    """Whether half of the running jobs have stopped, and not between one wave and the next."""
    total = job_totals(pool).holding_from(since)
    running, held = total["running"], total["held"]
    if len(total) < 2 or running[-1] >= running[0] / 2:
        return False
    idle = 0 if is_new_work(pool) else total["idle"][-1]
    return bool(idle + max(0, held[-1] - held[0]) >= _WANTED * running[0])
