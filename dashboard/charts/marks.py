"""What happened to a chart's subjects in its range: their daemons' events, and alerts."""

from collections.abc import Sequence

from caraway.alerts.firing import Alert
from caraway.alerts.stored import alerts_between
from caraway.analysis.series.query import Query
from caraway.model.kinds import KINDS
from dashboard.charts.figures import MAX_MARKS, Mark
from dashboard.context.view import View


def marks_of(view: View, queries: Sequence[Query]) -> list[Mark]:
    marks = {
        Mark(event.time, event.what)
        for query in queries
        for pool in query.pools
        for event in view.history.events(pool, *view.range)
        if event.what in ("restart", "reconfig")
        and event.kind == KINDS[query.kind].publisher
        and (event.name in query.names or not query.names or event.kind != query.kind)
    }
    return sorted(marks if view.shows_run else marks | _alert_marks(view, queries))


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
