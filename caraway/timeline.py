"""One timeline of a pool: what changed, which alerts fired, and what people did and noted."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from caraway.alerts.notices import CLOSED, RESOLVED, state_of
from caraway.alerts.stored import alerts_between
from caraway.analysis.series.lookup import find_pool
from caraway.errors import InputError
from caraway.ingest.timeline.floods import FLOOD_SECONDS
from caraway.model.history import History
from caraway.model.kinds import DAEMON_KINDS
from caraway.model.records import TimelineEntry
from caraway.state.config import knob_changes
from caraway.state.workload import RESTART_SECONDS
from caraway.store import Store
from caraway.store.pools import MAX_AUTHOR, MAX_DETAIL
from caraway.store.schema import LATEST_TIME
from caraway.store.timeline import record_action, stored_entries

NOTE = "note"
ALERT_EVENTS = "alert", RESOLVED, CLOSED
NOT_SET = "(not set)"

_DAEMON_EVENTS = {
    "restart": "restart",
    "reconfig": "reconfig",
    "gone": "left",
    "appeared": "joined",
}


def timeline(
    store: Store,
    pool: str,
    start: int | None = None,
    end: int | None = None,
    most_of_machines: int | None = None,
) -> list[TimelineEntry]:
    """In time order. Raises InputError if the store has no such pool.

    Glideins come and go all day, so the entries about machines can be limited to the newest.
    """
    find_pool(store, pool)
    first, last = start or 0, LATEST_TIME if end is None else end
    entries = changes(store, pool, first, last, most_of_machines)
    entries += _alerts(store, pool, first, last)
    return sorted(entries, key=lambda entry: entry.time)


def changes(
    history: History, pool: str, start: int, end: int, most_of_machines: int | None
) -> list[TimelineEntry]:
    """The timeline without its alerts, in no order."""
    knobs = [
        TimelineEntry(kind, name, time, "knob", f"{knob} from {_text(old)} to {_text(new)}")
        for time, kind, name, knob, old, new in knob_changes(history, pool, start, end)
    ]
    stored = []
    if isinstance(history, Store):
        stored = stored_entries(history, pool, start, end, most_of_machines)
    # A restart may straddle an end of the range.
    wider = start - RESTART_SECONDS, min(end + RESTART_SECONDS, LATEST_TIME)
    daemons = _restarts_once(_daemon_events(history, pool, *wider))
    return [*(each for each in daemons if start <= each.time <= end), *knobs, *_floods_once(stored)]


def subject_of(entry: TimelineEntry) -> str:
    """Such as "schedd ap1" or "alice at ap1". Nothing, for the whole pool."""
    own, _, place = entry.name.partition("/")
    if entry.kind in (*DAEMON_KINDS, "machine") and entry.event not in ALERT_EVENTS:
        return entry.name and f"{entry.kind} {entry.name}"
    return f"{own} at {place}" if place and entry.kind == "submitter" else own


def detail_of(entry: TimelineEntry) -> str:
    """With its author."""
    return f"by {entry.author}: {entry.detail}" if entry.author else entry.detail


def add_note(store: Store, pool: str, author: str, text: str, time: int) -> None:
    """An error's option is "author" or "text"."""
    find_pool(store, pool)
    for option, given, limit in (("text", text, MAX_DETAIL), ("author", author, MAX_AUTHOR)):
        if not 0 < len(given) <= limit:
            raise InputError(
                f"a note needs its {option}, of up to {limit:,} characters", option=option
            )
    record_action(store, author, NOTE, text, time, pool)


def _text(value: str | None) -> str:
    return NOT_SET if value is None else value or '""'


def _daemon_events(history: History, pool: str, start: int, end: int) -> Iterator[TimelineEntry]:
    for kind, name, time, what in history.events(pool, start, end):
        if kind not in DAEMON_KINDS or what not in _DAEMON_EVENTS:
            continue
        # Every daemon appears in the first poll.
        if what != "appeared" or history.last_good_poll(pool, time - 1):
            yield TimelineEntry(kind, name, time, _DAEMON_EVENTS[what])


def _restarts_once(entries: Iterable[TimelineEntry]) -> Iterator[TimelineEntry]:
    """A daemon that withdraws its ad while it restarts has not left the pool."""
    for _, own in groupby(sorted(entries), key=lambda entry: entry[:2]):
        kept: list[TimelineEntry] = []
        for entry in sorted(own, key=lambda each: (each.time, each.event == "joined")):
            kept.append(entry)
            events = [each.event for each in kept[-3:]]
            if events == ["left", "restart", "joined"] and (
                entry.time - kept[-3].time <= RESTART_SECONDS
            ):
                kept[-3:] = [kept[-2]]
        yield from kept


def _floods_once(entries: Sequence[TimelineEntry]) -> Iterator[TimelineEntry]:
    """A schedd's flood is left out where a submitter's explains it."""
    floods = [each for each in entries if (each.kind, each.event) == ("submitter", "flood")]
    for entry in entries:
        if (entry.kind, entry.event) != ("schedd", "flood") or not any(
            flood.name.endswith(f"/{entry.name}") and abs(flood.time - entry.time) <= FLOOD_SECONDS
            for flood in floods
        ):
            yield entry


def _alerts(store: Store, pool: str, start: int, end: int) -> Iterator[TimelineEntry]:
    for alert in reversed(alerts_between(store, pool, start, end, least="warning")):
        finding = alert.finding
        if alert.fired >= start:
            detail = f"{finding.id} ({alert.worst}). Last seen: {finding.summary}"
            yield TimelineEntry(finding.kind, finding.name, alert.fired, "alert", detail)
        if alert.ended is not None and alert.ended <= end:
            detail = ": ".join(filter(None, [finding.id, alert.closed_because]))
            yield TimelineEntry(finding.kind, finding.name, alert.ended, state_of(alert), detail)
