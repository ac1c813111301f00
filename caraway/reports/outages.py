"""The times at which a pool, or a part of it, could not do its work."""

from collections.abc import Iterable
from typing import NamedTuple

from caraway.alerts.stored import alerts_between
from caraway.model.usage.table import DAY
from caraway.store import Store

# By finding, what it means to somebody who does not run the pool.
_MEANINGS = {
    "no-answer": "The pool's central manager did not answer Caraway",
    "no-negotiator": "No machines were handed out to waiting jobs",
    "schedd-gone": "The access point {name} was down or out of reach",
    "cores-collapse": "Most of the pool's cores were gone",
    "running-collapse": "Most running jobs had stopped",
}


class Outage(NamedTuple):
    start: int
    end: int
    what: str


def outages(store: Store, pool: str, start: int, end: int) -> list[Outage]:
    """Their parts within the range, in order. One that has not ended counts to the last poll."""
    poll, found = store.last_poll(pool), []
    # An alert fires some time after its fault began.
    for alert in alerts_between(store, pool, start, end + DAY, least="warning"):
        finding = alert.finding
        began = min(alert.fired, finding.since or alert.fired)
        ended = alert.ended or alert.clear_since or max(poll.time if poll else 0, alert.fired)
        if finding.id in _MEANINGS and began < end and ended > start:
            what = _MEANINGS[finding.id].format(name=finding.name)
            found.append(Outage(max(began, start), min(ended, end), what))
    return sorted(found)


def seconds_of(ordered: Iterable[Outage]) -> int:
    """A time that several share counts once."""
    seconds = reached = 0
    for start, end, _ in ordered:
        seconds += max(0, end - max(start, reached))
        reached = max(reached, end)
    return seconds
