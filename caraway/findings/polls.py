"""What a pool's polls say of how far its ads can be believed.

While the pool collector is down, and until it has heard from every daemon again, absent ads mean
nothing. The pool is then judged as it was before, so that no finding comes or goes meanwhile.
"""

from typing import NamedTuple

from caraway.analysis.series.current import latest_time
from caraway.analysis.series.rhythm import shortest_hold
from caraway.analysis.series.rounds import ROOT_GROUP
from caraway.model.history import History
from caraway.model.records import Event, Poll
from caraway.model.samples import read_samples

# A pool collector that starts empty has heard from every daemon within this time.
REFILL_SECONDS = shortest_hold("schedd")
_REFILLED_SHARE = 0.8


class PollRecord(NamedTuple):
    """`as_of` is the time to judge the ads at. `failed` are the polls since the last good one."""

    as_of: int
    is_polled: bool = False
    failed: tuple[Poll, ...] = ()


def read_polls(history: History, pool: str, now: int) -> PollRecord:
    last = history.last_poll(pool, now)
    if last is None:
        return PollRecord(now)
    if last.ok:
        as_of, failed = latest_time(history, pool, now) or now, []
    else:
        good = history.last_good_poll(pool, now)
        failed = history.failures(pool, good.time if good else None, now)
        as_of = good.time if good else failed[0].time - 1
    return PollRecord(_before_refill(history, pool, as_of), True, tuple(failed))


def _before_refill(history: History, pool: str, now: int) -> int:
    """`now`, or the last good poll before the pool collector lost ads that it still lacks."""
    start = now - REFILL_SECONDS
    events = history.events(pool, start, now)
    outages = [poll.time for poll in history.failures(pool, start, now)]
    outages += [e.time for e in events if (e.kind, e.what) == ("collector", "restart")]
    before = history.last_good_poll(pool, min(outages) - 1) if outages else None
    if before is None:
        return now
    last_news = {(e.kind, e.name): e for e in events if e.what in ("appeared", "gone")}
    lost_in_outage = (
        (history.last_poll(pool, event.time - 1) or before).time <= max(outages)
        for event in last_news.values()
        if event.what == "gone" and event.time > before.time and _comes_back(event)
    )
    cores, cores_before = (_cores(history, pool, time) for time in (now, before.time))
    return before.time if any(lost_in_outage) or cores < _REFILLED_SHARE * cores_before else now


def _comes_back(event: Event) -> bool:
    """A user with no jobs left is not advertised again."""
    return event.kind in ("schedd", "negotiator") or event.name.startswith(ROOT_GROUP)


def _cores(history: History, pool: str, time: int) -> float:
    states = (
        read_samples(history, pool, "slots", state, ["Cpus"], time - REFILL_SECONDS, time)
        for state in ("Claimed", "Unclaimed")
    )
    gone = [e.time for e in history.events(pool, time - REFILL_SECONDS, time) if e.kind == "slots"]
    last_gone = max(gone, default=0)
    return sum(float(s["Cpus"][-1]) for s in states if len(s) and s.times[-1] > last_gone)
