"""Daemons that the pool has stopped hearing from: gone from its ads, or silent."""

from typing import NamedTuple

from caraway.model.samples import usual_step
from caraway.state.current import Presence
from caraway.state.readings import HOUR, WEEK, Readings, once
from caraway.state.rounds import sender_of

# A daemon that is set to report seldom is not late until it is this far past its usual step.
_LATE_MARGIN = 1.2


class LastSeen(NamedTuple):
    """When a daemon's last ad came, and when it then `left` a whole reply or snapshot."""

    heard: int
    usual_step: float
    left: int | None

    def is_late(self, at: int, limit: float) -> bool:
        return at - self.heard > max(limit, _LATE_MARGIN * self.usual_step)


@once
def last_seen(pool: Readings, kind: str) -> dict[str, LastSeen]:
    """By name, for the daemons of the last week."""
    heard = {}
    for name in pool.history.names(pool.pool, kind, pool.time - WEEK, pool.time):
        times = pool.history.read(pool.pool, kind, name, (), pool.time - HOUR, pool.time).times
        if len(times) or len(times := pool.day(kind, name, ()).times):
            heard[name] = times
    oldest = min((int(times[-1]) for times in heard.values()), default=pool.time)
    presence = Presence(pool.history, pool.pool, kind, oldest, pool.time)
    seen = {}
    for name, times in heard.items():
        left = int(presence.next_departures(name, times[-1:] - 1)[0])
        left = min(left, _left_with_its_kind(pool, kind, name, int(times[-1])) or left)
        is_gone = left <= pool.time and not _came_back(pool, kind, name, left)
        seen[name] = LastSeen(int(times[-1]), usual_step(times), left if is_gone else None)
    return seen


def _came_back(pool: Readings, kind: str, name: str, left: int) -> bool:
    """Another collector of a pair may still hold the ad from before."""
    arrivals = (e for e in pool.events if (e.kind, e.name, e.what) == (kind, name, "appeared"))
    return any(event.time >= left for event in arrivals)


@once
def whole_snapshots(pool: Readings) -> dict[int, set[tuple[str, str]]]:
    """In time order, the kinds and names in each imported snapshot that was of the whole pool.

    Only the output of condor_status -any has the pool collector's ad beside others.
    """
    kinds = {time: {kind for kind, _ in names} for time, names in _listings(pool).items()}
    return {t: _listings(pool)[t] for t in kinds if "collector" in kinds[t] and len(kinds[t]) > 1}


def _left_with_its_kind(pool: Readings, kind: str, name: str, heard: int) -> int | None:
    """The first later snapshot that was of the whole pool and yet omits this daemon."""
    listed = [time for time, names in _listings(pool).items() if (kind, name) in names]
    for time, names in whole_snapshots(pool).items() if listed else ():
        if time > max(heard, *listed) and not _speaks(kind, name, names):
            return time
    return None


def _speaks(kind: str, name: str, listed: set[tuple[str, str]]) -> bool:
    """A schedd's submitter ads leave the pool with it, so its own was just not saved."""
    senders = (sender_of(each) for of_kind, each in listed if of_kind == "submitter")
    return kind == "schedd" and name in senders


@once
def _listings(pool: Readings) -> dict[int, set[tuple[str, str]]]:
    events = [] if pool.is_polled else pool.history.events(pool.pool, pool.time - WEEK, pool.until)
    listed: dict[int, set[tuple[str, str]]] = {}
    for event in events:
        if event.what == "listed":
            listed.setdefault(event.time, set()).add((event.kind, event.name))
    return listed
