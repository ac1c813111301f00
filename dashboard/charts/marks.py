"""What happened to a chart's subjects in its range: the pool's timeline, as marks."""

from collections.abc import Sequence

from caraway.alerts.firing import Alert
from caraway.alerts.stored import alerts_between
from caraway.analysis.series.query import Query
from caraway.model.kinds import DAEMON_KINDS, KINDS
from caraway.model.records import TimelineEntry
from caraway.timeline import NOTE, changes, detail_of, subject_of
from dashboard.charts.figures import MAX_MARKS, Mark
from dashboard.context.view import View


def marks_of(view: View, queries: Sequence[Query]) -> list[Mark]:
    marks = {
        Mark(entry.time, _text(view, pool, entry))
        for pool in {pool for query in queries for pool in query.pools}
        for entry in _changes(view, pool)
        if any(pool in query.pools and _concerns(entry, query) for query in queries)
    }
    return sorted(marks if view.shows_run else marks | _alert_marks(view, queries))


def _changes(view: View, pool: str) -> list[TimelineEntry]:
    if (key := (pool, *view.range)) not in view.changes:
        view.changes[key] = changes(view.history, *key, MAX_MARKS)
    return view.changes[key]


def _concerns(entry: TimelineEntry, query: Query) -> bool:
    """Of what people do in Caraway, only a note says something of the pool."""
    if entry.author:
        return entry.event == NOTE
    if entry.kind == "machine":
        return query.kind == "slots"
    if entry.kind == query.kind:
        return not query.names or entry.name in query.names
    if entry.event == "flood" and query.kind == "schedd":
        return not query.names or entry.name.rpartition("/")[2] in query.names
    return entry.kind == KINDS[query.kind].publisher


def _text(view: View, pool: str, entry: TimelineEntry) -> str:
    is_only_one = entry.kind in DAEMON_KINDS and len(view.history.names(pool, entry.kind)) == 1
    subject = "" if is_only_one else subject_of(entry)
    event = "" if entry.event == "knob" else entry.event
    return " ".join(filter(None, [event, subject, detail_of(entry)]))


def _alert_marks(view: View, queries: Sequence[Query]) -> set[Mark]:
    """A critical alert is on all of its pool's charts, and a warning on those of its subject."""
    return {
        Mark(alert.fired, alert.finding.id, alert.worst, alert.ended or int(view.now))
        for query in queries
        for pool in query.pools
        for alert in alerts_between(
            view.console.store, pool, *view.range, least="warning", limit=MAX_MARKS
        )
        if alert.worst == "critical" or _is_about(alert, query)
    }


def _is_about(alert: Alert, query: Query) -> bool:
    finding = alert.finding
    if finding.kind == query.kind:
        return not query.names or finding.name in query.names
    return KINDS[finding.kind].page == KINDS[query.kind].page
