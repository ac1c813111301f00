"""Compare, Re-window: a pool's own lifetime counters, redrawn under other quanta."""

from collections.abc import Mapping

from dash import html

from caraway.analysis.recent.rewindow import (
    config_lines,
    parse_quanta,
    parse_window,
    suggested_settings,
)
from caraway.analysis.recent.sawtooth import measure
from caraway.analysis.series.derived import is_redrawable
from caraway.analysis.series.query import Query, rewindow_notes
from caraway.model.metrics import describe
from caraway.model.recent_window import RecentWindow
from dashboard.charts import side_by_side, teeth
from dashboard.charts.side_by_side import MAX_SIDES, Side
from dashboard.context.view import Changes, View
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

DEFAULT_METRICS = ("RecentJobsSubmitted", "RecentJobsCompleted")

EXPLANATION = (
    "What this schedd would have published under other settings, worked out from the lifetime"
    " counters that it did publish. No daemon is touched."
)


def _settings(view: View) -> tuple[int, list[int]]:
    """From the URL, else as suggested for the pool's own settings."""
    params, measured = view.params, None
    name = side_by_side.schedd_of(view, view.pool)
    if name and not ("window" in params and "quanta" in params):
        span = teeth.measured_range(view)
        measured = measure(view.history, view.pool.name, name, DEFAULT_METRICS[0], *span)
    window, quanta = suggested_settings(measured)
    return (
        parse_window(params["window"]) if "window" in params else window,
        parse_quanta(params["quanta"], MAX_SIDES - 1) if "quanta" in params else quanta,
    )


def _options(view: View) -> list[str]:
    options = side_by_side.metric_options(view, [view.pool], ["schedd"])
    return [name for name in options if is_redrawable(describe("schedd", name))]


def redraw(view: View, fields: Mapping[str, str]) -> Changes:
    window, quanta = parse_window(fields["window"]), parse_quanta(fields["quanta"], MAX_SIDES - 1)
    return {"window": str(window), "quanta": ",".join(map(str, quanta))}


def draw_controls(view: View) -> list[Part]:
    window, quanta = _settings(view)
    fields = [
        controls.field("rewindow", "window", "Window (s)", str(window)),
        controls.field("rewindow", "quanta", "Quanta (s)", ", ".join(map(str, quanta))),
    ]
    schedds = view.history.names(view.pool.name, "schedd")
    schedd = side_by_side.schedd_of(view, view.pool)
    return [
        *controls.pool_choice(view),
        controls.choice("Schedd", "name", schedds, schedd) if schedds[1:] else None,
        controls.form("rewindow", fields, "Redraw", "inline"),
        *side_by_side.metric_controls(view, _options(view), DEFAULT_METRICS),
    ]


def draw_body(view: View) -> list[Part]:
    pool = view.pool
    rows = side_by_side.chosen_rows(view, _options(view), DEFAULT_METRICS)
    name = side_by_side.schedd_of(view, pool)
    if not rows or name is None:
        return [blocks.notice(f"{pool.label} has no schedd counters to redraw.")]
    window, quanta = _settings(view)
    sides, notes = [Side("as published", pool)], []
    for quantum in quanta:
        lines = config_lines(RecentWindow(window, quantum))
        sides.append(Side(f"redrawn at quantum {quantum} s", pool, lines, "", window, quantum))
        query = Query(
            (pool.name,), "schedd", (name,), rows[0].metrics, *view.range, window, quantum
        )
        notes += rewindow_notes(view.history, query)
    return [
        blocks.intro(EXPLANATION),
        blocks.notice([html.P(note) for note in dict.fromkeys(notes)], "warning")
        if notes
        else None,
        *teeth.comparison(view, sides, rows),
    ]


PAGE = Page(
    "compare/re-window",
    "Compare",
    draw_body,
    draw_controls,
    forms={"rewindow": redraw},
    tab="Re-window",
    prepare=teeth.leave_room_for_windows,
)
