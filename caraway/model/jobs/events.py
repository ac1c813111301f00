"""A job's holds, releases, evictions and removal."""

from collections.abc import Iterable

from caraway.model.jobs.privacy import safe_value
from caraway.model.jobs.record import EventKind, JobEvent

MAX_JOB_EVENTS = 100

_LONGEST_REASON = 500
# A log's event is written a moment after the schedd has dated it.
_SAME_SECONDS = 2


def job_event(time: int, what: EventKind, reason: str) -> JobEvent:
    return JobEvent(time, what, str(safe_value("Reason", reason) or "")[:_LONGEST_REASON])


def join_events(known: Iterable[JobEvent], more: Iterable[JobEvent]) -> tuple[JobEvent, ...]:
    """The newest, in order and once each, from two accounts of one job."""
    known = tuple(known)
    new = (
        event
        for event in more
        if not any(
            e.what == event.what and abs(e.time - event.time) <= _SAME_SECONDS for e in known
        )
    )
    return tuple(sorted((*known, *new), key=lambda event: event.time))[-MAX_JOB_EVENTS:]
