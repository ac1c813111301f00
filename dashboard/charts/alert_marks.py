"""Alerts on a chart: a strip along its top for as long as each fired, and a line at its start."""

from collections.abc import Sequence

from caraway.alerts.firing import Alert
from caraway.alerts.stored import alerts_between
from caraway.analysis.series.query import Query
from caraway.model.kinds import KINDS
from dashboard.charts.figures import MAX_MARKS, Figure, label_text, small_font, vertical_shape
from dashboard.charts.palette import Palette
from dashboard.context.view import View

# As shares of a chart's height, and of its width.
_STRIP_HEIGHT, _LABEL_WIDTH = 0.025, 0.07


def alert_marks(view: View, queries: Sequence[Query], palette: Palette) -> list[Figure]:
    start, end = view.range
    alerts = [] if view.shows_run else _alerts_of(view, queries)
    # Drawn last, a critical strip lies on top.
    strips = [
        vertical_shape("rect", view.zone, max(each.fired, start), min(_end(view, each), end))
        | {"y0": 1 - _STRIP_HEIGHT, "fillcolor": _colour([each], palette), "line": {"width": 0}}
        for each in sorted(alerts, key=lambda alert: alert.worst == "critical")
    ]
    return strips + [_start_line(view, group, palette) for group in _close_together(view, alerts)]


def _alerts_of(view: View, queries: Sequence[Query]) -> list[Alert]:
    """A critical alert is on all of its pool's charts, and a warning on those of its subject."""
    found = {
        (alert.pool, alert.number): alert
        for query in queries
        for pool in query.pools
        for alert in alerts_between(
            view.console.store, pool, *view.range, least="warning", limit=MAX_MARKS
        )
        if alert.worst == "critical" or _is_about(alert, query)
    }
    return sorted(found.values(), key=lambda alert: alert.fired)


def _is_about(alert: Alert, query: Query) -> bool:
    finding = alert.finding
    if finding.kind == query.kind:
        return not query.names or finding.name in query.names
    return KINDS[finding.kind].page == KINDS[query.kind].page


def _end(view: View, alert: Alert) -> int:
    return int(view.now) if alert.ended is None else alert.ended


def _colour(alerts: Sequence[Alert], palette: Palette) -> str:
    return palette.red if any(each.worst == "critical" for each in alerts) else palette.orange


def _close_together(view: View, alerts: Sequence[Alert]) -> list[list[Alert]]:
    """Groups that share a label, since theirs would overlap."""
    start, end = view.range
    groups: list[list[Alert]] = []
    for alert in alerts:
        if groups and alert.fired - max(groups[-1][0].fired, start) < _LABEL_WIDTH * (end - start):
            groups[-1].append(alert)
        else:
            groups.append([alert])
    return groups


def _start_line(view: View, alerts: Sequence[Alert], palette: Palette) -> Figure:
    first, *others = dict.fromkeys(alert.finding.id for alert in alerts)
    text = label_text(f"{first} +{len(others)}" if others else first)
    colour, time = _colour(alerts, palette), max(alerts[0].fired, view.range[0])
    font = {"color": colour, **small_font(palette)}
    return vertical_shape("line", view.zone, time, time) | {
        "y1": 1 - _STRIP_HEIGHT,
        "line": {"color": colour, "width": 1, "dash": "dash"},
        "label": {"text": text, "font": font, "textposition": "end", "padding": 2}
        | {"textangle": 90, "xanchor": "left", "yanchor": "top"},
    }
