"""Daemons that the pool has stopped hearing from: gone from its ads, or silent."""

from typing import NamedTuple

from caraway.findings.inspection import MAX_ONSET_AGE, Inspection, once_per_inspection
from caraway.model.kinds import DAEMON_KINDS
from caraway.model.records import Event
from caraway.model.samples import usual_step
from caraway.state.current import Presence
from caraway.state.rounds import sender_of

# A daemon that is set to report seldom is not late until it is this far past its own habit.
_HABIT_MARGIN = 1.2


class LastWord(NamedTuple):
    """When a daemon's last ad came, and when it then `left` a whole reply or snapshot."""

    heard: int
    usual_step: float
    left: int | None

    def is_late(self, at: int, limit: float) -> bool:
        return at - self.heard > max(limit, _HABIT_MARGIN * self.usual_step)


@once_per_inspection
def last_words(pool: Inspection) -> dict[str, dict[str, LastWord]]:
    """By kind and name, for the daemons of the last week."""
    return {kind: _last_words(pool, kind) for kind in DAEMON_KINDS}


def _last_words(pool: Inspection, kind: str) -> dict[str, LastWord]:
    hour = pool.hour(kind)
    heard = {name: each.times for name, each in hour.items()}
    for name in pool.history.names(pool.pool, kind, pool.now - MAX_ONSET_AGE, pool.now):
        if name not in hour and len(times := pool.day(kind, name, ()).times):
            heard[name] = times
    oldest = min((int(times[-1]) for times in heard.values()), default=pool.now)
    presence = Presence(pool.history, pool.pool, kind, oldest, pool.now)
    words = {}
    for name, times in heard.items():
        left = int(presence.next_departures(name, times[-1:] - 1)[0])
        left = min(left, _left_with_its_kind(pool, kind, name, int(times[-1])) or left)
        is_gone = left <= pool.now and not _came_back(pool, kind, name, left)
        words[name] = LastWord(int(times[-1]), usual_step(times), left if is_gone else None)
    return words


def _came_back(pool: Inspection, kind: str, name: str, left: int) -> bool:
    """Another collector of a pair may still hold the ad from before."""
    arrivals = (e for e in pool.events if (e.kind, e.name, e.what) == (kind, name, "appeared"))
    return any(event.time >= left for event in arrivals)


def _left_with_its_kind(pool: Inspection, kind: str, name: str, heard: int) -> int | None:
    """The first later snapshot that was of the whole pool and yet omits this daemon.

    A snapshot that has the pool collector's ad beside others is taken to be of the whole pool.
    """
    if pool.polls.is_polled:
        return None
    listed: dict[int, set[tuple[str, str]]] = {}
    for event in _listings(pool):
        listed.setdefault(event.time, set()).add((event.kind, event.name))
    last_listed = max((time for time in listed if (kind, name) in listed[time]), default=None)
    for time in sorted(listed) if last_listed is not None else ():
        kinds = {each for each, _ in listed[time]}
        is_whole = "collector" in kinds and len(kinds) > 1
        if (
            time > max(heard, last_listed or 0)
            and is_whole
            and not _speaks(kind, name, listed[time])
        ):
            return time
    return None


def _speaks(kind: str, name: str, listed: set[tuple[str, str]]) -> bool:
    """A schedd's submitter ads leave the pool with it, so its own was just not saved."""
    senders = (sender_of(each) for of_kind, each in listed if of_kind == "submitter")
    return kind == "schedd" and name in senders


@once_per_inspection
def _listings(pool: Inspection) -> list[Event]:
    events = pool.history.events(pool.pool, pool.now - MAX_ONSET_AGE, pool.now)
    return [event for event in events if event.what == "listed"]
