"""Compare, Re-window: a pool's own lifetime counters, redrawn under other quanta."""

import re
from collections.abc import Mapping

from dash import html

from caraway.analysis.recent.sawtooth import measure
from caraway.analysis.series.query import Query, rewindow_notes
from caraway.errors import InputError
from caraway.model.metrics import describe
from caraway.text.times import parse_duration
from dashboard.charts import side_by_side, teeth
from dashboard.charts.side_by_side import MAX_SIDES, Side
from dashboard.pages.page import Page
from dashboard.shell.view import Changes, View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

DEFAULT_METRICS = ("RecentJobsSubmitted", "RecentJobsCompleted")
STOCK_WINDOW, STOCK_QUANTUM = 1200, 240

EXPLANATION = (
    "What this schedd would have published under other settings, worked out from the lifetime"
    " counters that it did publish. No daemon is touched."
)


def _seconds(name: str, text: str) -> int:
    seconds = parse_duration(text)
    if seconds < 1 or seconds % 1:
        raise InputError(f"the {name} is {text!r}; give whole seconds, 1 or more")
    return int(seconds)


def _quanta(text: str) -> list[int]:
    quanta = [_seconds("quantum", word) for word in re.split(r"[,;\s]+", text) if word]
    if not 0 < len(quanta) < MAX_SIDES:
        raise InputError(f"{len(quanta)} quanta are given; give 1 to {MAX_SIDES - 1}")
    return quanta


def _settings(view: View) -> tuple[int, list[int]]:
    """From the URL, else the pool's own window with half and a twentieth of its quantum."""
    window, quantum = STOCK_WINDOW, STOCK_QUANTUM
    given = "window" in view.params and "quanta" in view.params
    if not given and (name := side_by_side.schedd_of(view, view.pool)):
        span = teeth.measured_range(view)
        own = measure(view.history, view.pool.name, name, DEFAULT_METRICS[0], *span)
        window, quantum = own.window or window, own.quantum or quantum
    quanta = ",".join({str(max(1, quantum // share)): None for share in (2, 20)})
    window = _seconds("window", view.params.get("window", str(window)))
    return window, _quanta(view.params.get("quanta", quanta))


def _options(view: View) -> list[str]:
    options = side_by_side.metric_options(view, [view.pool], ["schedd"])
    recent = (describe("schedd", option) for option in options)
    return [metric.name for metric in recent if metric.value == "recent" and not metric.formula]


def redraw(view: View, fields: Mapping[str, str]) -> Changes:
    window, quanta = _seconds("window", fields["window"]), _quanta(fields["quanta"])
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
        lines = f"STATISTICS_WINDOW_SECONDS = {window}\nSTATISTICS_WINDOW_QUANTUM = {quantum}"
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
)
