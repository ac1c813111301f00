"""What a pool's polls say of how far its ads can be believed.

While the pool collector is down, and until it has heard from every daemon again, absent ads mean
nothing. The pool is then judged as it was before, so that no finding comes or goes meanwhile.
"""

import numpy as np

from caraway.model.history import History
from caraway.model.records import Poll
from caraway.model.samples import carried, first_known
from caraway.state.readings import Readings
from caraway.state.rounds import ROOT_GROUP
from caraway.state.staleness import shortest_hold

# A pool collector that starts empty has heard from every daemon within this time.
REFILL_SECONDS = shortest_hold("schedd")
_REFILLED_SHARE = 0.8
# A large pool is not asked for its slots at every poll.
_SLOT_QUERY_SECONDS = 120
_START_CLUES = ("DaemonStartTime", "MonitorSelfTime", "MonitorSelfAge")


def failed_polls(pool: Readings) -> list[Poll]:
    """Those since the last good one."""
    if pool.poll is None or pool.poll.ok:
        return []
    good = pool.history.last_good_poll(pool.pool, pool.time)
    return pool.history.failures(pool.pool, good.time if good else None, pool.time)


def trusted_time(pool: Readings, failed: list[Poll]) -> int:
    """The last time at which the pool's ads could be believed."""
    if pool.poll is None:
        return pool.time
    if not failed:
        return _before_refill(pool, pool.time)
    good = pool.history.last_good_poll(pool.pool, pool.time)
    return _before_refill(pool, good.time if good else failed[0].time - 1)


def recent_collector_starts(state: Readings, now: int) -> list[int]:
    """The starts of pool collectors that may not have heard from every daemon yet."""
    history, pool = state.history, state.pool
    earliest, starts = now - REFILL_SECONDS, []
    for name in history.names(pool, "collector", earliest, now):
        ads = history.read(pool, "collector", name, _START_CLUES, earliest, now)
        # The ad that a collector stores about itself has no DaemonStartTime.
        stated, measured, age = (ads[clue] for clue in _START_CLUES)
        starts += first_known(stated, measured - age).tolist()
    return [int(start) for start in starts if earliest <= start <= now]


def _before_refill(state: Readings, now: int) -> int:
    """`now`, or the last good poll before the pool collector lost ads that it still lacks."""
    history, pool = state.history, state.pool
    outages = [poll.time for poll in history.failures(pool, now - REFILL_SECONDS, now)]
    outages += recent_collector_starts(state, now)
    before = history.last_good_poll(pool, min(outages) - 1) if outages else None
    if before is None:
        return now
    ended = max(outages)
    events = history.events(pool, before.time + 1, now)
    back = {(e.kind, e.name) for e in events if e.what == "appeared" and e.time >= ended}
    lost = [
        event
        for event in events
        if event.what == "gone"
        and (event.kind in ("schedd", "negotiator") or event.name.startswith(ROOT_GROUP))
        and (history.last_poll(pool, event.time - 1) or before).time <= ended
    ]
    if not any(event.kind == "negotiator" for event in lost):
        # No accounting ad will come back from a negotiator that had stopped before.
        lost = [event for event in lost if event.kind != "accounting"]
    cores_before = _most_cores(history, pool, before.time - _SLOT_QUERY_SECONDS, before.time)
    has_cores = _most_cores(history, pool, ended, now) >= _REFILLED_SHARE * cores_before
    return now if has_cores and back >= {(e.kind, e.name) for e in lost} else before.time


def _most_cores(history: History, pool: str, start: int, end: int) -> float:
    claimed, free = (
        history.read(pool, "slots", state, ["Cpus"], start, end)
        for state in ("Claimed", "Unclaimed")
    )
    cores = claimed["Cpus"] + carried(free, "Cpus", claimed.times)
    return float(np.nan_to_num(cores).max(initial=0))
